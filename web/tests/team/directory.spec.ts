// The home screen's directory of published apps, and who is shown as a message's author.
import { expect, type Page } from '@playwright/test'
import { checkBothWidths } from '../support/accessibility'
import { EMAIL, type Kiln, test } from '../support/kiln'
import { html } from '../support/model'
import { controls, projectApi } from '../support/page'

const ADA = 'ada@example.com'

/** Publishes the latest version of the project that is open, and waits for that run to end. */
async function publish(kiln: Kiln, page: Page, audience: string) {
  await expect(controls(page).chat).toContainText('Version 1')
  await page.request.post(`${projectApi(page)}/publish`, {
    data: { audience },
    headers: { origin: kiln.url, accept: 'text/event-stream' },
    failOnStatusCode: true,
  })
}

const directoryOf = (page: Page) => page.getByRole('region', { name: 'Apps', exact: true })

test('a member who builds nothing sees her apps first, on a server with no model', async ({
  kiln,
  page,
}) => {
  await kiln.start()
  await page.goto(kiln.setupLink)
  await kiln.signIn()
  await expect(directoryOf(page)).toContainText('No apps yet.')
  await controls(page).press('Play a scripted example instead')
  await publish(kiln, page, 'members')

  const ada = await kiln.addMember(ADA)
  await ada.goto(kiln.url)
  const card = directoryOf(ada).getByRole('link')
  await expect(card).toContainText(new RegExp(`pomodoro timer${EMAIL}`))
  await expect(ada.getByRole('heading')).toHaveText(['Apps', 'Connect a model'])
  await expect(card.locator('img')).toHaveJSProperty('naturalWidth', 640)
  await checkBothWidths(ada, 'directory')

  const opened = ada.context().waitForEvent('page')
  await card.click()
  await expect((await opened).getByRole('timer')).toHaveText('25:00')
})

test.describe(() => {
  test.use({ browserCheck: false })

  test('the directory lists and searches only the apps that one may open', async ({
    kiln,
    page,
  }) => {
    await kiln.startSignedIn()
    for (const [name, audience] of [
      ['Lunch menu', 'members'],
      ['Rooms', 'public'],
      ['Payroll', 'chosen'],
    ]) {
      await kiln.createProject(name, html(`<h1>${name}</h1>`))
      await publish(kiln, page, audience)
      await page.goto(kiln.url)
    }
    await expect(directoryOf(page).getByRole('link')).toHaveText([/^Payroll/, /^Rooms/, /^Lunch/])
    await expect(page.getByRole('heading', { level: 2 })).toHaveText(['Recent projects', 'Apps'])

    const ada = await kiln.addMember(ADA)
    await ada.goto(kiln.url)
    const cards = directoryOf(ada).getByRole('link')
    await expect(cards).toHaveText([/^Rooms/, /^Lunch/])
    await ada.getByLabel('Search apps').fill('lunch')
    await expect(cards).toHaveText([/^Lunch/])
    await ada.getByLabel('Search apps').fill('payroll')
    await expect(directoryOf(ada)).toContainText('No app matches “payroll”.')
  })

  test('the directory recovers from a failure, and loads its next page', async ({ kiln, page }) => {
    kiln.expectedErrors.push(/500.*api\/v1\/apps/)
    await kiln.startSignedIn()
    for (const name of ['Older', 'Newer']) {
      await kiln.createProject(name, html(`<h1>${name}</h1>`))
      await publish(kiln, page, 'members')
      await page.goto(kiln.url)
    }

    let isFailing = true
    await page.route('**/api/v1/apps?*', (route) => {
      const error = { code: 'internal', message: 'Something broke.' }
      if (isFailing) return route.fulfill({ status: 500, json: { error } })

      const url = route.request().url()
      return route.continue({ url: url.replace(/limit=\d+/, 'limit=1') })
    })
    await page.reload()
    await expect(directoryOf(page).getByRole('alert')).toContainText('Something broke.')
    await expect(page.getByLabel('Describe your app')).toBeVisible()

    isFailing = false
    await controls(page).press('Try again')
    await expect(directoryOf(page).getByRole('link')).toHaveText([/^Newer/])
    await controls(page).press('Show more apps')
    await expect(directoryOf(page).getByRole('link')).toHaveText([/^Newer/, /^Older/])
  })

  test('members see who sent each message, and a link’s holder does not', async ({
    kiln,
    page,
  }) => {
    const { chat } = controls(page)
    await kiln.startSignedIn()
    const ada = await kiln.addMember(ADA)
    await kiln.createProject('A page', html('<h1>One</h1>'))
    await expect(chat).toContainText('Version 1')
    await page.request.put(`${projectApi(page)}/collaborators/${ADA}`, {
      data: { access: 'edit' },
      headers: { origin: kiln.url },
      failOnStatusCode: true,
    })

    await ada.goto(page.url())
    kiln.model.script(html('<h1>Two</h1>'))
    await ada.getByLabel('Message', { exact: true }).fill('Count on')
    await controls(ada).press('Send')
    await expect(chat).toContainText('Version 2')
    await expect(chat.getByRole('article')).toHaveText([
      new RegExp(`^${EMAIL}A page`),
      new RegExp(`^${ADA}Count on`),
    ])
    await checkBothWidths(page, 'authors')

    const { url } = await kiln.post(`${new URL(page.url()).pathname}/shares`, {})
    const visitor = await kiln.newVisitor()
    await visitor.goto(url)
    await expect(controls(visitor).chat).toContainText('Count on')
    await expect(controls(visitor).chat).not.toContainText('@example.com')

    await chat.getByRole('link', { name: 'Details' }).last().click()
    await expect(page.getByText(`started by ${ADA}`)).toBeVisible()
  })
})
