// Finds the file that an import or a page names, as the project's toolchain would.
import fs from 'node:fs'
import { posix } from 'node:path'
import { exports as resolveExports, type Package } from 'resolve.exports'
import type { Project } from './project'

/** The extensions that may be left out, in the order in which Vite tries them. */
const EXTENSIONS = ['.mjs', '.js', '.mts', '.ts', '.jsx', '.tsx', '.json']

/** Returns whether an address is another host's, or names no file at all. */
export function isUrl(address: string): boolean {
  return /^([a-z][a-z\d+.-]*:|\/\/|#)/i.test(address)
}

/** Returns the path that a specifier in the file `from` stands for. It adds no extension. */
export function resolvePath(from: string, specifier: string): string {
  const path = specifier.replace(/[?#].*/, '')
  if (path.startsWith('@/')) return posix.join('src', path.slice(2))

  const folder = path.startsWith('/') ? '' : posix.dirname(from)
  return posix.join('/', folder, path).slice(1)
}

/** Finds a path as it is, as TypeScript for JavaScript, with an extension, or as a folder. */
export function findFile(exists: (path: string) => boolean, path: string): string | undefined {
  const asTypeScript = ['.ts', '.tsx'].map((extension) => path.replace(/\.jsx?$/, extension))
  const withExtension = EXTENSIONS.map((extension) => path + extension)
  const asFolder = EXTENSIONS.map((extension) => posix.join(path, 'index') + extension)
  return [path, ...asTypeScript, ...withExtension, ...asFolder].find(exists)
}

/** Works like `findFile`, among the project's own files. */
export function findProjectFile(project: Project, path: string): string | undefined {
  return findFile((candidate) => project.has(candidate), path)
}

/** Returns the likely reason why the project has no file at a path. */
export function missingFileCause(project: Project, path: string): string {
  const stem = (file: string): string => posix.parse(file).name.toLowerCase()
  const similar = project.job.files.filter((file) => stem(file) === stem(path)).slice(0, 3)
  return similar.length > 0
    ? `The path is wrong. Files of a like name: ${similar.join(', ')}.`
    : `${path} was never written, or has been deleted.`
}

/** Returns the package that a specifier such as `@scope/name/sub/path` belongs to. */
export function packageName(specifier: string): string {
  return specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/')
}

export function isOnDisk(path: string): boolean {
  return fs.statSync(path, { throwIfNoEntry: false })?.isFile() ?? false
}

/**
 * Returns the file that a bundler for browsers loads for a package's import, if that is certain.
 */
export function packageEntry(specifier: string): string | undefined {
  const folder = `node_modules/${packageName(specifier)}`
  try {
    const manifest = JSON.parse(fs.readFileSync(`${folder}/package.json`, 'utf8')) as Package
    const entry = entryInManifest(manifest, specifier)
    return entry && findFile(isOnDisk, posix.join(folder, entry))
  } catch {
    // The package is not installed, or does not export this path.
    return undefined
  }
}

function entryInManifest(manifest: Package, specifier: string): string | undefined {
  const conditions = ['module', 'production']
  const exported = resolveExports(manifest, specifier, { browser: true, conditions })
  if (exported) return exported[0]

  // `module` speaks only for the package as a whole, and `browser` may replace any file.
  const isWholePackage = specifier === packageName(specifier)
  return isWholePackage && !manifest.browser ? manifest.module : undefined
}
