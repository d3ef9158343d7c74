// The conversation when things go wrong, or grow large.
import { expect } from '@playwright/test'
import { test } from '../support/kiln'
import { file, html } from '../support/model'
import { controls, projectApi } from '../support/page'

test('where there is no WebSocket, polling follows a run', async ({ kiln, page }) => {
  await page.routeWebSocket('**/live', (socket) => socket.close())
  await kiln.startSignedIn()
  await kiln.createProject('A page', ['First words. ', `Last words.\n${html('<h1>Polled</h1>')}`])
  const { chat, app } = controls(page)
  await expect(chat).toContainText('First words.')
  kiln.model.release()
  await expect(app.getByRole('heading')).toHaveText('Polled')
  await expect(chat.locator('.markdown')).toHaveText('First words. Last words.')
})

test('after the server restarts, the new attempt takes the place of the old', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/ERR_CONNECTION|ERR_EMPTY_RESPONSE|WebSocket connection/)
  await kiln.startSignedIn()
  await kiln.createProject(
    'A page',
    ['Some words.', ''],
    `Some words.\n${html('<h1>Resumed</h1>')}`,
  )
  const { chat, app } = controls(page)
  await expect(chat).toContainText('Some words.')
  await kiln.stopServer()
  await expect(page.getByText('Reconnecting…')).toBeVisible()
  await kiln.startServer()
  await expect(app.getByRole('heading')).toHaveText('Resumed')
  await expect(chat.getByText('Some words.')).toHaveCount(1)
  await expect(page.getByText('Reconnecting…')).toBeHidden()

  await chat.getByRole('link', { name: 'Details' }).click()
  await expect(page.getByRole('list', { name: 'Steps' }).getByRole('listitem')).toContainText([
    'Turn 1',
    'Turn 1, attempt 2',
    'Check',
    'Build',
  ])
  await expect(page.getByRole('heading', { name: 'Turn 1 superseded' })).toBeVisible()
  await expect(page.getByRole('region', { name: 'Usage' })).toContainText('1,20000300$0.0081')
})

test('a queued run shows its place, and a notification comes when one ends out of sight', async ({
  kiln,
  page,
}) => {
  // The headless shell has no notifications and is always in focus.
  await page.addInitScript(() => {
    document.hasFocus = () => false
    const record = function (title: string, { body }: NotificationOptions) {
      sessionStorage.setItem('notified', `${title}: ${body}`)
    }
    Object.assign(window, {
      Notification: Object.assign(record, {
        permission: 'granted',
        requestPermission: async () => 'granted',
      }),
    })
  })
  const { building, press } = controls(page)
  await kiln.startSignedIn('[worker]\nconcurrency = 1')
  await press('Account and settings')
  await page.getByRole('menuitemcheckbox', { name: 'Notify me' }).click()
  await kiln.createProject('First', ['Working.', html('<h1>One</h1>')])
  await expect(building).toContainText('Thinking')
  await page.getByRole('link', { name: 'your projects' }).click()
  await kiln.createProject('Second', ['Working.', ''])
  await expect(building).toContainText('number 1 in the queue')
  kiln.model.release()
  await expect(building).toContainText('Thinking')
  await expect
    .poll(() => page.evaluate(() => sessionStorage.getItem('notified')))
    .toBe('A run has finished: First')
})

test('each kind of failure carries the button that fixes it', async ({ kiln, page }) => {
  const { chat, app, press } = controls(page)
  await kiln.startSignedIn('[checks]\nrepairs = 0\n[limits]\nturns_per_run = 1')
  const begun = `${file('style.css', 'h1 { color: teal }')}<read path="index.html"/>`
  await kiln.createProject(
    'A page',
    401,
    begun,
    '<delete path="index.html"/>',
    html('<h1>Fixed</h1>'),
  )
  await expect(chat.getByRole('alert')).toContainText('refused the key')
  await expect(chat.getByRole('link', { name: 'Check the model' })).toHaveAttribute(
    'href',
    '/models',
  )
  await press('Try again')
  await press('Continue')
  await expect(chat).toContainText('The app has no index.html.')
  await press('Fix it')
  await expect(app.getByRole('heading')).toHaveText('Fixed')
})

test('history is paged, and a run that was started elsewhere appears', async ({ kiln, page }) => {
  await kiln.startSignedIn()
  await kiln.createProject('Message 0', 'Answer.')
  const { chat, press } = controls(page)
  const messages = projectApi(page) + '/messages'
  await expect(chat).toContainText('No changes')
  for (let n = 1; n <= 12; n++) {
    kiln.model.script('Answer.')
    await page.request.post(messages, {
      data: { content: `Message ${n}` },
      headers: { origin: kiln.url, accept: 'text/event-stream' },
    })
  }
  await expect(chat.getByText('Message 12')).toBeInViewport()
  await expect(chat.getByRole('article')).toHaveCount(10)
  await press('Show earlier messages')
  await expect(chat.locator('.bubble')).toHaveText(
    Array.from({ length: 13 }, (_, n) => `Message ${n}`),
  )
})

test('text from a user or a model is never markup, and loads nothing', async ({ kiln, page }) => {
  const tag = '<img src=x onerror="document.title=1">'
  await kiln.startSignedIn()
  await kiln.createProject(
    tag,
    `${tag}\n\n![far](https://far.test/a.png) [run](javascript:alert(1))\n<command>ls '${tag}'</command>`,
    'Done.',
  )
  const { chat } = controls(page)
  await expect(chat).toContainText('No changes')
  await expect(chat.locator('.markdown').first()).toContainText(tag)
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(tag)
  await expect(chat.locator('img')).toHaveCount(0)
  await expect(chat.locator('.markdown a')).toHaveText(['far'])
})

test('a run of 20,000 events keeps the page small and usable', async ({ kiln, page }) => {
  await kiln.startSignedIn()
  const flood = Array.from(
    { length: 10_000 },
    (_, n) => `<think>Thought ${n}. </think>Paragraph **${n}**.\n\n`,
  ).join('')
  await kiln.createProject('Talk a lot', [flood, html('<h1>At last</h1>')])
  const { chat, app } = controls(page)
  const elements = () => page.evaluate(() => document.querySelectorAll('*').length)
  await page.getByLabel('Message', { exact: true }).pressSequentially('Typed meanwhile')
  await expect(chat.getByText('Paragraph 9999.')).toBeInViewport()
  kiln.model.release()
  await expect(app.getByRole('heading')).toHaveText('At last')
  await expect(page.getByLabel('Message', { exact: true })).toHaveValue('Typed meanwhile')
  await expect(chat.getByRole('button', { name: 'Show earlier (9,940)' })).toBeVisible()
  expect(await elements()).toBeLessThan(1000)

  await chat.getByRole('link', { name: 'Details' }).click()
  await page.reload()
  await expect(page.getByText('Paragraph 9999.')).toBeVisible()
  expect(await elements()).toBeLessThan(1000)
  const late = await page.request.get(
    page.url().replace('/runs', '/api/v1/runs') + '/events?after=20000',
    {
      headers: { accept: 'application/json' },
    },
  )
  expect((await late.json()).items).not.toEqual([])
})

test('an ended session keeps what was typed, and a project that is deleted elsewhere says so', async ({
  kiln,
  page,
  context,
}) => {
  kiln.expectedErrors.push(/status of 40[14]/)
  const { chat } = controls(page)
  await kiln.startSignedIn()
  await kiln.createProject('A list', '1. one\n\n1. two')
  await expect(chat.locator('.markdown ol')).toHaveText([/one\s+two/])
  await page.getByLabel('Message', { exact: true }).fill('Half a thought')
  await context.clearCookies()
  await expect(page.getByText('Your session has ended.')).toBeVisible()
  await kiln.signIn()
  await expect(page.getByLabel('Message', { exact: true })).toHaveValue('Half a thought')

  await page.request.delete(projectApi(page), {
    headers: { origin: kiln.url },
  })
  await expect(page.getByRole('alert')).toContainText('There is no such project.')
})
