// An app that shows its visitor, and the steps that give people access to it.
import { expect, type Page } from '@playwright/test'
import type { Kiln } from './kiln'
import { file, html } from './model'
import { controls } from './page'

/** A model's reply that writes an app with one button for each thing that a visitor can try. */
function visitorApp(name: string) {
  const page = `<h1>Inside ${name}</h1>
<p id="who"></p>
<p role="status"></p>
<button id="in">Enter</button> <button id="out">Leave</button>
<button id="notes">Write a note</button> <button id="salaries">Write a salary</button>
<script type="module" src="/script.js"></script>`

  const script = `import { collection, getVisitor, signIn, signOut } from '/collections.js'

const [who, status] = document.querySelectorAll('p')
document.querySelector('#in').onclick = signIn
document.querySelector('#out').onclick = signOut
for (const name of ['notes', 'salaries']) {
  document.getElementById(name).onclick = () =>
    collection(name).create({}).then(() => 'Saved', (error) => 'Refused: ' + error.status).then((text) => (status.textContent = text))
}
const describe = ({ name, member, roles }) => [name, member ? 'member' : 'guest', ...roles].join(', ')
getVisitor().then((visitor) => (who.textContent = visitor ? describe(visitor) : 'A stranger'), () => {})`

  const rules = '{"notes": {"read": "users", "write": "users"}}'
  return file('data.json', rules) + html(page) + file('script.js', script)
}

/** Builds that app, and leaves its project open. */
export async function buildVisitorApp(kiln: Kiln, page: Page, name: string) {
  await page.goto(kiln.url)
  await kiln.createProject(name, visitorApp(name))
  await expect(controls(page).chat).toContainText('Version 1')
}

/** Builds that app, publishes it for an audience, and returns the site's address. */
export async function publishVisitorApp(kiln: Kiln, page: Page, name: string, audience: string) {
  const { press } = controls(page)
  await buildVisitorApp(kiln, page, name)

  await press('Publish')
  await page.getByRole('radio', { name: audience }).check()
  await press('Publish version 1')
  await expect(page.getByRole('dialog')).toContainText('Version 1 is live')
  const site = (await page.getByRole('dialog').getByRole('link').getAttribute('href'))!
  await press('Done')

  return site
}

/** Checks whom that app takes its visitor for: their name, their kind and their roles. */
export function expectVisitor(page: Page, description: string) {
  return expect(page.locator('#who')).toHaveText(description)
}

/** Returns the rows of the Access dialog's list. */
export function peopleRows(page: Page) {
  return page.getByRole('list', { name: 'People' }).getByRole('listitem')
}

/** Adds someone in the Access dialog, which must be open. */
export async function addPerson(page: Page, who: string, roles = '') {
  await page.getByLabel('Email or group').fill(who)
  await page.getByLabel('Roles (optional)').fill(roles)
  await controls(page).press('Add')
  await expect(page.getByLabel('Email or group')).toHaveValue('')
}
