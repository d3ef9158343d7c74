import { expect, test } from 'vitest'
import type { LoggedEvent } from '../api/client'
import {
  addToTranscript,
  dropContent,
  emptyTranscript,
  hasContent,
  type Transcript,
} from './transcript'

function transcribe(...events: object[]): Transcript {
  const transcript = emptyTranscript()
  for (const event of events) addToTranscript(transcript, event as LoggedEvent)
  return transcript
}

const text = (text: string): object => ({ type: 'text', text })
const tool = (id: string, fields: object = {}): object => ({
  type: 'tool',
  id,
  name: 'command',
  detail: '',
  state: 'running',
  ...fields,
})

test('text is joined until an action comes between', () => {
  const { items } = transcribe(
    text('One '),
    text('two'),
    tool('a'),
    text('\n'),
    tool('b'),
    text('Three'),
  )
  expect(items).toMatchObject([
    { text: 'One two' },
    { rows: [{ key: 'tool a' }, { key: 'tool b' }] },
    { text: 'Three' },
  ])
})

test('a later event updates its tool’s row, which keeps its command', () => {
  const { items } = transcribe(tool('a', { command: 'ls' }), tool('a', { state: 'failed' }))
  expect(items).toMatchObject([{ rows: [{ tool: { state: 'failed', command: 'ls' } }] }])
})

test('a long log keeps whole lines of its end, and counts the rest', () => {
  const printed = Array.from({ length: 20_000 }, (_, index) => `line ${index}\n`).join('')
  const { log, omitted } = transcribe({ type: 'log', text: printed })

  expect(log).toMatch(/^line \d+\n/)
  expect(log.length).toBeLessThanOrEqual(64_000)
  expect(log).toBe(printed.slice(omitted.log))
})

test('one long line is not cut inside a character', () => {
  const { log } = transcribe({ type: 'log', text: `${'😀'.repeat(50_000)}!` })
  expect(log.startsWith('😀')).toBe(true)
})

test('the oldest rows are dropped, with no gap after them', () => {
  const output = 'x'.repeat(4000)
  const { rows, omitted } = transcribe(
    ...Array.from({ length: 100 }, (_, index) => tool(String(index), { output })),
  )

  expect(omitted.rows).toBeGreaterThan(0)
  expect(rows.size).toBe(100 - omitted.rows)
  expect([...rows.keys()][0]).toBe(`tool ${omitted.rows}`)
})

test('an emptied transcript still says that it had content', () => {
  expect(hasContent(transcribe())).toBe(false)

  const transcript = transcribe(text('Gone'))
  dropContent(transcript)
  expect(transcript.items).toEqual([])
  expect(hasContent(transcript)).toBe(true)
})
