// Outside agents: choosing one, and its runs in the conversation.
import { expect } from '@playwright/test'
import { checkScreen } from '../support/accessibility'
import { test } from '../support/kiln'
import { html } from '../support/model'
import { controls } from '../support/page'

/**
 * An outside agent. It reports a step of its own, and writes the heading that it gets from the
 * model through the meter.
 */
const POTTER = `
const { APPKILN_URL, APPKILN_RUN, APPKILN_MODEL, OPENAI_BASE_URL, OPENAI_API_KEY } = process.env
const post = (url, body) => fetch(url, { method: 'POST', headers: { authorization: 'Bearer ' + OPENAI_API_KEY, 'content-type': 'application/json' }, body: JSON.stringify(body) })
const publish = (...events) => post(APPKILN_URL + '/rt/runs/' + APPKILN_RUN + '/events', { events })
const step = { type: 'step', id: 'build-shelf', name: 'Put up a shelf', attempt: 1, parent: 'turn-1' }
await publish(
  { ...step, state: 'running' },
  { type: 'tool', step: step.id, id: 'a', name: 'edit', detail: 'Editing the front page', state: 'succeeded' },
  { type: 'progress', text: 'Throwing a pot' },
  { type: 'usage', model: 'own', purpose: 'work', input: 7000, output: 0, cacheRead: 0, cacheWrite: 0, source: 'agent' },
)
const answer = await post(OPENAI_BASE_URL + '/chat/completions', { model: APPKILN_MODEL, stream: true, messages: [{ role: 'user', content: 'A heading' }] })
const heading = /"content":"([^"]+)"/.exec(await answer.text())[1]
const fs = await import('node:fs')
fs.writeFileSync('index.html', '<!doctype html><html lang="en"><head><title>App</title></head><body><h1>' + heading + '</h1></body></html>')
await publish({ ...step, state: 'succeeded' })
`
const BUILDERS = `
[builders.potter]
command = ${JSON.stringify(['node', '--input-type=module', '-e', POTTER])}
[builders.clumsy]
command = ["sh", "-c", "echo The wheel came off >&2; exit 3"]
`

test('an outside agent builds on the same card, and another can take over', async ({
  kiln,
  page,
}) => {
  const { chat, building, app, tab } = controls(page)
  const builderSelect = page.getByLabel('Who builds')
  await kiln.startSignedIn(BUILDERS)
  await builderSelect.selectOption('potter')
  await expect(page.getByLabel('Model', { exact: true })).toBeHidden()
  await kiln.createProject('A pottery', ['Thrown', ''])
  await expect(building.getByRole('status')).toHaveText('Throwing a pot')
  await expect(building.locator('[aria-current]')).toHaveText('Write')
  await expect(chat).toContainText('Put up a shelf')
  await expect(chat).toContainText('Editing the front page')
  await expect.poll(() => kiln.model.requests.at(-1)?.lastMessage).toBe('A heading')
  await checkScreen(page, 'builder-building')
  kiln.model.release()
  await expect(app.getByRole('heading')).toHaveText('Thrown')
  await expect(chat).toContainText('Version 1')
  await expect(chat).not.toContainText('Thumbnail')
  await tab('Changes')
  await expect(page.getByRole('tabpanel', { name: 'Changes' })).toContainText('Thrown')
  await chat.getByRole('link', { name: 'Details' }).click()
  await expect(page.getByRole('region', { name: 'Usage' })).toContainText('work1,20000300$0.0081')
  await expect(page.getByText('The agent’s own count, which is not added: 7K tokens')).toBeVisible()
  await page.goBack()

  await expect(builderSelect).toHaveValue('potter')
  await builderSelect.selectOption('clumsy')
  await kiln.sendMessage('Glaze it')
  await expect(chat.getByRole('alert')).toContainText('choose another builder')
  await chat.getByText('Last output').click()
  await expect(chat.getByRole('alert')).toContainText('The wheel came off')

  await builderSelect.selectOption('built-in')
  await kiln.sendMessage('Fire it', html('<h1>Fired</h1>'))
  await expect(app.getByRole('heading')).toHaveText('Fired')
  await checkScreen(page, 'builder-failed')
  await page.goto(kiln.url)
  await page.setViewportSize({ width: 375, height: 740 })
  await expect(builderSelect).toBeVisible()
  await checkScreen(page, 'builder-home-375')
  await page.goto(`${kiln.url}/runs`)
  await page.getByLabel('Kind').selectOption('builder')
  await expect(page.getByRole('list', { name: 'Runs' }).getByRole('link')).toHaveText([
    'Glaze it',
    'A pottery',
  ])
})
