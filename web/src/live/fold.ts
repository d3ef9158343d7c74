// The fold from a run's events to everything that a screen shows of it.
import type { LoggedEvent, Schemas } from '../api/client'
import { fitted } from './shape'
import { add, emptyTranscript, leaveOut, type Transcript } from './transcript'

/** One attempt at one step. */
export interface Attempt extends Transcript {
  key: string
  step: Schemas['Step']
  /** False if only other events have named the step, so that its state is not known. */
  declared: boolean
  /** The server has a transcript of the step as plain text. */
  hasText: boolean
  startedAt: number
  endedAt?: number
  superseded: boolean
}

export interface LiveFile {
  /** Undefined if its text was never sent. */
  text?: string
  state: Schemas['FileState']
}

export interface RunView {
  mirror: boolean
  /** An outside agent builds it. */
  builder: boolean
  /** The last event that is folded in. */
  seq: number
  ended: boolean
  /** How many of its events retention has deleted. */
  expired: number
  change?: Schemas['StatusChange']
  message?: string
  images: Schemas['Attachment'][]
  newConversation?: boolean
  report?: Schemas['Report']
  progress?: string
  startedAt?: number
  endedAt?: number
  /** The earliest and the latest time of a mirror's work. They can lie before the run was made. */
  span?: [first: number, last: number]
  /** The latest time of work before the span's last. */
  beforeLast?: number
  attempts: Attempt[]
  /** The latest attempt at each step, by its id, in the order that the steps appeared. */
  steps: Map<string, Attempt>
  /** What belongs to no step: the run's own log. */
  own: Transcript
  /** Those that belong to no step. */
  problems: Schemas['Problem'][]
  /** The attempts that hold text, the one that was written to longest ago first, and the sum of their sizes. */
  held: { attempts: Set<Attempt>; size: number }
  files: Map<string, LiveFile>
  /** The file that was last written to. */
  activeFile?: string
  version?: number
  /** Where a run that publishes has moved the site. */
  site?: Schemas['SiteNews']
  /** The meter's if there are any, else the agent's own. The two are never added. */
  calls: Schemas['Usage'][]
  /** Each in its latest state, by its id. */
  quotes: Map<string, Schemas['Quote']>
}

/** Their file events say all that there is to say, but a mirror has none, and a builder's come only once it has finished. */
const FILE_TOOLS = new Set(['write', 'edit', 'delete', 'unknown'])
/** Characters, of all the steps of a run together. */
const HELD = 8_000_000
/** What is said to have happened longer ago than this is history. Two clocks are not likely to differ by so much. */
const HISTORY_MS = 60_000

export function emptyView(kind = 'agent'): RunView {
  return {
    mirror: kind === 'mirror',
    builder: kind === 'builder',
    seq: 0,
    ended: false,
    expired: 0,
    images: [],
    attempts: [],
    steps: new Map(),
    own: emptyTranscript(),
    problems: [],
    held: { attempts: new Set(), size: 0 },
    files: new Map(),
    calls: [],
    quotes: new Map(),
  }
}

/** For a run of kind `edit`. */
export function madeVersion(view: RunView): boolean {
  return view.attempts.some(({ step }) => step.id === 'save' && step.state === 'succeeded')
}

/** The quote that the run waits for. */
export function pendingQuote(view: RunView): Schemas['Quote'] | undefined {
  return view.ended ? undefined : [...view.quotes.values()].find(({ state }) => state === 'pending')
}

/** Changes `view` in place. An event that it already has is passed over, so nothing is ever doubled. */
export function fold(view: RunView, sent: LoggedEvent): void {
  if (sent.seq <= view.seq) return
  view.seq = sent.seq
  const event = fitted(sent)
  if (!event) return
  if (event.type === 'expired') return void view.expired++
  if (view.mirror && isWork(view, event)) noteWork(view, event.at)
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
    case 'site':
      view.site = event
      break
    case 'assets':
      view.quotes.set(event.quote.id, event.quote)
      break
    case 'usage':
      if (view.calls[0]?.source === 'meter' && event.source !== 'meter') break
      if (view.calls[0]?.source !== event.source) view.calls = []
      view.calls.push(event)
      break
    case 'file':
      foldFile(view, event)
      return transcribe(view, event)
    case 'problem':
      return event.step == null ? void view.problems.push(event) : transcribe(view, event)
    case 'tool':
      if (view.mirror || view.builder || !FILE_TOOLS.has(event.name)) transcribe(view, event)
      break
    case 'text':
    case 'thinking':
    case 'log':
      return transcribe(view, event)
  }
}

/**
 * Whether the event's time counts for a mirror's duration. One that only adds a label to a step does not.
 * The rules for times are those of `src/protocol/summary.rs`, so that a run's page agrees with the lists.
 */
function isWork(view: RunView, event: LoggedEvent): boolean {
  if (event.type !== 'step') return event.type === 'progress' || event.type === 'usage'

  const known = view.steps.get(event.id)
  if (!known?.declared) return true
  return event.attempt === known.step.attempt
    ? event.state !== known.step.state
    : event.attempt > known.step.attempt
}

function noteWork(view: RunView, at: number): void {
  const [first, last] = view.span ?? [at, at]
  view.span = [Math.min(first, at), Math.max(last, at)]
  if (at !== last) view.beforeLast = Math.max(view.beforeLast ?? -Infinity, Math.min(last, at))
}

/** If all of a mirror's work is history, it ends when that did, and so do the steps that were left open. */
function endWithWork(view: RunView, at: number): void {
  if (!view.span || view.startedAt === undefined) return

  // The commit that ends a run also closes its open steps, which is no work.
  const last = view.span[1] === at ? (view.beforeLast ?? at) : view.span[1]
  if (last >= view.startedAt - HISTORY_MS) return

  view.span = [view.span[0], last]
  for (const attempt of view.attempts) {
    attempt.startedAt = Math.min(attempt.startedAt, last)
    if (attempt.endedAt !== undefined) attempt.endedAt = Math.min(attempt.endedAt, last)
  }
}

function foldStatus(view: RunView, event: LoggedEvent & { type: 'status' }): void {
  view.change = event
  if (event.status === 'running') view.startedAt ??= event.at
  if (!['succeeded', 'failed', 'cancelled'].includes(event.status)) return
  view.ended = true
  view.endedAt = event.at
  endWithWork(view, event.at)
  view.attempts.forEach((attempt) => abandon(view, attempt))
  abandon(view, view.own)
}

function foldStep(view: RunView, event: LoggedEvent & { type: 'step' }): void {
  const known = view.steps.get(event.id)
  if (known?.declared && event.attempt < known.step.attempt) return
  const step = {
    ...event,
    parent: event.parent ?? known?.step.parent,
    dependsOn: event.dependsOn?.length ? event.dependsOn : known?.step.dependsOn,
    labels: Object.keys(event.labels ?? {}).length > 0 ? event.labels : known?.step.labels,
  }
  const endedAt = step.state === 'running' || step.state === 'pending' ? undefined : event.at
  // What came before a step's first record belongs to that record's attempt, unless the record starts a retry.
  const adopted = known && !known.declared && (step.attempt <= 1 || endedAt !== undefined)
  if (known && (adopted || known.step.attempt === step.attempt)) {
    if (known.step.state === 'pending') known.startedAt = event.at
    // A record that repeats the state, say to add a label, does not move the end.
    if (!known.declared || known.step.state !== step.state)
      known.endedAt = endedAt === undefined ? undefined : Math.max(endedAt, known.startedAt)
    Object.assign(known, { step, declared: true, hasText: true })
    return
  }
  if (known) {
    abandon(view, known)
    known.superseded = true
    if (known.endedAt === undefined) known.step = { ...known.step, state: 'cancelled' }
    known.endedAt ??= event.at
  }
  begin(view, step, event.at, true).endedAt = endedAt
}

function begin(
  view: RunView,
  step: Schemas['Step'],
  startedAt: number,
  declared: boolean,
): Attempt {
  const key = `${step.id}/${step.attempt}`
  const attempt = {
    ...emptyTranscript(),
    key,
    step,
    declared,
    hasText: declared,
    startedAt,
    superseded: false,
  }
  view.attempts.push(attempt)
  view.steps.set(step.id, attempt)
  return attempt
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

function transcribe(view: RunView, event: LoggedEvent): void {
  const id = event.step
  if (id == null) return add(view.own, event)
  // A resumed run goes on with steps that only the earlier one declared.
  if ((view.mirror || view.builder) && !view.steps.has(id))
    begin(view, { id, name: id, state: 'pending', attempt: 1 }, event.at, false)
  const attempt = view.steps.get(id)
  if (!attempt) return
  attempt.hasText ||=
    event.type === 'tool'
      ? event.state !== 'running' && !FILE_TOOLS.has(event.name)
      : event.type !== 'thinking'
  const { held } = view
  held.size -= attempt.size
  add(attempt, event)
  held.size += attempt.size
  held.attempts.delete(attempt)
  held.attempts.add(attempt)
  if (held.size <= HELD) return
  for (const oldest of held.attempts) {
    if (held.size <= 0.9 * HELD) break
    held.size -= oldest.size
    held.attempts.delete(oldest)
    leaveOut(oldest)
  }
}

/** What is still open when its attempt or its run is over will never finish. */
function abandon(view: RunView, transcript: Transcript): void {
  for (const row of transcript.rows.values()) {
    if (row.kind === 'tool' && row.tool.state === 'running')
      row.tool = { ...row.tool, state: 'cancelled' }
    if (row.kind === 'file' && row.state === 'writing') {
      row.state = 'discarded'
      view.files.delete(row.path)
    }
  }
}
