// Credits, budgets, quotes, receipts and usage. A scripted call costs $0.0081, and a picture $0.04.
import fs from 'node:fs'
import { expect, type Page } from '@playwright/test'
import { checkBothWidths, checkScreen } from './support/accessibility'
import { EMAIL, type Kiln, test } from './support/kiln'
import { html } from './support/model'
import { controls } from './support/page'

test.use({ browserCheck: false })

const ADA = 'ada@example.com'
const CREDITS = '[credits]\nenabled = true\n'
const asset = (name: string, prompt: string) =>
  `<asset path="public/${name}.png">${prompt}</asset>\n`
const figure = (page: Page, name: string) => page.getByRole('group', { name, exact: true })
const rows = (page: Page, name: string) =>
  page.getByRole('region', { name, exact: true }).locator('tbody tr')

async function startWithCredit(kiln: Kiln, page: Page) {
  await kiln.startSignedIn(
    `${CREDITS}[assets.images]\nbase_url = '${kiln.model.url}'\nname = 'painter'\nprice_usd = 0.04`,
  )
  await kiln.post(`/users/${EMAIL}/credits`, { usd: 5 })
  await page.reload()
}

function checkBothLooks(page: Page, name: string) {
  return checkBothWidths(page, `billing-${name}`, 'dark')
}

test('a quote survives a reload, is approved in another tab, and ends on the receipt', async ({
  kiln,
  page,
}) => {
  const { chat, building, app } = controls(page)
  const quote = building.getByRole('group', { name: 'Quote' })
  await startWithCredit(kiln, page)
  const wanted = asset('hero', 'A kiln at *dawn*') + asset('logo', 'A flame')
  await kiln.createProject('A pottery', html('<h1>Pots</h1>') + wanted, 'Done.')
  await expect(quote).toBeVisible()
  await page.reload()
  await expect(building.getByRole('status')).toHaveText('Waiting for approval')
  await expect(quote.getByRole('listitem')).toHaveText([
    'public/hero.png $0.04A kiln at *dawn*',
    'public/logo.png $0.04A flame',
  ])
  await expect(quote).toContainText('Total $0.08Expires')
  await checkBothLooks(page, 'quote')

  const other = await page.context().newPage()
  await other.goto(`${kiln.url}/runs`)
  await other.getByLabel('Status').selectOption('waiting')
  await other.getByRole('listitem').filter({ hasText: 'needs approval' }).getByRole('link').click()
  await expect(other.getByText('waiting for approval', { exact: true })).toBeVisible()
  await checkBothLooks(other, 'run-quote')
  expect(kiln.model.imagePrompts).toEqual([])
  await controls(other).press('Approve')

  await expect(app.getByRole('heading')).toHaveText('Pots')
  await expect(chat).toContainText('Approved: public/hero.png, public/logo.png$0.08')
  await expect(quote).toBeHidden()
  expect(kiln.model.imagePrompts).toEqual(['A kiln at *dawn*', 'A flame'])
  await expect(rows(other, 'Usage').filter({ hasText: 'painter' })).toHaveText([
    /\$0\.04\$0\.04$/,
    /\$0\.04\$0\.04$/,
  ])
  const calls = kiln.model.requests.length
  await expect(figure(other, 'Charged to credits')).toContainText(`$${(800 + 81 * calls) / 10_000}`)
  await other.getByRole('region', { name: 'Usage' }).scrollIntoViewIfNeeded()
  await checkBothLooks(other, 'receipt')
})

test('a declined quote makes nothing, and a waiting run can be stopped', async ({ kiln, page }) => {
  const { chat, building, app, press } = controls(page)
  await startWithCredit(kiln, page)
  await kiln.createProject(
    'A pottery',
    html('<h1>Pots</h1>') + asset('hero', 'A kiln'),
    'Done without.',
  )
  await press('Decline')
  await expect(app.getByRole('heading')).toHaveText('Pots')
  await expect(chat).toContainText('Declined: public/hero.png')

  await kiln.sendMessage('A logo', asset('logo', 'A flame'))
  await expect(building).toContainText('A flame')
  await press('Stop')
  await expect(chat).toContainText('Stopped')
  await expect(chat).toContainText('Expired undecided: public/logo.png')
  await expect(page.getByRole('button', { name: 'Approve', exact: true })).toBeHidden()
  expect(kiln.model.imagePrompts).toEqual([])
})

test('a spent budget asks for more, and fails with advice if that is declined', async ({
  kiln,
  page,
}) => {
  const { chat, building, app, press } = controls(page)
  await startWithCredit(kiln, page)
  await kiln.createProject('A page', html('<h1>One</h1>'))
  await expect(app.getByRole('heading')).toHaveText('One')
  await press('Set a budget')
  await page.getByLabel('Budget per run').fill('0.001')
  await kiln.sendMessage('Change it', html('<h1>Two</h1>'))
  await expect(building).toContainText(
    /The next call may cost \$0\.0\d+, and the run's budget of \$0\.001 has/,
  )
  await press('Decline')
  await expect(chat.getByRole('alert')).toContainText('sets the next run’s budget')
  await checkBothLooks(page, 'budget')

  await press('Try again')
  await press('Approve')
  await expect(app.getByRole('heading')).toHaveText('Two')
  await expect(chat).toContainText('Approved: more budget')
})

test('a mistyped budget starts nothing, and a receipt sets repair and estimates apart', async ({
  kiln,
  page,
}) => {
  const { chat, app, press } = controls(page)
  kiln.browserCheck = true
  await kiln.startSignedIn('[budgets]\ndefault_usd = 1\nhighest_usd = 3')
  await press('Set a budget')
  await expect(page.getByText('$1.00 if empty, at most $3.00')).toBeVisible()
  await page.getByLabel('Describe your app').fill('A page')
  for (const [typed, message] of [
    ['two', 'a number of dollars above 0'],
    ['3.01', 'at most $3.00'],
  ] as const) {
    await page.getByLabel('Budget per run').fill(typed)
    await press('Send')
    await expect(page.getByRole('alert')).toContainText(message)
  }
  expect(kiln.model.requests).toEqual([])

  await page.getByLabel('Budget per run').fill('2,50')
  await kiln.createProject('A page', html('<script>launch()</script>'), html('<h1>Fixed</h1>'))
  await expect(app.getByRole('heading')).toHaveText('Fixed')
  await chat.getByRole('link', { name: 'Details' }).click()
  await expect(figure(page, 'Spent')).toHaveText('Spent$0.0243of a budget of $2.50')
  await expect(figure(page, 'Requested work')).toContainText('$0.01622 calls')
  await expect(figure(page, 'Repair')).toContainText('$0.00811 call')
  await expect(figure(page, 'Charged to credits')).toBeHidden()

  await page.goBack()
  kiln.model.reportsUsage = false
  await kiln.sendMessage('Again', html('<h1>Uncounted</h1>'))
  await expect(app.getByRole('heading')).toHaveText('Uncounted')
  await chat.getByRole('link', { name: 'Details' }).nth(1).click()
  await expect(rows(page, 'Usage')).toHaveText([/work, estimated/])
  await expect(figure(page, 'Spent')).toContainText('of a budget of $2.50')
})

test('an administrator grants credit once, sets a monthly budget, and sees who spent what', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/status of 402/, /ERR_FAILED.*credits/)
  const { press } = controls(page)
  await startWithCredit(kiln, page)
  const ada = await kiln.addMember(ADA)
  await ada.goto(kiln.url)
  await ada.getByLabel('Describe your app').fill('A page')
  await controls(ada).press('Send')
  await expect(ada.getByRole('alert')).toContainText(
    /no credit.*Ask an administrator.*See your usage/,
  )
  await checkScreen(ada, 'money-no-credit')

  await page.goto(`${kiln.url}/members`)
  await press(`Spending of ${EMAIL}`)
  await page.getByLabel('Credit, in $').fill('1')
  await press('Grant')
  await expect(figure(page, 'Balance')).toHaveText('Balance$6.00')
  await press('Done')

  await press(`Spending of ${ADA}`)
  // The server makes the grant, and its answer is lost.
  await page.route(
    (url) => /users\/.*\/credits$/.test(url.pathname),
    async (route) => {
      if (route.request().method() !== 'POST') return route.continue()
      expect((await route.fetch()).status()).toBe(200)
      await route.abort()
    },
  )
  await page.getByLabel('Credit, in $').fill('2')
  await page.getByLabel('Note').fill('<b>Welcome</b>')
  await press('Grant')
  await expect(page.getByRole('alert')).toContainText('cannot be reached')
  await page.unrouteAll()
  await press('Grant')
  await expect(page.getByLabel('Credit, in $')).toBeEmpty()
  await expect(figure(page, 'Balance')).toHaveText('Balance$2.00')
  await page.getByLabel('Monthly budget').fill('0')
  await press('Set')
  await expect(figure(page, 'This month')).toContainText('of a budget of $0.00')
  await controls(ada).press('Send')
  await expect(ada.getByRole('alert')).toContainText('this month')
  await press('Use the server’s default')
  await expect(figure(page, 'This month')).toContainText('of a budget of $200.00')
  await page.getByLabel('Monthly budget').fill('1')
  await press('Set')
  await expect(figure(page, 'This month')).toContainText('of a budget of $1.00')
  await checkBothLooks(page, 'grant')
  await press('Done')
  await expect(page.getByRole('list', { name: 'Accounts' })).toContainText('$2.00 of credit')

  await kiln.createProjectOn(ada, 'A page', html('<h1>Hers</h1>'))
  await expect(controls(ada).app.getByRole('heading')).toHaveText('Hers')
  await controls(ada).press('Account and settings')
  await ada.getByRole('menuitem', { name: 'Usage' }).click()
  await expect(figure(ada, 'Balance')).toContainText('$1.9838')
  await expect(figure(ada, 'This month')).toContainText('$0.0162of a budget of $1.00')
  await expect(ada.getByRole('img', { name: /^Cost by day. The highest is \$0\.0/ })).toBeVisible()
  await expect(rows(ada, 'By model and purpose')).toHaveText([
    'scriptedwork$0.0162$0.016222,40000600',
  ])
  await expect(rows(ada, 'Ledger')).toHaveText([
    /-\$0\.0081$/,
    /-\$0\.0081$/,
    /Grant<b>Welcome<\/b>\+\$2\.00$/,
  ])
  await expect(ada.getByLabel('Whose')).toBeHidden()
  await checkBothLooks(ada, 'usage')

  await page.goto(`${kiln.url}/usage`)
  await expect(page.getByText('No model was called in the last 30 days.')).toBeVisible()
  await page.getByLabel('Whose').selectOption('all')
  await page.getByLabel('Period').selectOption('7')
  await expect(figure(page, 'Last 7 days')).toContainText('$0.01622 calls')
  await expect(rows(page, 'By user')).toHaveText([`${ADA}$0.0162$0.016222,40000600`])
  await checkBothLooks(page, 'everybody')
  const download = page.waitForEvent('download')
  await page.getByRole('link', { name: 'Download CSV' }).click()
  expect(fs.readFileSync(await (await download).path(), 'utf8')).toContain(`"${ADA}"`)
})

test('another editor is told who decides, and a guest is offered no decision', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/status of 403/)
  const { building, press } = controls(page)
  await startWithCredit(kiln, page)
  const ada = await kiln.addMember(ADA)
  await kiln.createProject('A pottery', asset('hero', 'A kiln'))
  await expect(building).toContainText('A kiln')
  await press('Share')
  const saved = page.waitForResponse((response) => response.request().method() === 'PATCH')
  await page.getByRole('combobox', { name: 'Members' }).selectOption('edit')
  await saved
  await press('Create link')

  const guest = await kiln.newVisitor()
  await guest.goto(await page.getByLabel('Read-only link').inputValue())
  await expect(controls(guest).building).toContainText('Only whoever started the run')
  await expect(controls(guest).building.getByRole('button')).toHaveCount(0)
  await ada.goto(page.url())
  await controls(ada).press('Approve')
  await expect(ada.getByRole('alert')).toContainText('Only whoever started the run')
  expect(kiln.model.imagePrompts).toEqual([])
})

test('a budget is refused for a model with no price', async ({ kiln, page }) => {
  kiln.expectedErrors.push(/status of 400/)
  await kiln.startSignedIn(
    `default_model = 'main'\n[models.free]\napi = 'openai-chat'\nbase_url = '${kiln.model.url}'\nname = 'unheard-of'`,
  )
  await page.getByLabel('Model', { exact: true }).selectOption('free')
  await controls(page).press('Set a budget')
  await page.getByLabel('Budget per run').fill('1')
  await page.getByLabel('Describe your app').fill('A page')
  await controls(page).press('Send')
  await expect(page.getByRole('alert')).toContainText(/has no price.*See the models/)
  await checkScreen(page, 'money-unpriced')
  await expect(page.getByLabel('Describe your app')).toHaveValue('A page')
})

test('the ledger is read a page at a time', async ({ kiln, page }) => {
  await startWithCredit(kiln, page)
  await page.evaluate(async (email) => {
    const request = {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: '{"usd": 1}',
    }
    for (let grants = 0; grants < 20; grants++) {
      await fetch(`/api/v1/users/${email}/credits`, request)
    }
  }, EMAIL)
  await page.goto(`${kiln.url}/usage`)
  await expect(rows(page, 'Ledger')).toHaveCount(20)
  await controls(page).press('Show older entries')
  await expect(rows(page, 'Ledger').nth(20)).toContainText('+$5.00')
})

test('a model is added with its prices, which its calls then cost', async ({ kiln, page }) => {
  const { chat, press } = controls(page)
  await kiln.start()
  await page.goto(kiln.setupLink)
  await kiln.signIn()
  await page.getByLabel('Provider').selectOption('openai-chat')
  await page.getByLabel('Base URL').fill(kiln.model.url)
  await press('Continue')
  await page.getByLabel('This model cannot call tools').check()
  await page.getByText('Prices and other names').click()
  await page.getByLabel('Input price').fill('100')
  await page.getByLabel('Other names that').fill('side-*')
  await press('Test and save')
  await expect(page.getByRole('alert')).toContainText('both its input and its output')
  await checkBothLooks(page, 'prices')
  await page.getByLabel('Output price').fill('0')
  kiln.model.script('OK')
  const sent = page.waitForRequest(
    (request) => request.method() === 'POST' && request.url().endsWith('/v1/models'),
  )
  await press('Test and save')
  expect((await sent).postDataJSON()).toMatchObject({ pattern: 'side-*' })
  await kiln.createProject('A page', html('<h1>Priced</h1>'))
  await expect(chat).toContainText('3K tokens · $0.24')
})
