import { expect, test } from 'vitest'
import type { LoggedEvent } from '../api/client'
import { validateEvent } from './validate'

const STEP = { type: 'step', id: 'a', name: 'A', state: 'running', attempt: 1 }

function validate(event: object): LoggedEvent | undefined {
  return validateEvent({ seq: 7, at: 0, ...event } as LoggedEvent)
}

test('a well-formed event and one of an unknown type pass', () => {
  expect(validate({ ...STEP, parent: null, labels: { os: 'linux' } })).toBeDefined()
  expect(validate({ type: 'constructor' })).toBeDefined()
})

test('a tool needs only its name and detail', () => {
  expect(validate({ type: 'tool', name: 'Bash', detail: 'ls' })).toMatchObject({
    id: '#7',
    state: 'succeeded',
  })
})

test.each([
  { id: '\ud800' },
  { state: 'odd' },
  { attempt: -1 },
  { attempt: 1.5 },
  { dependsOn: 'a' },
  { dependsOn: null },
  { labels: ['x'] },
  { labels: { a: {} } },
  { step: {} },
])('a step with %j is skipped', (fields) => {
  expect(validate({ ...STEP, ...fields })).toBeUndefined()
})
