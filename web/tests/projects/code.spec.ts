// Editing by hand.
import { expect } from '@playwright/test'
import { checkScreen } from '../support/accessibility'
import { test } from '../support/kiln'
import { file, html } from '../support/model'
import { controls, projectApi } from '../support/page'

test.use({ browserCheck: false })

test('saving over a newer version is a conflict, and neither text is lost', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/412/)
  const { chat, editor, tab, press } = controls(page)
  await kiln.startSignedIn()
  await kiln.createProject('A page', html('<h1>One</h1>'))
  await expect(chat).toContainText('Version 1')
  await tab('Code')
  await press('style.css')
  await expect(editor).toContainText('system-ui')
  await editor.fill('h1 { color: teal }')
  await kiln.sendMessage('Make it red', file('style.css', 'h1 { color: red }'))
  await expect(chat).toContainText('Version 2')
  await expect(editor).toHaveText('h1 { color: teal }')

  await press('Save')
  await expect(page.getByRole('dialog')).toContainText(
    /style.css has changed.*color: red.*color: teal/,
  )
  await checkScreen(page, 'conflict')
  await press('Save mine over it')
  await expect(chat).toContainText('Version 3')
  const files = projectApi(page) + '/files/style.css'
  expect(await (await page.request.get(files)).text()).toBe('h1 { color: teal }')
  expect(await (await page.request.get(`${files}?version=2`)).text()).toBe('h1 { color: red }\n')
})

test('a file keeps its byte-order mark and line ends through two saves', async ({ kiln, page }) => {
  const { chat, editor, tab, press } = controls(page)
  await kiln.startSignedIn()
  await kiln.createProject('A page', '<file path="notes.txt">\ufeffone\r\ntwo\r\n</file>')
  await expect(chat).toContainText('Version 1')
  await tab('Code')
  for (const version of [2, 3]) {
    await expect(page.getByRole('banner')).toContainText(`Version ${version - 1}`)
    await editor.press('Control+End')
    await editor.pressSequentially(`é${version}\n`)
    await press('Save')
    await expect(chat).toContainText(`Version ${version}`)
  }
  const saved = await page.request.get(projectApi(page) + '/files/notes.txt')
  expect((await saved.body()).toString()).toBe('\ufeffone\r\ntwo\r\né2\r\né3\r\n')
})

test('typing and saves in quick succession, and leaving in mid-save, lose nothing', async ({
  kiln,
  page,
}) => {
  const { chat, editor, tab, press } = controls(page)
  await kiln.startSignedIn()
  await kiln.createProject('A page', file('a.txt', 'a'))
  await expect(page.getByRole('banner')).toContainText('Version 1')
  const saved = async () => (await page.request.get(projectApi(page) + '/files/a.txt')).text()
  await tab('Code')
  await editor.press('Control+End')
  for (const key of ['b', 'Control+s', 'c', 'Control+s']) await page.keyboard.press(key)
  await expect.poll(saved).toBe('a\nbc')
  await expect(page.getByRole('button', { name: 'Save', exact: true })).toBeDisabled()

  await editor.press('d')
  await press('Discard')
  await expect(editor).toHaveText('abc')
  await editor.press('Control+z')
  await page.getByLabel('Message', { exact: true }).fill('Not sent yet')
  await press('Save')
  await page.getByRole('link', { name: 'your projects' }).click()
  await page.goBack()
  await expect.poll(saved).toBe('a\nbcd')
  await expect(page.getByLabel('Message', { exact: true })).toHaveValue('Not sent yet')
  await tab('Code')
  await expect(page.getByRole('img', { name: 'unsaved' })).toBeHidden()
  await expect(chat.getByRole('alert')).toBeHidden()
})

test('a save whose build is stopped keeps its version, and can be built again', async ({
  kiln,
  page,
}) => {
  const { chat, building, editor, tab, press } = controls(page)
  kiln.browserCheck = true
  await kiln.startSignedIn()
  await kiln.createProject('A page', html('<h1>One</h1>'))
  await expect(page.getByRole('banner')).toContainText('Version 1')
  await tab('Code')
  await expect(editor).toContainText('One')
  // The page keeps the check's browser busy, which leaves time to stop the run.
  await editor.fill('<script>while (top === self);</script><h1>Two</h1>')
  await press('Save')
  await expect(building).toContainText('Trying the app in a browser')
  await press('Stop')
  await expect(page.getByRole('banner')).toContainText('Version 2')
  await press('Build again')
  await expect(chat.getByRole('article')).toHaveCount(3)
  await expect(building).toContainText('Trying the app in a browser')
})
