// The audit page.
import fs from 'node:fs'
import { expect, type Page } from '@playwright/test'
import { checkBothWidths } from '../support/accessibility'
import { EMAIL, test } from '../support/kiln'
import { chooseMenuItem, controls } from '../support/page'

test.use({ browserCheck: false })

const ADA = 'ada@example.com'

const entriesOf = (page: Page) =>
  page.getByRole('region', { name: 'Audit entries' }).locator('tbody tr')

/** Returns a day in this machine's time zone, as a date field takes it. */
function dayFromNow(days: number) {
  const date = new Date()
  date.setDate(date.getDate() + days)
  return date.toLocaleDateString('sv')
}

test('entries are told in words, filtered, and downloaded as filtered', async ({ kiln, page }) => {
  const { press } = controls(page)
  const entries = entriesOf(page)
  const action = page.getByRole('combobox', { name: 'Action' })
  await kiln.startSignedIn()
  const ada = await kiln.addMember(ADA)
  await kiln.post('/projects', { name: 'Payroll' }, ada)
  await kiln.post('/tokens', { name: 'Laptop' }, ada)
  await kiln.post('/groups', { name: 'Finance' })

  await chooseMenuItem(page, 'Account and settings', 'Audit trail')
  await expect(entries.first()).toContainText(`${EMAIL}Created a groupgroup:Financesource: local`)
  await checkBothWidths(page, 'audit')

  await page.getByLabel('Subject or details').fill('payroll')
  await expect(entries).toHaveText([/ada@example.comCreated a projectPayroll/])
  await press('Clear filters')
  await action.selectOption({ label: 'Created an API token' })
  await expect(entries).toHaveText([/name: Laptop/])
  await action.selectOption({ label: 'Sign-ins: all' })
  await expect(entries).toHaveText([/ada@example.comSigned in/, /owner@example.comSigned in/])
  await page.getByRole('searchbox', { name: 'Who' }).fill('ada')
  await expect(entries).toHaveText([/ada@example.comSigned in/])

  await page.getByLabel('From', { exact: true }).fill(dayFromNow(2))
  await expect(page.getByText('No entry matches.')).toBeVisible()
  await page.getByLabel('From', { exact: true }).fill(dayFromNow(-1))
  await page.getByLabel('To', { exact: true }).fill(dayFromNow(0))
  await expect(entries).toHaveCount(1)

  const download = page.waitForEvent('download')
  await page.getByRole('link', { name: 'Download CSV' }).click()
  const csv = fs.readFileSync(await (await download).path(), 'utf8')
  expect(csv.trim().split('\n').slice(1)).toEqual([expect.stringMatching(/ada@.*session.started/)])

  await page.getByLabel('From', { exact: true }).clear()
  await page.getByLabel('To', { exact: true }).fill(dayFromNow(-2))
  await expect(page.getByText('No entry matches.')).toBeVisible()
})

test('older entries are loaded on request', async ({ kiln, page }) => {
  await kiln.startSignedIn()
  for (let number = 0; number < 50; number++) await kiln.post('/groups', { name: `G${number}` })

  await page.goto(`${kiln.url}/audit`)
  await expect(entriesOf(page)).toHaveCount(50)
  await controls(page).press('Show older entries')
  await expect(entriesOf(page).filter({ hasText: 'Set up the server' })).toBeVisible()
})

test('a member is told that the administrators’ pages are not for her', async ({ kiln }) => {
  await kiln.startSignedIn()
  const ada = await kiln.addMember(ADA)

  for (const path of ['audit', 'groups', 'mail']) {
    await ada.goto(`${kiln.url}/${path}`)
    await expect(ada.getByText('Only an administrator can')).toBeVisible()
  }
})
