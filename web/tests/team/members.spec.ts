// More than one person: joining, what is a member's own, sharing, and leaving.
import { expect, type Page } from '@playwright/test'
import { checkBothWidths } from '../support/accessibility'
import { EMAIL, type Kiln, PASSWORD, test } from '../support/kiln'
import { html } from '../support/model'
import { chooseMenuItem, controls } from '../support/page'

test.use({ browserCheck: false })

const ADA = 'ada@example.com'
const NEW_PASSWORD = 'another made-up password'

const openAccountMenuItem = (page: Page, item: string) =>
  chooseMenuItem(page, 'Account and settings', item)

async function invite(page: Page, email: string) {
  await page.getByLabel('Email to invite').fill(email)
  await controls(page).press('Invite')
  await expect(page.getByText(`pass it on to ${email}`)).toBeVisible()
  return page.getByLabel('Invitation link').inputValue()
}

async function setPassword(page: Page, password: string) {
  await page.getByLabel('Password, of 10').fill(password)
  await page.keyboard.press('Enter')
  await expect(page.getByRole('button', { name: 'Account and settings' })).toBeVisible()
}

async function signIn(page: Page, email: string, password: string) {
  await page.getByLabel('Email').fill(email)
  await page.getByLabel('Password').fill(password)
  await page.keyboard.press('Enter')
}

/** Adds a second member, and returns her home screen. */
async function addAda(kiln: Kiln) {
  const ada = await kiln.addMember(ADA)
  await ada.goto(kiln.url)
  return ada
}

async function shareWithMembers(page: Page, label: string) {
  await controls(page).press('Share')
  const saved = page.waitForResponse((response) => response.request().method() === 'PATCH')
  await page.getByRole('dialog').getByRole('combobox', { name: 'Members' }).selectOption({ label })
  expect((await saved).status()).toBe(200)
  await controls(page).press('Done')
}

async function makeLink(page: Page) {
  await controls(page).press('Share')
  await controls(page).press('Create link')
  return page.getByLabel('Read-only link').inputValue()
}

test('an invitation works once, a revoked one never, and a reset link beside any session', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/410.*join\/check/)
  const { press } = controls(page)
  await kiln.startSignedIn()
  await openAccountMenuItem(page, 'Members')
  const revoked = await invite(page, 'bob@example.com')
  await page.getByLabel('As an administrator').check()
  const link = await invite(page, ADA)
  await checkBothWidths(page, 'invited')
  await press('Revoke the link for bob@example.com')
  await expect(page.getByRole('list', { name: 'Unused links' }).getByRole('listitem')).toHaveText([
    /^ada@/,
  ])

  const ada = await kiln.newVisitor()
  await ada.goto(revoked)
  await expect(ada.getByRole('heading')).toHaveText('This link no longer works')
  await ada.goto(link)
  await expect(ada.getByText('You are invited as an administrator.')).toBeVisible()
  await checkBothWidths(ada, 'join')
  await setPassword(ada, PASSWORD)
  await ada.goto(link)
  await expect(ada.getByRole('heading')).toHaveText('This link no longer works')

  await page.reload()
  const rows = page.getByRole('list', { name: 'Accounts' }).getByRole('listitem')
  await expect(rows).toHaveText([/^ada@example.comAdministrator/, /^owner@.*you$/])
  await expect(rows.last().getByRole('button')).toHaveAccessibleName(
    'Spending of owner@example.com',
  )
  await chooseMenuItem(page, `More for ${ADA}`, 'Make a member')
  await press('Change role')
  await expect(rows.first()).toHaveText(/^ada@example.comMember/)
  await ada.goto(`${kiln.url}/members`)
  await expect(ada.getByText('Only an administrator can see')).toBeVisible()
  await ada.close()

  await chooseMenuItem(page, `More for ${ADA}`, 'Reset password')
  await press('Reset password')
  const reset = await page.getByLabel('Reset link').inputValue()
  await checkBothWidths(page, 'reset')
  await page.goto(reset)
  await expect(page.getByRole('main')).toContainText(
    `Choose a new password. Going on signs ${EMAIL} out`,
  )
  await setPassword(page, NEW_PASSWORD)
  await openAccountMenuItem(page, 'Account')
  await expect(page.getByRole('main')).toContainText(ADA)
})

test('a token is shown once, and works until it is revoked', async ({
  kiln,
  page,
  context,
  request,
}) => {
  const { press } = controls(page)
  await context.grantPermissions(['clipboard-read', 'clipboard-write'])
  await kiln.startSignedIn()
  await openAccountMenuItem(page, 'Account')
  const tokens = page.getByRole('list', { name: 'API tokens' })
  const status = async (token: string) =>
    (
      await request.get(`${kiln.url}/api/v1/projects`, {
        headers: { authorization: `Bearer ${token}` },
      })
    ).status()
  async function make(name: string) {
    await page.getByLabel('Token name').fill(name)
    await press('Create token')
    await expect(tokens).toContainText(name)
    await press('Copy')
    await expect(page.getByRole('button', { name: 'Copied' })).toBeVisible()
    return page.evaluate(() => navigator.clipboard.readText())
  }

  await page.getByLabel('Mirroring only').check()
  expect(await status(await make('Relay'))).toBe(403)
  const token = await make('Laptop')
  expect(await status(token)).toBe(200)
  await checkBothWidths(page, 'token')
  await page.reload()
  await expect(tokens).toContainText('Relaymirroring only')
  expect(await page.content()).not.toContain(token)
  await press('Revoke Laptop')
  await press('Revoke token')
  await expect(page.getByRole('dialog')).toBeHidden()
  await expect(tokens).not.toContainText('Laptop')
  expect(await status(token)).toBe(401)
})

test('a password is changed only with the current one', async ({ kiln, page }) => {
  kiln.expectedErrors.push(/403.*account\/password/, /401.*session/)
  const { press } = controls(page)
  await kiln.startSignedIn()
  await openAccountMenuItem(page, 'Account')
  await page.getByLabel('Current password').fill('not the password')
  await page.getByLabel('New password').fill(NEW_PASSWORD)
  await press('Change password')
  await expect(page.getByRole('alert')).toHaveText('The current password is wrong.')
  await page.getByLabel('Current password').fill(PASSWORD)
  await press('Change password')
  await expect(page.getByText('Your new password is saved.')).toBeVisible()
  await expect(page.getByLabel('New password')).toBeEmpty()
  await openAccountMenuItem(page, 'Sign out')
  await kiln.signIn()
  await expect(page.getByRole('alert')).toContainText('password is wrong')
  await kiln.signIn(NEW_PASSWORD)
  await expect(page.getByLabel('Describe your app')).toBeVisible()
})

test('a member brings her own key, and her runs use it and her quota', async ({ kiln, page }) => {
  kiln.expectedErrors.push(/422.*keys/, /429.*messages/)
  await kiln.start('[quota]\nenabled = true\nruns_per_day = 1')
  await page.goto(kiln.setupLink)
  await kiln.signIn()
  await expect(page.getByLabel('Provider')).toBeVisible()
  const ada = await addAda(kiln)
  const { chat, press } = controls(ada)
  await expect(ada.getByRole('link', { name: 'Add a key of your own' })).toHaveAttribute(
    'href',
    '/account',
  )

  await page.getByLabel('Provider').selectOption('openai-chat')
  await page.getByLabel('Base URL').fill(kiln.model.url)
  await controls(page).press('Continue')
  await page.getByLabel('This model cannot call tools').check()
  await page.getByLabel('Each member brings their own key').check()
  kiln.model.script('OK')
  await controls(page).press('Test and save')
  await expect(page.getByLabel('Model', { exact: true })).toHaveText(/large \(needs your key\)$/)

  await ada.goto(`${kiln.url}/account`)
  await expect(ada.getByText('1 of 1 run left today')).toBeVisible()
  await ada.getByRole('combobox', { name: 'Key for' }).selectOption({ index: 1 })
  await expect(ada.getByRole('combobox', { name: 'Key for' })).toHaveValue(/^model .*large$/)
  await ada.getByLabel('API key').fill('made-up-key-of-ada')
  kiln.model.script(401, 'OK')
  await press('Test and save')
  await expect(ada.getByRole('alert')).toContainText('Nothing was saved.')
  await press('Test and save')
  const keys = ada.getByRole('list', { name: 'Your provider keys' })
  await expect(keys).toContainText('large')
  await expect(ada.getByLabel('API key')).toBeEmpty()
  await checkBothWidths(ada, 'key')

  await ada.getByRole('link', { name: 'Projects', exact: true }).click()
  await expect(ada.getByLabel('Model', { exact: true })).toHaveText(/large$/)
  await kiln.createProjectOn(ada, 'A page', 401, html('<h1>Hers</h1>'))
  await expect(chat.getByRole('link', { name: 'Your keys' })).toHaveAttribute('href', '/account')
  await press('Try again')
  await expect(chat).toContainText('Version 1')
  expect(kiln.model.requests.at(-1)!.key).toBe('Bearer made-up-key-of-ada')
  await ada.getByLabel('Message', { exact: true }).fill('One more')
  await press('Send')
  await expect(ada.getByRole('alert')).toContainText('starts again at midnight UTC')

  await openAccountMenuItem(ada, 'Account')
  await expect(ada.getByText('0 of 1 run left today')).toBeVisible()
  await keys.getByRole('button').click()
  await press('Remove key')
  await expect(ada.getByRole('combobox', { name: 'Key for' })).toContainText(
    'large (needs your key)',
  )
  await expect(ada.getByRole('dialog')).toBeHidden()
  await expect(keys).toBeHidden()
})

test('another member can do with a project what its owner allows', async ({ kiln, page }) => {
  kiln.expectedErrors.push(/404.*api\/v1\/(projects|runs)/)
  await kiln.startSignedIn()
  const ada = await addAda(kiln)
  const { chat, app, editor, tab } = controls(ada)
  const buttons = (name: RegExp) => ada.getByRole('button', { name })
  const changing = /^(Send|Save|Try again|Lock against the agent|More for A page)$/
  await kiln.createProject('A page', html('<h1>Ours</h1>'))
  await expect(controls(page).chat).toContainText('Version 1')
  await kiln.sendMessage('Go on', 401)
  await expect(controls(page).chat.getByRole('alert')).toBeVisible()
  await ada.goto(page.url())
  await expect(ada.getByRole('alert')).toContainText('no such project')

  await shareWithMembers(page, 'All members can view')
  await ada.goto(kiln.url)
  const card = ada.getByRole('region', { name: 'Shared with you' }).getByRole('link')
  await expect(card).toContainText(`${EMAIL} · you can view`)
  await checkBothWidths(ada, 'home')
  await card.click()
  await expect(app.getByRole('heading')).toHaveText('Ours')
  await expect(buttons(/^Pick an element/)).toHaveCount(0)
  await expect(chat.getByRole('alert')).toBeVisible()
  await tab('Code')
  await expect(editor).toContainText('Ours')
  await editor.click()
  await ada.keyboard.type('scribble')
  await expect(editor).not.toContainText('scribble')
  await expect(buttons(changing)).toHaveCount(0)
  await checkBothWidths(ada, 'view')

  await shareWithMembers(page, 'All members can edit')
  await ada.reload()
  await tab('Code')
  await expect(buttons(changing)).toHaveCount(5)
  await expect(buttons(/^Share$/)).toHaveCount(0)
  await buttons(/^More for/).click()
  await expect(ada.getByRole('menuitem')).toHaveText(['Rename', 'Variables', 'Export'])

  await shareWithMembers(page, 'Private')
  await expect(ada.getByRole('alert')).toContainText('no such project')
  await controls(page).chat.getByRole('link', { name: 'Details' }).last().click()
  await expect(page.getByRole('link', { name: 'Open the project' })).toBeVisible()
  await shareWithMembers(page, 'All members can view')
  await ada.goto(`${kiln.url}/runs`)
  await ada.getByLabel('Whose').selectOption('shared')
  await expect(ada.getByRole('list', { name: 'Runs' }).getByRole('link')).toHaveText([/^Go on/])
  await checkBothWidths(ada, 'runs')
  await ada.getByRole('link', { name: 'Go on' }).click()
  await expect(ada.getByRole('heading', { level: 1 })).toHaveText('Go on')
  await expect(ada.getByRole('link', { name: 'Open the project' })).toHaveCount(0)
})

test('a guest follows a project live, until its link is revoked', async ({ kiln, page }) => {
  await kiln.startSignedIn()
  await kiln.createProject('A page', ['First words. ', `Last words.\n${html('<h1>Shown</h1>')}`])
  const link = await makeLink(page)
  await checkBothWidths(page, 'share')
  await controls(page).press('Done')

  const guest = await kiln.newVisitor()
  const { chat, app, editor, tab } = controls(guest)
  let pushed = ''
  guest.on('websocket', (socket) =>
    socket.on('framereceived', ({ payload }) => (pushed += payload)),
  )
  await guest.goto(link)
  await expect(chat).toContainText('First words.')
  await expect(
    guest.getByRole('button', { name: /^(Stop|Share|Account and settings)$/ }),
  ).toHaveCount(0)
  kiln.model.release()
  await expect(app.getByRole('heading')).toHaveText('Shown')
  expect(pushed).toContain('Last words.')
  await expect(controls(page).chat).toContainText('Version 1')

  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer: await page.screenshot() })
  await expect(page.getByRole('img', { name: 'a.png' })).toBeVisible()
  await kiln.sendMessage('Like this', 'Noted.')
  await expect(chat.getByRole('list', { name: 'Images' }).getByRole('img')).toHaveJSProperty(
    'naturalWidth',
    1360,
  )
  await checkBothWidths(guest, 'guest')
  await chat.getByRole('link', { name: 'Details' }).first().click()
  await guest.reload()
  await expect(guest.getByRole('region', { name: 'Usage' })).toBeVisible()
  await expect(guest.getByRole('navigation')).toHaveCount(0)
  const back = guest.getByRole('link', { name: 'Open the project' })
  await expect(back).toHaveAttribute(
    'href',
    new RegExp(`^/shared/projects/.+${new URL(link).hash}$`),
  )
  await back.click()
  await tab('Code')
  await expect(editor).toContainText('Shown')

  expect(kiln.unexpectedErrors()).toEqual([])
  kiln.expectedErrors.push(/401/, /WebSocket connection/)
  await controls(page).press('Share')
  await controls(page).press('Revoke')
  await expect(guest.getByRole('heading', { level: 1 })).toHaveText('This link no longer works')
})

test('a run’s link opens that run alone, also in a member’s browser', async ({
  kiln,
  page,
  context,
}) => {
  await kiln.startSignedIn()
  await kiln.createProject('A page', ['First words. ', `Last words.\n${html('<h1>Shown</h1>')}`])
  await page.goto(`${kiln.url}/runs`)
  await page.getByRole('link', { name: 'A page' }).click()
  await expect(page.getByRole('button', { name: 'Stop' })).toBeVisible()
  const guest = await context.newPage()
  await guest.goto(await makeLink(page))
  await expect(guest.getByRole('main')).toContainText('First words.')
  await expect(guest.getByRole('button', { name: /^(Stop|Share)$/ })).toHaveCount(0)
  await expect(guest.getByRole('link', { name: 'Open the project' })).toHaveCount(0)
  kiln.model.release()
  await expect(guest.getByRole('main')).toContainText(/succeeded.*Last words./)
  await guest.getByText('Changed files').click()
  await expect(guest.locator('.changes')).toContainText('<h1>Shown</h1>')
  await checkBothWidths(guest, 'guest-run')
  await controls(page).press('Revoke')
  await expect(guest.getByRole('heading', { level: 1 })).toHaveText('This link no longer works')
})

test('a member who leaves is disabled, and her projects are transferred', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/401/, /WebSocket connection/)
  const { chat, press } = controls(page)
  await kiln.startSignedIn()
  const ada = await addAda(kiln)
  await kiln.createProjectOn(ada, 'Her page', ['Working.', ''])
  await expect(controls(ada).chat).toContainText('Working.')

  await openAccountMenuItem(page, 'Members')
  await chooseMenuItem(page, `More for ${ADA}`, 'Disable')
  await expect(page.getByRole('dialog')).toContainText(
    'cancels their runs, and deletes their API tokens and share links',
  )
  await press('Disable')
  await expect(ada.getByText('Your session has ended.')).toBeVisible()
  const row = page.getByRole('listitem').filter({ hasText: ADA })
  await expect(row).toContainText(/1 project.*disabled/)
  await chooseMenuItem(page, `More for ${ADA}`, 'Transfer projects')
  await page.getByLabel('Email of the new owner').fill(EMAIL)
  await checkBothWidths(page, 'transfer')
  await press('Transfer')
  await expect(row).toContainText('0 projects')
  await chooseMenuItem(page, `More for ${ADA}`, 'Enable')
  await press('Enable')
  await expect(row).not.toContainText('disabled')
  await ada.goto(kiln.url)
  await signIn(ada, ADA, PASSWORD)
  await expect(ada.getByLabel('Describe your app')).toBeVisible()

  await page.goto(kiln.url)
  await page
    .getByRole('region', { name: 'Recent projects' })
    .getByRole('link', { name: 'Her page' })
    .click()
  await expect(chat).toContainText('Stopped')
})

test('signing in offers GitHub, and says why an attempt was refused', async ({ kiln, page }) => {
  kiln.expectedErrors.push(/(401|429).*session/)
  const github =
    "[github]\nclient_id = 'made-up'\nclient_secret = 'made-up'\nurl = 'http://127.0.0.1:{port}'"
  await kiln.startSignedIn(`${github}\n[limits]\nfailed_sign_ins_per_15_minutes = 1`)
  await openAccountMenuItem(page, 'Sign out')
  await expect(page.getByRole('link', { name: 'Sign in with GitHub' })).toHaveAttribute(
    'href',
    '/api/v1/auth/github',
  )
  await page.goto(`${kiln.url}/api/v1/auth/github/callback`)
  await expect(page.getByRole('alert')).toContainText('took too long')
  await page.goto(`${kiln.url}/?github=uninvited`)
  await expect(page.getByRole('alert')).toContainText('Ask an administrator to invite')
  await checkBothWidths(page, 'github')
  await kiln.signIn('not the password')
  await expect(page.getByRole('alert')).toContainText('password is wrong')
  await kiln.signIn()
  await expect(page.getByRole('alert')).toContainText(
    /too many tries in a short time. Try again in \d+ minutes/,
  )
})
