// A stock list that is built from a spreadsheet of 3,000 rows, attached to the first message.
import { expect, type Page } from '@playwright/test'
import { test } from '../support/kiln'
import { controls } from '../support/page'
import { Direct } from './direct'
import { answerPrompt, buildApp, openAsMember, publish, setRoles, writeApp } from './steps'

const KINDS = ['Bolt', 'Washer', 'Hinge', 'Écrou']

const ITEMS = Array.from({ length: 3000 }, (_, index) => ({
  sku: String(index + 1).padStart(6, '0'),
  name: index === 1999 ? 'Crème "extra"; two\nlines' : `${KINDS[index % 4]} M${index}`,
  aisle: 'ABC'[index % 3]!,
  quantity: index % 50,
  price: (105 + index) / 100,
}))
const UNITS = ITEMS.reduce((sum, { quantity }) => sum + quantity, 0)

/** The items as Excel saves them in Germany: a byte-order mark, semicolons and decimal commas. */
function spreadsheet() {
  const quoted = (text: string) => (/[";\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text)
  const lines = ITEMS.map(({ sku, name, aisle, quantity, price }) =>
    [sku, quoted(name), aisle, quantity, price.toFixed(2).replace('.', ',')].join(';'),
  )

  const text = `\ufeffSKU;Name;Aisle;Quantity;Price\r\n${lines.join('\r\n')}\r\n`
  return { name: 'stock.csv', mimeType: 'text/csv', buffer: Buffer.from(text) }
}

const LOAD_ROWS = '<load file="stock.csv" collection="items"/>'

const totals = (items: number, units: number) =>
  `Items: ${items.toLocaleString('en')}. Units: ${units.toLocaleString('en')}.`

async function find(page: Page, search: string) {
  await page.getByLabel('Search').fill(search)
  await expect(page.getByRole('row')).toHaveCount(2)
  return page.getByRole('row').last()
}

test('a spreadsheet becomes a stock list, which each role changes only as it may', async ({
  kiln,
  page,
}) => {
  test.slow()
  kiln.expectedErrors.push(/403.*\/_data\//)
  const { app, press } = controls(page)
  await kiln.startSignedIn()

  await page.locator('.prompt-box input[type=file]').setInputFiles(spreadsheet())
  await buildApp(kiln, page, 'Stock', writeApp('stock') + LOAD_ROWS, 'The stock list is ready.')
  await expect(app.getByRole('status')).toHaveText(totals(3000, UNITS))

  // The model is shown the columns and a few rows.
  const shown = JSON.stringify(kiln.model.requests)
  expect(shown).toContain('Bolt M0')
  expect(shown).not.toContain('Bolt M1500')

  await press('Publish')
  await page.getByRole('radio', { name: 'A copy of the preview’s 3,000 documents' }).check()
  const site = await publish(page, 1)

  const [wes, bea, max] = [
    await openAsMember(kiln, site, 'wes@example.com'),
    await openAsMember(kiln, site, 'bea@example.com'),
    await openAsMember(kiln, site, 'max@example.com'),
  ]
  await setRoles(kiln, page, 'wes@example.com', ['warehouse'])
  await setRoles(kiln, page, 'bea@example.com', ['buyer'])
  const as = {
    wes: await Direct.of(wes),
    bea: await Direct.of(bea),
    max: await Direct.of(max),
    stranger: new Direct(site),
  }
  expect(await as.wes.list('items', { order: 'sku' })).toMatchObject(ITEMS)

  await test.step('in the app', async () => {
    for (const visitor of [wes, bea]) {
      await visitor.reload()
      await expect(visitor.getByRole('status')).toHaveText(totals(3000, UNITS))
    }
    await controls(wes).press('Show more')
    await expect(wes.getByRole('row')).toHaveCount(51)

    const forWes = await find(wes, 'creme LINES')
    const forBea = await find(bea, '002000')
    await forWes.getByRole('button', { name: 'Take one' }).click()
    await expect(bea.getByRole('status')).toHaveText(totals(1, 48))
    await answerPrompt(forBea.getByRole('button', { name: 'Reprice' }), '19.9')
    await expect(forWes.getByRole('cell')).toHaveText([
      '002000',
      /^Crème/,
      'B',
      '48',
      '19.90',
      'Take one',
    ])

    await expect(max.getByRole('alert')).toBeVisible()
    await expect(max.getByRole('row')).toHaveCount(1)
    await expect(app.getByRole('status')).toHaveText(totals(3000, UNITS))
  })

  const stored = await as.bea.list('items', { order: 'sku' })
  const [first, second] = [stored[0]!, stored[1]!]
  const firstPath = `/_data/items/${first.id}`

  await test.step('reading directly', async () => {
    for (const path of [
      '/_data/items',
      '/_data/items?search=bolt',
      '/_data/items/_summary?avg=price',
      firstPath,
    ]) {
      expect(await as.wes.status(`GET ${path}`), path).toBe(200)
      expect(await as.max.status(`GET ${path}`), path).toBe(403)
      expect(await as.stranger.status(`GET ${path}`), path).toBe(401)
    }
    expect((await as.max.follow('items')).status).toBe(403)

    // The rows must not be among the site's own files either.
    for (const path of ['/stock.csv', '/seed/items.csv', '/seed/items.json']) {
      expect((await as.max.send(`GET ${path}`)).bytes.toString(), path).not.toContain('Bolt M0')
    }
  })

  await test.step('writing directly', async () => {
    const item = { ...ITEMS[0], sku: '999999' }
    const refusals: [keyof typeof as, string, object | undefined, number][] = [
      ['wes', `PATCH ${firstPath}`, { price: 0 }, 403],
      ['wes', `PUT ${firstPath}`, { ...item, _version: first._version }, 403],
      ['wes', `PATCH ${firstPath}`, { quantity: 'plenty' }, 400],
      ['wes', 'POST /_data/items', item, 403],
      ['wes', `DELETE ${firstPath}`, undefined, 403],
      ['bea', 'POST /_data/items', { ...item, sku: '002999' }, 409],
      ['bea', `DELETE ${firstPath}`, undefined, 403],
      ['max', `PATCH ${firstPath}`, { quantity: 1 }, 403],
      ['stranger', `PATCH ${firstPath}`, { quantity: 1 }, 401],
    ]
    for (const [who, line, body, status] of refusals) {
      expect
        .soft(await as[who].status(line, body), `${who}: ${line} ${JSON.stringify(body)}`)
        .toBe(status)
    }

    const update = (id: string, fields: object) => ({
      op: 'update',
      collection: 'items',
      id,
      fields,
    })
    const stocktaking = stored.slice(1, 1000).map(({ id }) => update(id, { quantity: 0 }))
    expect(await as.wes.batch(...stocktaking, update(first.id, { price: 0 }))).toBe(403)
    expect(await as.max.batch(update(second.id, { quantity: 0 }))).toBe(403)

    expect(await as.bea.list('items', { order: 'sku' })).toEqual(stored)
  })

  await test.step('live changes directly', async () => {
    // A collection with no rule is open to members, so this one marks the end of what Max is sent.
    const stream = await as.max.follow()
    expect(await as.bea.status(`PATCH ${firstPath}`, { price: 777.25 })).toBe(200)
    expect(await as.max.status('POST /_data/marks', { text: 'The end' })).toBe(201)

    const received = await stream.until('The end')
    expect(received).not.toContain('777.25')
    expect(received).not.toContain(first.id)
  })
})
