// What an administrator sees of the server's mail.
import { expect } from '@playwright/test'
import { checkBothWidths } from '../support/accessibility'
import { EMAIL } from '../support/kiln'
import { test } from '../support/mail'
import { chooseMenuItem, controls } from '../support/page'

test.use({ browserCheck: false })

test('the mail page explains a server that sends none', async ({ kiln, page }) => {
  await kiln.startSignedIn()
  await chooseMenuItem(page, 'Account and settings', 'Mail')
  await expect(page.getByText('This server sends no mail.')).toBeVisible()
  await expect(page.getByRole('button', { name: 'Send a test message' })).toHaveCount(0)
})

test('a test message is shown as sent, failed or to be retried', async ({ kiln, mail, page }) => {
  const { press } = controls(page)
  const newest = page.getByRole('list', { name: 'Messages' }).getByRole('listitem').first()
  await kiln.startSignedIn(mail.settings)
  await page.goto(`${kiln.url}/mail`)
  await expect(page.getByText('No mail was sent in the last week.')).toBeVisible()

  await press('Send a test message')
  await expect(newest).toContainText((await mail.next(EMAIL)).subject)
  await expect(newest).toHaveText(/sent$/)

  await mail.refuse(550)
  await press('Send a test message')
  await expect(newest).toHaveText(/Refused.*failed$/)

  await mail.refuse(451)
  await press('Send a test message')
  await expect(newest).toHaveText(/next try.*Refused.*retrying$/)
  await checkBothWidths(page, 'mail')
})

test('an invitation and a reset say that they are mailed, and still show the link', async ({
  kiln,
  mail,
  page,
}) => {
  const { press } = controls(page)
  await kiln.startSignedIn(mail.settings)
  await kiln.addMember('ada@example.com')
  await page.goto(`${kiln.url}/members`)

  await page.getByLabel('Email to invite').fill('bob@example.com')
  await press('Invite')
  await expect(page.getByText('also being mailed to bob@example.com')).toBeVisible()
  const invitation = await mail.next('bob@example.com')
  await expect(page.getByLabel('Invitation link')).toHaveValue(invitation.link)

  await chooseMenuItem(page, 'More for ada@example.com', 'Reset password')
  await press('Reset password')
  await expect(page.getByText('also being mailed to ada@example.com')).toBeVisible()
  const link = await page.getByLabel('Reset link').inputValue()
  await expect.poll(async () => (await mail.messages()).at(-1)?.text).toContain(link)
})
