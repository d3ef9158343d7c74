// Apps that keep data: shared live between members, apart from other apps, and in the owner's Data
// tab.
import fs from 'node:fs'
import { expect, type Page } from '@playwright/test'
import { checkScreen } from './support/accessibility'
import { EMAIL, test } from './support/kiln'
import { file, html } from './support/model'
import { controls, projectApi } from './support/page'
import { addTask, publishForMembers, TASKS_APP } from './support/tasks'

test.use({ browserCheck: false })

const APP_RULES = file('data.json', '{"tasks": "members", "answers": "members"}')

const APP = `import { useState } from 'react'
import { useCollection, useVisitor } from '@/lib/useCollection'
import { collection, signIn, type Doc } from '@/lib/collections'

type Task = { title: string; done: boolean }
type Answer = { liked: boolean }

export default function App() {
  const { items, loading, error, create, update, remove } = useCollection<Task>('tasks', { order: '-_createdAt' })
  const open = useCollection<Task>('tasks', { where: { done: false }, order: '-_createdAt' })
  const visitor = useVisitor()
  const [title, setTitle] = useState('')
  const tick = (task: Doc<Task>) => update(task.id, { done: !task.done }, task._version)
  return (
    <main>
      <h1>{loading ? 'Loading' : open.items.length + ' to do'}</h1>
      {visitor ? <p>Hello, {visitor.email}</p> : <button onClick={() => signIn()}>Sign in</button>}
      {error && <p role="alert">{error.message}</p>}
      <form onSubmit={async (event) => { event.preventDefault(); await create({ title, done: false }) }}>
        <input aria-label="New task" value={title} onChange={(event) => setTitle(event.target.value)} />
      </form>
      <ul>
        {items.map((task) => (
          <li key={task.id}>
            <label><input type="checkbox" checked={task.done} onChange={() => tick(task)} />{task.title}</label>
            <button aria-label={'Remove ' + task.title} onClick={() => remove(task.id)}>x</button>
          </li>
        ))}
      </ul>
      <button onClick={() => collection<Answer>('answers').create({ liked: true })}>Like</button>
    </main>
  )
}`

test('two members share a task list live, and a stranger signs in to reach his link', async ({
  kiln,
  page,
}) => {
  const { chat, app } = controls(page)
  // The preview is public, so its first requests for the members' collection are refused.
  kiln.expectedErrors.push(/401.*\/_data\//)
  kiln.browserCheck = true
  await kiln.startSignedIn()
  kiln.model.script('{"title": "Team tasks"}', file('src/App.tsx', APP) + APP_RULES)
  await page.getByLabel('Template').selectOption('vite-react')
  await page.getByLabel('Describe your app').fill('A task list that the team shares')
  await page.keyboard.press('Enter')
  await expect(chat).toContainText('Version 1', { timeout: 150_000 })
  const { problems } = await (await page.request.get(`${projectApi(page)}/versions/1`)).json()
  // The script leaves index.html without a title and a description.
  expect(problems.filter(({ path }: { path?: string }) => path !== 'index.html')).toEqual([])
  expect(kiln.model.requests).toHaveLength(2)
  await expect(app.getByText(`Hello, ${EMAIL}`)).toBeVisible()
  await addTask(app, 'Only in the preview')

  const site = await publishForMembers(page)
  const ada = await kiln.addMember('ada@example.com')
  const bob = await kiln.addMember('bob@example.com')
  const tasks = (visitor: Page) => visitor.getByRole('listitem').locator('label')
  for (const [visitor, name] of [
    [ada, 'ada'],
    [bob, 'bob'],
  ] as const) {
    await visitor.goto(site)
    await expect(visitor.getByText(`Hello, ${name}@example.com`)).toBeVisible()
    await expect(visitor.getByRole('heading')).toHaveText('0 to do')
  }
  await addTask(ada, 'Buy milk')
  await expect(tasks(bob)).toHaveText(['Buy milk'])
  await addTask(bob, 'Bake bread')
  await expect(tasks(ada)).toHaveText(['Bake bread', 'Buy milk'])
  await bob.getByRole('checkbox', { name: 'Buy milk' }).click()
  await expect(ada.getByRole('checkbox', { name: 'Buy milk' })).toBeChecked()
  await expect(ada.getByRole('heading')).toHaveText('1 to do')
  await controls(ada).press('Remove Bake bread')
  await expect(tasks(bob)).toHaveText(['Buy milk'])

  const stranger = await kiln.newVisitor()
  const link = `${new URL(site).origin}/lists/home?sort=due&q=a%26b#milk`
  await stranger.goto(link)
  await expect(stranger.getByText(`Sign in to open ${new URL(site).host}`)).toBeVisible()
  expect(stranger.url()).toContain(`${kiln.url}/open?`)
  await checkScreen(stranger, 'open-sign-in')
  await kiln.signIn(undefined, stranger)
  await expect(tasks(stranger)).toHaveText(['Buy milk'])
  expect(stranger.url()).toBe(link)
})

test('in a member’s browser, another app can neither read nor write an app’s data, nor load its script', async ({
  kiln,
  page,
}) => {
  await kiln.startSignedIn()
  await kiln.createProject('Tasks', TASKS_APP)
  kiln.expectedErrors.push(/401.*\/_data\//)
  const site = new URL(await publishForMembers(page)).origin
  const data = `${projectApi(page)}/data/site/tasks`
  await page.goto(kiln.url)
  await kiln.createProject(
    'Neighbour',
    html('<h1>Neighbour</h1>') + file('own.js', 'console.log(1)'),
  )
  const neighbour = await publishForMembers(page)
  await page.goto(site)
  await addTask(page, 'A secret')
  const before = await (await page.request.get(data)).json()

  kiln.expectedErrors.push(new RegExp(`(CORS|Failed to load).*${site}|${site}.*CORS`))
  await page.goto(neighbour)
  const outcomes = await page.evaluate(
    async ([site, id]) => {
      const tasks = `${site}/_data/tasks`
      const ask = (url: string, init?: RequestInit) =>
        fetch(url, { credentials: 'include', ...init }).then(
          ({ type }) => type,
          () => 'refused',
        )
      const load = (src: string, type = '') =>
        new Promise((done) => {
          const ends = { onload: () => done('loaded'), onerror: () => done('refused') }
          document.head.append(
            Object.assign(document.createElement('script'), { type, src, ...ends }),
          )
        })
      const follow = new Promise((done) => {
        const stream = new EventSource(`${site}/_data/`, { withCredentials: true })
        stream.onopen = stream.onerror = ({ type }) => {
          stream.close()
          done(type === 'open' ? 'opened' : 'refused')
        }
      })
      return {
        list: await ask(tasks),
        visitor: await ask(`${site}/_auth/visitor`),
        follow: await follow,
        create: await ask(tasks, { method: 'POST', mode: 'no-cors', body: '{"title": "Planted"}' }),
        remove: await ask(`${tasks}/${id}`, { method: 'DELETE' }),
        script: await load(`${site}/script.js`),
        module: await load(`${site}/script.js`, 'module'),
        ownScript: await load('/own.js'),
        ownTasks: (await (await fetch('/_data/tasks')).json()).items,
      }
    },
    [site, before.items[0].id],
  )
  const { ownScript, ownTasks, ...foreign } = outcomes
  expect([ownScript, ownTasks]).toEqual(['loaded', []])
  for (const [what, outcome] of Object.entries(foreign)) expect(outcome, what).toBe('refused')
  expect(await (await page.request.get(data)).json()).toEqual(before)
})

test('the owner browses, sorts, filters, edits, exports and deletes documents', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/401.*\/_data\//, /(409|404).*\/data\/preview\/tasks\/doc_/)
  const { app, chat, tab, press } = controls(page)
  const panel = page.getByRole('tabpanel', { name: 'Data' })
  const rows = page.locator('.documents tbody tr')
  const fields = page.getByLabel('Fields, as JSON')
  const dialog = page.getByRole('dialog')
  const pressInPanel = (name: string) => panel.getByRole('button', { name, exact: true }).click()
  await kiln.startSignedIn()
  await kiln.createProject('A page', html('<h1>Nothing kept</h1>'))
  await expect(chat).toContainText('Version 1')
  await tab('Data')
  await expect(panel).toContainText('The preview has no data')
  await checkScreen(page, 'data-empty')
  await kiln.sendMessage('Keep tasks', TASKS_APP)
  await expect(panel).toContainText('Read by members · written by members')
  await expect(panel).toContainText('No documents yet')

  await tab('Preview')
  await expect(app.getByText(EMAIL)).toBeVisible()
  await app.locator('body').evaluate(async () => {
    const add = (name: string, fields: object) =>
      fetch(`/_data/${name}`, { method: 'POST', body: JSON.stringify(fields) })
    for (let rank = 1; rank <= 55; rank++) {
      await add('tasks', { title: `Task ${rank}`, rank, done: rank % 11 === 0 })
    }
    await add('tasks', { title: '=1+1 <b>bold</b>', rank: 0, tags: ['a', 'b'], constructor: 'Ada' })
    await add('votes', { for: 'Pears' })
  })
  await tab('Data')
  await expect(panel.getByRole('navigation').getByRole('button')).toHaveText([
    'tasks 56',
    'votes 1',
  ])
  await expect(panel).toContainText(/57 of 50,000 documents · [\d.]+ KiB of 100 MiB/)
  await expect(rows).toHaveCount(50)
  await expect(rows.first()).toContainText('=1+1 <b>bold</b>')
  await expect(rows.first()).toContainText(EMAIL)
  await checkScreen(page, 'data-table')
  await press('Show more')
  await expect(rows).toHaveCount(56)

  await test.step('sort and filter', async () => {
    await press('rank')
    await expect(rows.nth(2)).toContainText('Task 2')
    await press('rank')
    await expect(rows.first()).toContainText('Task 55')
    await expect(panel.getByRole('columnheader', { name: 'rank' })).toHaveAttribute(
      'aria-sort',
      'descending',
    )
    const filter = async (field: string, test: string, value: string) => {
      await panel.getByLabel('Field').selectOption(field)
      await panel.getByLabel('Operator').selectOption({ label: test })
      await panel.getByLabel('Value').fill(value)
      await press('Filter')
    }
    await filter('done', 'is', 'true')
    await expect(rows).toHaveText([/Task 55/, /Task 44/, /Task 33/, /Task 22/, /Task 11/])
    await filter('title', 'is', 'No such task')
    await expect(panel).toContainText('No document matches')
    await filter('rank', 'is at least', '54')
    await expect(rows).toHaveText([/Task 55/, /Task 54/])
    await press('Show all')
    await expect(rows.nth(2)).toContainText('Task 53')
  })

  await test.step('edit, with bad JSON, a conflict and a deletion meanwhile', async () => {
    const edit = () => rows.first().getByRole('button', { name: 'Edit' }).click()
    const elsewhere = async (method: string, data?: object) => {
      const url = `${projectApi(page)}/data/preview/tasks/${(await dialog.innerText()).match(/doc_\w+/)![0]}`
      await page.request.fetch(url, {
        method,
        data,
        headers: { origin: kiln.url },
        failOnStatusCode: true,
      })
    }
    await edit()
    expect(JSON.parse(await fields.inputValue())).toEqual({
      title: 'Task 55',
      rank: 55,
      done: true,
    })
    for (const [typed, message] of [
      ['{"title": }', 'not valid JSON'],
      ['[1]', 'is a JSON object'],
    ]) {
      await fields.fill(typed)
      await press('Save')
      await expect(dialog.getByRole('alert')).toContainText(message)
    }
    await fields.fill('{"title": "Renamed", "rank": 55}')
    await press('Save')
    await expect(rows.first()).toContainText('Renamed')
    await expect(app.getByText('Renamed')).toHaveCount(1)

    await edit()
    await fields.fill('{"title": "Mine", "rank": 55}')
    await elsewhere('PATCH', { title: 'Theirs' })
    await expect(rows.first()).toContainText('Theirs')
    await press('Save')
    await expect(dialog.getByRole('alert')).toContainText(/Somebody changed this document.*Theirs/s)
    await expect(fields).toHaveValue('{"title": "Mine", "rank": 55}')
    await checkScreen(page, 'data-conflict')
    await press('Replace it with mine')
    await expect(rows.first()).toContainText('Mine')

    await edit()
    await elsewhere('DELETE')
    await press('Save')
    await expect(dialog.getByRole('alert')).toContainText('has been deleted')
    await press('Cancel')
    await expect(rows.first()).toContainText('Task 54')
  })

  await test.step('export', async () => {
    async function exported(format: string) {
      const download = page.waitForEvent('download')
      await panel.getByRole('link', { name: `Export as ${format}` }).click()
      expect((await download).suggestedFilename()).toBe(`tasks.${format.toLowerCase()}`)
      return fs.readFileSync(await (await download).path(), 'utf8')
    }
    expect(JSON.parse(await exported('JSON'))).toHaveLength(55)
    const csv = await exported('CSV')
    expect(csv.trim().split('\n')).toHaveLength(56)
    expect(csv).toContain("'=1+1")
  })

  await test.step('delete and empty, on a dark phone', async () => {
    await page.setViewportSize({ width: 375, height: 740 })
    await page.emulateMedia({ colorScheme: 'dark' })
    await checkScreen(page, 'data-phone')
    await rows.first().getByRole('button', { name: 'Delete' }).click()
    await expect(dialog).toContainText('Task 54')
    await press('Delete document')
    await expect(rows.first()).toContainText('Task 53')
    await press('Empty')
    await expect(dialog).toContainText('the preview’s 54 documents')
    await checkScreen(page, 'data-phone-confirm')
    await press('Empty collection')
    await expect(panel).toContainText('No documents yet')
    await expect(app.locator('li')).toHaveCount(0)
    await pressInPanel('votes 1')
    await expect(rows).toHaveText([/Pears/])
    await pressInPanel('Site')
    await expect(panel).toContainText('The site has no data')
  })

  await test.step('nobody else has the tab', async () => {
    await page.request.patch(projectApi(page), {
      data: { visibility: 'edit' },
      headers: { origin: kiln.url },
    })
    const ada = await kiln.addMember('ada@example.com')
    await ada.goto(page.url())
    await expect(ada.getByRole('tab', { name: 'Git' })).toBeVisible()
    await expect(ada.getByRole('tab', { name: 'Data' })).toHaveCount(0)
  })
})
