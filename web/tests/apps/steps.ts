// The steps that build one of the apps in sources/ with a scripted run, publish it and open it.
import fs from 'node:fs'
import { expect, type Page } from '@playwright/test'
import { type Kiln, PASSWORD } from '../support/kiln'
import { file } from '../support/model'
import { controls, projectApi } from '../support/page'

/** Long enough to install a template's packages with an empty cache. */
const BUILD = { timeout: 150_000 }

/** Returns the text of one of an app's files. */
export function source(app: string, path: string) {
  return fs.readFileSync(new URL(`sources/${app}/${path}`, import.meta.url), 'utf8').trim()
}

/** Returns a model's reply that writes an app. */
export function writeApp(app: string) {
  return ['data.json', 'src/App.tsx'].map((path) => file(path, source(app, path))).join('')
}

/** Asks for a React app on the home screen. The model answers with `replies`, in turn. */
export async function buildApp(kiln: Kiln, page: Page, title: string, ...replies: string[]) {
  kiln.model.script(JSON.stringify({ title }), ...replies)
  await page.getByLabel('Template').selectOption('vite-react')
  await page.getByLabel('Describe your app').fill(title)
  await controls(page).press('Send')
  await expectCleanVersion(page, 1)
}

/** Waits for a version, in which the checks must have found nothing, not even a type error. */
export async function expectCleanVersion(page: Page, version: number) {
  const outcome = controls(page).chat.getByRole('article').last().locator('.ending')
  await expect(outcome).toContainText(new RegExp(`Version ${version}|Failed`), BUILD)
  expect(await controls(page).chat.innerText()).toContain(`Version ${version}`)

  // The scripts leave index.html without a title and a description.
  const { problems } = await (
    await page.request.get(`${projectApi(page)}/versions/${version}`)
  ).json()
  expect(problems.filter(({ path }: { path?: string }) => path !== 'index.html')).toEqual([])
}

export function publishDialog(page: Page) {
  return page.getByRole('dialog', { name: 'Publish', exact: true })
}

/** Publishes a version in the dialog, which must be open, and returns the site's address. */
export async function publish(page: Page, version: number) {
  await controls(page).press(`Publish version ${version}`)
  await expect(publishDialog(page)).toContainText(`Version ${version} is live`, BUILD)
  return (await publishDialog(page).getByRole('link').getAttribute('href'))!
}

/** Replaces someone's roles in the open project's app, and returns the API's answer. */
export async function setRoles(kiln: Kiln, page: Page, who: string, roles: string[]) {
  const options = { data: { roles }, headers: { origin: kiln.url }, failOnStatusCode: true }
  return (await page.request.put(`${projectApi(page)}/people/${who}`, options)).json()
}

/** Adds a member, and returns their own browser at the site. */
export async function openAsMember(kiln: Kiln, site: string, email: string) {
  return enter(await kiln.addMember(email), site, email)
}

/** Accepts a guest's invitation, and returns their own browser at the site. */
export async function openAsGuest(kiln: Kiln, site: string, invited: { who: string; url: string }) {
  const guest = await kiln.newVisitor()
  await kiln.post('/join', { token: new URL(invited.url).hash.slice(1), password: PASSWORD }, guest)
  return enter(guest, site, invited.who)
}

/** Opens the site, and waits until it knows its visitor. */
export async function enter(page: Page, site: string, email: string) {
  await page.goto(site)
  await expect(page.getByText(`Signed in as ${email}`)).toBeVisible()
  return page
}

/** Clicks a button that opens a `prompt()`, and answers it. */
export async function answerPrompt(button: ReturnType<Page['locator']>, answer: string) {
  button.page().once('dialog', (dialog) => void dialog.accept(answer))
  await button.click()
}
