// An app's guests: registering, joining, signing in and out, and resetting a password.
import { expect, type Page } from '@playwright/test'
import { checkBothWidths } from '../support/accessibility'
import { EMAIL, PASSWORD } from '../support/kiln'
import { test } from '../support/mail'
import { controls } from '../support/page'
import {
  addPerson,
  buildVisitorApp,
  expectVisitor,
  peopleRows,
  publishVisitorApp,
} from '../support/people'
import { saveAudience } from '../support/tasks'

test.use({ browserCheck: false })

const GUEST = 'grace@customer.example'
const NEW_PASSWORD = 'another made-up password'

/** Checks that a page has this name, and that nothing in its document is the product's. */
async function expectUnbranded(page: Page, name: string) {
  await expect(page.getByRole('heading')).toHaveText(name)
  await expect(page).toHaveTitle(name)
  expect(await page.content()).not.toMatch(/appkiln|icon\.svg/i)
}

async function signIn(page: Page, password: string) {
  await page.getByLabel('Email').fill(GUEST)
  await page.getByLabel('Password').fill(password)
  await page.keyboard.press('Enter')
}

async function setPassword(page: Page, password: string) {
  await page.getByLabel('Password').fill(password)
  await page.keyboard.press('Enter')
}

async function allowSignUp(page: Page) {
  const saved = page.waitForResponse((response) => response.request().method() === 'PATCH')
  await page.getByLabel('Let visitors create an account').click()
  expect((await saved).status()).toBe(200)
}

test('a stranger registers as a guest of a public app, and signs out again', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/403.*\/_data\/salaries/, /401.*\/api\/v1\/session/)
  await kiln.startSignedIn()
  const site = await publishVisitorApp(kiln, page, 'Book club', 'Public')
  await controls(page).press('Access')
  await allowSignUp(page)

  const grace = await kiln.newVisitor()
  const { press } = controls(grace)
  await grace.goto(site)
  await expectVisitor(grace, 'A stranger')
  await press('Enter')
  await expectUnbranded(grace, 'Book club')
  expect(await (await grace.request.get(grace.url())).text()).not.toMatch(/appkiln|icon\.svg/i)
  await checkBothWidths(grace, 'guest-sign-in')
  await press('Forgot your password?')
  await expect(grace.getByRole('status')).toContainText('Ask whoever invited you')
  await press('Back to sign-in')

  await press('Create an account')
  await checkBothWidths(grace, 'guest-register')
  await grace.getByLabel('Your name').fill('Grace')
  await signIn(grace, PASSWORD)
  await expectVisitor(grace, 'Grace, guest')
  await press('Write a note')
  await expect(grace.getByRole('status')).toHaveText('Saved')
  await press('Write a salary')
  await expect(grace.getByRole('status')).toHaveText('Refused: 403')

  await press('Leave')
  await expectVisitor(grace, 'A stranger')
  await press('Enter')
  await signIn(grace, 'not the password')
  await expect(grace.getByRole('alert')).toContainText('is wrong')
  await expectUnbranded(grace, 'Book club')
  await signIn(grace, PASSWORD)
  await expectVisitor(grace, 'Grace, guest')

  await saveAudience(page, 'site', 'Chosen people')
  await expect(page.getByLabel('Let visitors create an account')).toBeDisabled()
  await grace.reload()
  await expect(grace.getByText('is not open to you')).toBeVisible()
  await expectUnbranded(grace, 'Book club')
  await press('Sign in as someone else')
  await kiln.signIn(undefined, grace)
  await expectVisitor(grace, `${EMAIL}, member`)

  await controls(page).press('Done')
  await controls(page).tab('Data')
  await controls(page).press('Site')
  await expect(page.getByRole('note', { name: 'Who sees what' })).toContainText(
    /anyone who is signed in sees/i,
  )
})

test('with mail, a stranger’s account is made at the mailed link', async ({ kiln, page, mail }) => {
  await kiln.startSignedIn(mail.settings)
  const site = await publishVisitorApp(kiln, page, 'Book club', 'Public')
  await controls(page).press('Access')
  await allowSignUp(page)

  const grace = await kiln.newVisitor()
  const { press } = controls(grace)
  await grace.goto(site)
  await press('Enter')
  await press('Create an account')
  await expect(grace.getByLabel('Password')).toHaveCount(0)
  await grace.getByLabel('Email').fill(GUEST)
  await grace.getByLabel('Your name').fill('Grace')
  await press('Create account')
  await expect(grace.getByRole('status')).toContainText('Check your mail')

  await grace.goto((await mail.next(GUEST)).link)
  await expectUnbranded(grace, 'Book club')
  await setPassword(grace, PASSWORD)
  await expectVisitor(grace, 'Grace, guest')
})

test('an invited guest joins, resets their password by mail, and is shut out once removed', async ({
  kiln,
  page,
  mail,
}) => {
  kiln.expectedErrors.push(/410.*join\/check/)
  await kiln.startSignedIn(mail.settings)
  const site = await publishVisitorApp(kiln, page, 'Orders', 'Chosen people')
  await controls(page).press('Access')
  await addPerson(page, GUEST, 'Buyer')
  await expect(page.getByText('It was also mailed to them.')).toBeVisible()
  await expect(peopleRows(page)).toHaveText([/invited and not yet joined.*buyer/])
  const { link } = await mail.next(GUEST)
  await expect(page.getByLabel(`Invitation link for ${GUEST}`, { exact: true })).toHaveValue(link)

  const grace = await kiln.newVisitor()
  const { press } = controls(grace)
  await grace.goto(link)
  await expectUnbranded(grace, 'Orders')
  await checkBothWidths(grace, 'guest-join')
  await grace.getByLabel('Your name').fill('Grace')
  await setPassword(grace, PASSWORD)
  await expectVisitor(grace, 'Grace, guest, buyer')
  await grace.goto(link)
  await expectUnbranded(grace, 'This link no longer works')
  await expect(grace.getByRole('link')).toHaveCount(0)

  await grace.goto(`${site}/_auth/sign-out`)
  await press('Sign out')
  await expectUnbranded(grace, 'Orders')
  await expect(grace.getByRole('button', { name: 'Create an account' })).toHaveCount(0)
  await press('Forgot your password?')
  await grace.getByLabel('Email').fill(GUEST)
  await press('Send the link')
  await expect(grace.getByRole('status')).toContainText('Check your mail')
  await grace.goto((await mail.next(GUEST)).link)
  await setPassword(grace, NEW_PASSWORD)
  await expectVisitor(grace, 'Grace, guest, buyer')

  await press('Leave')
  await signIn(grace, NEW_PASSWORD)
  await expectVisitor(grace, 'Grace, guest, buyer')

  await controls(page).press(`Remove ${GUEST}`)
  await controls(page).press('Remove')
  await expect(page.getByText('Nobody has been added yet.')).toBeVisible()
  await grace.reload()
  await expect(grace.getByText('Sign in to open')).toBeVisible()
})

test('the owner is told when guests cannot get in, and so is a guest who joins then', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/410.*join\/check/)
  await kiln.startSignedIn()
  await buildVisitorApp(kiln, page, 'Orders')
  await controls(page).press('Access')
  await addPerson(page, GUEST)
  await expect(page.getByText('Guests cannot open the site or the preview.')).toBeVisible()
  await expect(page.getByText('Send it to them yourself.')).toBeVisible()

  const field = page.getByLabel(`Invitation link for ${GUEST}`, { exact: true })
  const replaced = await field.inputValue()
  await controls(page).press(`New invitation link for ${GUEST}`)
  await expect(field).not.toHaveValue(replaced)

  const grace = await kiln.newVisitor()
  await grace.goto(replaced)
  await expectUnbranded(grace, 'This link no longer works')
  await grace.goto(await field.inputValue())
  await setPassword(grace, PASSWORD)
  await expect(grace.getByText('the app is not open yet')).toBeVisible()
  await expectUnbranded(grace, 'Orders')
})
