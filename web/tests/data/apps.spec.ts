// Apps that keep data: shared live between members, and apart from other apps.
import { expect, type Page } from '@playwright/test'
import { checkScreen } from '../support/accessibility'
import { EMAIL, test } from '../support/kiln'
import { file, html } from '../support/model'
import { controls, projectApi } from '../support/page'
import { addTask, publishForMembers, TASKS_APP } from '../support/tasks'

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
