import { describe, expect, test } from 'vitest'
import sharedCases from '../../../tests/samples/folds.json'
import type { LoggedEvent, Run } from '../api/client'
import { foldEvent } from './fold'
import { runTimes } from './times'
import { emptyView, hasSavedVersion, pendingQuote, type RunView } from './view'

/** Folds events in order. One without a time happens at its sequence number. */
function fold(events: object[], kind: Run['kind'] = 'agent'): RunView {
  const view = emptyView(kind)
  for (const [index, event] of events.entries()) {
    foldEvent(view, { seq: index + 1, at: index + 1, ...event } as LoggedEvent)
  }
  return view
}

function step(id: string, state: string, fields: object = {}): object {
  return { type: 'step', id, name: id, state, attempt: 1, ...fields }
}

/** Returns the parts of a view that the server computes too. */
function sharedFields(view: RunView): object {
  const { start, end } = runTimes({ createdAt: 0 }, view, 0)
  const declared = [...view.steps.values()].filter((attempt) => attempt.declared)
  return {
    startedAt: start,
    endedAt: view.ended ? end : null,
    inputTokens: view.calls.reduce((total, call) => total + call.input, 0),
    steps: declared.map(({ step: { id, state, attempt }, startedAt, endedAt = null }) => ({
      id,
      state,
      attempt,
      startedAt,
      endedAt,
    })),
  }
}

describe('the logs that the server folds too', () => {
  for (const { name, kind, events, expected } of sharedCases) {
    test(name, () => {
      expect(sharedFields(fold(events, kind as Run['kind']))).toEqual(expected)
    })
  }
})

test('an event that arrives twice counts once', () => {
  const line = { type: 'log', text: 'Once', seq: 1 }
  expect(fold([line, line]).runLog.log).toBe('Once')
})

test('a step keeps its parent, dependencies and labels when an event leaves them out', () => {
  const fields = { parent: 'p', dependsOn: ['d'], labels: { os: 'linux' } }
  const view = fold([step('a', 'running', fields), step('a', 'succeeded')])
  expect(view.steps.get('a')?.step).toMatchObject(fields)
})

test('a retry cancels the earlier attempt and discards the file that it was writing', () => {
  const view = fold([
    step('a', 'running'),
    { type: 'file', step: 'a', path: 'index.html', state: 'writing' },
    step('a', 'running', { attempt: 2 }),
  ])

  expect(view.attempts).toMatchObject([
    { superseded: true, endedAt: 3, step: { state: 'cancelled' } },
    { superseded: false, step: { state: 'running' } },
  ])
  expect(view.files.size).toBe(0)
})

test('the end of a run cancels the tools that still run', () => {
  const view = fold([
    step('a', 'running'),
    { type: 'tool', step: 'a', id: 't', name: 'command', detail: 'ls', state: 'running' },
    { type: 'status', status: 'failed' },
  ])
  expect(view.steps.get('a')?.rows.get('tool t')).toMatchObject({ tool: { state: 'cancelled' } })
})

test('a file is put together from the pieces that stream in', () => {
  const file = { type: 'file', path: 'a.txt', state: 'writing' }
  const view = fold([
    file,
    { ...file, text: 'one ' },
    { ...file, text: 'two' },
    { ...file, state: 'written' },
  ])
  expect(view.files.get('a.txt')).toEqual({ state: 'written', text: 'one two' })
})

test('a file tool has a row only in a run that streams no files', () => {
  const events = [step('a', 'running'), { type: 'tool', step: 'a', name: 'edit', detail: 'a.txt' }]
  expect(fold(events, 'agent').steps.get('a')?.rows.size).toBe(0)
  expect(fold(events, 'mirror').steps.get('a')?.rows.size).toBe(1)
})

test('output for an undeclared step joins the attempt that is declared later', () => {
  const view = fold([{ type: 'log', step: 'a', text: 'Early' }, step('a', 'running')], 'mirror')
  expect(view.attempts).toMatchObject([{ declared: true, log: 'Early' }])
})

test('the oldest transcripts are emptied when a run holds too much text', () => {
  const text = 'x'.repeat(60_000)
  const events = Array.from({ length: 150 }, (_, index) => ({
    type: 'log',
    step: `s${index}`,
    text,
  }))
  const view = fold(events, 'mirror')

  expect(view.attempts[0]).toMatchObject({ log: '', omitted: { log: text.length } })
  expect(view.attempts.at(-1)?.log).toBe(text)
  expect(view.retained.size).toBeLessThanOrEqual(8_000_000)
})

test('a quote is pending until it is decided or its run ends', () => {
  const quote = (state: string): object => ({ type: 'assets', quote: { id: 'q', state } })
  expect(pendingQuote(fold([quote('pending')]))?.id).toBe('q')
  expect(pendingQuote(fold([quote('pending'), quote('approved')]))).toBeUndefined()
  expect(
    pendingQuote(fold([quote('pending'), { type: 'status', status: 'failed' }])),
  ).toBeUndefined()
})

test('a version is saved once the save step has succeeded', () => {
  expect(hasSavedVersion(fold([step('save', 'running')]))).toBe(false)
  expect(hasSavedVersion(fold([step('save', 'succeeded')]))).toBe(true)
})
