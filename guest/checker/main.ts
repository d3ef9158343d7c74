// The type check by TypeScript 7's server, which stays running and parses only the files that have changed.
// It answers with what `tsc --pretty false` would print, or with null where `tsc` itself must be run.
import fs from 'node:fs'
import path from 'node:path'
import type { CheckerAnswer, CheckerJob } from '../generated/checker'

interface Diagnostic {
  fileName?: string
  startPosition?: { line: number; character: number }
  code: number
  category: number
  text: string
}

type Kind = 'ConfigFileParsing' | 'Program' | 'Global' | 'Syntactic' | 'Semantic'
type Program = Record<`get${Kind}Diagnostics`, () => Promise<Diagnostic[]>>

interface Snapshot {
  update(changes: object): Promise<Snapshot>
  dispose(): Promise<void>
  getConfiguredProject(settings: string): { program: Program } | undefined
}

interface Api {
  API: new (options: { cwd: string }) => { createSnapshot(projects: object): Promise<Snapshot> }
}

const ERROR = 1
const root = process.cwd()
const entry = `${root}/node_modules/typescript/dist/api/async/api.js`

let last: { snapshot: Snapshot; files: CheckerJob['files'] } | undefined

export default async function check(job: CheckerJob): Promise<CheckerAnswer> {
  if (!fs.existsSync(entry)) return null
  const settings = path.join(root, job.tsconfig)
  const program = (await advance(settings, job.files)).getConfiguredProject(settings)?.program
  if (!program) return null
  const errors = async (kind: Kind): Promise<Diagnostic[]> =>
    (await program[`get${kind}Diagnostics`]()).filter(({ category }) => category === ERROR)
  // Which of these `tsc` prints, and what it then leaves unchecked, is its own affair.
  const early = await Promise.all(
    (['ConfigFileParsing', 'Program', 'Syntactic'] as const).map(errors),
  )
  if (early.flat().length > 0) return null
  const found = await errors('Semantic')
  if ((await errors('Global')).length > 0 || found.some(({ startPosition }) => !startPosition))
    return null
  return found.map(line).join('')
}

async function advance(settings: string, files: CheckerJob['files']): Promise<Snapshot> {
  let snapshot
  if (last) {
    const before = last.files
    const named = (among: object, chosen: (file: string) => boolean): string[] =>
      Object.keys(among)
        .filter(chosen)
        .map((file) => path.join(root, file))
    const fileNotifications = {
      created: named(files, (file) => !Object.hasOwn(before, file)),
      changed: named(files, (file) => Object.hasOwn(before, file) && before[file] !== files[file]),
      deleted: named(before, (file) => !Object.hasOwn(files, file)),
    }
    snapshot = await last.snapshot.update({ fileNotifications, ensurePrograms: true })
    void last.snapshot.dispose()
  } else {
    const { API } = (await import(entry)) as Api
    snapshot = await new API({ cwd: root }).createSnapshot({ openProjects: [settings] })
  }
  last = { snapshot, files }
  return snapshot
}

function line({ fileName = '', startPosition: at, code, text }: Diagnostic): string {
  return `${path.relative(root, fileName)}(${(at?.line ?? 0) + 1},${(at?.character ?? 0) + 1}): error TS${code}: ${text}\n`
}
