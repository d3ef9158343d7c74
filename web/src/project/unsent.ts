// What the user has typed or picked, and the server does not have yet. Each is kept under its project's id, and the home
// screen's under the empty text.
import { hasUnstored, Personal, Stored } from '../ui/personal'
import type { Picture } from '../ui/pictures'
import type { Attachment } from './attachment'

export interface Edit {
  text: string
  /** The hash of the file that it was typed over. */
  base: string
}

/** A prompt as the user wrote it, and as a model improved it. */
export interface Improvement {
  original: string
  improved: string
}

export const prompts = new Stored('prompt', '')
export const improvements = new Stored<Improvement | undefined>('improvement', undefined)
/** These are too large for localStorage. */
export const pictures = new Personal<Picture[]>('pictures', [])
export const freshStarts = new Stored('freshStart', false)
/** As typed; undefined while its field is closed. It stays after a message is sent, so that a retry has it too. */
export const budgets = new Stored<string | undefined>('budget', undefined)
export const attachments = new Stored<Attachment | undefined>('attachment', undefined)
export const edits = new Stored<ReadonlyMap<string, Edit>>('edits', new Map(), {
  stringify: (files) => JSON.stringify([...files]),
  parse: (text) => new Map(JSON.parse(text)),
})
/** Why the last save of each unsaved file failed, by its path. */
export const saveErrors = new Personal<ReadonlyMap<string, Error>>('saveErrors', new Map())

/** Empties a prompt box of a message that the server has taken. What was typed or attached meanwhile stays. */
export function forgetSent(id: string, text: string, images: Picture[]): void {
  const laterImages = pictures.get(id).filter((picture) => !images.includes(picture))
  pictures.set(id, laterImages)
  improvements.forget(id)
  if (prompts.get(id) === text) prompts.forget(id)
}

export function forgetProject(id: string): void {
  for (const kept of [
    prompts,
    improvements,
    pictures,
    freshStarts,
    budgets,
    attachments,
    edits,
    saveErrors,
  ])
    kept.forget(id)
}

// Unsaved files outlast the tab, but whoever leaves may believe that they are in the project.
addEventListener('beforeunload', (event) => {
  const hasEdits = edits.all().some((files) => files.size > 0)
  const hasPictures = pictures.all().some((attached) => attached.length > 0)
  if (hasEdits || hasPictures || hasUnstored()) event.preventDefault()
})
