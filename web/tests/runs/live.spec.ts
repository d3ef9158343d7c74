// Following a run in many tabs, without the live channel, and beside an outside producer.
import { expect } from '@playwright/test'
import { test } from '../support/kiln'
import { html } from '../support/model'
import { controls } from '../support/page'
import { signPublishToken } from '../support/producer'

test.use({ browserCheck: false })

test('a seventh open tab stays live, also with realtime off', async ({ kiln, page, context }) => {
  await kiln.startSignedIn('realtime = false')
  await kiln.createProject('A page', ['First words. ', `Last words.\n${html('<h1>Tabs</h1>')}`])
  const tabs = [page]
  while (tabs.length < 8) {
    const tab = await context.newPage()
    await tab.goto(page.url())
    await expect(controls(tab).chat).toContainText('First words.')
    tabs.push(tab)
  }
  kiln.model.release()
  for (const tab of tabs) await expect(controls(tab).app.getByRole('heading')).toHaveText('Tabs')
})

test('a producer’s lines reach the building card, and its malformed events break nothing', async ({
  kiln,
  page,
  request,
}) => {
  await kiln.startSignedIn("realtime_secret = 'made-up'")
  await kiln.createProject('A page', ['Working.', html('<h1>Done</h1>')])
  const { chat, building, app } = controls(page)
  await expect(chat).toContainText('Working.')
  const run = await page.evaluate(
    async () => (await (await fetch('/api/v1/runs')).json()).items[0].id,
  )
  const token = signPublishToken(run, 'made-up')
  const malformed = [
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
    ...malformed,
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
