// Turns what a Vite build throws into problems that a model can act on.
import path from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import type { BuildProblem } from '../generated/vite'

/** What a build throws. It may be a bundle of several errors. */
export interface ViteError {
  message?: string
  id?: string
  loc?: { file?: string; line?: number }
  errors?: ViteError[]
}

/** Returns a problem for each error of a build of the project in `root`. */
export function describeFailure(failure: ViteError, root: string): BuildProblem[] {
  const errors = failure.errors?.length ? failure.errors : [failure]
  return errors.map((error) => describeError(error, root))
}

/** Leaves out colours, the root folder, stack frames, and the source marks that we added. */
function describeError(error: ViteError, root: string): BuildProblem {
  const message = stripVTControlCharacters(error.message ?? String(error))
    .replaceAll(root + '/', '')
    .replace(/\n\s+at .*/g, '')
    .replace(/ data-kiln-source="[^"]*"/g, '')
    .trim()

  const file = (error.loc?.file ?? error.id)?.split('?')[0]
  return { message, path: file && path.relative(root, file), line: error.loc?.line }
}
