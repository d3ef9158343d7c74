// The report of a failed check, the draft that it leaves, and what goes with a message.
import { expect } from '@playwright/test'
import { checkScreen } from '../support/accessibility'
import { test } from '../support/kiln'
import { file, html, PIXEL_PNG } from '../support/model'
import { controls } from '../support/page'

const PNG = Buffer.from(PIXEL_PNG, 'base64')
const broken = (words: string) => html(`<h1>${words}</h1>\n<script>launch()</script>`)

test('a failed check shows its place and cause, and its draft can be dropped or shown anyway', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/launch is not defined/)
  const { chat, app, press } = controls(page)
  const draft = page.getByRole('group', { name: 'Kept draft' })
  await kiln.startSignedIn()
  await kiln.createProject('A page', html('<h1>Good</h1>'))
  await expect(app.getByRole('heading')).toHaveText('Good')

  await kiln.sendMessage('Launch it', broken('Two'), broken('Two'))
  await expect(chat.getByRole('alert')).toContainText('fails its checks')
  for (const part of [
    'index.html:6',
    '>   6 | <script>launch()',
    'Browser check · / · The name is used',
    'repairs: 1.5K tokens',
  ]) {
    await expect(chat).toContainText(part)
  }
  await expect(draft).toBeVisible()
  await checkScreen(page, 'report')
  await press('Drop them')
  await press('Drop')
  await expect(draft).toBeHidden()

  await kiln.sendMessage('Again', broken('Three'), broken('Three'))
  await expect(draft).toBeVisible()
  await expect(app.getByRole('heading')).toHaveText('Good')
  await press('Show anyway')
  await expect(app.getByRole('heading')).toHaveText('Three')
  await expect(draft).toBeHidden()
})

test('a prompt is improved and undone, takes files, and names its own project', async ({
  kiln,
  page,
}) => {
  const { chat, app, press } = controls(page)
  const box = page.getByLabel('Describe your app')
  const attach = (name: string, mimeType: string, buffer = PNG) =>
    page.locator('input[type=file]').setInputFiles({ name, mimeType, buffer })
  await kiln.startSignedIn()
  await box.fill('tides')
  kiln.model.script('A table of the tides for one harbour.')
  await press('Improve the prompt')
  await expect(box).toHaveValue('A table of the tides for one harbour.')
  await press('Undo the improvement')
  await expect(box).toHaveValue('tides')

  await attach('notes.gif', 'image/gif')
  await expect(page.getByRole('alert')).toContainText('notes.gif is no PNG, JPEG or WebP image')
  await attach('spare.png', 'image/png')
  await attach('logo.png', 'image/png')
  await expect(page.getByRole('img', { name: 'logo.png' })).toBeVisible()
  await press('Remove spare.png')
  await attach('spare.txt', 'text/plain', Buffer.from('Unwanted'))
  await attach('tides.csv', 'text/csv', Buffer.from('Harbour;Height\nBrest;7,2\n'))
  await press('Remove spare.txt')
  await expect(page.getByRole('list', { name: 'Attached files' })).toHaveText(/^tides\.csv/)
  await checkScreen(page, 'attached')
  kiln.model.script('{"template": "vanilla", "title": "Tide Table"}', 401, html('<h1>Tides</h1>'))
  await press('Send')
  await expect(page.getByRole('banner')).toContainText('Tide Table')
  await press('Try again')
  await expect(app.getByRole('heading')).toHaveText('Tides')
  await expect(chat.getByRole('img', { name: /^\/attachments\// })).toHaveCount(2)
  expect(JSON.stringify(kiln.model.requests.at(-1)!.lastMessage)).toContain(PNG.toString('base64'))
  expect(JSON.stringify(kiln.model.requests.at(-1)!.lastMessage)).toContain('height: 7.2')
  await expect(chat.getByRole('link', { name: 'tides.csv' })).toHaveCount(2)
})

test('a file can be locked, and a new conversation begun', async ({ kiln, page }) => {
  const { chat, tab, press } = controls(page)
  await kiln.startSignedIn()
  await kiln.createProject('An old wish', html('<h1>One</h1>'))
  await expect(page.getByRole('banner')).toContainText('Version 1')
  await tab('Code')
  await press('Lock against the agent')
  await expect(page.getByText('Locked: only you can change it')).toBeVisible()

  await press('Start a new conversation')
  await kiln.sendMessage('Change it', html('<h1>Two</h1>') + file('a.txt', 'a'))
  await expect(page.getByRole('banner')).toContainText('Version 2')
  await expect(chat).toContainText('The owner has locked this file')
  await expect(chat.getByText('New conversation')).toHaveCount(1)
  expect(kiln.model.requests.at(-1)!.lastMessage).not.toContain('An old wish')
  await page.setViewportSize({ width: 375, height: 700 })
  await tab('Chat')
  await checkScreen(page, 'fresh-phone')
})
