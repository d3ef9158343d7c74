// The view of a run that is folded from its events.
import type { Run, Schemas } from '../api/client'
import { emptyTranscript, type Transcript } from './transcript'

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

/** A file that the run is writing or has written. */
export interface LiveFile {
  /** Undefined if its text was never sent. */
  text?: string
  state: Schemas['FileState']
}

/** Everything that the screens know of a run from its events. */
export interface RunView {
  /** The run happens elsewhere, and only reports its events here. */
  mirror: boolean
  /** An outside agent does the run's work. */
  builder: boolean
  /** The sequence number of the last event that was applied. */
  seq: number
  ended: boolean
  /** How many of its events retention has deleted. */
  expired: number
  /** The latest status event. */
  statusChange?: Schemas['StatusChange']
  message?: string
  images: Schemas['Attachment'][]
  attachedFiles: Schemas['AttachedFile'][]
  newConversation?: boolean
  report?: Schemas['Report']
  progress?: string
  startedAt?: number
  endedAt?: number
  /** The earliest and the latest time of a mirror's work. They can lie before the run was made. */
  workSpan?: [first: number, last: number]
  /** The latest time of work before the span's last. */
  beforeLast?: number
  attempts: Attempt[]
  /** The latest attempt at each step, by its id, in the order that the steps appeared. */
  steps: Map<string, Attempt>
  /** What belongs to no step: the run's own log. */
  runLog: Transcript
  /** The problems that belong to no step. */
  problems: Schemas['Problem'][]
  /** The attempts that hold text, least recently written first, and the sum of their sizes. */
  retained: { attempts: Set<Attempt>; size: number }
  files: Map<string, LiveFile>
  /** The file that was last written to. */
  activeFile?: string
  version?: number
  /** The version and the address that a publish run put live. */
  site?: Schemas['SiteNews']
  /** The collections whose rules the run changed in the preview. */
  access?: Schemas['CollectionAccess'][]
  /** The meter's model calls if there are any, else the agent's own. The two are never added. */
  calls: Schemas['Usage'][]
  /** The latest state of each quote, by its id. */
  quotes: Map<string, Schemas['Quote']>
}

/** Returns the view of a run before its first event. */
export function emptyView(kind: Run['kind'] = 'agent'): RunView {
  return {
    mirror: kind === 'mirror',
    builder: kind === 'builder',
    seq: 0,
    ended: false,
    expired: 0,
    images: [],
    attachedFiles: [],
    attempts: [],
    steps: new Map(),
    runLog: emptyTranscript(),
    problems: [],
    retained: { attempts: new Set(), size: 0 },
    files: new Map(),
    calls: [],
    quotes: new Map(),
  }
}

/** Returns whether a run that calls no model has saved its files as a version. */
export function hasSavedVersion(view: RunView): boolean {
  return view.attempts.some(({ step }) => step.id === 'save' && step.state === 'succeeded')
}

/** Returns the quote that the run waits for, if any. */
export function pendingQuote(view: RunView): Schemas['Quote'] | undefined {
  return view.ended ? undefined : [...view.quotes.values()].find(({ state }) => state === 'pending')
}
