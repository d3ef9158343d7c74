// What an administrator sees of the server, and what retention and the storage quota look like.
import { expect } from '@playwright/test'
import { checkBothWidths, checkScreen } from './support/accessibility'
import { EMAIL, test } from './support/kiln'
import { html } from './support/model'
import { chooseMenuItem, controls, projectApi } from './support/page'

test.use({ browserCheck: false })

test('the operations page shows the worker and a failure, and nothing of its content', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn('[checks]\nrepairs = 0')
  await kiln.createProject('a secret plan', html('<script src="missing.js"></script>'))
  await page.goto(kiln.url)
  await chooseMenuItem(page, 'Account and settings', 'Operations')
  await expect(page.getByText('The node that answered is ready.')).toBeVisible()
  await expect(page.getByRole('region', { name: 'Workers' })).toContainText('alive')
  await expect(page.getByRole('region', { name: 'Failures' })).toContainText(EMAIL)
  await expect(page.getByText('No run is active.')).toBeVisible()
  await expect(page.getByRole('main')).not.toContainText('secret plan')
  await checkBothWidths(page, 'operations')
})

test('the operations page says which model and whose key failed, in the provider’s words', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn()
  await kiln.createProject('a page', 401)
  await expect(controls(page).chat.getByRole('alert')).toBeVisible()
  await chooseMenuItem(page, 'Account and settings', 'Operations')
  const errors = page.getByRole('list', { name: 'Model errors' })
  await expect(errors).toContainText('main, with the server’s key')
  await expect(errors).toContainText('HTTP 401: No.')
  await page.setViewportSize({ width: 375, height: 740 })
  await checkScreen(page, 'operations-model-errors')
})

test('a history with gaps still shows its changes, and the account shows its storage', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn(
    '[storage]\nquota_mb = 5\n[retention]\nevent_days = 0.00001\nversion_days = 0.00001\nnewest_versions = 1',
  )
  await kiln.createProject('a page', html('<h1>One</h1>'))
  await expect(controls(page).app.getByText('One')).toBeVisible()
  const versions = `${projectApi(page)}/versions`
  await kiln.saveFile('index.html', '<h1>Two</h1>')
  await expect.poll(async () => (await page.request.get(`${versions}/1`)).status()).toBe(404)
  await page.reload()
  await controls(page).tab('History')
  await page.getByRole('button', { name: /Version 2/ }).click()
  await expect(page.getByRole('heading', { name: 'Files', exact: true })).toBeVisible()

  await page.goto(`${kiln.url}/account`)
  await expect(page.getByText(/KiB of 5 MiB used/)).toBeVisible()
  await checkScreen(page, 'account-storage')
})
