// What an attempt or a run thought, said, did and printed. Past a size limit a transcript keeps its
// end, and counts what it drops.
import type { LoggedEvent, Schemas } from '../api/client'

/** One action in a transcript: a file, a tool call or a problem. */
export type TranscriptRow = { key: string } & (
  | { kind: 'file'; path: string; state: Schemas['FileState'] }
  | { kind: 'tool'; tool: Schemas['ToolUse'] }
  | { kind: 'problem'; problem: Schemas['Problem'] }
)

/** A stretch of the model's text, or the actions between two such stretches. */
export type TranscriptItem =
  { kind: 'prose'; text: string } | { kind: 'activity'; rows: TranscriptRow[] }

export interface Transcript {
  thinking: string
  log: string
  items: TranscriptItem[]
  /** The rows by their keys, for events that update one. */
  rows: Map<string, TranscriptRow>
  /** How much was dropped: a number of rows, and of characters for the rest. */
  omitted: { thinking: number; log: number; prose: number; rows: number }
  /** About how many characters it holds. */
  size: number
  /** Its size after the last trim. */
  trimmed: number
}

const LIMITS = { thinking: 32_000, log: 64_000, items: 256_000 }
const KEEP_NOTHING = { thinking: 0, log: 0, items: 0 }
/** How much a transcript grows between trims, each of which reads all of it. */
const TRIM_AFTER_CHARS = 16_000
/** The characters that a row or an item counts for, beside its text. */
const OVERHEAD = 100

export function emptyTranscript(): Transcript {
  const omitted = { thinking: 0, log: 0, prose: 0, rows: 0 }
  return { thinking: '', log: '', items: [], rows: new Map(), omitted, size: 0, trimmed: 0 }
}

/** Returns whether anything was ever added, even if it has been dropped since. */
export function hasContent({ size, omitted }: Transcript): boolean {
  return size > 0 || omitted.thinking + omitted.log + omitted.prose + omitted.rows > 0
}

/** Appends an event's content, or updates the row that it is about. */
export function addToTranscript(transcript: Transcript, event: LoggedEvent): void {
  switch (event.type) {
    case 'thinking':
    case 'log':
      transcript[event.type] += event.text
      transcript.size += event.text.length
      break
    case 'text':
      appendProse(transcript, event.text)
      break
    case 'file':
      upsertRow(transcript, {
        key: `file ${event.path}`,
        kind: 'file',
        path: event.path,
        state: event.state,
      })
      break
    case 'problem':
      upsertRow(transcript, { key: `problem ${event.seq}`, kind: 'problem', problem: event })
      break
    case 'tool': {
      const key = `tool ${event.id || `#${event.seq}`}`
      const known = transcript.rows.get(key)
      const command = event.command ?? (known?.kind === 'tool' ? known.tool.command : undefined)
      upsertRow(transcript, { key, kind: 'tool', tool: { ...event, command } })
    }
  }
  if (transcript.size > transcript.trimmed + TRIM_AFTER_CHARS) trim(transcript, LIMITS)
}

/** Drops all of a transcript's content, and counts it as omitted. */
export function dropContent(transcript: Transcript): void {
  trim(transcript, KEEP_NOTHING)
}

function appendProse(transcript: Transcript, text: string): void {
  const last = transcript.items.at(-1)
  if (last?.kind === 'prose') last.text += text
  else if (text.trim()) transcript.items.push({ kind: 'prose', text })
  else return

  transcript.size += text.length
}

function upsertRow(transcript: Transcript, row: TranscriptRow): void {
  const known = transcript.rows.get(row.key)
  transcript.size += rowSize(row) - (known ? rowSize(known) : 0)
  if (known) {
    Object.assign(known, row)
    return
  }

  transcript.rows.set(row.key, row)
  const last = transcript.items.at(-1)
  if (last?.kind === 'activity') last.rows.push(row)
  else transcript.items.push({ kind: 'activity', rows: [row] })
}

function rowSize(row: TranscriptRow): number {
  if (row.kind === 'file') return OVERHEAD + row.path.length
  if (row.kind === 'problem') return OVERHEAD + row.problem.message.length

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

/** Drops the oldest content until the transcript is within `limits`. */
function trim(transcript: Transcript, limits: typeof LIMITS): void {
  const { omitted } = transcript
  let size = 0
  for (const part of ['thinking', 'log'] as const) {
    const kept = lastLines(transcript[part], limits[part])
    omitted[part] += transcript[part].length - kept.length
    transcript[part] = kept
    size += kept.length
  }

  // Once something does not fit, nothing older is kept, so what is shown has no gap.
  let room = limits.items
  for (const item of transcript.items.toReversed()) {
    if (item.kind === 'prose') {
      const kept = lastLines(item.text, room)
      omitted.prose += item.text.length - kept.length
      room -= item.text.length + OVERHEAD
      size += kept.length
      item.text = kept
      continue
    }

    const cut =
      item.rows.findLastIndex((row) => {
        room -= rowSize(row)
        return room < 0
      }) + 1

    for (const row of item.rows.splice(0, cut)) transcript.rows.delete(row.key)
    omitted.rows += cut
    for (const row of item.rows) size += rowSize(row)
  }

  transcript.items = transcript.items.filter(
    (item) => (item.kind === 'prose' ? item.text : item.rows).length > 0,
  )

  transcript.size = size
  transcript.trimmed = size
}

/**
 * Returns the end of a text in whole lines, unless the last line alone is longer than `maxChars`.
 */
function lastLines(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text
  if (maxChars <= 0) return ''

  const line = text.indexOf('\n', text.length - maxChars - 1) + 1

  return line > 0 && line < text.length
    ? text.slice(line)
    : text.slice(-maxChars).replace(/^[\udc00-\udfff]/, '')
}
