// Compares the files of two jobs.
import path from 'node:path'

/** The digest of each file, by its path in the project. */
export type FileDigests = Record<string, string>

/** Absolute paths, by what has happened to them. */
export interface FileChanges {
  created: string[]
  changed: string[]
  deleted: string[]
}

/** Returns how the files of the project in `root` differ between two jobs. */
export function findChanges(root: string, before: FileDigests, after: FileDigests): FileChanges {
  const changes: FileChanges = { created: [], changed: [], deleted: [] }
  for (const [file, digest] of Object.entries(after)) {
    if (!Object.hasOwn(before, file)) changes.created.push(path.join(root, file))
    else if (before[file] !== digest) changes.changed.push(path.join(root, file))
  }

  for (const file of Object.keys(before)) {
    if (!Object.hasOwn(after, file)) changes.deleted.push(path.join(root, file))
  }
  return changes
}
