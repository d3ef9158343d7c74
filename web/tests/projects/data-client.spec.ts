// The apps' data client, in a browser and against the real server.
import { expect, type Page } from '@playwright/test'
import { type Kiln, test } from '../support/kiln'
import { file, html } from '../support/model'
import { controls, projectApi } from '../support/page'

test.use({ browserCheck: false })

type Client = typeof import('../../../templates/data/collections')
type Query = Parameters<ReturnType<Client['collection']>['list']>[0] & object

declare global {
  interface Window {
    client: Client
    /** The latest items of each watcher. */
    watched: object[][]
  }
}

/** Opens an app whose page has the client, and returns the paths that the page then reads. */
async function openApp(kiln: Kiln, page: Page, rules: object) {
  const script = "import * as client from '/collections.js'\nwindow.client = client"
  await kiln.startSignedIn()
  await kiln.createProject(
    'Rows',
    html('<h1>Rows</h1><script type="module" src="/script.js"></script>') +
      file('script.js', script) +
      file('data.json', JSON.stringify(rules)),
  )
  await expect(controls(page).chat).toContainText('Version 1')

  const { previewUrl } = await (await page.request.get(projectApi(page))).json()
  await page.goto(previewUrl)
  await page.waitForFunction(() => window.client)

  const reads: string[] = []
  page.on('request', (request) => {
    const { pathname } = new URL(request.url())
    if (request.method() === 'GET' && /^\/_data\/./.test(pathname)) reads.push(pathname)
  })
  return reads
}

/**
 * Gives rows every pair of these values, and checks that watchers who were told of them only by the
 * stream have what the server lists.
 */
async function expectPatchedAsListed(
  page: Page,
  reads: string[],
  values: unknown[],
  queries: object[],
) {
  await page.evaluate((queries) => {
    const rows = window.client.collection('rows')
    window.watched = []
    for (const [index, query] of queries.entries()) {
      rows.watch(query as Query, (items) => (window.watched[index] = items))
    }
  }, queries)
  await page.waitForFunction(
    (count) => Object.keys(window.watched).length === count,
    queries.length,
  )
  reads.length = 0

  // These writes go around the client, so it learns of them as of anyone else's.
  const lists = await page.evaluate(
    async ([values, queries]) => {
      async function send(method: string, path: string, fields?: object) {
        const response = await fetch(`/_data/rows${path}`, { method, body: JSON.stringify(fields) })
        if (!response.ok) throw new Error(await response.text())
        return method === 'DELETE' ? undefined : response.json()
      }
      for (const [index, value] of values.entries()) {
        await send('POST', '', { value })
        const { id } = await send('POST', '', { value: values.at(-index) })
        if (index % 3 === 0) await send('DELETE', `/${id}`)
        else await send('PATCH', `/${id}`, { value })
      }

      const rows = window.client.collection('rows')
      return Promise.all(queries.map((query) => rows.list(query as Query)))
    },
    [values, queries] as const,
  )

  for (const [index, query] of queries.entries()) {
    const watched = () => page.evaluate((index) => window.watched[index], index)
    const message = JSON.stringify(query)
    expect(lists[index].length, message).toBeGreaterThan(0)
    await expect.poll(watched, { message, timeout: 15_000 }).toEqual(lists[index])
  }
  // The only lists are the test's own.
  expect(reads).toHaveLength(queries.length)
}

test('a watcher filters and orders changes as the server does, and asks for no new list', async ({
  kiln,
  page,
}) => {
  const reads = await openApp(kiln, page, { rows: 'anyone' })
  const values = [
    ...[undefined, null, true, false, -1.5, 0, 2, 10, 1e21],
    ...['', '10', '2', 'Z', 'a', 'é', '😀', 'Ａ', '2027-01-31', '2027-01-31T00:00Z'],
    ...[[], ['a', 2], { a: 1 }],
  ]
  const tests = [
    ...[null, true, 2, '2', '2027-01-31'],
    ...[{ ne: null }, { ne: 2 }, { in: [null, 'a', 10] }, { gt: 0, lte: 10 }, { lt: 2 }],
    ...[
      { gte: 'a' },
      { gt: 'Ａ' },
      { lt: 'Z' },
      { nin: [null, 2] },
      { contains: 'A' },
      { contains: 2 },
    ],
  ]

  await expectPatchedAsListed(page, reads, values, [
    {},
    { order: 'value' },
    { order: '-value' },
    { order: '-_updatedAt', limit: 3 },
    { order: 'constructor', where: { toString: null } },
    ...tests.map((value) => ({ where: { value }, order: 'value' })),
  ])
})

test('a watcher compares dates as moments, as the server does', async ({ kiln, page }) => {
  const reads = await openApp(kiln, page, { rows: { fields: { value: 'date?' } } })
  const values = [
    ...[null, '2027-01-31', '2027-01-31T00:00:00.000Z', '2027-01-31T01:30+01:30'],
    ...['2027-01-30T23:00-05:00', '2027-01-31T02:00', '2027-01-31T02:00:00.1239', '2028-02-29'],
  ]
  const tests = [
    ...['2027-01-31', { ne: '2027-01-31' }, { in: [null, '2027-01-31T04:00Z'] }],
    ...[{ gt: '2027-01-31T02:00' }, { lte: '2027-01-31T02:00:00.123Z' }],
    ...[{ lt: '2028' }, { in: ['2027-01-31', 'never'] }, { contains: '01-30' }],
  ]

  await expectPatchedAsListed(page, reads, values, [
    { order: 'value' },
    { order: '-value' },
    ...tests.map((value) => ({ where: { value } })),
  ])
})

test('a watcher searches changes as the server does', async ({ kiln, page }) => {
  const reads = await openApp(kiln, page, { rows: 'anyone' })
  const values = [
    ...['Buy MILK', 'Crème brûlée', 'Straße', 'ØRESUND', 'Łódź', 'İzmir', 'ΟΔΟΣ', 'ﬁn', 'a\nb'],
    ...['a doc', 7, ['Oat milk', 'Bread'], { inner: 'milk' }, [['milk']]],
  ]
  const searches = ['milk', 'bread  MILK', 'brulee', 'STRASSE', 'ores', 'lodz', 'izm', 'δοσ', 'fi']

  await expectPatchedAsListed(page, reads, values, [
    ...[...searches, 'doc', ' '].map((search) => ({ search })),
    { where: { value: { contains: 'a b' } } },
    { where: { value: { contains: 'Bread' } }, search: 'oat' },
  ])
})

test('files, batches and summaries work through the client, and a refusal names its field', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/400.*\/_data\//)
  const fields = { room: 'text', seats: 'number', plan: 'file?' }
  await openApp(kiln, page, { rows: { fields } })

  const outcome = await page.evaluate(async () => {
    const { batch, collection, upload } = window.client
    const rows = collection('rows')
    const create = (fields: object) => ({ op: 'create', collection: 'rows', fields }) as const
    window.watched = []
    rows.watchSummary({ groupBy: 'room', sum: 'seats' }, (groups) => (window.watched[0] = groups))

    const plan = await upload(new File(['Four walls'], 'plan.txt'))
    const [first, second] = await batch([
      create({ room: 'A', seats: 2, plan: plan.id }),
      create({ room: 'B', seats: 3 }),
      create({ room: 'B', seats: 5 }),
    ])
    await batch([{ op: 'update', collection: 'rows', id: second!.id, fields: { seats: 4 } }])
    const refusal = await batch([
      { op: 'delete', collection: 'rows', id: first!.id },
      create({ room: 'C', seats: 'many' }),
    ]).catch(({ status, field, details }) => ({ status, field, index: details.index }))

    return {
      refusal,
      name: first!._files?.plan?.name,
      text: await (await fetch(rows.fileUrl(first!, 'plan')!)).text(),
      noFile: rows.fileUrl(second!, 'plan'),
    }
  })

  expect(outcome).toEqual({
    refusal: { status: 400, field: 'seats', index: 1 },
    name: 'plan.txt',
    text: 'Four walls',
    noFile: undefined,
  })
  await expect
    .poll(() => page.evaluate(() => window.watched[0]))
    .toEqual([
      { group: 'A', count: 1, sum: 2, avg: null },
      { group: 'B', count: 2, sum: 9, avg: null },
    ])
})
