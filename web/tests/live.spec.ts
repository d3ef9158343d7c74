// Following a run in many tabs, without the live channel, and beside an outside producer.
import { createHmac } from 'node:crypto'
import { expect, parts, test } from './kiln'
import { html } from './model'

test('a seventh open tab stays live, also with realtime off', async ({ kiln, page, context }) => {
  await kiln.enter('realtime = false')
  await kiln.begin('A page', ['First words. ', `Last words.\n${html('<h1>Tabs</h1>')}`])
  const tabs = [page]
  while (tabs.length < 8) {
    const tab = await context.newPage()
    await tab.goto(page.url())
    await expect(parts(tab).chat).toContainText('First words.')
    tabs.push(tab)
  }
  kiln.model.release()
  for (const tab of tabs) await expect(parts(tab).app.getByRole('heading')).toHaveText('Tabs')
})

test('a producer’s lines reach the building card, and its misfits break nothing', async ({
  kiln,
  page,
  request,
}) => {
  await kiln.enter("realtime_secret = 'made-up'")
  await kiln.begin('A page', ['Working.', html('<h1>Done</h1>')])
  const { chat, building, app } = parts(page)
  await expect(chat).toContainText('Working.')
  const run = await page.evaluate(
    async () => (await (await fetch('/api/v1/runs')).json()).items[0].id,
  )
  const payload = Buffer.from(
    JSON.stringify({ run, scope: 'publish', exp: Date.now() / 1000 + 600 }),
  ).toString('base64url')
  const token = `crt1.${payload}.${createHmac('sha256', 'made-up').update(payload).digest('base64url')}`
  const misfits = [
    'progress',
    'text',
    'thinking',
    'log',
    'step',
    'tool',
    'usage',
    'constructor',
  ].map((type) => ({
    type,
    step: 'turn-1',
    ...Object.fromEntries(
      ['text', 'id', 'name', 'detail', 'model'].map((name) => [name, { odd: true }]),
    ),
  }))
  const events = [
    { type: 'progress', text: 'Painting <b>the walls</b>' },
    { type: 'tool', step: 'turn-1', name: 'Bash', detail: 'Mixing the paint' },
    ...misfits,
  ]
  const headers = { authorization: `Bearer ${token}` }
  await expect(
    await request.post(`${kiln.url}/rt/runs/${run}/events`, { headers, data: { events } }),
  ).toBeOK()
  await expect(building).toContainText('Painting <b>the walls</b>')
  await expect(chat).toContainText('Mixing the paint')
  kiln.model.release()
  await expect(app.getByRole('heading')).toHaveText('Done')
  await chat.getByRole('link', { name: 'Details' }).click()
  await expect(page.getByRole('region', { name: 'Usage' })).toContainText('scripted')
})
