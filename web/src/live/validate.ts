// Validates the events that anyone with a publish token can add to a run, with any fields. The
// rules are the server's own, so that no screen links to a step that the server does not know.
import type { LoggedEvent } from '../api/client'

type Check = (value: unknown) => boolean

const isString: Check = (value) => typeof value === 'string'
/** An id goes into URLs, which cannot hold half a surrogate pair. */
const isId: Check = (value) => typeof value === 'string' && !/\p{Surrogate}/u.test(value)
const isNumber: Check = (value) => typeof value === 'number'
const isIntegerBetween =
  (min: number, max: number): Check =>
  (value) =>
    Number.isInteger(value) && (value as number) >= min && (value as number) <= max
const isBoolean: Check = (value) => typeof value === 'boolean'
const isState: Check = (value) =>
  ['pending', 'running', 'succeeded', 'failed', 'cancelled'].includes(value as string)
const isStringList: Check = (value) => Array.isArray(value) && value.every(isString)
const isLabels: Check = (value) =>
  typeof value === 'object' &&
  value !== null &&
  !Array.isArray(value) &&
  Object.values(value).every(isString)
const optional =
  (check: Check): Check =>
  (value) =>
    value === undefined || check(value)
const nullable =
  (check: Check): Check =>
  (value) =>
    value == null || check(value)

const FIELD_CHECKS = new Map<string, Record<string, Check>>([
  ['progress', { text: isString }],
  ['text', { text: isString }],
  ['thinking', { text: isString }],
  ['log', { text: isString }],
  [
    'step',
    {
      id: isId,
      name: isString,
      state: isState,
      attempt: isIntegerBetween(0, 2 ** 32 - 1),
      parent: nullable(isString),
      dependsOn: optional(isStringList),
      labels: optional(isLabels),
    },
  ],
  [
    'tool',
    {
      id: isString,
      name: isString,
      detail: isString,
      state: isState,
      output: nullable(isString),
      exitCode: nullable(isIntegerBetween(-(2 ** 31), 2 ** 31 - 1)),
      command: nullable(isString),
    },
  ],
  [
    'usage',
    {
      model: isString,
      purpose: isString,
      input: isNumber,
      output: isNumber,
      cacheRead: isNumber,
      cacheWrite: isNumber,
      costMicros: nullable(isNumber),
      estimated: optional(isBoolean),
    },
  ],
])

/** Returns the event with its defaults filled in, or undefined if a field has the wrong type. */
export function validateEvent(received: LoggedEvent): LoggedEvent | undefined {
  // A tool event may come with only its name and detail.
  const event: Record<string, unknown> =
    received.type === 'tool'
      ? Object.assign({ id: `#${received.seq}`, state: 'succeeded' }, received)
      : received
  const isValid = Object.entries(FIELD_CHECKS.get(received.type) ?? {}).every(([name, check]) =>
    check(event[name]),
  )
  return isValid && nullable(isId)(event.step) ? (event as LoggedEvent) : undefined
}
