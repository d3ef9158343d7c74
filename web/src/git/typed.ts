// What the user has typed to settle a pull's conflicts. It outlives the Git tab, and a pull that is refused.
import { Kept } from '../ui/kept'

export interface TypedFile {
  text: string
  /** The text with conflict markers that it was typed over. */
  original: string
}

/** Each project's files, by their paths. */
export const typedFiles = new Kept<ReadonlyMap<string, TypedFile>>(new Map())
