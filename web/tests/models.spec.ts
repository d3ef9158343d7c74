// Adding, editing and removing models, their effort and their prices.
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

test('a model is added by a typed name and with a workspace, and is seen thinking at an effort', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/422.*api\/v1\/models/)
  const id = 'gpt-oss-120b'
  const { chat, press } = controls(page)
  await kiln.startSignedIn()
  await page.goto(`${kiln.url}/models`)

  await page.getByLabel('Provider').selectOption('vllm')
  await page.getByLabel('Base URL').fill(kiln.model.url)
  await press('Continue')
  await page.getByRole('combobox', { name: 'Model' }).selectOption('Type another name…')
  await page.getByLabel('Its name at the provider').fill(id)
  kiln.model.script({ status: 400, message: 'anthropic-workspace-id is required' }, 'OK')
  await press('Test and save')
  await page.getByLabel('Workspace ID').fill('wrkspc_1')
  await checkScreen(page, 'add-model')
  await press('Test and save')
  await expect(page.getByText('It writes its changes as tags')).toBeVisible()
  expect(kiln.model.requests.at(-1)!.workspace).toBe('wrkspc_1')

  await choose(page, id, 'Edit')
  await expect(page.getByLabel('Extra headers')).toHaveValue('anthropic-workspace-id: wrkspc_1')
  await page.getByLabel('Extra headers').fill('')
  await page.getByLabel('Effort, unless').selectOption('low')
  kiln.model.script('OK')
  await press('Save')
  await expect(page.getByRole('dialog')).toBeHidden()
  expect(await details(kiln, page, id)).toMatchObject({ effort: 'low', headers: {} })

  await page.goto(kiln.url)
  await expect(page.getByLabel('Model', { exact: true })).toHaveValue('main')
  await expect(page.getByLabel('Effort')).toBeHidden()
  await page.getByLabel('Model', { exact: true }).selectOption(id)
  await page.getByLabel('Effort').selectOption('high')
  const thoughts = `<think>${'An early thought. '.repeat(3)}\nWeighing a grid against a list.\n`
  kiln.model.script([thoughts, '</think>A list is better.'])
  await page.getByLabel('Describe your app').fill('Which layout suits plain HTML?')
  await page.keyboard.press('Enter')
  await expect(chat.getByText('Weighing a grid against a list.')).toBeVisible()
  await checkScreen(page, 'thinking')
  await page.setViewportSize({ width: 375, height: 740 })
  await checkScreen(page, 'thinking-375')
  kiln.model.release()
  await expect(chat.getByText('A list is better.')).toBeVisible()
  await expect(chat.getByText('Weighing a grid against a list.')).toBeHidden()
  expect(kiln.model.requests.at(-1)!.effort).toBe('high')
})

test('a cloud asks for its region and a key file, and prices are updated from a file', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/400.*api\/v1\/providers\/models/)
  const { press } = controls(page)
  const upload = (label: string, content: object) =>
    page.getByLabel(label).setInputFiles({
      name: 'file.json',
      mimeType: 'application/json',
      buffer: Buffer.from(JSON.stringify(content, null, 2)),
    })
  await kiln.startSignedIn()
  await page.goto(`${kiln.url}/models`)

  // Vertex AI has no list of models, so this step calls nobody.
  await page.getByLabel('Provider').selectOption('Google Vertex AI')
  await page.getByLabel('Region').fill('global')
  await upload('key file', { type: 'authorized_user' })
  await press('Continue')
  await expect(page.getByRole('alert')).toContainText('service account')
  await upload('key file', { type: 'service_account', project_id: 'shop' })
  await press('Continue')
  await expect(page.getByLabel('Model', { exact: true })).toHaveValue('gemini-3.8-flash')
  await expect(page.getByRole('alert')).toBeHidden()

  const cheaper = {
    litellm_provider: 'openai',
    mode: 'chat',
    input_cost_per_token: 1e-6,
    output_cost_per_token: 2e-6,
  }
  await upload('Price list', { 'gpt-4o': cheaper, 'gpt-7': cheaper })
  await expect(page.getByText('1 added, 0 changed')).toBeVisible()
  await expect(page.getByRole('region', { name: 'Lower prices' })).toContainText('gpt-4o')
  await checkScreen(page, 'prices')
  await press('Take the lower prices too')
  await expect(page.getByRole('region', { name: 'Changed prices' })).toContainText('1 in, 2 out')

  await page.getByText(/The prices of \d+ models/).click()
  const listed = page.getByRole('region', { name: 'Listed prices' })
  await expect(listed).toContainText('gpt-7')
  await press('Undo all updates')
  await expect(listed).not.toContainText('gpt-7')
})
