// Whoever has a publish token can add events of these types to a run, with any fields. Those that do not fit are passed over.
import type { LoggedEvent } from '../api/client'

type Check = (value: unknown) => boolean

const text: Check = (value) => typeof value === 'string'
const number: Check = (value) => typeof value === 'number'
const state: Check = (value) => ['pending', 'running', 'succeeded', 'failed', 'cancelled'].includes(value as string)
const texts: Check = (value) => Array.isArray(value) && value.every(text)
const maybe =
  (check: Check): Check =>
  (value) =>
    value == null || check(value)

const SHAPES = new Map<string, Record<string, Check>>([
  ['progress', { text }],
  ['text', { text }],
  ['thinking', { text }],
  ['log', { text }],
  ['step', { id: text, name: text, state, attempt: number, parent: maybe(text), dependsOn: maybe(texts) }],
  ['tool', { id: text, name: text, detail: text, state, output: maybe(text), exitCode: maybe(number) }],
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
    },
  ],
])

/** A tool may come with only its name and detail. */
export function fitted(sent: LoggedEvent): LoggedEvent | undefined {
  const event: Record<string, unknown> =
    sent.type === 'tool' ? Object.assign({ id: `#${sent.seq}`, state: 'succeeded' }, sent) : sent
  const fits = Object.entries(SHAPES.get(sent.type) ?? {}).every(([name, check]) => check(event[name]))
  return fits ? (event as LoggedEvent) : undefined
}
