// Whoever has a publish token can add events of these types to a run, with any fields. Those that do not fit are passed over,
// by the server's own rules, so that no screen links to a step that the server does not know.
import type { LoggedEvent } from '../api/client'

type Check = (value: unknown) => boolean

const text: Check = (value) => typeof value === 'string'
/** Half a surrogate pair cannot stand in an address. */
const id: Check = (value) => typeof value === 'string' && !/\p{Surrogate}/u.test(value)
const number: Check = (value) => typeof value === 'number'
const whole =
  (least: number, most: number): Check =>
  (value) =>
    Number.isInteger(value) && (value as number) >= least && (value as number) <= most
const flag: Check = (value) => typeof value === 'boolean'
const state: Check = (value) =>
  ['pending', 'running', 'succeeded', 'failed', 'cancelled'].includes(value as string)
const texts: Check = (value) => Array.isArray(value) && value.every(text)
const labels: Check = (value) =>
  typeof value === 'object' &&
  value !== null &&
  !Array.isArray(value) &&
  Object.values(value).every(text)
const optional =
  (check: Check): Check =>
  (value) =>
    value === undefined || check(value)
const maybe =
  (check: Check): Check =>
  (value) =>
    value == null || check(value)

const SHAPES = new Map<string, Record<string, Check>>([
  ['progress', { text }],
  ['text', { text }],
  ['thinking', { text }],
  ['log', { text }],
  [
    'step',
    {
      id,
      name: text,
      state,
      attempt: whole(0, 2 ** 32 - 1),
      parent: maybe(text),
      dependsOn: optional(texts),
      labels: optional(labels),
    },
  ],
  [
    'tool',
    {
      id: text,
      name: text,
      detail: text,
      state,
      output: maybe(text),
      exitCode: maybe(whole(-(2 ** 31), 2 ** 31 - 1)),
      command: maybe(text),
    },
  ],
  [
    'usage',
    {
      model: text,
      purpose: text,
      input: number,
      output: number,
      cacheRead: number,
      cacheWrite: number,
      costMicros: maybe(number),
      estimated: optional(flag),
    },
  ],
])

/** A tool may come with only its name and detail. */
export function fitted(sent: LoggedEvent): LoggedEvent | undefined {
  const event: Record<string, unknown> =
    sent.type === 'tool' ? Object.assign({ id: `#${sent.seq}`, state: 'succeeded' }, sent) : sent
  const fits = Object.entries(SHAPES.get(sent.type) ?? {}).every(([name, check]) =>
    check(event[name]),
  )
  return fits && maybe(id)(event.step) ? (event as LoggedEvent) : undefined
}
