// What the user has typed or picked, and the server does not have yet. Each value is stored under
// its project's id, and the home screen's under NEW_PROJECT.
import { hasUnsavedValues, PersistentStore, UserStore } from '../lib/userStore'
import type { Attachment } from './preview/attachment'
import type { PromptFile } from './prompt/files'

/** The key of the home screen's prompt box. */
export const NEW_PROJECT = ''

/** The unsaved text of one file. */
export interface Edit {
  text: string
  /** The hash of the file's content when the edit began. */
  base: string
}

/** A prompt as the user wrote it, and as a model improved it. */
export interface Improvement {
  original: string
  improved: string
}

/** The text in each prompt box. */
export const prompts = new PersistentStore('prompt', '')
/** The last improvement of each prompt, so that it can be undone. */
export const improvements = new PersistentStore<Improvement | undefined>('improvement', undefined)
/** The images and other files in each prompt box. They are too large for localStorage. */
export const promptFiles = new UserStore<PromptFile[]>('pictures', [])
/** Whether the next message starts a new conversation. */
export const newConversations = new PersistentStore('freshStart', false)
/**
 * The budget as typed, or undefined while its field is closed. It stays after a message is sent, so
 * that a retry has it too.
 */
export const budgets = new PersistentStore<string | undefined>('budget', undefined)
/** The preview element that the next message is about. */
export const attachments = new PersistentStore<Attachment | undefined>('attachment', undefined)
/** The unsaved files, by their paths. */
export const unsavedEdits = new PersistentStore<ReadonlyMap<string, Edit>>('edits', new Map(), {
  stringify: (files) => JSON.stringify([...files]),
  parse: (text) => new Map(JSON.parse(text)),
})
/** Why the last save of each unsaved file failed, by its path. */
export const saveErrors = new UserStore<ReadonlyMap<string, Error>>('saveErrors', new Map())

/**
 * Empties a prompt box of a message that the server has taken. What was typed or attached meanwhile
 * stays.
 */
export function clearSent(id: string, text: string, files: PromptFile[]): void {
  const laterFiles = promptFiles.get(id).filter((file) => !files.includes(file))
  promptFiles.set(id, laterFiles)
  improvements.clear(id)
  if (prompts.get(id) === text) prompts.clear(id)
}

/** Discards everything that is unsent or unsaved in a project. */
export function clearUnsent(id: string): void {
  const stores = [
    prompts,
    improvements,
    promptFiles,
    newConversations,
    budgets,
    attachments,
    unsavedEdits,
    saveErrors,
  ]
  for (const store of stores) store.clear(id)
}

// Warn before leaving. Unsaved files survive, but the user may believe that they were saved.
addEventListener('beforeunload', (event) => {
  const hasEdits = unsavedEdits.all().some((files) => files.size > 0)
  const hasFiles = promptFiles.all().some((attached) => attached.length > 0)
  if (hasEdits || hasFiles || hasUnsavedValues()) event.preventDefault()
})
