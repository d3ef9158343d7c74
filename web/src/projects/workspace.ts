// What the parts of a project's screen may ask of each other.
import { createContext } from 'react'
import type { Project, Run } from '../api/client'
import type { RunView } from '../live/view'

/** The tooltip of a control that is disabled while a run is active. */
export const WAIT_FOR_RUN = 'Wait for the active run to end'

/** The open project, and the actions that its screen offers to its parts. */
export interface Workspace {
  project: Project
  active: Run | undefined
  openFile(path: string, line?: number): void
  showChanges(run: string): void
  /** Opens the Publish dialog for a version. */
  showPublish(version: number): void
  /** Sends a message to the agent. */
  ask(content: string): void
  /** Sends a run's message again, with its images and files. */
  resend(run: Run, view: RunView): void
  /** Starts a run that calls no model. */
  startRun(start: () => Promise<Run>): void
  /** The project is open to view only, so nothing that changes it is offered. */
  readOnly: boolean
  /** A run is active or about to be, so no other can start. */
  busy: boolean
}

/** Provides the workspace. It is undefined outside a project's screen, as on a run's own page. */
export const WorkspaceContext = createContext<Workspace | undefined>(undefined)

/** A file and line to show. A new object scrolls there again, even for the same location. */
export interface CodeLocation {
  path: string
  line?: number
}
