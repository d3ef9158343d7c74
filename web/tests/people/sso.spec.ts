// Single sign-on through a real provider, and the apps that its groups open.
import { expect, type Page } from '@playwright/test'
import { checkBothWidths } from '../support/accessibility'
import { test } from '../support/identity'
import { controls } from '../support/page'
import { addPerson, expectVisitor, peopleRows, publishVisitorApp } from '../support/people'

test.use({ browserCheck: false })

function directory(page: Page) {
  return page.getByRole('region', { name: 'Apps' })
}

test('a first sign-in opens the one app that the person’s group was given, until they leave the group', async ({
  kiln,
  page,
  identity,
}) => {
  const { press } = controls(page)
  await kiln.startSignedIn(identity.settings)
  await identity.register(kiln)
  const payroll = await publishVisitorApp(kiln, page, 'Payroll', 'Chosen people')
  await press('Access')
  await addPerson(page, 'group:finance')
  const leave = await publishVisitorApp(kiln, page, 'Leave', 'Chosen people')
  await press('Access')
  await addPerson(page, 'group:hr', 'approver')
  await expect(peopleRows(page)).toHaveText([/^hr · group of 0 members.*check the spelling/])

  const ada = await kiln.newVisitor()
  await identity.setAccount('ada', { name: 'Ada', groups: ['hr'] })
  await ada.goto(`${leave}/?week=2#top`)
  await expect(ada.getByText('Sign in to open')).toBeVisible()
  await checkBothWidths(ada, 'sso-sign-in')
  await identity.signIn(ada, 'ada')
  await expectVisitor(ada, 'Ada, member, approver')
  expect(ada.url()).toBe(`${leave}/?week=2#top`)

  await ada.goto(kiln.url)
  await expect(directory(ada).getByRole('listitem')).toHaveText([/^Leave/])
  await ada.goto(payroll)
  await expect(ada.getByRole('heading')).toHaveText('This app is private')
  await checkBothWidths(ada, 'sso-refused')

  await identity.setAccount('ada', { name: 'Ada', groups: ['finance'] })
  await ada.getByRole('link', { name: 'Sign in again' }).click()
  await expect(ada.getByRole('heading')).toHaveText('Inside Payroll')
  await ada.goto(leave)
  await expect(ada.getByRole('heading')).toHaveText('This app is private')
  await ada.goto(kiln.url)
  await expect(directory(ada).getByRole('listitem')).toHaveText([/^Payroll/])

  // She stays out until she asks to come back, though the server still knows her.
  await ada.goto(payroll)
  await controls(ada).press('Leave')
  await expect(ada.getByRole('heading')).toHaveText('You are signed out')
  await ada.getByRole('link', { name: 'Open the app' }).click()
  await expect(ada.getByRole('heading')).toHaveText('Inside Payroll')

  await ada.goto(leave)
  await controls(ada).press('Sign in as someone else')
  await identity.switchAccount(ada, 'nobody')
  await expect(ada.getByRole('alert')).toContainText('did not allow it')
  await kiln.signIn(undefined, ada)
  await expectVisitor(ada, 'owner@example.com, member')
})

test('each refused sign-in says why, and the one that succeeds ends on the page that was asked for', async ({
  kiln,
  identity,
}) => {
  await kiln.startSignedIn(identity.settings)
  await identity.register(kiln)
  await identity.setAccount('outsider', { email: 'outsider@elsewhere.example' })
  await identity.setAccount('unproved', { email_verified: false })
  await identity.setAccount('ada')

  const visitor = await kiln.newVisitor()
  await visitor.goto(`${kiln.url}/runs?from=mail`)
  for (const [login, cause, message] of [
    ['nobody', 'denied', 'did not allow it'],
    ['outsider', 'domain', 'that domain cannot sign in'],
    ['unproved', 'unverified', 'has not verified your email address'],
  ]) {
    await identity.signIn(visitor, login)
    await expect(visitor.getByRole('alert')).toContainText(message)
    expect(visitor.url()).toBe(`${kiln.url}/runs?from=mail&sso=${cause}`)
  }

  await identity.signIn(visitor, 'ada')
  await expect(visitor.getByRole('button', { name: 'Account and settings' })).toBeVisible()
  expect(visitor.url()).toBe(`${kiln.url}/runs?from=mail`)
})

test('with passwords off, the setup link and an invitation offer single sign-on alone', async ({
  kiln,
  page,
  identity,
}) => {
  await kiln.start(`${identity.settings}\npasswords = false\nadmin_group = 'it'`)
  await identity.register(kiln)
  await identity.setAccount('root', { groups: ['it'] })
  await identity.setAccount('ada')

  async function signInFrom(visitor: Page, link: string, login: string) {
    await visitor.goto(link)
    // The link's secret must not travel in a query.
    await expect(visitor.getByRole('link')).toHaveAttribute('href', '/api/v1/auth/oidc?next=%2F')
    await expect(visitor.locator('input')).toHaveCount(0)
    await identity.signIn(visitor, login)
    await expect(visitor.getByRole('button', { name: 'Account and settings' })).toBeVisible()
  }

  await signInFrom(page, kiln.setupLink, 'root')
  const { url } = await kiln.post('/invitations', { email: 'ada@example.com' })
  await signInFrom(await kiln.newVisitor(), url, 'ada')
})
