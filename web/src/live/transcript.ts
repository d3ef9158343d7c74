// What an attempt or a run thought, said, did and printed. Past a cap it keeps the end, and counts the rest.
import type { LoggedEvent, Schemas } from '../api/client'

export type Row = { key: string } & (
  | { kind: 'file'; path: string; state: Schemas['FileState'] }
  | { kind: 'tool'; tool: Schemas['ToolUse'] }
  | { kind: 'problem'; problem: Schemas['Problem'] }
)

export type Item = { kind: 'prose'; text: string } | { kind: 'activity'; rows: Row[] }

export interface Transcript {
  thinking: string
  log: string
  items: Item[]
  /** By their keys, for events that update a row. */
  rows: Map<string, Row>
  /** Characters, but for `rows`. */
  omitted: { thinking: number; log: number; prose: number; rows: number }
  /** About how many characters it holds. */
  size: number
  /** Its size after the last trim. */
  trimmed: number
}

const CAPS = { thinking: 32_000, log: 64_000, items: 256_000 }
const NONE = { thinking: 0, log: 0, items: 0 }
/** Trimming reads all of a transcript, so it waits for this much growth. */
const SLACK = 16_000
/** What a row or an item costs beside its text. */
const OVERHEAD = 100

export function emptyTranscript(): Transcript {
  const omitted = { thinking: 0, log: 0, prose: 0, rows: 0 }
  return { thinking: '', log: '', items: [], rows: new Map(), omitted, size: 0, trimmed: 0 }
}

/** Whether anything was ever added, even if it has been left out since. */
export function hasContent({ size, omitted }: Transcript): boolean {
  return size > 0 || omitted.thinking + omitted.log + omitted.prose + omitted.rows > 0
}

export function add(transcript: Transcript, event: LoggedEvent): void {
  const last = transcript.items.at(-1)
  switch (event.type) {
    case 'thinking':
    case 'log':
      transcript[event.type] += event.text
      transcript.size += event.text.length
      break
    case 'text':
      if (last?.kind === 'prose') last.text += event.text
      else if (event.text.trim()) transcript.items.push({ kind: 'prose', text: event.text })
      else break
      transcript.size += event.text.length
      break
    case 'file':
      putRow(transcript, {
        key: `file ${event.path}`,
        kind: 'file',
        path: event.path,
        state: event.state,
      })
      break
    case 'problem':
      putRow(transcript, { key: `problem ${event.seq}`, kind: 'problem', problem: event })
      break
    case 'tool': {
      const key = `tool ${event.id || `#${event.seq}`}`
      const known = transcript.rows.get(key)
      const command = event.command ?? (known?.kind === 'tool' ? known.tool.command : undefined)
      putRow(transcript, { key, kind: 'tool', tool: { ...event, command } })
    }
  }
  if (transcript.size > transcript.trimmed + SLACK) trim(transcript, CAPS)
}

export function leaveOut(transcript: Transcript): void {
  trim(transcript, NONE)
}

function putRow(transcript: Transcript, row: Row): void {
  const known = transcript.rows.get(row.key)
  transcript.size += weight(row) - (known ? weight(known) : 0)
  if (known) return void Object.assign(known, row)
  transcript.rows.set(row.key, row)
  const last = transcript.items.at(-1)
  if (last?.kind === 'activity') last.rows.push(row)
  else transcript.items.push({ kind: 'activity', rows: [row] })
}

function weight(row: Row): number {
  if (row.kind !== 'tool')
    return OVERHEAD + (row.kind === 'file' ? row.path : row.problem.message).length
  const { id, name, detail, output, command } = row.tool
  return (
    OVERHEAD +
    id.length +
    name.length +
    detail.length +
    (output?.length ?? 0) +
    (command?.length ?? 0)
  )
}

function trim(transcript: Transcript, caps: typeof CAPS): void {
  const { omitted } = transcript
  let size = 0
  for (const part of ['thinking', 'log'] as const) {
    const kept = tail(transcript[part], caps[part])
    omitted[part] += transcript[part].length - kept.length
    transcript[part] = kept
    size += kept.length
  }
  // Once something does not fit, nothing older is kept, so what is shown has no gap.
  let room = caps.items
  for (const item of transcript.items.toReversed()) {
    if (item.kind === 'prose') {
      const kept = tail(item.text, room)
      omitted.prose += item.text.length - kept.length
      room -= item.text.length + OVERHEAD
      size += kept.length
      item.text = kept
      continue
    }
    const cut = item.rows.findLastIndex((row) => (room -= weight(row)) < 0) + 1
    for (const row of item.rows.splice(0, cut)) transcript.rows.delete(row.key)
    omitted.rows += cut
    for (const row of item.rows) size += weight(row)
  }
  transcript.items = transcript.items.filter(
    (item) => (item.kind === 'prose' ? item.text : item.rows).length > 0,
  )
  transcript.size = transcript.trimmed = size
}

/** Whole lines, unless the last alone is longer than `most`. */
function tail(text: string, most: number): string {
  if (text.length <= most) return text
  if (most <= 0) return ''
  const line = text.indexOf('\n', text.length - most - 1) + 1
  return line > 0 && line < text.length
    ? text.slice(line)
    : text.slice(-most).replace(/^[\udc00-\udfff]/, '')
}
