// The fold from a run's events to everything that a screen shows of it.
import type { LoggedEvent, Schemas } from '../api/client'
import { fitted } from './shape'

export type Row =
  | { kind: 'file'; path: string; state: Schemas['FileState'] }
  | { kind: 'tool'; tool: Schemas['ToolUse'] }
  | { kind: 'problem'; problem: Schemas['Problem'] }

export type Item = { kind: 'prose'; text: string } | { kind: 'activity'; rows: Row[] }

/** One attempt at one step. */
export interface Attempt {
  key: string
  step: Schemas['Step']
  startedAt: number
  endedAt?: number
  superseded: boolean
  thinking: string
  log: string
  items: Item[]
  /** By file path or tool id, for events that update a row. */
  rows: Map<string, Row>
}

export interface LiveFile {
  /** Undefined if its text was never sent. */
  text?: string
  state: Schemas['FileState']
}

export interface RunView {
  /** The last event that is folded in. */
  seq: number
  ended: boolean
  change?: Schemas['StatusChange']
  message?: string
  images: Schemas['Attachment'][]
  newConversation?: boolean
  report?: Schemas['Report']
  progress?: string
  startedAt?: number
  endedAt?: number
  attempts: Attempt[]
  files: Map<string, LiveFile>
  /** The file that was last written to. */
  activeFile?: string
  version?: number
  calls: Schemas['Usage'][]
}

/** Their file events say all that there is to say. */
const FILE_TOOLS = new Set(['write', 'edit', 'delete', 'unknown'])

export function emptyView(): RunView {
  return { seq: 0, ended: false, images: [], attempts: [], files: new Map(), calls: [] }
}

/** For a run of kind `edit`. */
export function madeVersion(view: RunView): boolean {
  return view.attempts.some(({ step }) => step.id === 'save' && step.state === 'succeeded')
}

/** Changes `view` in place. An event that it already has is passed over, so nothing is ever doubled. */
export function fold(view: RunView, sent: LoggedEvent): void {
  if (sent.seq <= view.seq) return
  view.seq = sent.seq
  const event = fitted(sent)
  if (!event) return
  const attempt = view.attempts.findLast(({ step }) => step.id === event.step)
  switch (event.type) {
    case 'status':
      return foldStatus(view, event)
    case 'step':
      return foldStep(view, event)
    case 'message':
      view.message = event.content
      view.images = event.images ?? []
      view.newConversation = event.newConversation
      break
    case 'report':
      view.report = event
      break
    case 'progress':
      view.progress = event.text
      break
    case 'build':
      view.version = event.version ?? view.version
      break
    case 'usage':
      view.calls.push(event)
      break
    case 'file':
      foldFile(view, event)
      break
  }
  if (attempt) foldInto(attempt, event)
}

function foldStatus(view: RunView, event: LoggedEvent & { type: 'status' }): void {
  view.change = event
  if (event.status === 'running') view.startedAt ??= event.at
  if (!['succeeded', 'failed', 'cancelled'].includes(event.status)) return
  view.ended = true
  view.endedAt = event.at
  view.attempts.forEach((attempt) => abandon(view, attempt))
}

function foldStep(view: RunView, event: LoggedEvent & { type: 'step' }): void {
  const known = view.attempts.findLast(({ step }) => step.id === event.id)
  if (known?.step.attempt === event.attempt) {
    known.step = event
    known.endedAt = event.state === 'running' || event.state === 'pending' ? undefined : event.at
    return
  }
  if (known) {
    abandon(view, known)
    known.superseded = true
    if (known.endedAt === undefined) known.step = { ...known.step, state: 'cancelled' }
    known.endedAt ??= event.at
  }
  const key = `${event.id}/${event.attempt}`
  view.attempts.push({
    key,
    step: event,
    startedAt: event.at,
    superseded: false,
    thinking: '',
    log: '',
    items: [],
    rows: new Map(),
  })
}

function foldFile(view: RunView, { path, state, text }: LoggedEvent & { type: 'file' }): void {
  const before = view.files.get(path)
  if (state === 'discarded') {
    view.files.delete(path)
  } else if (state === 'writing') {
    view.files.set(path, { state, text: text == null ? '' : (before?.text ?? '') + text })
    view.activeFile = path
  } else {
    view.files.set(path, { state, text: before?.text })
  }
}

function foldInto(attempt: Attempt, event: LoggedEvent): void {
  const last = attempt.items.at(-1)
  switch (event.type) {
    case 'thinking':
      attempt.thinking += event.text
      break
    case 'log':
      attempt.log += event.text
      break
    case 'text':
      if (last?.kind === 'prose') last.text += event.text
      else if (event.text.trim()) attempt.items.push({ kind: 'prose', text: event.text })
      break
    case 'file':
      return putRow(attempt, `file ${event.path}`, { kind: 'file', path: event.path, state: event.state })
    case 'problem':
      return putRow(attempt, `problem ${event.seq}`, { kind: 'problem', problem: event })
    case 'tool':
      if (!FILE_TOOLS.has(event.name)) putRow(attempt, `tool ${event.id}`, { kind: 'tool', tool: event })
  }
}

function putRow(attempt: Attempt, key: string, row: Row): void {
  const known = attempt.rows.get(key)
  if (known) return void Object.assign(known, row)
  attempt.rows.set(key, row)
  const last = attempt.items.at(-1)
  if (last?.kind === 'activity') last.rows.push(row)
  else attempt.items.push({ kind: 'activity', rows: [row] })
}

/** What is still open when its attempt or its run is over will never finish. */
function abandon(view: RunView, attempt: Attempt): void {
  for (const row of attempt.rows.values()) {
    if (row.kind === 'tool' && row.tool.state === 'running') row.tool = { ...row.tool, state: 'cancelled' }
    if (row.kind === 'file' && row.state === 'writing') {
      row.state = 'discarded'
      view.files.delete(row.path)
    }
  }
}
