// Nothing that a user typed or stored is lost, and nothing is done twice.
import { expect, type Locator, type Page } from '@playwright/test'
import { checkScreen } from '../support/accessibility'
import { EMAIL, PASSWORD, test } from '../support/kiln'
import { file, html } from '../support/model'
import { controls, projectApi } from '../support/page'

test.use({ browserCheck: false })

const prompt = (page: Page) => page.getByLabel('Describe your app')
const message = (page: Page) => page.getByLabel('Message', { exact: true })
const openFile = (page: Page, name: string) =>
  page.getByRole('navigation', { name: 'Files' }).getByText(name).click()

async function signInAs(page: Page, email: string) {
  await page.getByLabel('Email').fill(email)
  await page.getByLabel('Password').fill(PASSWORD)
  await page.keyboard.press('Enter')
  await expect(page.getByRole('button', { name: 'Account and settings' })).toHaveText(email[0])
}

/** Holds back the next request to `url`, until the function that it returns is called. */
async function delay(page: Page, url: string) {
  let release = () => {}
  const released = new Promise<void>((resolve) => (release = resolve))
  await page.route(url, (route) => released.then(() => route.continue()), { times: 1 })
  return release
}

test('a prompt outlasts a reload, an idea, an undo and a failed request', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/ERR_FAILED/)
  const { press } = controls(page)
  await kiln.startSignedIn()

  async function improve(original: string, improved: string) {
    await prompt(page).fill(original)
    kiln.model.script(improved)
    await press('Improve the prompt')
    await expect(prompt(page)).toHaveValue(improved)
  }

  await test.step('what is typed after an improvement stays when that is undone', async () => {
    await improve('tides', 'A table of the tides.')
    await prompt(page).pressSequentially(' In Cork.')
    await press('Undo the improvement')
    await expect(prompt(page)).toHaveValue('tides In Cork.')

    await improve('tides', 'A table of the tides.')
    await prompt(page).fill('A blue table of the tides.')
    await page.reload()
    await press('Undo the improvement')
    await expect(prompt(page)).toHaveValue('tides\n\nA blue table of the tides.')
  })

  await test.step('an idea replaces only another idea', async () => {
    await prompt(page).fill('In Irish')
    await press('Kanban board')
    await press('Flashcards')
    await expect(prompt(page)).toHaveValue(/^In Irish\n\nA flashcard app[^\n]*$/)
  })

  await test.step('only what the server took is emptied', async () => {
    await page.route('**/messages', (route) => route.abort(), { times: 1 })
    await prompt(page).fill('A page')
    await press('Send')
    await expect(page.getByRole('alert')).toContainText('cannot be reached')
    await page.reload()
    await expect(prompt(page)).toHaveValue('A page')

    const release = await delay(page, '**/messages')
    kiln.model.script('{"title": "A page"}', 'Answer.')
    await page.getByLabel('Template').selectOption('vanilla')
    await press('Send')
    await prompt(page).fill('The next app')
    release()
    await page.waitForURL('**/projects/*')
    await page.goBack()
    await expect(prompt(page)).toHaveValue('The next app')
  })

  await test.step('the browser asks before it drops text that it had no room to store', async () => {
    await page.evaluate(() => {
      Storage.prototype.setItem = () => {
        throw new DOMException('Full', 'QuotaExceededError')
      }
    })
    await prompt(page).pressSequentially('!')
    const asked = page.waitForEvent('dialog')
    await page.close({ runBeforeUnload: true })
    expect((await asked).type()).toBe('beforeunload')
    await (await asked).accept()
  })
})

test('typed text outlasts its tab, its session and its project, and no other user sees it', async ({
  kiln,
  page,
  context,
}) => {
  kiln.expectedErrors.push(/status of 40[14]/)
  await kiln.startSignedIn()
  await kiln.createProject('A page', html('<h1>One</h1>') + file('notes.txt', 'Saved'))
  await expect(page.getByRole('banner')).toContainText('Version 1')
  const project = page.url()
  const api = projectApi(page)
  const headers = { origin: kiln.url }
  await page.request.patch(api, { data: { visibility: 'edit' }, headers })
  await (await kiln.addMember('ada@example.com')).close()

  await message(page).fill('Half a thought')
  await controls(page).tab('Code')
  await openFile(page, 'notes.txt')
  await expect(controls(page).editor).toHaveText('Saved')
  await controls(page).editor.fill('Not saved yet')
  await page.getByRole('link', { name: 'your projects' }).click()
  await prompt(page).fill('A private plan')
  await page.close()

  const home = await context.newPage()
  const tab = await context.newPage()
  await home.goto(kiln.url)
  await tab.goto(project)
  async function expectOwnText() {
    await expect(prompt(home)).toHaveValue('A private plan')
    await expect(message(tab)).toHaveValue('Half a thought')
    await expect(tab.getByRole('tab', { name: 'Code not saved' })).toBeVisible()
    await controls(tab).tab('Code')
    await expect(controls(tab).editor).toHaveText('Not saved yet')
  }
  await expectOwnText()

  await context.clearCookies()
  await signInAs(tab, 'ada@example.com')
  await expect(home.getByRole('button', { name: 'Account and settings' })).toHaveText('a')
  await expect(prompt(home)).toHaveValue('')
  await expect(message(tab)).toHaveValue('')
  await controls(tab).tab('Code')
  await openFile(tab, 'notes.txt')
  await expect(controls(tab).editor).toHaveText('Saved')
  await message(tab).fill('What Ada thinks')

  await context.clearCookies()
  await signInAs(tab, EMAIL)
  await expectOwnText()

  await tab.request.delete(api, { headers })
  await expect(tab.getByLabel('Your unsent message')).toHaveValue('Half a thought')
  await expect(tab.getByRole('textbox', { name: 'notes.txt' })).toHaveValue('Not saved yet')
  await checkScreen(tab, 'stranded')
  await controls(tab).press('Discard all of it')
  expect(await tab.evaluate(() => JSON.stringify(localStorage))).not.toMatch(
    /Half a thought|Not saved yet/,
  )
})

test('an edit outlasts its file’s deletion, and a refused save is told wherever the user is', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/status of 412/)
  const { chat, editor, tab, press } = controls(page)
  const saved = async (name: string) =>
    (await page.request.get(`${projectApi(page)}/files/${name}`)).text()
  await kiln.startSignedIn()
  await kiln.createProject(
    'A page',
    html('<h1>One</h1>') + file('a.txt', 'a.txt') + file('b.txt', 'b.txt'),
  )
  await expect(page.getByRole('banner')).toContainText('Version 1')
  await tab('Code')
  for (const name of ['a.txt', 'b.txt']) {
    await openFile(page, name)
    await expect(editor).toHaveText(name)
    await editor.fill(`My ${name}`)
  }

  // Both saves wait for the run, and are refused while a third file is open.
  await kiln.sendMessage('Tidy up', [
    'Working.',
    `<delete path="a.txt"/>${file('b.txt', 'Theirs')}`,
  ])
  await expect(chat).toContainText('Working.')
  for (const name of ['a.txt', 'b.txt']) {
    await openFile(page, name)
    await editor.press('Control+s')
  }
  await openFile(page, 'index.html')
  kiln.model.release()
  const refusals = [/a.txt was not saved/, /b.txt was not saved/]
  await expect(page.getByRole('alert')).toHaveText(refusals)
  await checkScreen(page, 'refused-saves')
  await tab('Preview')
  await expect(page.getByRole('alert')).toHaveText(refusals)

  await page.getByRole('button', { name: 'Open it' }).last().click()
  await press('Save mine over it')
  await expect.poll(() => saved('b.txt')).toBe('My b.txt')
  await expect(page.getByRole('img', { name: 'unsaved' })).toHaveCount(1)

  await page.reload()
  await tab('Code')
  await openFile(page, 'index.html')
  await openFile(page, 'a.txt')
  await expect(editor).toHaveText('My a.txt')
  await expect(page.getByText('This file was deleted while you were editing it.')).toBeVisible()
  await press('Save')
  await press('Bring it back')
  await expect.poll(() => saved('a.txt')).toBe('My a.txt')
  await expect(page.getByRole('img', { name: 'unsaved' })).toHaveCount(0)

  await test.step('a save whose answer was lost is no conflict', async () => {
    await editor.fill('Again')
    await expect(controls(page).building).toBeHidden()
    await kiln.saveFile('a.txt', 'Again')
    await press('Save')
    await expect(page.getByRole('img', { name: 'unsaved' })).toHaveCount(0)
  })
})

test('the Data tab and an app’s client leave untouched numbers as they are written', async ({
  kiln,
  page,
}) => {
  const numbers =
    '"long":1234567890123456789,"huge":123456789012345678901234567890,"fine":0.10000000000000000001,' +
    '"power":1e3,"list":[1.0,1,9007199254740993,"a \\"2.50\\", {b}",{},[]]'
  const { app, tab, press } = controls(page)
  const rows = page.locator('.documents tbody tr')
  const stored = async () =>
    (await page.request.get(`${projectApi(page)}/data/preview/rows/export`)).text()
  await kiln.startSignedIn()
  await kiln.createProject(
    'A page',
    html('<h1>Rows</h1>') + file('data.json', '{"rows": "anyone"}'),
  )
  await expect(app.getByRole('heading')).toHaveText('Rows')
  await app.locator('body').evaluate(
    async (_, bodies) => {
      for (const body of bodies) await fetch('/_data/rows', { method: 'POST', body })
    },
    [
      '{"title":"Neighbour","long":1234567890123456788}',
      `{"title":"Old",${numbers},"keys":{"b":1,"2":2}}`,
    ],
  )

  await tab('Data')
  await expect(rows.first()).toContainText(
    '12345678901234567891234567890123456789012345678900.100000000000000000011e3',
  )
  await press('Filter')
  await page.getByRole('combobox', { name: 'Field' }).selectOption('long')
  await page.getByLabel('Value').fill('1234567890123456789')
  await press('Apply')
  await expect(rows).toHaveText([/Old/])

  await press('Edit as JSON')
  const fields = page.getByLabel('Fields, as JSON')
  await expect(fields).toHaveValue(/^{\n {2}"title": "Old",\n {2}"long": 1234567890123456789,\n/)
  await fields.fill((await fields.inputValue()).replace('Old', 'Edited'))
  await press('Save')
  await expect(rows).toHaveText([/Edited/])
  expect(await stored()).toContain(`"title":"Edited",${numbers},"keys":{"b":1,"2":2}`)

  // An app often sends the whole document back, or a list with one more item.
  await app.locator('body').evaluate(async (_, client) => {
    const rows = (await import(client)).collection('rows')
    const [row] = await rows.list()
    const updated = await rows.update(row.id, { ...row, title: 'From the app', absent: undefined })
    await rows.update(row.id, { list: [...updated.list, 7] })
  }, '/collections.js')
  expect(await stored()).toContain(`"title":"From the app",${numbers.slice(0, -1)},7]`)
})

test('a double click makes one token, one link, one publication and one fork', async ({
  kiln,
  page,
}) => {
  const { tab, press } = controls(page)
  const button = (name: string) => page.getByRole('button', { name, exact: true })
  const posts: string[] = []
  const count = (ending: string) => posts.filter((url) => url.endsWith(ending)).length
  page.on('request', (request) => request.method() === 'POST' && posts.push(request.url()))

  /** Clicks twice before the page can show anything of the first click. */
  const clickTwiceAtOnce = (target: Locator) =>
    target.evaluate((element: HTMLElement) => {
      element.click()
      element.click()
    })

  /** A double click whose second half comes only after `between`. */
  async function clickAround(target: Locator, between: () => Promise<void>) {
    await target.click()
    await between()
    await page.mouse.down({ clickCount: 2 })
    await page.mouse.up({ clickCount: 2 })
  }

  await kiln.startSignedIn()
  await kiln.createProject('A page', html('<h1>One</h1>'))
  await expect(page.getByRole('banner')).toContainText('Version 1')

  await press('Share')
  const links = page.getByRole('dialog').getByRole('button', { name: /^Revoke/ })
  await clickAround(button('Create link'), () => expect(links).toHaveCount(1))
  await press('Done')
  expect(count('/shares')).toBe(1)

  await button('Publish').dblclick()
  await expect(page.getByRole('dialog')).toContainText('It will be at')
  await clickTwiceAtOnce(button('Publish version 1'))
  await expect(page.getByRole('dialog')).toContainText('Version 1 is live')
  expect(count('/publish')).toBe(1)
  await press('Done')

  await tab('History')
  await page.getByRole('list', { name: 'Versions' }).getByRole('button').click()
  await press('Fork')
  await page.mouse.click(5, 5)
  await expect(page.getByRole('dialog')).toBeHidden()
  await clickAround(button('Fork'), () => expect(page.getByRole('dialog')).toBeVisible())
  await clickTwiceAtOnce(button('Create fork'))
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Fork of A page')
  expect(count('/fork')).toBe(1)

  // A second press that is meant still counts.
  await page.goto(`${kiln.url}/account`)
  const tokens = page.getByRole('list', { name: 'API tokens' }).getByRole('listitem')
  await page.getByLabel('Token name').fill('First')
  await clickTwiceAtOnce(button('Create token'))
  await expect(tokens).toHaveText([/First/])
  await page.getByLabel('Token name').fill('Second')
  await button('Create token').dblclick()
  await expect(tokens).toHaveCount(2)
  expect(count('/tokens')).toBe(2)
})
