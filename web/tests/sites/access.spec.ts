// Who may open a preview or a site, and how a member's sign-in reaches it.
import { expect, type Page } from '@playwright/test'
import { checkScreen } from '../support/accessibility'
import { test } from '../support/forge'
import { EMAIL, type Kiln } from '../support/kiln'
import { html } from '../support/model'
import { controls, projectApi } from '../support/page'
import {
  addTask,
  audienceRadio,
  publishForMembers,
  saveAudience,
  TASKS_APP,
} from '../support/tasks'

test.use({ browserCheck: false })

const PAGES = html(
  `<h1>Apples</h1>\n<button onclick="history.pushState(null, '', '/about')">About</button>`,
)

async function startSignedInAt(kiln: Kiln, page: Page, host: string) {
  await kiln.startSignedIn()
  if (new URL(kiln.url).hostname === host) return
  await page.context().clearCookies()
  await page.goto(`http://${host}:${new URL(kiln.url).port}`)
  await kiln.signIn()
}

async function buildFruitStall(kiln: Kiln, page: Page) {
  await kiln.startSignedIn()
  await kiln.createProject('Fruit stall', PAGES)
  await expect(controls(page).chat).toContainText('Version 1')
}

async function setPreview(page: Page, audience: 'Members only' | 'Public') {
  await controls(page).press('Access')
  await saveAudience(page, 'preview', audience)
  await controls(page).press('Done')
}

async function expectSignIn(visitor: Page, url: string) {
  await visitor.goto(url)
  await expect(visitor.getByText(`Sign in to open ${new URL(url).host}`)).toBeVisible()
}

for (const host of ['localhost', '127.0.0.1']) {
  test(`in the editor at ${host}, a private preview opens with no prompt, and its bridge works`, async ({
    kiln,
    page,
  }) => {
    const { app, chat, press } = controls(page)
    await startSignedInAt(kiln, page, host)
    const entered = page.waitForResponse(/\/_auth\/enter/)
    await kiln.createProject('Fruit stall', PAGES)
    expect((await entered).status()).toBe(303)
    await app.getByRole('button', { name: 'About' }).click()
    await expect(page.getByLabel('Address', { exact: true })).toHaveValue('/about')
    await press('Pick an element to change')
    await app.getByRole('heading').click()
    await expect(page.locator('.attachment')).toContainText('index.html:5')
    await kiln.sendMessage('Pears', html('<h1>Pears</h1>'))
    await expect(chat).toContainText('Version 2')
    await expect(app.getByRole('heading')).toHaveText('Pears')

    const opened = page.context().waitForEvent('page')
    await page.getByRole('link', { name: 'Open in a new tab' }).click()
    await expect((await opened).getByRole('heading')).toHaveText('Pears')
  })

  test(`in the editor at ${host}, a public preview signs in by itself for a members’ collection`, async ({
    kiln,
    page,
  }) => {
    kiln.expectedErrors.push(/401.*\/_data\//)
    const { app } = controls(page)
    await startSignedInAt(kiln, page, host)
    const refused = page.waitForResponse(
      (response) => response.status() === 401 && /_data/.test(response.url()),
    )
    await kiln.createProject('Tasks', TASKS_APP)
    await expect(app.getByText(EMAIL)).toBeVisible()
    await setPreview(page, 'Public')
    await page.context().clearCookies({ name: /^appkiln-pass/ })
    await page.reload()
    await refused
    await expect(app.getByText(EMAIL)).toBeVisible()
    await addTask(app, 'Buy milk')
    await expect(page.getByLabel('Address', { exact: true })).toHaveValue('/')
    await expect(page.getByText('The app threw an error')).toHaveCount(0)
  })
}

test('a share link opens the preview until it is revoked, and a member with no right is told that it is private', async ({
  kiln,
  page,
}) => {
  const { press } = controls(page)
  await buildFruitStall(kiln, page)
  const preview = (await (await page.request.get(projectApi(page))).json()).previewUrl
  await press('Share')
  await press('Create link')

  const holder = await kiln.newVisitor()
  await holder.goto(await page.getByLabel('Read-only link').inputValue())
  await expect(controls(holder).app.getByRole('heading')).toHaveText('Apples')
  const opened = holder.context().waitForEvent('page')
  await holder.getByRole('link', { name: 'Open in a new tab' }).click()
  const tab = await opened
  await expect(tab.getByRole('heading')).toHaveText('Apples')
  await holder.close()

  await press('Revoke')
  await expect(page.getByRole('list', { name: 'Links' }).getByRole('listitem')).toHaveCount(0)
  await expectSignIn(tab, preview)

  const colleague = await kiln.addMember('colleague@example.com')
  await colleague.goto(preview)
  await expect(colleague.getByRole('heading')).toHaveText('This app is private')
  await checkScreen(colleague, 'audience-refused')
})

test('a link’s holder is told that a preview is for members, and sees it once signed in or once it is public', async ({
  kiln,
  page,
}) => {
  const { press } = controls(page)
  await buildFruitStall(kiln, page)
  await press('Access')
  await expect(audienceRadio(page, 'preview', 'Project only')).toBeChecked()
  await saveAudience(page, 'preview', 'Members only')
  await press('Done')
  await press('Share')
  await press('Create link')
  const link = await page.getByLabel('Read-only link').inputValue()
  await checkScreen(page, 'audience-share')
  await press('Done')

  const holder = await kiln.newVisitor()
  const { app } = controls(holder)
  let handoffs = 0
  holder.on('request', (request) => request.url().includes('/api/v1/handoff') && handoffs++)
  await holder.goto(link)
  await expect(app.getByText('This app is for members')).toBeVisible()
  await expect(app.locator('input, header')).toHaveCount(0)
  await checkScreen(holder, 'audience-share-link')
  const opened = holder.context().waitForEvent('page')
  await app.getByRole('link', { name: 'Sign in' }).click()
  await kiln.signIn(undefined, await opened)
  await expect((await opened).getByLabel('Describe your app')).toBeVisible()
  expect(handoffs).toBe(1)
  // A headless browser hides no tab, so it never says that one is back.
  await app
    .locator('body')
    .evaluate(() => void document.dispatchEvent(new Event('visibilitychange')))
  await expect(app.getByRole('heading')).toHaveText('Apples')

  await setPreview(page, 'Public')
  const another = await kiln.newVisitor()
  await another.goto(link)
  await expect(controls(another).app.getByRole('heading')).toHaveText('Apples')
})

test('a site is for members until its owner says otherwise, also when an earlier build is made live', async ({
  kiln,
  page,
}) => {
  const { press } = controls(page)
  const stranger = await kiln.newVisitor()
  await kiln.startSignedIn()
  await kiln.createProject('Fruit stall', PAGES)
  const site = await publishForMembers(page)
  await expectSignIn(stranger, site)

  await press('Publish')
  await saveAudience(page, 'site', 'Public')
  await expect(
    page.getByRole('group', { name: 'Who may open the site' }),
  ).toHaveAccessibleDescription(/^Anyone/)
  await stranger.goto(site)
  await expect(stranger.getByRole('heading')).toHaveText('Apples')

  await press('Unpublish')
  await press('Take it down')
  await page.getByRole('radio', { name: 'Members only' }).check()
  await press('Make live')
  await expect(page.getByRole('dialog')).toContainText('Version 1 is live')
  await expectSignIn(stranger, site)
})

test('the administrator’s policy leaves no public choice', async ({ kiln, page }) => {
  const { app, press } = controls(page)
  await page.emulateMedia({ colorScheme: 'dark' })
  await kiln.startSignedIn('[access]\npublic_sites = false\npublic_previews = false')
  await kiln.createProject('Fruit stall', PAGES)
  await expect(app.getByRole('heading')).toHaveText('Apples')
  await page.setViewportSize({ width: 375, height: 740 })
  for (const [button, kind, audience] of [
    ['Access', 'preview', 'Project only'],
    ['Publish', 'site', 'Members only'],
  ] as const) {
    await press(button)
    await expect(audienceRadio(page, kind, audience)).toBeChecked()
    await expect(audienceRadio(page, kind, 'Public')).toBeDisabled()
    await expect(page.getByRole('dialog')).toContainText(
      `The administrator allows no public ${kind}s`,
    )
    await checkScreen(page, `audience-policy-${kind}`)
    await press('Done')
  }
  const stranger = await kiln.newVisitor()
  await expectSignIn(stranger, await publishForMembers(page))
  await expectSignIn(stranger, (await (await page.request.get(projectApi(page))).json()).previewUrl)
})

test('a sign-in with GitHub comes back to the app, also after a refusal', async ({
  kiln,
  page,
  forge,
}) => {
  await kiln.startSignedIn(
    `[github]\nclient_id = 'made-up'\nclient_secret = 'made-up'\nurl = '${forge.url}'`,
  )
  await kiln.createProject('Fruit stall', PAGES)
  const link = `${new URL(await publishForMembers(page)).origin}/about?x=1#top`
  await kiln.post('/invitations', { email: forge.email })

  const visitor = await kiln.newVisitor()
  const github = visitor.getByRole('link', { name: 'Sign in with GitHub' })
  await expectSignIn(visitor, link)
  forge.consents = false
  await github.click()
  await expect(visitor.getByRole('alert')).toContainText('You did not allow')
  await expect(visitor.getByText('Sign in to open')).toBeVisible()
  forge.consents = true
  await github.click()
  await expect(visitor.getByRole('heading')).toHaveText('Apples')
  expect(visitor.url()).toBe(link)
  await visitor.goto(kiln.url)
  await expect(visitor.getByLabel('Describe your app')).toBeVisible()
})

test('the sign-in screen for an app leads nowhere but to the handoff', async ({ kiln, page }) => {
  kiln.expectedErrors.push(/404.*\/api\/v1\/handoff/)
  const open = (url: string) =>
    page.goto(`${kiln.url}/open?${new URLSearchParams({ url, state: 'a'.repeat(64) })}`)
  await kiln.startSignedIn()
  for (const url of ['', 'javascript:console.error(1)']) {
    await open(url)
    await expect(page.getByRole('heading')).toHaveText('This link is incomplete')
  }
  await open(`http://no-app.test:${new URL(kiln.url).port}/`)
  await expect(page.locator('body')).toContainText('not_found')
  expect(page.url()).toContain(`${kiln.url}/api/v1/handoff?`)
})
