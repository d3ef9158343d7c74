// Runs that happen elsewhere, on their page and in the list.
import { expect, type Page } from '@playwright/test'
import { checkBothThemes, checkScreen } from '../support/accessibility'
import { test } from '../support/kiln'
import { html } from '../support/model'
import { controls } from '../support/page'
import { log, signPublishToken, startMirror, step, times } from '../support/producer'

test.use({ browserCheck: false })

const PULL = 'https://git.example/acme/shop/pull/42'
const usage = (input: number, costMicros: number) => ({
  type: 'usage',
  model: 'sonnet',
  input,
  output: 100,
  costMicros,
})

function runPage(page: Page) {
  const graph = page.getByRole('tree', { name: 'Step graph' })
  return {
    graph,
    main: page.getByRole('main'),
    nodes: graph.getByRole('treeitem'),
    node: (name: string) => graph.getByRole('treeitem', { name: new RegExp(`^${name},`) }),
    transcript: page.getByRole('region', { name: 'Transcript' }),
    output: page.getByRole('region', { name: 'Log' }),
    async plain(of: 'log' | 'transcript') {
      const href = await page
        .getByRole('link', { name: `Plain text of the ${of}` })
        .getAttribute('href')
      const response = await page.request.get(new URL(href!, page.url()).href)
      await expect(response).toBeOK()
      return response.text()
    },
  }
}

/**
 * Checks a run's page on a phone and, in both themes, on a desktop. The window is tall enough to
 * hold it.
 */
async function checkEveryLook(page: Page, name: string) {
  await page.setViewportSize({ width: 390, height: 1300 })
  await checkScreen(page, `mirror-${name}-phone`)

  await page.setViewportSize({ width: 1360, height: 1300 })
  await checkBothThemes(page, `mirror-${name}`)
}

test('an agent’s run streams in with its subagents, tools and cost, and ends with its pull request', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn()
  const labels = { repository: 'acme/shop', commit: '0cdca28', job: 'https://ci.example/jobs/7' }
  const run = await startMirror(kiln, page, 'Fix the checkout total', { labels })
  await page.goto(run.url)
  const { main, node, transcript, output } = runPage(page)
  await expect(output).toHaveText('Nothing has been printed yet.')
  const tool = { type: 'tool', step: 'Claude Code', id: 't', name: 'Bash', detail: 'Run the tests' }
  await run.send([
    step('Claude Code', 'running'),
    { type: 'thinking', step: 'Claude Code', text: 'Rounding, perhaps.' },
    { type: 'text', step: 'Claude Code', text: 'I will run the **tests** ' },
    { type: 'text', step: 'Claude Code', text: 'first.' },
    { ...tool, state: 'running', command: 'npm test -- cart' },
    { ...tool, id: 'e', name: 'edit', detail: 'src/cart.ts', state: 'succeeded' },
    step('Explore', 'running', { parent: 'Claude Code' }),
    step('Review', 'succeeded', { parent: 'Claude Code' }),
    { type: 'text', step: 'Explore', text: 'The total is in cart.ts.' },
    { type: 'progress', text: 'Starting' },
    { type: 'progress', text: 'Running the tests' },
    log('warning: no lock file\n'),
    usage(1000, 20_000),
    usage(2000, 30_000),
  ])
  await expect(transcript).toContainText('I will run the tests first.')
  await expect(transcript).toContainText('src/cart.ts')
  await expect(main).toContainText(/3\.2K tokens · \$0\.05.*Running the tests/)
  await expect(page.getByRole('region', { name: 'Usage' })).toContainText(
    'sonnetwork3,00000200$0.05',
  )
  await expect(page.locator('.bubble')).toHaveCount(0)
  await expect(page.locator('.labels').getByRole('link')).toHaveText([labels.job])
  await run.send([{ ...tool, state: 'failed', exitCode: 1, output: '1 failing' }])
  await transcript.getByText('exit 1').click()
  await expect(transcript.locator('pre')).toHaveText(['$ npm test -- cart', '1 failing'])
  await checkEveryLook(page, 'agent')

  await node('Explore').click()
  await expect(transcript).toHaveText('The total is in cart.ts.')
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write'])
  await controls(page).press('Copy live URL')
  await expect(page.getByRole('button', { name: 'Copied' })).toBeVisible()
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(
    `/rt/runs/${run.id}?token=`,
  )
  await page.evaluate(() => Object.defineProperty(navigator, 'clipboard', { value: undefined }))
  await controls(page).press('Copy live URL')
  await expect(page.getByRole('textbox', { name: 'Live URL' })).toHaveValue(/^ws:/)
  await controls(page).press('Done')

  await run.end({
    exitCode: 0,
    reason: 'opened a pull request',
    pullRequestUrl: PULL,
    omittedEvents: 3,
  })
  await expect(main).toContainText(
    /succeeded.*opened a pull request.*3 events could not be delivered/,
  )
  await expect(page.getByRole('link', { name: 'Pull request #42' })).toHaveAttribute('href', PULL)
  await expect(page.getByRole('button', { name: /Cancel mirror|Copy live URL/ })).toHaveCount(0)
  await checkEveryLook(page, 'ended')
})

test('a pipeline is drawn with its stages, dependencies and attempts, and the keyboard is enough', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn()
  const run = await startMirror(kiln, page, 'Release 1.4')
  const began = Date.now() - 300_000
  const at = (seconds: number) => ({ at: began + 1000 * seconds })
  await run.send([
    step('Fetch', 'running', at(0)),
    step('Fetch', 'succeeded', at(20)),
    step('Build', 'running', { dependsOn: ['Fetch'], ...at(20) }),
    ...['Server', 'Client'].map((name) => step(name, 'running', { parent: 'Build', ...at(21) })),
    ...['Server', 'Client', 'Build'].map((name) => step(name, 'succeeded', at(130))),
    step('Deploy', 'pending', { dependsOn: ['Test', 'Fetch', 'Approval'] }),
    step('Test', 'running', { dependsOn: ['Build'], ...at(130) }),
    step('Unit', 'running', {
      parent: 'Test',
      dependsOn: ['Server'],
      labels: { os: 'linux' },
      ...at(131),
    }),
    step('Browser', 'failed', { parent: 'Test', dependsOn: ['Client'], ...at(140) }),
    log('first try\n', 'Unit'),
    step('Unit', 'failed', at(200)),
    step('Unit', 'running', { attempt: 2, ...at(210) }),
    step('Unit', 'succeeded'),
    log('second try\n', 'Unit'),
  ])
  await page.goto(run.url)
  const { graph, node, transcript, main, plain } = runPage(page)
  await expect(node('Unit')).toHaveAccessibleName('Unit, attempt 2, running')
  await expect(node('Unit')).toHaveAccessibleDescription('After Server')
  await expect(node('Unit')).toHaveAttribute('aria-level', '2')
  await expect(graph.locator('.edges path')).toHaveCount(6)
  const lefts = await Promise.all(
    ['Fetch', 'Build', 'Test', 'Deploy'].map(async (name) => (await node(name).boundingBox())!.x),
  )
  expect(lefts).toEqual([...new Set(lefts)].sort((a, b) => a - b))
  await expect(transcript).toHaveText(/Attempt 1 superseded\s*first try\s*Attempt 2\s*second try/)
  await expect(main).toContainText(/ · 5 min \d+ s.*oslinux/)
  expect(await plain('transcript')).toBe('[attempt 1]\nfirst try\n[attempt 2]\nsecond try\n')
  await checkEveryLook(page, 'pipeline')

  await page.getByRole('button', { name: 'Share' }).focus()
  for (const [key, name] of [
    ['Tab', 'Unit'],
    ['ArrowLeft', 'Test'],
    ['Home', 'Fetch'],
    ['ArrowRight', 'Build'],
    ['ArrowDown', 'Server'],
    ['End', 'Deploy'],
  ] as const) {
    await page.keyboard.press(key)
    await expect(node(name)).toBeFocused()
  }
  await page.keyboard.press('Enter')
  await expect(transcript).toHaveText('Nothing yet.')
  await expect(main).toContainText('After Test, Fetch, Approval')
})

test('a script’s log keeps its end, and says what is left out', async ({ kiln, page }) => {
  await kiln.startSignedIn()
  const run = await startMirror(kiln, page, 'make all')
  await page.goto(run.url)
  const { graph, output, plain } = runPage(page)
  await run.send(
    times(300, (chunk) =>
      log(times(100, (line) => `compiling unit ${100 * chunk + line}\n`).join('')),
    ),
  )
  await run.send([log('10%\r100%\r\n\x1b[32mall done\x1b[0m\n')])
  await expect(output).toContainText('all done')
  await expect(output).toContainText(/Left out here: the first [\d,]+ characters of output/)
  const shown = (await output.locator('pre').textContent())!
  expect(shown).toMatch(/^compiling unit \d+\n[^]*29999\n100%\nall done\n$/)
  expect(shown.length).toBeLessThan(90_000)
  await expect
    .poll(() => output.evaluate((area) => area.scrollHeight - area.scrollTop - area.clientHeight))
    .toBeLessThan(2)
  await expect(graph).toHaveCount(0)
  expect(await plain('log')).toMatch(/^compiling unit 0\n/)
  await checkEveryLook(page, 'script')
})

test('long transcripts keep their end, and a run’s oldest give way to its newest', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn()
  const run = await startMirror(kiln, page, 'Talkative')
  const call = (step: string, index: number) => ({
    type: 'tool',
    step,
    name: 'Read',
    detail: `file ${index}`,
    output: 'x'.repeat(3800),
  })
  await run.send(
    times(40, (name) => [
      step(`s${name}`, 'succeeded'),
      ...times(80, (index) => call(`s${name}`, index)),
    ]).flat(),
  )
  await page.goto(run.url)
  const { node, transcript, plain } = runPage(page)
  await node('s39').click()
  await expect(transcript).toContainText(/Left out here: the first 1\d actions\..*file 79/)
  await node('s0').click()
  await expect(transcript).toHaveText('Left out here: the first 80 actions.')
  expect(await plain('transcript')).toContain('file 79')
})

test('of 10,000 steps the running ones are drawn, the others are counted and can be found', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn()
  const run = await startMirror(kiln, page, 'Ten thousand')
  const job = (index: number) => [
    step(
      `job ${index}`,
      index % 2000 === 7 ? 'running' : 'succeeded',
      index % 5 ? { dependsOn: [`job ${index - 1}`] } : {},
    ),
    log(`output of ${index}\n`, `job ${index}`),
  ]
  await run.send([
    ...times(10_000, job).flat(),
    { type: 'progress', text: 'All told' },
    log('The last event'),
  ])
  const opened = Date.now()
  await page.goto(run.url)
  const { main, node, nodes, transcript, output } = runPage(page)
  await expect(output).toHaveText('The last event')
  expect(Date.now() - opened).toBeLessThan(15_000)
  await expect(nodes).toHaveCount(100)
  await expect(page.getByRole('treeitem', { name: /running$/ })).toHaveCount(5)
  await expect(main).toContainText('Left out: 9,900 of 10,000 steps.')
  expect(await page.locator('*').count()).toBeLessThan(2500)
  await checkEveryLook(page, 'large')

  await page.getByLabel('Find a step').fill('job 1234')
  await node('job 1234').click()
  await page.getByLabel('Find a step').fill('')
  await expect(nodes).toHaveCount(100)
  await expect(node('job 1234')).toBeInViewport()
  await expect(transcript).toHaveText('output of 1234')
  await run.send([step('job 3', 'running', { attempt: 2 })])
  await expect(node('job 3')).toHaveAccessibleName('job 3, attempt 2, running')
})

test('a guest follows a resumed run and reads its plain text, but is not led to the earlier one', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn()
  const earlier = await startMirror(kiln, page, 'Before')
  await earlier.end({ exitCode: 1 })
  const run = await startMirror(kiln, page, 'After', { share: true, resumedFrom: earlier.id })
  const guest = await kiln.newVisitor()
  await guest.goto(run.url)
  const { main, node, transcript, plain } = runPage(guest)
  const id = 'a&b=c #1/é'
  await run.send([{ type: 'thinking', step: id, text: 'Hm.' }])
  await expect(node(id)).toHaveAccessibleName(`${id}, state unknown`)
  await expect(guest.getByRole('link', { name: 'Plain text of the transcript' })).toHaveCount(0)
  await run.send([log('went on\n', id), log('printed\n')])
  await expect(transcript).toContainText('went on')
  expect([await plain('transcript'), await plain('log')]).toEqual([
    '[attempt 1]\nwent on\n',
    'printed\n',
  ])
  await expect(main).toContainText('Resumed from an earlier run')
  await expect(guest.getByRole('link', { name: /Resumed/ })).toHaveCount(0)
  await expect(guest.getByRole('button', { name: /Cancel mirror|Share/ })).toHaveCount(0)
  await checkEveryLook(guest, 'guest')
  await run.send([step('Named at last', 'succeeded', { id })])
  await expect(node('Named at last')).toBeVisible()
  await expect(transcript).toHaveText(/^Thinking\s*went on\s*$/)

  await page.goto(`${kiln.url}/runs/${run.id}`)
  await page.getByRole('link', { name: 'Resumed from an earlier run' }).click()
  await expect(page.getByRole('main')).toContainText(/Before.*The command exited with code 1/)
})

test('a silent mirror is stale until it is heard again, and can be cancelled', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn('[mirror]\nheartbeat_seconds = 1')
  const run = await startMirror(kiln, page, 'Quiet')
  await page.goto(run.url)
  const notice = page.getByText('missed two heartbeats')
  await expect(notice).toBeVisible()
  await checkEveryLook(page, 'stale')
  await expect.poll(() => run.heartbeat().then(() => notice.count()), { intervals: [300] }).toBe(0)
  await controls(page).press('Cancel mirror')
  await expect(page.getByRole('dialog')).toContainText('Its command goes on')
  await checkScreen(page, 'mirror-cancel')
  await page.getByRole('dialog').getByRole('button', { name: 'Cancel mirror' }).click()
  await expect(page.locator('.badge')).toHaveText('cancelled')
})

test('imported history is shown at its own time', async ({ kiln, page }) => {
  await kiln.startSignedIn()
  const run = await startMirror(kiln, page, 'Last summer')
  const at = Date.UTC(2025, 6, 15, 12)
  await run.send([step('Work', 'running', { at }), step('Work', 'succeeded', { at: at + 90_000 })])
  await run.end({ verdict: 'succeeded' })
  await page.goto(run.url)
  await expect(page.getByRole('main')).toContainText(/2025.* · 1 min 30 s/)
})

test('history has the same durations on its page, in the list and in the API, whatever is added later', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn()
  const run = await startMirror(kiln, page, 'Last week')
  const at = Date.now() - 161 * 3_600_000
  await run.send([
    step('Work', 'running', { at }),
    step('Work', 'succeeded', { at: at + 90_000 }),
    step('Left open', 'running', { at: at + 90_000 }),
    { type: 'progress', text: 'Halfway', at: at + 120_000 },
    step('Work', 'succeeded', { labels: { reviewed: 'yes' } }),
    log('Uploaded today\n'),
  ])
  await run.end({ verdict: 'succeeded' })

  await page.goto(run.url)
  await expect(page.getByRole('main')).toContainText(' · 2 min 0 s')
  await expect(page.getByRole('list', { name: 'Steps' }).getByRole('listitem')).toHaveText([
    /1 min 30 s$/,
    /30 s$/,
  ])
  await page.goto(`${kiln.url}/runs`)
  await expect(page.getByRole('listitem').filter({ hasText: 'Last week' })).toContainText(
    '2 min 0 s',
  )

  const stored = await (await page.request.get(`${kiln.url}/api/v1/runs/${run.id}`)).json()
  expect([stored, ...stored.steps].map((timed) => timed.endedAt - timed.startedAt)).toEqual([
    120_000, 90_000, 30_000,
  ])
})

test('hostile text stays text, and malformed events and cycles break nothing', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn()
  const evil = '<img src=x onerror=alert(1)>'
  const labels = { [evil]: 'javascript:alert(1)', long: 'w'.repeat(400), data: 'data:text/html,x' }
  const run = await startMirror(kiln, page, evil, { labels })
  const tool = { type: 'tool', step: 'a', name: 'Bash', detail: 'misfit' }
  await run.send([
    step('a', 'running', { name: evil, labels, parent: 'b', dependsOn: ['b', 'a', 'nobody'] }),
    step('b', 'running', { parent: 'a', dependsOn: ['a'] }),
    step('__proto__', 'running', { parent: '__proto__', dependsOn: ['constructor'] }),
    step('constructor', 'pending', { dependsOn: ['__proto__'] }),
    ...times(20, (depth) => step(`deep ${depth}`, 'succeeded', { parent: `deep ${depth - 1}` })),
    ...[{ a: {} }, ['x'], 'x', null].map((labels) => step('misfit', 'running', { labels })),
    ...[
      { dependsOn: 'a' },
      { dependsOn: [{}] },
      { parent: {} },
      { attempt: -1 },
      { attempt: 1.5 },
      { id: '\ud800' },
    ].map((odd) => step('misfit', 'running', odd)),
    ...[{ command: { odd: true } }, { output: [] }, { exitCode: {} }, { step: {} }].map((odd) => ({
      ...tool,
      ...odd,
    })),
    ...['constructor', '__proto__', evil].map((name) => ({
      ...tool,
      name,
      detail: evil,
      command: evil,
    })),
    {
      type: 'text',
      step: 'a',
      text: `${evil} [link](javascript:alert(1)) ![](https://else.example/x.png)`,
    },
    { type: 'progress', text: evil },
    log(evil),
  ])
  await run.end({
    verdict: 'failed',
    reason: evil,
    error: evil,
    pullRequestUrl: 'javascript:alert(1)',
  })
  await page.goto(run.url)
  const { main, nodes, transcript, output } = runPage(page)
  await expect(output).toHaveText(evil)
  await expect(nodes).toHaveCount(24)
  await page.getByRole('treeitem', { name: evil }).click()
  await expect(transcript).toContainText(`constructor${evil}`)
  await expect(main).not.toContainText('misfit')
  await expect(main.locator('img, a:not([href^="/"], [href^="https://"])')).toHaveCount(0)
  await checkEveryLook(page, 'hostile')
})

test('the list filters mirrors, and shows why they ended, their pull requests and their silence', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn('[mirror]\nheartbeat_seconds = 1')
  await page.getByRole('link', { name: 'Runs' }).click()
  await expect(page.getByText('appkiln mirror -- COMMAND')).toBeVisible()
  await checkScreen(page, 'mirror-none')
  const fixed = await startMirror(kiln, page, 'Fix the checkout total')
  await fixed.send([usage(4000, 120_000)])
  await fixed.end({ exitCode: 0, reason: 'ready for review', pullRequestUrl: PULL })
  await (await startMirror(kiln, page, 'make all')).end({ exitCode: 2 })
  await startMirror(kiln, page, 'Nightly')
  const rows = page.getByRole('list', { name: 'Runs' }).getByRole('listitem')
  await page.getByLabel('Kind').selectOption('agent')
  await expect(page.getByText('No run matches')).toBeVisible()
  await page.getByLabel('Kind').selectOption('mirror')
  await expect(rows).toHaveText([/Nightlystale/, /the command failed/, /ready for review.*\$0\.12/])
  await expect(rows.getByRole('link', { name: 'Pull request #42' })).toHaveAttribute('href', PULL)
  await rows.getByRole('link', { name: 'Pull request #42' }).click({ trial: true })
  await checkEveryLook(page, 'list')
  await rows.last().click({ position: { x: 5, y: 5 } })
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('Fix the checkout total')
})

test('a run of this server has the graph too, and the meter’s usage replaces a producer’s', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn("realtime_secret = 'made-up'")
  await kiln.createProject('A page', ['Working.', html('<h1>Done</h1>')])
  await expect(controls(page).chat).toContainText('Working.')
  const run = (await (await page.request.get(`${kiln.url}/api/v1/runs`)).json()).items[0].id
  const token = signPublishToken(run, 'made-up')
  const report = {
    headers: { authorization: `Bearer ${token}` },
    data: { events: [usage(9e6, 9e6)] },
  }
  await expect(await page.request.post(`${kiln.url}/rt/runs/${run}/events`, report)).toBeOK()
  kiln.model.release()
  await expect(controls(page).app.getByRole('heading')).toHaveText('Done')
  await controls(page).chat.getByRole('link', { name: 'Details' }).click()
  const { main, node, transcript, plain } = runPage(page)
  await expect(page.getByRole('region', { name: 'Usage' })).toContainText('scripted')
  await expect(main).not.toContainText(/sonnet|\$9/)
  await checkEveryLook(page, 'own')
  await node('Turn 1').click()
  await expect(transcript).not.toContainText('A page')
  expect(await plain('transcript')).toContain('Working.')
  await controls(page).press('Show all steps')
  await expect(transcript).toContainText('A page')
})
