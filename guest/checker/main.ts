// The type check by TypeScript 7's server, which stays running and parses only what has changed.
import fs from 'node:fs'
import path from 'node:path'
import type { CheckerAnswer, CheckerJob } from '../generated/checker'
import { type FileChanges, type FileDigests, findChanges } from './changes'

// These describe the parts of TypeScript's API that are used. It comes from the project's packages.

interface Diagnostic {
  fileName?: string
  startPosition?: { line: number; character: number }
  code: number
  category: number
  text: string
}

type DiagnosticKind = 'ConfigFileParsing' | 'Program' | 'Global' | 'Syntactic' | 'Semantic'
type Program = Record<`get${DiagnosticKind}Diagnostics`, () => Promise<Diagnostic[]>>

interface Snapshot {
  update(options: { fileNotifications: FileChanges; ensurePrograms: boolean }): Promise<Snapshot>
  dispose(): Promise<void>
  getConfiguredProject(tsconfig: string): { program: Program } | undefined
}

interface ApiModule {
  API: new (options: { cwd: string }) => {
    createSnapshot(options: { openProjects: string[] }): Promise<Snapshot>
  }
}

const ERROR_CATEGORY = 1
const root = process.cwd()
const apiPath = `${root}/node_modules/typescript/dist/api/async/api.js`

/** The server's state after the last job, and the files that it had then. */
let previous: { snapshot: Snapshot; files: FileDigests } | undefined

/** Returns what `tsc --pretty false` would print, or null if `tsc` itself must be run. */
export default async function check(job: CheckerJob): Promise<CheckerAnswer> {
  // Earlier versions of TypeScript have no such server.
  if (!fs.existsSync(apiPath)) return null

  const tsconfig = path.join(root, job.tsconfig)
  const snapshot = await updateSnapshot(tsconfig, job.files)
  const program = snapshot.getConfiguredProject(tsconfig)?.program
  if (!program) return null

  // Only `tsc` knows which of these errors it prints, and what it then leaves unchecked.
  const earlyKinds = ['ConfigFileParsing', 'Program', 'Syntactic'] as const
  const earlyErrors = await Promise.all(earlyKinds.map((kind) => findErrors(program, kind)))
  if (earlyErrors.flat().length > 0) return null

  const errors = await findErrors(program, 'Semantic')
  const globalErrors = await findErrors(program, 'Global')
  if (globalErrors.length > 0 || errors.some((error) => !error.startPosition)) return null

  return errors.map(formatError).join('')
}

/** Starts the server, or tells it which files have changed since the last job. */
async function updateSnapshot(tsconfig: string, files: FileDigests): Promise<Snapshot> {
  let snapshot: Snapshot
  if (previous) {
    const fileNotifications = findChanges(root, previous.files, files)
    snapshot = await previous.snapshot.update({ fileNotifications, ensurePrograms: true })
    void previous.snapshot.dispose()
  } else {
    const { API } = (await import(apiPath)) as ApiModule
    snapshot = await new API({ cwd: root }).createSnapshot({ openProjects: [tsconfig] })
  }

  previous = { snapshot, files }
  return snapshot
}

async function findErrors(program: Program, kind: DiagnosticKind): Promise<Diagnostic[]> {
  const diagnostics = await program[`get${kind}Diagnostics`]()
  return diagnostics.filter(({ category }) => category === ERROR_CATEGORY)
}

/** Writes an error as `tsc` does, with lines and columns that count from 1. */
function formatError({ fileName = '', startPosition, code, text }: Diagnostic): string {
  const line = (startPosition?.line ?? 0) + 1
  const column = (startPosition?.character ?? 0) + 1
  return `${path.relative(root, fileName)}(${line},${column}): error TS${code}: ${text}\n`
}
