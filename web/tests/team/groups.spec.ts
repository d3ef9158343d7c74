// Groups, and what the identity provider decides about a member.
import { expect, type Page } from '@playwright/test'
import { checkBothWidths } from '../support/accessibility'
import { type IdentityProvider, test } from '../support/identity'
import type { Kiln } from '../support/kiln'
import { chooseMenuItem, controls } from '../support/page'

test.use({ browserCheck: false })

const ADA = 'ada@example.com'

const rowsOf = (page: Page, list: string) =>
  page.getByRole('list', { name: list, exact: true }).getByRole('listitem')

/** Signs Ada in through the provider, in a browser of her own. */
async function signInAda(kiln: Kiln, identity: IdentityProvider, groups: string[]) {
  await identity.register(kiln)
  await identity.setAccount('ada', { name: 'Ada Lovelace', groups })

  const ada = await kiln.newVisitor()
  await ada.goto(kiln.url)
  await identity.signIn(ada, 'ada')
  await chooseMenuItem(ada, 'Account and settings', 'Account')
  return ada
}

test('a group is created, filled, renamed, emptied and deleted', async ({ kiln, page }) => {
  kiln.expectedErrors.push(/(404|409).*groups/)
  const { press } = controls(page)
  await kiln.startSignedIn()
  const ada = await kiln.addMember(ADA)
  await chooseMenuItem(page, 'Account and settings', 'Groups')
  await expect(page.getByText('There are no groups yet.')).toBeVisible()

  await page.getByLabel('Group name').fill('R&D / Paris')
  await press('Create group')
  await expect(rowsOf(page, 'Groups')).toHaveText([/^R&D \/ Paris0 members/])
  await page.getByLabel('Group name').fill('R&D / Paris')
  await press('Create group')
  await expect(page.getByRole('alert')).toContainText('already')

  await press('Members of R&D / Paris')
  await page.getByLabel('Email of a member').fill('nobody@example.com')
  await press('Add')
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('no such user')
  await page.getByLabel('Email of a member').fill(ADA)
  await press('Add')
  await expect(rowsOf(page, 'Members')).toHaveText([/^ada@/])
  await checkBothWidths(page, 'group-members')
  await press('Done')

  await chooseMenuItem(page, 'More for R&D / Paris', 'Rename')
  await page.getByLabel('New name').fill('Research')
  await press('Rename group')
  await expect(rowsOf(page, 'Groups')).toHaveText([/^Research1 member/])
  await ada.goto(`${kiln.url}/account`)
  await expect(rowsOf(ada, 'Your groups')).toHaveText(['Research'])

  await page.getByLabel('Search groups').fill('sales')
  await expect(page.getByText('No group is named like “sales”.')).toBeVisible()
  await page.getByLabel('Search groups').clear()
  await press('Members of Research')
  await press(`Remove ${ADA}`)
  await expect(page.getByText('Nobody is in this group.')).toBeVisible()
  await press('Done')
  await chooseMenuItem(page, 'More for Research', 'Delete')
  await press('Delete group')
  await expect(page.getByText('There are no groups yet.')).toBeVisible()
})

test('the provider’s groups can be read and deleted, and not changed', async ({
  kiln,
  identity,
  page,
}) => {
  const { press } = controls(page)
  await kiln.startSignedIn(identity.settings)
  await signInAda(kiln, identity, ['hr'])
  await page.goto(`${kiln.url}/groups`)
  await expect(rowsOf(page, 'Groups')).toHaveText([/^hr1 member · managed by the identity/])
  await checkBothWidths(page, 'groups')

  await press('Members of hr')
  await expect(rowsOf(page, 'Members')).toHaveText([/^ada@example.comUntil/])
  await expect(page.getByRole('dialog').getByRole('button')).toHaveText(['Done'])
  await press('Done')

  await press('More for hr')
  await expect(page.getByRole('menuitem')).toHaveText(['Delete'])
  await page.getByRole('menuitem').click()
  await expect(page.getByRole('dialog')).toContainText('The group comes back')
  await press('Delete group')
  await expect(page.getByText('There are no groups yet.')).toBeVisible()
})

test('an administrator by the provider’s group has no password, and cannot be demoted', async ({
  kiln,
  identity,
  page,
}) => {
  await kiln.startSignedIn(`${identity.settings}\nadmin_group = 'it'`)
  const ada = await signInAda(kiln, identity, ['it'])
  await expect(ada.getByLabel('Your name')).toHaveValue('Ada Lovelace')
  await expect(rowsOf(ada, 'Sessions')).toHaveText([/Single sign-on/])
  await expect(ada.getByRole('heading', { name: 'Password' })).toHaveCount(0)

  await page.goto(`${kiln.url}/members`)
  await expect(rowsOf(page, 'Accounts').first()).toContainText(
    'Ada LovelaceAdministrator by the provider’s group · single sign-on',
  )
  await checkBothWidths(page, 'members-sso')
  await controls(page).press(`More for ${ADA}`)
  await expect(page.getByRole('menuitem')).toHaveText(['Sessions', 'Reset password', 'Disable'])
})

test('with passwords turned off, no screen offers one', async ({ kiln, identity, page }) => {
  await kiln.start(`${identity.settings}\nadmin_group = 'it'\npasswords = false`)
  const ada = await signInAda(kiln, identity, ['it'])
  await expect(rowsOf(ada, 'Sessions')).toHaveCount(1)
  await expect(ada.getByRole('heading', { name: 'Password' })).toHaveCount(0)

  await identity.setAccount('bob')
  await page.goto(kiln.url)
  await identity.signIn(page, 'bob')
  await expect(page.getByRole('button', { name: 'Account and settings' })).toBeVisible()
  await ada.goto(`${kiln.url}/members`)
  await controls(ada).press('More for bob@example.com')
  await expect(ada.getByRole('menuitem')).toHaveText([
    'Make an administrator',
    'Sessions',
    'Disable',
  ])
})
