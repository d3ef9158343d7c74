// The packages that an app imports. They are bundled once and whole, and the app's own bundle loads
// them from `assets/lib/`.
import fs from 'node:fs'
import path from 'node:path'
import type { InlineConfig, Plugin, Rolldown } from 'vite'
import { root } from '../vite/config'

/** The browser check, in guest/visitor, knows the libraries' files by these two names. */
const FILE_NAMES = 'assets/lib/[name]-[hash].js'
const REACT_DOM_CHUNK = {
  name: 'react-dom-core',
  test: /node_modules\/react-dom\/cjs\/react-dom-client/,
}

// These prefixes, followed by a library's specifier, are the ids of generated modules.

/** The entry point from which a library is bundled. */
const ENTRY = '\0entry:'
/** What the app's bundle imports in place of a library. */
const SHIM = '\0shim:'
/** The default export of a library's bundle, which holds the exports of a CommonJS package. */
const DEFAULT_EXPORT = '\0default:'

/** Matches a package's name and a path in it, with no query and no extension but a script's. */
const PACKAGE_SPECIFIER = /^(@[\w.-]+\/)?\w[\w.-]*(\/[\w-]+)*(\.[cm]?js)?$/

interface Library {
  entryChunk: Rolldown.OutputChunk
  isCommonJs: boolean
}

/** The libraries that have been bundled so far. Each is known by the specifier that imports it. */
export class Libraries {
  private bundled = new Map<string, Library>()
  /** Every chunk of their bundle, by file name. */
  private chunks = new Map<string, Rolldown.OutputChunk>()
  /** The lists of specifiers that could not be bundled, and are not tried again. */
  private readonly failed = new Set<string>()

  constructor(
    private readonly build: (config: InlineConfig) => Promise<unknown>,
    private readonly base: string,
  ) {}

  /**
   * Returns a plugin that keeps libraries out of one build of the app. It adds each library that
   * the app imports to `imported`. The build is only usable if all of those were bundled before.
   */
  plugin(imported: Set<string>): Plugin {
    const { bundled, base } = this
    return {
      name: 'appkiln:libraries',
      enforce: 'pre',
      async resolveId(specifier, importer = '') {
        if (specifier.startsWith(DEFAULT_EXPORT)) return specifier
        if (importer.startsWith(SHIM) || importer.startsWith(DEFAULT_EXPORT)) {
          return { id: specifier, external: 'absolute' }
        }
        if (!mayBeLibrary(specifier, importer)) return null

        if (bundled.has(specifier)) {
          imported.add(specifier)
          return SHIM + specifier
        }

        const resolved = await this.resolve(specifier, importer)
        if (!/\/node_modules\/.*\.[cm]?js$/.test(resolved?.id ?? '')) return null
        imported.add(specifier)
        return { id: specifier, external: true }
      },
      load(id) {
        // The app's bundle would get a second copy of the library's state.
        if (/\/node_modules\/.*\.[cm]?[jt]sx?$/.test(id)) {
          throw new Error(`${id} is imported by its path`)
        }
        return shimSource(id, bundled, base)
      },
    }
  }

  hasAll(specifiers: Set<string>): boolean {
    return [...specifiers].every((specifier) => this.bundled.has(specifier))
  }

  /**
   * Bundles the `needed` libraries. Libraries share chunks, so all must be bundled again for one
   * more. To make that rare, it includes the earlier and the `expected` ones if it can.
   */
  async add(needed: Set<string>, expected: string[]): Promise<void> {
    try {
      await this.bundle(new Set([...needed, ...this.bundled.keys(), ...expected]))
    } catch {
      await this.bundle(needed)
    }
  }

  /** Writes the files that these libraries load, and no others, to the site in `outDir`. */
  write(specifiers: Set<string>, outDir: string): void {
    const files = new Set<string>()
    for (const specifier of specifiers) {
      files.add(this.bundled.get(specifier)?.entryChunk.fileName ?? '')
    }

    // The loop also reaches what is added while it runs.
    for (const file of files) {
      const chunk = this.chunks.get(file)
      if (!chunk) throw new Error(`${file} was not made`)
      for (const dependency of [...chunk.imports, ...chunk.dynamicImports]) files.add(dependency)

      const target = path.join(outDir, file)
      fs.mkdirSync(path.dirname(target), { recursive: true })
      fs.writeFileSync(target, chunk.code)
    }
  }

  /** Replaces the bundle with one of these libraries, or throws and leaves it as it was. */
  private async bundle(specifiers: Set<string>): Promise<void> {
    const sorted = [...specifiers].sort()
    const key = sorted.join()
    if (this.failed.has(key)) throw new Error('they could not be bundled before')

    const entryIds = Object.fromEntries(
      sorted.map((specifier, index) => [specifier.replace(/\W+/g, '_') + index, ENTRY + specifier]),
    )
    const commonJs = new Set<string>()
    let chunks: Rolldown.OutputChunk[]
    try {
      chunks = await this.buildChunks(entryIds, commonJs)
    } catch (error) {
      this.failed.add(key)
      throw error
    }

    this.chunks = new Map(chunks.map((chunk) => [chunk.fileName, chunk]))
    this.bundled = new Map()
    for (const entryChunk of chunks.filter((chunk) => chunk.isEntry)) {
      const specifier = entryIds[entryChunk.name]?.slice(ENTRY.length)
      if (!specifier) continue
      this.bundled.set(specifier, { entryChunk, isCommonJs: commonJs.has(specifier) })
    }
  }

  /** Builds entry points, which are given by chunk name. Adds each CommonJS one to `commonJs`. */
  private async buildChunks(
    entryIds: Record<string, string>,
    commonJs: Set<string>,
  ): Promise<Rolldown.OutputChunk[]> {
    const { output } = (await this.build({
      root,
      base: `${this.base}/`,
      publicDir: false,
      plugins: [entryPointsPlugin(commonJs)],
      build: {
        write: false,
        rolldownOptions: {
          input: entryIds,
          output: {
            entryFileNames: FILE_NAMES,
            chunkFileNames: FILE_NAMES,
            codeSplitting: { groups: [REACT_DOM_CHUNK] },
          },
          preserveEntrySignatures: 'strict',
        },
      },
    })) as Rolldown.RolldownOutput

    // A stylesheet would lose its place among the app's own, and an alias can lead into the app.
    const chunks = output.filter((file) => file.type === 'chunk')
    const hasAssets = chunks.length < output.length
    if (hasAssets || chunks.some((chunk) => chunk.moduleIds.some(isProjectFile))) {
      throw new Error('a package brings more than scripts')
    }
    return chunks
  }
}

function mayBeLibrary(specifier: string, importer: string): boolean {
  const isFromScript = !/\.(css|html)$/.test(importer)
  return isFromScript && PACKAGE_SPECIFIER.test(specifier) && !specifier.startsWith('vite/')
}

function isProjectFile(id: string): boolean {
  return id.startsWith(`${root}/`) && !id.includes('/node_modules/')
}

/**
 * Returns the source of a module that stands in for a library, or null if `id` is no such module.
 *
 * A shim has the library's format and its exact names. So the bundler makes the same allowances for
 * CommonJS, and refuses the same made-up names, as in a full build.
 */
function shimSource(id: string, bundled: Map<string, Library>, base: string): string | null {
  if (!id.startsWith(SHIM) && !id.startsWith(DEFAULT_EXPORT)) return null

  const specifier = id.slice(id.indexOf(':') + 1)
  const library = bundled.get(specifier)
  if (!library) return null

  const url = JSON.stringify(`${base}/${library.entryChunk.fileName}`)
  if (id.startsWith(DEFAULT_EXPORT)) return `export { default } from ${url}`
  if (library.isCommonJs) {
    return `module.exports = require(${JSON.stringify(DEFAULT_EXPORT + specifier)}).default`
  }

  const names = library.entryChunk.exports.map((name) => JSON.stringify(name))
  return `export { ${names.join()} } from ${url}`
}

/**
 * Returns a plugin that generates each library's entry point, and adds the CommonJS ones to
 * `commonJs`. It runs none of a package's code to learn its exports.
 */
function entryPointsPlugin(commonJs: Set<string>): Plugin {
  const filter = { id: /^.entry:/ }
  return {
    name: 'appkiln:entries',
    enforce: 'pre',
    resolveId: { filter, handler: (id) => id },
    load: {
      filter,
      async handler(id) {
        const specifier = id.slice(ENTRY.length)
        const resolved = await this.resolve(specifier, `${root}/src/main.tsx`)
        if (!resolved) throw new Error(`${specifier} is not installed`)

        const module = await this.load(resolved)
        const file = JSON.stringify(resolved.id)
        if (module.inputFormat === 'cjs') {
          commonJs.add(specifier)
          return `export default require(${file})`
        }

        const hasDefault = module.exports.includes('default')
        return `export * from ${file};` + (hasDefault ? `export { default } from ${file}` : '')
      },
    },
  }
}
