// What the user has typed to settle a pull's conflicts. It outlives a reload, and a pull that is refused.
import { Stored } from '../ui/personal'

export interface TypedFile {
  text: string
  /** The text with conflict markers that it was typed over. */
  original: string
}

/** Each project's files, by their paths. */
export const typedFiles = new Stored<ReadonlyMap<string, TypedFile>>('resolutions', new Map(), {
  stringify: (files) => JSON.stringify([...files]),
  parse: (text) => new Map(JSON.parse(text)),
})
