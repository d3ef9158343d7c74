// Folds a run's events into everything that a screen shows of it. The rules for steps and times
// match those of src/protocol/log/summary.rs. Both are tested against tests/samples/folds.json.
import type { LoggedEvent, Schemas } from '../api/client'
import { backdateEnd, isWork, recordWork } from './times'
import { addToTranscript, dropContent, emptyTranscript, type Transcript } from './transcript'
import { validateEvent } from './validate'
import type { Attempt, RunView } from './view'

/**
 * Tools whose rows are hidden, because file events say the same. A mirror has no file events, and a
 * builder's come only once it has finished, so those runs show the rows.
 */
const FILE_TOOLS = new Set(['write', 'edit', 'delete', 'unknown'])
/** How much transcript text is kept, for all the steps of a run together. */
const MAX_RETAINED_CHARS = 8_000_000

/** Applies an event to `view` in place. An event that it already has is skipped. */
export function foldEvent(view: RunView, received: LoggedEvent): void {
  if (received.seq <= view.seq) return

  view.seq = received.seq
  const event = validateEvent(received)
  if (!event) return

  if (event.type === 'expired') {
    view.expired++
    return
  }

  if (view.mirror && isWork(view, event)) recordWork(view, event.at)
  switch (event.type) {
    case 'status':
      return foldStatus(view, event)
    case 'step':
      return foldStep(view, event)
    case 'message':
      view.message = event.content
      view.images = event.images ?? []
      view.attachedFiles = event.files ?? []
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
    case 'access':
      view.access = event.collections
      break
    case 'assets':
      view.quotes.set(event.quote.id, event.quote)
      break
    case 'usage':
      return foldUsage(view, event)
    case 'file':
      foldFile(view, event)
      return transcribe(view, event)
    case 'problem':
      if (event.step == null) view.problems.push(event)
      else transcribe(view, event)
      break
    case 'tool':
      if (view.mirror || view.builder || !FILE_TOOLS.has(event.name)) transcribe(view, event)
      break
    case 'text':
    case 'thinking':
    case 'log':
      return transcribe(view, event)
  }
}

function foldUsage(view: RunView, event: LoggedEvent & { type: 'usage' }): void {
  const source = view.calls[0]?.source
  if (source === 'meter' && event.source !== 'meter') return

  if (source !== event.source) view.calls = []
  view.calls.push(event)
}

function foldStatus(view: RunView, event: LoggedEvent & { type: 'status' }): void {
  view.statusChange = event
  if (event.status === 'running') view.startedAt ??= event.at
  if (!['succeeded', 'failed', 'cancelled'].includes(event.status)) return

  view.ended = true
  view.endedAt = event.at
  backdateEnd(view, event.at)
  view.attempts.forEach((attempt) => cancelOpenRows(view, attempt))
  cancelOpenRows(view, view.runLog)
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

  // Output from before a step's first event belongs to that event's attempt, unless the event
  // starts a retry.
  const adopted = known && !known.declared && (step.attempt <= 1 || endedAt !== undefined)
  if (known && (adopted || known.step.attempt === step.attempt)) {
    updateAttempt(known, step, event.at, endedAt)
    return
  }

  if (known) supersede(view, known, event.at)
  const attempt = addAttempt(view, step, event.at, true)
  attempt.endedAt = endedAt
}

function updateAttempt(
  attempt: Attempt,
  step: Schemas['Step'],
  at: number,
  endedAt: number | undefined,
): void {
  if (attempt.step.state === 'pending') attempt.startedAt = at

  // An event that repeats the state, say to add a label, does not move the end.
  if (!attempt.declared || attempt.step.state !== step.state) {
    attempt.endedAt = endedAt === undefined ? undefined : Math.max(endedAt, attempt.startedAt)
  }

  attempt.step = step
  attempt.declared = true
  attempt.hasText = true
}

/** Closes an attempt that a newer one replaces. */
function supersede(view: RunView, attempt: Attempt, at: number): void {
  cancelOpenRows(view, attempt)
  attempt.superseded = true
  if (attempt.endedAt === undefined) {
    attempt.step = { ...attempt.step, state: 'cancelled' }
    attempt.endedAt = at
  }
}

function addAttempt(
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

/** Adds an event to the transcript of its step, or to the run's own log. */
function transcribe(view: RunView, event: LoggedEvent): void {
  const id = event.step
  if (id == null) return addToTranscript(view.runLog, event)

  // A resumed run goes on with steps that only the earlier one declared.
  if ((view.mirror || view.builder) && !view.steps.has(id)) {
    addAttempt(view, { id, name: id, state: 'pending', attempt: 1 }, event.at, false)
  }

  const attempt = view.steps.get(id)
  if (!attempt) return

  attempt.hasText ||= appearsInPlainText(event)

  const { retained } = view
  retained.size -= attempt.size
  addToTranscript(attempt, event)
  retained.size += attempt.size

  // Adding it again moves it to the end of the set.
  retained.attempts.delete(attempt)
  retained.attempts.add(attempt)

  if (retained.size > MAX_RETAINED_CHARS) evictOldest(retained)
}

function appearsInPlainText(event: LoggedEvent): boolean {
  if (event.type === 'tool') return event.state !== 'running' && !FILE_TOOLS.has(event.name)
  return event.type !== 'thinking'
}

/** Empties the least recently written transcripts, until there is some room again. */
function evictOldest(retained: RunView['retained']): void {
  for (const oldest of retained.attempts) {
    if (retained.size <= 0.9 * MAX_RETAINED_CHARS) break
    retained.size -= oldest.size
    retained.attempts.delete(oldest)
    dropContent(oldest)
  }
}

/** Marks the tools and files that are still open when their attempt or run ends as cancelled. */
function cancelOpenRows(view: RunView, transcript: Transcript): void {
  for (const row of transcript.rows.values()) {
    if (row.kind === 'tool' && row.tool.state === 'running') {
      row.tool = { ...row.tool, state: 'cancelled' }
    }
    if (row.kind === 'file' && row.state === 'writing') {
      row.state = 'discarded'
      view.files.delete(row.path)
    }
  }
}
