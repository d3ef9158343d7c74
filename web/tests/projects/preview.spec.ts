// The frame, its bridge, and what an app cannot do to the product.
import { expect } from '@playwright/test'
import { checkScreen } from '../support/accessibility'
import { test } from '../support/kiln'
import { file, html } from '../support/model'
import { controls } from '../support/page'

const router = (version: string) =>
  html(`<h1></h1>
<button onclick="history.pushState(null, '', '/about?x=1'); show()">About</button>
<button onclick="explode()">Break</button>
<script>
  const loaded = (localStorage.loads = Number(localStorage.loads ?? 0) + 1)
  function show() { document.querySelector('h1').textContent = '${version} ' + location.pathname + location.search + ' load ' + loaded }
  addEventListener('popstate', show)
  show()
</script>`)

test('the preview has a browser’s controls, keeps its route across builds, and offers to fix what it throws', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/explode is not defined/)
  const { app, press } = controls(page)
  const heading = app.getByRole('heading')
  const address = page.getByLabel('Address')
  await kiln.startSignedIn()
  await kiln.createProject('A router', router('One'))
  await app.getByRole('button', { name: 'About' }).click()
  await expect(address).toHaveValue('/about?x=1')
  await press('Back')
  await expect(heading).toHaveText('One / load 1')
  await press('Forward')
  await expect(heading).toHaveText('One /about?x=1 load 1')
  await press('Reload')
  await expect(heading).toHaveText('One /about?x=1 load 2')
  await expect(page.getByRole('link', { name: 'Open in a new tab' })).toHaveAttribute(
    'href',
    /\.localhost:\d+\/about\?x=1$/,
  )

  await app.getByRole('button', { name: 'Break' }).click()
  await expect(page.getByRole('alert')).toContainText('ReferenceError: explode is not defined')
  await checkScreen(page, 'app-error')
  kiln.model.script(router('Two'))
  await press('Fix this')
  await expect(heading).toHaveText('Two /about?x=1 load 3')
  expect(kiln.model.requests.at(-1)!.lastMessage).toMatch(
    /on the page \/about\?x=1.*explode is not defined/s,
  )

  await address.fill('//elsewhere.test/deep')
  await address.press('Enter')
  await expect(heading).toHaveText('Two /elsewhere.test/deep load 4')
  await press('Phone width')
  await expect.poll(() => heading.evaluate(() => innerWidth)).toBe(390)
  await press('Pick an element to change')
  await app.getByRole('button', { name: 'Break' }).click()
  await expect(page.locator('.attachment')).toContainText('index.html:7')
})

test('over plain HTTP, an app on a sibling host has no power over the product or the bridge', async ({
  kiln,
  page,
  context,
}) => {
  kiln.expectedErrors.push(
    /403|Unsafe attempt to initiate navigation|CORS|ERR_FAILED|ERR_BLOCKED_BY_RESPONSE|frame-ancestors|postMessage/,
  )
  const { app } = controls(page)
  await kiln.startSignedIn(
    "public_url = 'http://build.kiln.test:{port}'\n[preview]\ndomain = 'kiln.test'",
  )
  await kiln.createProject('A neighbour', html('<h1>Neighbour</h1>'))
  const body = app.getByRole('heading')
  await expect(body).toHaveText('Neighbour')
  expect(await page.evaluate(() => [isSecureContext, document.cookie])).toEqual([false, ''])

  const write = page.waitForResponse((response) => response.request().method() === 'POST')
  const tried = await body.evaluate(async (_, product) => {
    const outcome = (attempt: () => unknown) =>
      Promise.resolve()
        .then(attempt)
        .then(
          () => 'allowed',
          () => 'refused',
        )
    const open = () =>
      new Promise((onopen, onerror) =>
        Object.assign(new WebSocket(`${product.replace('http', 'ws')}/api/v1/live`), {
          onopen,
          onerror,
        }),
      )
    document.body.insertAdjacentHTML(
      'beforeend',
      `<iframe name="sink"></iframe><form method="post" target="sink" action="${product}/api/v1/projects"></form>`,
    )
    document.forms[0].submit()
    return {
      read: await outcome(() => fetch(`${product}/api/v1/projects`, { credentials: 'include' })),
      socket: await outcome(open),
      top: await outcome(() => (top!.location.href = location.href)),
      storage: await outcome(() => localStorage.setItem('a', 'b')),
    }
  }, kiln.url)
  expect(tried).toEqual({ read: 'refused', socket: 'refused', top: 'refused', storage: 'allowed' })
  expect((await write).status(), 'the cookie came along, or this would be 401').toBe(403)
  expect(
    await page.evaluate(async () => (await (await fetch('/api/v1/projects')).json()).items.length),
  ).toBe(1)

  await test.step('the editor hears only its own frame', async () => {
    await page.evaluate(() => postMessage({ type: 'error', message: 'Forged by the page' }, '*'))
    await body.evaluate(async () => {
      const inner = document.body.appendChild(document.createElement('iframe'))
        .contentWindow as Window & typeof globalThis
      inner.eval("top.postMessage({ type: 'error', message: 'Forged by another frame' }, '*')")
      parent.postMessage({ type: 'picked', element: { tag: 'unasked' } }, '*')
      parent.postMessage({ type: 'location', path: '/last', page: 'a' }, '*')
    })
    await expect(page.getByLabel('Address')).toHaveValue('/last')
    await expect(page.locator('.app-errors, .attachment')).toHaveCount(0)
  })

  await test.step('the bridge neither speaks to nor obeys another parent', async () => {
    const other = await context.newPage()
    await other.goto(await body.evaluate(() => location.origin))
    const seen = await other.evaluate(async () => {
      const received: unknown[] = []
      addEventListener('message', (event) => received.push(event.data))
      const frame = Object.assign(document.createElement('iframe'), { src: '/' })
      await new Promise((onload) => document.body.append(Object.assign(frame, { onload })))
      const inner = frame.contentWindow!
      await new Promise((resolve) => {
        inner.addEventListener('message', resolve)
        inner.postMessage({ type: 'go', path: '/moved' }, '*')
      })
      return {
        heard: received,
        path: inner.location.pathname,
        bridged: inner.performance
          .getEntriesByType('resource')
          .some(({ name }) => name.endsWith('/bridge.js')),
      }
    })
    expect(seen).toEqual({ heard: [], path: '/', bridged: true })
  })
})

test('going back restores state, a link elsewhere opens a tab, and a disabled button on another page is picked', async ({
  kiln,
  page,
  context,
}) => {
  const { app, press } = controls(page)
  await kiln.startSignedIn()
  const push = (path: string) =>
    `<button onclick="history.pushState('${path}', '', '/${path}')">${path}</button>`
  const home = html(
    `${push('a')}${push('b')}<a href="${kiln.url}/healthz">Away</a><a href="/about">About</a>`,
  )
  await kiln.createProject(
    'Pages',
    home + file('about/index.html', '<p>About</p>\n<button disabled>Off</button>'),
  )
  for (const name of ['a', 'b']) await app.getByRole('button', { name }).click()
  await expect(page.getByLabel('Address')).toHaveValue('/b')
  await press('Back')
  await expect.poll(() => app.locator('body').evaluate(() => history.state)).toBe('a')

  const opened = context.waitForEvent('page')
  await app.getByRole('link', { name: 'Away' }).click()
  await (await opened).close()
  await app.getByRole('link', { name: 'About' }).click()
  await expect(page.getByLabel('Address')).toHaveValue('/about/')
  await press('Pick an element to change')
  await page.keyboard.press('Escape')
  await expect(page.locator('.hint')).toBeHidden()
  await press('Pick an element to change')
  await app.getByRole('button').click({ force: true })
  await expect(page.locator('.attachment')).toContainText('about/index.html:2')
})
