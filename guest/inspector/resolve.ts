// Finds the file that an import or a page names, as the project's toolchain would.
import fs from 'node:fs'
import { posix } from 'node:path'
import { exports as exported, type Package } from 'resolve.exports'
import type { Project } from './project'

/** In Vite's order. */
const EXTENSIONS = ['.mjs', '.js', '.mts', '.ts', '.jsx', '.tsx', '.json']

/** Another host's, or no file's at all. */
export function isUrl(name: string): boolean {
  return /^([a-z][a-z\d+.-]*:|\/\/|#)/i.test(name)
}

/** The path in the project that `name` stands for, before any extension is tried. */
export function target(from: string, name: string): string {
  const bare = name.replace(/[?#].*/, '')
  if (bare.startsWith('@/')) return posix.join('src', bare.slice(2))
  return posix.join('/', bare.startsWith('/') ? '' : posix.dirname(from), bare).slice(1)
}

export function findFile(exists: (path: string) => boolean, path: string): string | undefined {
  const typescript = ['.ts', '.tsx'].map((end) => path.replace(/\.jsx?$/, end))
  const completed = [path, posix.join(path, 'index')].flatMap((stem) =>
    EXTENSIONS.map((end) => stem + end),
  )
  return [path, ...typescript, ...completed].find(exists)
}

/** Why a file may be missing, for the report. */
export function missingCause(project: Project, path: string): string {
  const stem = (file: string): string => posix.parse(file).name.toLowerCase()
  const alike = project.job.files.filter((file) => stem(file) === stem(path)).slice(0, 3)
  return alike.length > 0
    ? `The path is wrong. Files of a like name: ${alike.join(', ')}.`
    : `${path} was never written, or has been deleted.`
}

export function packageName(source: string): string {
  return source.split('/', source.startsWith('@') ? 2 : 1).join('/')
}

export function isOnDisk(path: string): boolean {
  return fs.statSync(path, { throwIfNoEntry: false })?.isFile() ?? false
}

/** The file that a bundler for browsers takes for an import from a package, where that is beyond doubt. */
export function packageEntry(source: string): string | undefined {
  const folder = `node_modules/${packageName(source)}`
  try {
    const manifest = JSON.parse(fs.readFileSync(`${folder}/package.json`, 'utf8')) as Package
    const whole = source === packageName(source) && !manifest.browser
    const [entry] = exported(manifest, source, {
      browser: true,
      conditions: ['module', 'production'],
    }) ?? [whole ? manifest.module : undefined]
    return entry && findFile(isOnDisk, posix.join(folder, entry))
  } catch {
    return undefined
  }
}
