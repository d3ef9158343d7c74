// A project's versions: looking back, restoring, forking and downloading.
import fs from 'node:fs'
import { expect, type Page } from '@playwright/test'
import { checkScreen } from '../support/accessibility'
import { type Kiln, test } from '../support/kiln'
import { file, html } from '../support/model'
import { controls, projectApi } from '../support/page'

test.use({ browserCheck: false })

const rows = (page: Page) => page.getByRole('list', { name: 'Versions' }).getByRole('button')
const panel = (page: Page) => page.getByRole('tabpanel', { name: 'History' })
const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true })

async function createTwoVersions(kiln: Kiln, page: Page) {
  kiln.browserCheck = true
  await kiln.startSignedIn()
  await kiln.createProject('A page', html('<h1>Apples</h1>') + file('first.txt', 'first'))
  await expect(controls(page).chat).toContainText('Version 1')
  await controls(page).tab('History')
  await expect(rows(page)).toHaveCount(1)
  await kiln.sendMessage('Say <b>pears</b>', html('<h1>Pears</h1>') + file('second.txt', 'second'))
  await expect(rows(page)).toHaveText([
    /^Version 2 Latest In the previewSay <b>pears<\/b>/,
    /^Version 1\s*A page/,
  ])
}

async function expectThumbnail(page: Page) {
  await expect(rows(page).first().locator('img')).toHaveJSProperty('complete', true)
  await expect(rows(page).first().locator('img')).not.toHaveJSProperty('naturalWidth', 0)
}

test('a version shows its diff and its own preview, and is restored by keyboard', async ({
  kiln,
  page,
  context,
}) => {
  kiln.expectedErrors.push(/409.*restore/)
  const { chat, building, app, tab, press } = controls(page)
  await createTwoVersions(kiln, page)
  await expectThumbnail(page)
  await checkScreen(page, 'history-list')

  await rows(page).first().press('Enter')
  await expect(panel(page).locator('summary')).toHaveText([
    'index.html changed',
    'second.txt added',
  ])
  await expect(panel(page).locator('.cm-deletedChunk').first()).toContainText('Apples')
  await expect(panel(page).locator('.cm-changedLine').first()).toContainText('Pears')
  await expect(button(page, 'Restore')).toBeHidden()
  await checkScreen(page, 'history-version')
  await page.keyboard.press('Enter')
  await expect(rows(page).first()).toBeFocused()
  await page.keyboard.press('Tab')
  await page.keyboard.press('Enter')
  const opened = context.waitForEvent('page')
  await page.getByRole('link', { name: 'Open preview' }).press('Enter')
  await expect((await opened).getByRole('heading')).toHaveText('Apples')
  await (await opened).close()

  // A run that starts elsewhere while the dialog is open holds the project.
  await button(page, 'Restore').press('Enter')
  kiln.model.script(['Thinking it over. ', 'Nothing to change.'])
  await page.request.post(`${projectApi(page)}/messages`, {
    data: { content: 'Any ideas?' },
    headers: { origin: kiln.url, accept: 'application/json' },
    failOnStatusCode: true,
  })
  await button(page, 'Restore it').press('Enter')
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('See your runs')
  await page.keyboard.press('Escape')
  await expect(button(page, 'Restore')).toBeDisabled()
  await press('Stop')
  await expect(building).toBeHidden()
  await expect(button(page, 'Restore')).toBeEnabled()

  await button(page, 'Restore').press('Enter')
  await button(page, 'Restore it').press('Enter')
  await expect(rows(page).last()).toBeFocused()
  await expect(chat.getByRole('article').last()).toContainText(/Restored version 1.*Version 3/)
  await expect(rows(page).first()).toHaveText(/^Version 3 Latest In the previewRestored version 1/)
  await rows(page).first().click()
  await expect(panel(page).locator('summary')).toHaveText([
    'index.html changed',
    'second.txt deleted',
  ])
  await tab('Preview')
  await expect(app.getByRole('heading')).toHaveText('Apples')
})

test('a guest downloads a version, and a member who can only view forks it', async ({
  kiln,
  page,
}) => {
  const { press } = controls(page)
  await createTwoVersions(kiln, page)
  const original = page.url()
  await press('Share')
  const saved = page.waitForResponse((response) => response.request().method() === 'PATCH')
  await page.getByRole('combobox', { name: 'Members' }).selectOption({ index: 1 })
  await saved
  await press('Create link')

  const guest = await kiln.newVisitor()
  await guest.goto(await page.getByLabel('Read-only link').inputValue())
  await controls(guest).tab('History')
  await expectThumbnail(guest)
  await rows(guest).last().click()
  await controls(guest).press('Export')
  const download = guest.waitForEvent('download')
  await guest.getByRole('link', { name: 'Download source' }).click()
  // A zip holds its names uncompressed.
  const zip = fs.readFileSync(await (await download).path(), 'latin1')
  expect(zip).toContain('a-page/first.txt')
  expect(zip).not.toContain('second.txt')
  await controls(guest).press('Done')
  await expect(button(guest, 'Export')).toBeFocused()
  await expect(panel(guest).getByRole('button', { name: /Fork|Restore|Publish/ })).toHaveCount(0)
  await guest.getByRole('link', { name: 'View run' }).click()
  await guest.waitForURL(/\/shared\/runs\//)
  await expect(guest.getByRole('heading', { level: 1 })).toHaveText('A page')

  const ada = await kiln.addMember('ada@example.com')
  await ada.goto(original)
  await controls(ada).tab('History')
  await rows(ada).last().click()
  await expect(button(ada, 'Fork')).toBeVisible()
  await expect(button(ada, 'Restore')).toBeHidden()
  await controls(ada).press('Fork')
  await ada.getByRole('dialog').getByLabel('Name').fill('Orchard')
  await ada.keyboard.press('Enter')
  await expect(ada.getByRole('banner')).toContainText('Orchard')
  await expect(controls(ada).chat).toContainText('Forked from version 1 of A page')
  await expect(controls(ada).app.getByRole('heading')).toHaveText('Apples')
})

test('on a dark phone, an empty history fills, is paged, and shows a failed check', async ({
  kiln,
  page,
}) => {
  const { chat, tab, press } = controls(page)
  await page.setViewportSize({ width: 375, height: 740 })
  await page.emulateMedia({ colorScheme: 'dark' })
  await kiln.startSignedIn()
  await kiln.createProject('A page', ['Writing it. ', html('<h1>One</h1>')])
  await expect(chat).toContainText('Writing it.')
  await tab('History')
  await expect(panel(page)).toContainText('There is no version yet.')
  await checkScreen(page, 'history-phone-empty')
  kiln.model.release()
  await expect(rows(page)).toHaveText([/^Version 1 Latest In the preview/])

  for (let number = 2; number <= 11; number++) {
    await kiln.saveFile(
      'index.html',
      `<!doctype html>\n<h1>${number}</h1>\n<script src="missing.js"></script>`,
    )
  }
  await expect(rows(page).first()).toHaveText(/^Version 11 Latest (?!In the preview)/)
  await expect(rows(page)).toHaveCount(10)
  await press('Show earlier versions')
  await expect(rows(page).nth(10)).toHaveText(/^Version 1\s+In the preview/)
  await expect(button(page, 'Show earlier versions')).toBeHidden()
  await checkScreen(page, 'history-phone-list')

  await rows(page).nth(9).click()
  await expect(panel(page).locator('.problem.error').first()).toContainText('missing.js')
  await expect(page.getByRole('link', { name: 'Open preview' })).toBeHidden()
  await checkScreen(page, 'history-phone-version')
})

test('undoing a run keeps the manual edit before it, and the undo can be undone', async ({
  kiln,
  page,
}) => {
  const { chat, app, editor, tab, press } = controls(page)
  async function restore(number: number, shown: string[]) {
    await tab('History')
    await rows(page)
      .filter({ hasText: new RegExp(`^Version ${number}`) })
      .click()
    await press('Restore')
    await press('Restore it')
    await expect(rows(page).first()).toContainText(
      `Latest In the previewRestored version ${number}`,
    )
    await tab('Preview')
    await expect(app.getByRole('heading')).toHaveText(shown)
  }
  await kiln.startSignedIn()
  await kiln.createProject(
    'A page',
    html('<h1>Apples</h1>\n<script src="more.js"></script>') + file('more.js', '// Nothing yet.'),
  )
  await expect(chat).toContainText('Version 1')
  await tab('Code')
  await page
    .getByRole('tabpanel', { name: 'Code' })
    .getByRole('button', { name: 'index.html', exact: true })
    .click()
  await expect(editor).toContainText('Apples')
  await editor.fill('<!doctype html>\n<h1>By hand</h1>\n<script src="more.js"></script>')
  await editor.press('ControlOrMeta+s')
  await expect(chat).toContainText('Version 2')
  await kiln.sendMessage(
    'Add pears',
    file('more.js', "document.body.insertAdjacentHTML('beforeend', '<h2>Pears</h2>')"),
  )
  await expect(chat).toContainText('Version 3')

  await restore(2, ['By hand'])
  await restore(3, ['By hand', 'Pears'])
})

test('a run is deleted on its page, and its version stays', async ({ kiln, page }) => {
  const { chat, app, press } = controls(page)
  await kiln.startSignedIn()
  await kiln.createProject('Fruit stall', html('<h1>Apples</h1>'))
  await expect(chat).toContainText('Version 1')
  await kiln.sendMessage('Pears please', html('<h1>Pears</h1>'))
  await expect(chat).toContainText('Version 2')

  await chat.getByRole('link', { name: 'Details' }).last().click()
  await press('Delete')
  await checkScreen(page, 'run-delete')
  await press('Delete the run')
  await expect(chat.getByRole('article')).toHaveCount(1)
  await expect(app.getByRole('heading')).toHaveText('Pears')
  await controls(page).tab('History')
  await page.getByRole('button', { name: /^Version 2/ }).click()
  await expect(page.getByRole('button', { name: 'Publish this version' })).toBeVisible()
})
