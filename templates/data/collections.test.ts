// Tests watchers against a simulated host, whose messages arrive in any order that a network allows.
// web/tests/projects/data-client.spec.ts compares filters and orders with the real server's.
import { afterEach, expect, test, vi } from 'vitest'
import type { Collection, Query } from './collections'

interface Task {
  rank?: number | null
  done?: boolean
  /** The visitor may write such a task, but not read it. */
  secret?: boolean
}

type StoredTask = Task & { id: string; _version: number }

/** A seeded generator of numbers from 0 up to 1. */
function seeded(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1)
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return state / 2 ** 32
  }
}

/** Keeps the collection `tasks`. Nothing reaches it or leaves it until `step` is called. */
class Host {
  readonly tasks = new Map<string, StoredTask>()
  readonly requests: string[] = []
  /** The ids of the changed tasks that the stream has yet to read. Null stands for a reset. */
  private readonly log: (string | null)[] = []
  private readonly frames: string[] = []
  private readonly inTransit: (() => void)[] = []
  private stream?: EventTarget & { readyState: number }
  private created = 0

  constructor(private readonly random: () => number) {}

  /** Returns a new copy of the client, as a page that has just loaded has it. */
  async openPage(): Promise<Collection<Task>> {
    const connect = (stream: EventTarget & { readyState: number }) =>
      this.inTransit.push(() => {
        this.log.length = 0
        this.stream = stream
        stream.readyState = 1
        stream.dispatchEvent(new Event('open'))
      })
    class Stream extends EventTarget {
      static CONNECTING = 0
      static CLOSED = 2
      readyState = 0
      constructor() {
        super()
        connect(this)
      }
    }

    vi.resetModules()
    const { collection } = await import('./collections')
    vi.useFakeTimers()
    vi.spyOn(Math, 'random').mockImplementation(this.random)
    vi.stubGlobal('document', new EventTarget())
    vi.stubGlobal('EventSource', Stream)
    vi.stubGlobal('fetch', (url: string, init: RequestInit) => this.fetch(url, init))
    return collection<Task>('tasks')
  }

  write(id: string | undefined, fields: Task | null): StoredTask | undefined {
    const old = id === undefined ? undefined : this.tasks.get(id)
    if (id !== undefined && !old) return undefined

    id ??= `doc_${String(this.created++).padStart(5, '0')}`
    const task = { ...old, ...fields, id, _version: (old?._version ?? 0) + 1 }
    if (fields) this.tasks.set(id, task)
    else this.tasks.delete(id)

    if (old ? !old.secret || !task.secret : !task.secret) this.log.push(id)
    return task
  }

  empty(): void {
    this.tasks.clear()
    this.log.push(null)
  }

  /** Lists the tasks from scratch, after the task `cursor` if there is one. */
  list({ where, order }: Query<Task>, cursor?: StoredTask): StoredTask[] {
    const sign = order === 'rank' ? 1 : -1
    const rankOf = (task: Task) => (order ? (task.rank ?? sign * 1e9) : 0)
    const compare = (a: StoredTask, b: StoredTask) =>
      sign * (rankOf(a) - rankOf(b) || a.id.localeCompare(b.id))

    return [...this.tasks.values()]
      .filter((task) => !task.secret && (!where || task.done === where.done))
      .filter((task) => !cursor || compare(task, cursor) > 0)
      .sort(compare)
  }

  /** Moves one message on, and returns whether there was any. */
  async step(): Promise<boolean> {
    const moves = this.inTransit.map((_, index) => () => this.inTransit.splice(index, 1)[0]?.())
    if (this.stream && this.log.length > 0) moves.push(() => this.readLog())
    if (this.frames.length > 0) moves.push(() => this.deliverFrame())

    moves[Math.floor(this.random() * moves.length)]?.()
    await vi.advanceTimersByTimeAsync(1)
    return moves.length > 0
  }

  /** Delivers every message, also those that are sent within `seconds`. */
  async settle(seconds = 1): Promise<void> {
    for (let tenths = 0; tenths <= seconds * 10; tenths++) {
      while (await this.step());
      await vi.advanceTimersByTimeAsync(100)
    }
  }

  /** Forgets all changes but the last, as a log that has been trimmed does. */
  skipToLastChange(): void {
    this.log.splice(0, this.log.length - 1)
  }

  /** Moves a request to the host, or an answer to the page. The oldest has the index 0. */
  async deliverMessage(index = 0): Promise<void> {
    this.inTransit.splice(index, 1)[0]?.()
    await vi.advanceTimersByTimeAsync(1)
  }

  /** Turns the next change into an event, with its task as it is now. */
  readLog(): void {
    const id = this.log.shift()
    const task = id ? this.tasks.get(id) : undefined
    const document = task && !task.secret ? task : null
    const type = id ? 'document' : 'reset'
    this.frames.push(JSON.stringify({ type, collection: 'tasks', id, document }))
  }

  deliverFrame(): void {
    this.stream?.dispatchEvent(new MessageEvent('message', { data: this.frames.shift() }))
  }

  private fetch(address: string, { method, body }: RequestInit): Promise<object> {
    const url = new URL(address, 'http://app.test')
    this.requests.push(`${method} ${url.pathname}`)

    return new Promise((resolve) => {
      this.inTransit.push(() => {
        const answer = method === 'GET' ? this.read(url) : this.answerWrite(url, body)
        const json = JSON.stringify(answer ?? { error: { code: 'not_found', message: 'Gone' } })
        const status = answer ? 200 : 404
        this.inTransit.push(() => resolve({ status, ok: !!answer, text: async () => json }))
      })
    })
  }

  private answerWrite(url: URL, body: unknown): StoredTask | undefined {
    const id = url.pathname.split('/')[3]
    if (id && this.tasks.get(id)?.secret) return undefined
    return this.write(id, typeof body === 'string' ? JSON.parse(body) : null)
  }

  private read({ pathname, searchParams }: URL): object {
    if (pathname.endsWith('_summary')) return { items: [{ count: this.list({}).length }] }

    const parsed = (name: string) => JSON.parse(searchParams.get(name) ?? 'null') ?? undefined
    const order = (searchParams.get('order') ?? undefined) as Query<Task>['order']
    const all = this.list({ where: parsed('where'), order }, parsed('cursor'))
    // Short pages let documents move from one page to another during a load.
    const items = all.slice(0, Math.min(parsed('limit'), 40))
    return { items, next: all.length > items.length ? JSON.stringify(items.at(-1)) : null }
  }
}

afterEach(() => {
  vi.useRealTimers()
  vi.unstubAllGlobals()
  vi.restoreAllMocks()
})

/** Opens a page on a host that has `count` tasks. */
async function start(count: number, random = seeded(1)) {
  const host = new Host(random)
  for (let rank = 0; rank < count; rank++) host.write(undefined, { rank, done: rank % 3 === 0 })
  return { host, tasks: await host.openPage() }
}

/** Watches a query, and returns an object whose `items` are the latest that it gave. */
function watch(tasks: Collection<Task>, query: Query<Task>) {
  const watched = { query, items: [] as StoredTask[] }
  tasks.watch(query, (items) => (watched.items = items))
  return watched
}

const SEEDS = Array.from({ length: 60 }, (_, seed) => seed)

test.each(SEEDS)('patched lists end as a new list would, with seed %i', async (seed) => {
  const random = seeded(seed)
  const pick = <T>(choices: T[]): T => choices[Math.floor(random() * choices.length)] as T
  const { host, tasks } = await start(pick([0, 3, 55, 130]), random)

  const randomFields = (): Task => ({
    rank: pick([null, 0, 1, 2, 3, 50, 500]),
    done: random() < 0.3,
    secret: random() < 0.15,
  })
  // Most writes go to a few tasks, so that they race.
  const randomId = () => pick([...host.tasks.keys()].slice(pick([-2, -2, 0]))) ?? 'doc_none'
  const randomQuery = (): Query<Task> => ({
    where: pick([undefined, { done: false }]),
    order: pick([undefined, 'rank', '-rank'] as const),
    limit: pick([1, 5, 200]),
  })
  const watchers = [watch(tasks, randomQuery()), watch(tasks, randomQuery())]

  const actions = [
    () => host.write(undefined, randomFields()),
    () => host.write(randomId(), randomFields()),
    () => host.write(randomId(), null),
    () => tasks.create(randomFields()),
    () => tasks.update(randomId(), randomFields()).catch(() => {}),
    () => tasks.update(randomId(), randomFields()).catch(() => {}),
    () => tasks.remove(randomId()).catch(() => {}),
    () => random() < 0.2 && watchers.push(watch(tasks, randomQuery())),
    () => random() < 0.1 && host.empty(),
    () => {
      const first = host.list(pick(watchers).query).slice(0, pick([1, 1, 1, 60]))
      for (const { id } of first) host.write(id, null)
    },
  ]

  for (let round = 0; round < 8; round++) {
    for (let turn = 0; turn < 60; turn++) {
      if (random() < 0.25) void pick<() => unknown>(actions)()
      else await host.step()
    }

    await host.settle(7)
    for (const { query, items } of watchers) {
      expect(items).toEqual(host.list(query).slice(0, query.limit))
    }
  }
})

test('changes cost no request until a list has used up its margin', async () => {
  const { host, tasks } = await start(200)
  const watched = watch(tasks, { order: 'rank', limit: 10 })
  await host.settle()
  const loads = host.requests.length

  for (let count = 0; count < 50; count++) {
    host.write(watched.items[0]?.id, null)
    await host.settle()
  }
  expect(watched.items.map(({ rank }) => rank)).toEqual([50, 51, 52, 53, 54, 55, 56, 57, 58, 59])
  expect(host.requests).toHaveLength(loads)

  host.write(watched.items[0]?.id, null)
  await host.settle()
  expect(watched.items.at(-1)?.rank).toBe(60)
  expect(host.requests).toHaveLength(2 * loads)
})

test.each(SEEDS.slice(0, 20))('an own write shows at once and for good, seed %i', async (seed) => {
  const { host, tasks } = await start(2, seeded(seed))
  const shown: number[] = []
  tasks.watch({ where: { done: false } }, (items) => shown.push(items.length))
  await host.settle()

  let isSaved = false
  host.write('doc_00001', { rank: 7 })
  void tasks.update('doc_00001', { done: true }).then(() => (isSaved = true))
  while (!isSaved) await host.step()
  expect(shown.at(-1)).toBe(0)

  const seen = shown.length
  await host.settle(7)
  expect(shown).toHaveLength(seen)
  expect(host.requests).toEqual(['GET /_data/tasks', 'PATCH /_data/tasks/doc_00001'])
})

test('an event from before an own write does not undo it, even for a moment', async () => {
  const { host, tasks } = await start(2)
  const shown: number[] = []
  tasks.watch({ where: { done: false } }, (items) => shown.push(items.length))
  await host.settle()

  host.write('doc_00001', { rank: 7 })
  host.readLog()
  void tasks.update('doc_00001', { done: true })
  await host.deliverMessage()
  await host.deliverMessage()
  host.deliverFrame()
  await vi.advanceTimersByTimeAsync(100)

  expect(shown).toEqual([1, 0])
})

test('a late answer does not bring a task back into a collection that was emptied', async () => {
  const { host, tasks } = await start(1)
  const watched = watch(tasks, {})
  await host.settle()

  void tasks.create({})
  await host.deliverMessage()
  host.empty()
  host.skipToLastChange()
  host.readLog()
  host.deliverFrame()
  await vi.advanceTimersByTimeAsync(1000)
  await host.deliverMessage(1)
  await host.deliverMessage(1)
  await host.deliverMessage()

  expect(watched.items).toEqual([])
})

test('a summary follows a write a second with few requests, and ends up right', async () => {
  const { host, tasks } = await start(0)
  let count: number | undefined
  tasks.watchSummary({}, ([group]) => (count = group?.count))
  await host.settle()

  host.write(undefined, {})
  await host.settle()
  expect(count).toBe(1)

  for (let second = 1; second < 120; second++) {
    host.write(undefined, {})
    await host.settle(0.9)
  }
  await host.settle(15)
  expect(count).toBe(120)
  expect(host.requests.length).toBeLessThanOrEqual(20)
})
