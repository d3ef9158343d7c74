// An app that keeps a task list, and the steps that publish it.
import { expect, type FrameLocator, type Page } from '@playwright/test'
import { file, html } from './model'
import { controls } from './page'

/** A data.json that opens the tasks to members only. */
export const TASK_RULES = file('data.json', '{"tasks": {"read": "members", "write": "members"}}')

/** A model's reply that writes the app, for the plain template. */
export const TASKS_APP =
  TASK_RULES +
  html(`<h1>Tasks</h1>
<p id="who"></p>
<form><input aria-label="New task" /></form>
<ul></ul>
<script type="module" src="/script.js"></script>`) +
  file(
    'script.js',
    `import { collection, getVisitor } from '/collections.js'

const tasks = collection('tasks')
const [input, who] = [document.querySelector('input'), document.querySelector('#who')]
const row = ({ title }) => Object.assign(document.createElement('li'), { textContent: title })
tasks.watch({ order: '-_createdAt' }, (items) => document.querySelector('ul').replaceChildren(...items.map(row)), () => {})
input.form.onsubmit = async (event) => {
  event.preventDefault()
  await tasks.create({ title: input.value, done: false })
}
getVisitor().then((visitor) => (who.textContent = visitor?.email ?? 'A stranger'), () => {})`,
  )

export async function addTask(app: Page | FrameLocator, title: string) {
  await app.getByLabel('New task').fill(title)
  await app.getByLabel('New task').press('Enter')
  await expect(app.getByRole('listitem').filter({ hasText: title })).toBeVisible()
}

/** Returns the radio button for one audience of the site or the preview. */
export function audienceRadio(page: Page, app: 'site' | 'preview', name: string) {
  return page.getByRole('group', { name: `Who may open the ${app}` }).getByRole('radio', { name })
}

/** Chooses an audience in the dialog that is open, and confirms it. */
export async function saveAudience(page: Page, app: 'site' | 'preview', name: string) {
  const confirm = page.getByRole('button', { name: /^(Make|Keep) it / })
  await audienceRadio(page, app, name).check()
  await confirm.click()
  await expect(confirm).toHaveCount(0)
  await expect(audienceRadio(page, app, name)).toBeChecked()
}

/**
 * Publishes version 1 of the open project for the default audience, and returns the site's address.
 */
export async function publishForMembers(page: Page) {
  const { press } = controls(page)
  await press('Publish')
  await expect(page.getByRole('radio', { name: 'Members only' })).toBeChecked()
  await press('Publish version 1')
  await expect(page.getByRole('dialog')).toContainText('Version 1 is live')
  const site = (await page.getByRole('dialog').getByRole('link').getAttribute('href'))!
  await press('Done')
  return site
}
