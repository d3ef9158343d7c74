// A member's name, sessions and expiring tokens, and what an administrator can do about them.
import { expect, type Page } from '@playwright/test'
import { checkBothWidths } from '../support/accessibility'
import { EMAIL, PASSWORD, test } from '../support/kiln'
import { chooseMenuItem, controls } from '../support/page'
import { startMirror } from '../support/producer'

test.use({ browserCheck: false })

const ADA = 'ada@example.com'
const FIREFOX = 'Mozilla/5.0 (Windows NT 10.0; rv:133.0) Gecko/20100101 Firefox/133.0'

const rowsOf = (page: Page, list: string) =>
  page.getByRole('list', { name: list }).getByRole('listitem')

test('a name is saved, and shown among the members', async ({ kiln, page }) => {
  await kiln.startSignedIn()
  await chooseMenuItem(page, 'Account and settings', 'Account')
  await expect(page.getByText('You are in no group.')).toBeVisible()
  await page.getByLabel('Your name').fill('Olive Owner')
  await controls(page).press('Save name')
  await expect(page.getByText('Your name is saved.')).toBeVisible()

  await chooseMenuItem(page, 'Account and settings', 'Members')
  await expect(rowsOf(page, 'Accounts')).toContainText(`${EMAIL} · Olive Owner`)
})

test('a token expires when its maker chose', async ({ kiln, page }) => {
  const { press } = controls(page)
  await kiln.startSignedIn()
  await page.goto(`${kiln.url}/account`)
  await page.getByLabel('Token name').fill('Lasting')
  await press('Create token')
  await expect(rowsOf(page, 'API tokens')).toHaveText([/^Lasting.*never expires/])

  await page.getByLabel('Token name').fill('Brief')
  await page.getByLabel('Expires').selectOption({ label: 'In 7 days' })
  await press('Create token')
  await expect(rowsOf(page, 'API tokens')).toHaveText([/^Brief.*· expires \w+/, /^Lasting/])
  await checkBothWidths(page, 'token-expiry')

  const { items } = await (await page.request.get(`${kiln.url}/api/v1/tokens`)).json()
  expect((items[0].expiresAt - items[0].createdAt) / 864e5).toBeCloseTo(7, 1)
})

test('a member ends one of her sessions, and then all the others', async ({ kiln, page }) => {
  const { press } = controls(page)
  await kiln.startSignedIn()

  async function signInElsewhere(userAgent: string) {
    const { request } = await kiln.newVisitor()
    await request.post(`${kiln.url}/api/v1/session`, {
      data: { email: EMAIL, password: PASSWORD },
      headers: { origin: kiln.url, 'user-agent': userAgent },
      failOnStatusCode: true,
    })
    return async () => (await request.get(`${kiln.url}/api/v1/projects`)).status()
  }

  const scriptStatus = await signInElsewhere('curl/8.5.0')
  const firefoxStatus = await signInElsewhere(FIREFOX)
  await page.goto(`${kiln.url}/account`)
  await expect(rowsOf(page, 'Sessions')).toHaveText([
    /^Firefox on WindowsPassword · 127.0.0.1 · since/,
    /^curl/,
    /this browser$/,
  ])
  await rowsOf(page, 'Sessions').last().scrollIntoViewIfNeeded()
  await checkBothWidths(page, 'sessions')

  await press('Sign out Firefox on Windows')
  await expect(rowsOf(page, 'Sessions')).toHaveCount(2)
  expect([await firefoxStatus(), await scriptStatus()]).toEqual([401, 200])

  await press('Sign out all other browsers')
  await expect(rowsOf(page, 'Sessions')).toHaveText([/this browser$/])
  expect(await scriptStatus()).toBe(401)
})

test('an administrator signs a member out everywhere', async ({ kiln, page }) => {
  await kiln.startSignedIn()
  const ada = await kiln.addMember(ADA)
  await page.goto(`${kiln.url}/members`)
  await chooseMenuItem(page, `More for ${ADA}`, 'Sessions')
  await expect(rowsOf(page, 'Sessions')).toHaveText([/One-time link/])
  await checkBothWidths(page, 'member-sessions')

  await controls(page).press('Sign out everywhere')
  await expect(page.getByText('They are not signed in anywhere.')).toBeVisible()
  expect((await ada.request.get(`${kiln.url}/api/v1/projects`)).status()).toBe(401)
})

test('a leaver who has only mirrored runs has them transferred', async ({ kiln, page }) => {
  const { press } = controls(page)
  await kiln.startSignedIn()
  const ada = await kiln.addMember(ADA)
  await (await startMirror(kiln, ada, 'Nightly tests')).end()

  await page.goto(`${kiln.url}/members`)
  await chooseMenuItem(page, `More for ${ADA}`, 'Disable')
  await press('Disable')
  await chooseMenuItem(page, `More for ${ADA}`, 'Transfer runs')
  await expect(page.getByRole('dialog')).toContainText('Transfer 1 mirrored run?')
  await page.getByLabel('Email of the new owner').fill(EMAIL)
  await press('Transfer')
  await expect(rowsOf(page, 'Accounts')).toHaveText([/0 projects/, /1 mirrored run/])

  await page.getByRole('link', { name: 'Runs', exact: true }).click()
  await expect(page.getByRole('link', { name: 'Nightly tests' })).toBeVisible()
})
