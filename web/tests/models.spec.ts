// Editing a model, replacing its key, making it the default and removing it.
import { expect, type Page } from '@playwright/test'
import { checkScreen } from './support/accessibility'
import { type Kiln, test } from './support/kiln'
import { ScriptedModel } from './support/model'
import { chooseMenuItem, controls } from './support/page'

test.use({ browserCheck: false })

/** Posts to a route that tests the model with one call before it saves. */
async function postWithTestCall(kiln: Kiln, route: string, data: object) {
  kiln.model.script('OK')
  await kiln.post(route, data)
}

async function details(kiln: Kiln, page: Page, id: string): Promise<unknown> {
  return (await page.request.get(`${kiln.url}/api/v1/models/${encodeURIComponent(id)}`)).json()
}

function choose(page: Page, id: string, action: string) {
  return chooseMenuItem(page, `More for ${id}`, action)
}

test('an administrator replaces a key, chooses the default and removes a model', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/422.*api\/v1\/models/)
  const { press } = controls(page)
  const dialog = page.getByRole('dialog')
  const row = (id: string) => page.getByRole('listitem').filter({ hasText: id })
  await kiln.startSignedIn()
  await postWithTestCall(kiln, '/models', {
    provider: kiln.model.url,
    name: 'vendor/coder',
    apiKey: 'made-up-first',
  })
  await postWithTestCall(kiln, '/keys', { model: 'vendor/coder', apiKey: 'made-up-own' })
  await page.goto(`${kiln.url}/models`)
  await expect(row('main')).toContainText('default')
  await expect(row('main')).toContainText('settings file, under [models.main]')

  await choose(page, 'vendor/coder', 'Replace the key')
  await dialog.getByLabel('New API key').fill('made-up-second')
  kiln.model.script(401, 'OK')
  await press('Test and save')
  await expect(dialog.getByRole('alert')).toContainText('Nothing was saved.')
  await press('Test and save')
  await expect(dialog).toBeHidden()
  expect(kiln.model.requests.at(-1)!.key).toBe('Bearer made-up-second')

  await choose(page, 'vendor/coder', 'Make the default')
  await press('Make the default')
  await expect(dialog).toBeHidden()
  await expect(row('vendor/coder')).toContainText('default')
  await checkScreen(page, 'models-1360')
  await page.setViewportSize({ width: 375, height: 740 })
  await checkScreen(page, 'models-375')

  await choose(page, 'vendor/coder', 'Remove')
  await expect(dialog).toContainText('the own keys of 1 member')
  await press('Remove model')
  await expect(dialog).toBeHidden()
  await expect(row('vendor/coder')).toBeHidden()
  await expect(row('main')).toContainText('default')
})

test('editing a model stores no built-in price, and sends no stored key elsewhere', async ({
  kiln,
  page,
}) => {
  const id = 'gemini-3.8-flash'
  const { press } = controls(page)
  const dialog = page.getByRole('dialog')
  await kiln.startSignedIn()
  await postWithTestCall(kiln, '/models', {
    provider: kiln.model.url,
    name: id,
    apiKey: 'made-up-first',
  })
  await page.goto(`${kiln.url}/models`)

  await choose(page, id, 'Edit')
  await dialog.getByLabel('This model cannot call tools').check()
  await dialog.getByText('Prices and other names').click()
  await expect(dialog.getByLabel('Input price')).toHaveAttribute('placeholder', '1.5')
  await checkScreen(page, 'edit-model')
  await press('Save')
  await expect(dialog).toBeHidden()
  expect(await details(kiln, page, id)).toMatchObject({ edits: 'tags', price: null, hasKey: true })

  const elsewhere = new ScriptedModel()
  await elsewhere.start()
  elsewhere.script('OK')
  await choose(page, id, 'Edit')
  await dialog.getByLabel('Base URL').fill(elsewhere.url)
  await dialog.getByLabel('API key for the new address').fill('made-up-second')
  await dialog.getByText('Prices and other names').click()
  await dialog.getByLabel('Input price').fill('1')
  await dialog.getByLabel('Output price').fill('2')
  await press('Save')
  await expect(dialog).toBeHidden()
  elsewhere.stop()
  expect(elsewhere.requests.map(({ key }) => key)).toEqual(['Bearer made-up-second'])
  expect(await details(kiln, page, id)).toMatchObject({
    baseUrl: elsewhere.url,
    price: { input: 1, output: 2 },
  })
})

test('adding a model again in the form keeps its settings', async ({ kiln, page }) => {
  const { press } = controls(page)
  await kiln.startSignedIn()
  await postWithTestCall(kiln, '/models', {
    provider: kiln.model.url,
    name: 'large',
    edits: 'tags',
    contextTokens: 9000,
  })
  await page.goto(`${kiln.url}/models`)

  await page.getByLabel('Provider').selectOption('openai-chat')
  await page.getByLabel('Base URL').fill(kiln.model.url)
  await page.getByLabel('API key').fill('made-up-second')
  await press('Continue')
  kiln.model.script('OK')
  await press('Test and save')
  await expect(page.getByText('large answered, and is saved.')).toBeVisible()
  expect(await details(kiln, page, 'large')).toMatchObject({
    edits: 'tags',
    contextTokens: 9000,
    hasKey: true,
  })
})
