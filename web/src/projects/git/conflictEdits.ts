// What the user has typed to resolve a pull's conflicts. It survives a reload and a refused pull.
import { PersistentStore } from '../../lib/userStore'

export interface ConflictEdit {
  text: string
  /** The text with conflict markers that it was typed over. */
  original: string
}

/** Each project's edits, by the file's path. */
export const conflictEdits = new PersistentStore<ReadonlyMap<string, ConflictEdit>>(
  'resolutions',
  new Map(),
  {
    stringify: (files) => JSON.stringify([...files]),
    parse: (text) => new Map(JSON.parse(text)),
  },
)
