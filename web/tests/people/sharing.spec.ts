// The owner's lists: a project's collaborators, and its app's people.
import { expect } from '@playwright/test'
import { checkBothWidths } from '../support/accessibility'
import { test } from '../support/kiln'
import { controls, projectApi } from '../support/page'
import {
  addPerson,
  buildVisitorApp,
  expectVisitor,
  peopleRows,
  publishVisitorApp,
} from '../support/people'
import { saveAudience } from '../support/tasks'

test.use({ browserCheck: false })

const ADA = 'ada@example.com'

test('a project is shared with one colleague, and a third member gets 404', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/404.*\/api\/v1\/(projects|runs)/)
  const { press } = controls(page)
  await kiln.startSignedIn()
  const ada = await kiln.addMember(ADA)
  const bob = await kiln.addMember('bob@example.com')
  const site = await publishVisitorApp(kiln, page, 'Payroll', 'Chosen people')
  await press('Access')
  await saveAudience(page, 'preview', 'Chosen people')
  await press('Done')

  await press('Share')
  await page.getByLabel('Email or group').fill('stranger@example.com')
  await press('Add')
  await expect(page.getByRole('alert')).toContainText('stranger@example.com is not a member')
  await page.getByLabel('Email or group').fill(ADA)
  await press('Add')
  const rows = page.getByRole('list', { name: 'Collaborators' }).getByRole('listitem')
  await expect(rows).toHaveText([/^ada@/])
  await checkBothWidths(page, 'collaborators')

  await bob.goto(page.url())
  await expect(bob.getByRole('link', { name: 'Go to your projects' })).toBeVisible()
  expect((await bob.request.get(projectApi(page))).status()).toBe(404)

  await ada.goto(site)
  await expect(ada.getByRole('heading')).toHaveText('This app is private')
  await ada.goto(page.url())
  await expect(ada.getByText('You can view this project, but not change it.')).toBeVisible()
  await expect(controls(ada).app.getByRole('heading')).toHaveText('Inside Payroll')
  await expect(ada.getByRole('button', { name: /^(Access|Share)$/ })).toHaveCount(0)

  const saved = page.waitForResponse((response) => response.request().method() === 'PUT')
  await page.getByLabel(`What ${ADA} may do`).selectOption('Can edit')
  expect((await saved).status()).toBe(200)
  await ada.reload()
  await expect(ada.getByLabel('Message', { exact: true })).toBeVisible()
  await expect(controls(ada).app.locator('#who')).toHaveText(`${ADA}, member`)

  await press(`Remove ${ADA}`)
  await expect(rows).toHaveCount(0)
  await expect(ada.getByRole('link', { name: 'Go to your projects' })).toBeVisible()
})

test('the app is told the roles that its owner gives, adds to and takes away', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/40[04].*\/people\//)
  const { press } = controls(page)
  await kiln.startSignedIn()
  await kiln.post('/groups', { name: 'Sales / EU' })
  const ada = await kiln.addMember(ADA)
  const site = await publishVisitorApp(kiln, page, 'Claims', 'Chosen people')

  await press('Access')
  await expect(page.locator('datalist option')).toHaveAttribute('value', 'group:Sales / EU')
  await page.getByLabel('Email or group').fill('group:sails')
  await press('Add')
  await expect(page.getByRole('alert')).toContainText('There is no group named “sails”')
  await addPerson(page, 'group:Sales / EU', 'sales')
  await addPerson(page, ADA, 'finance')
  await addPerson(page, 'Ada@example.com', 'office')
  await addPerson(page, 'grace@customer.example')
  await expect(peopleRows(page)).toHaveText([/Nobody is in this group/, /^ada@/, /^grace@/])
  await peopleRows(page).last().scrollIntoViewIfNeeded()
  await checkBothWidths(page, 'access')
  await ada.goto(site)
  await expectVisitor(ada, `${ADA}, member, finance, office`)

  await press(`Change the roles of ${ADA}`)
  await page.getByLabel('Roles, separated by commas').fill('a/b')
  await press('Save roles')
  await expect(page.getByRole('alert')).toContainText('`a/b` is no role')
  await page.getByLabel('Roles, separated by commas').fill('auditor')
  await press('Save roles')
  await expect(peopleRows(page).nth(1)).toHaveText(/Memberauditor$/)
  await ada.reload()
  await expectVisitor(ada, `${ADA}, member, auditor`)

  await press(`Remove ${ADA}`)
  await press('Remove')
  await expect(peopleRows(page)).toHaveCount(2)
  await ada.reload()
  await expect(ada.getByText(`You are signed in as ${ADA}`)).toContainText('is not open to you')

  await addPerson(page, ADA)
  await ada.getByRole('link', { name: 'Try again' }).click()
  await expectVisitor(ada, `${ADA}, member`)
})

test('a long list of people is paged and searched', async ({ kiln, page }) => {
  await kiln.startSignedIn()
  await buildVisitorApp(kiln, page, 'Claims')
  for (let number = 10; number <= 60; number++) {
    await kiln.post('/groups', { name: `team-${number}` })
    await page.request.put(`${projectApi(page)}/people/group:team-${number}`, {
      data: {},
      headers: { origin: kiln.url },
      failOnStatusCode: true,
    })
  }

  await controls(page).press('Access')
  await expect(peopleRows(page)).toHaveCount(50)
  await controls(page).press('Show more people')
  await expect(peopleRows(page)).toHaveCount(51)

  await page.getByLabel('Search people').fill('m-60')
  await expect(peopleRows(page)).toHaveText([/^team-60/])
  await page.getByLabel('Search people').fill('nobody')
  await expect(page.getByText('Nobody matches.')).toBeVisible()
})
