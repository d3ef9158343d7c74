// What the user has typed or picked, and the server does not have yet. Each is kept under its project's id.
import { Kept } from '../ui/kept'
import type { Picture } from '../ui/pictures'
import type { Attachment } from './attachment'

export interface Edit {
  text: string
  /** The hash of the file that it was typed over. */
  base: string
}

export const prompts = new Kept('')
export const pictures = new Kept<Picture[]>([])
export const freshStarts = new Kept(false)
/** As typed; undefined while its field is closed. It stays after a message is sent, so that a retry has it too. */
export const budgets = new Kept<string | undefined>(undefined)
export const attachments = new Kept<Attachment | undefined>(undefined)
export const edits = new Kept<ReadonlyMap<string, Edit>>(new Map())

export function forgetProject(id: string): void {
  for (const kept of [prompts, pictures, freshStarts, budgets, attachments, edits]) kept.forget(id)
}

addEventListener('beforeunload', (event) => {
  if (edits.all().some((files) => files.size > 0)) event.preventDefault()
})
