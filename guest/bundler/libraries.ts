// The packages that an app imports, bundled once, whole, and loaded by the app's own bundle from `assets/lib/`.
import fs from 'node:fs'
import path from 'node:path'
import type { InlineConfig, Plugin, Rolldown } from 'vite'
import { root } from '../vite/settings'

/** guest/visitor/site.ts knows these names. */
const FILES = 'assets/lib/[name]-[hash].js'
const REACT_DOM = { name: 'react-dom-core', test: /node_modules\/react-dom\/cjs\/react-dom-client/ }

const [ENTRY, SHIM, DEFAULT] = ['\0entry:', '\0shim:', '\0default:']
/** A package's name and a path in it, with no query and no extension but a script's. */
const BARE = /^(@[\w.-]+\/)?\w[\w.-]*(\/[\w-]+)*(\.[cm]?js)?$/

interface Library {
  chunk: Rolldown.OutputChunk
  isCommonJs: boolean
}

export class Libraries {
  private entries = new Map<string, Library>()
  private chunks = new Map<string, Rolldown.OutputChunk>()
  private readonly refused = new Set<string>()

  constructor(
    private readonly build: (config: InlineConfig) => Promise<unknown>,
    private readonly base: string,
  ) {}

  /** A plugin for one build of the app, and the names that it will have imported. */
  use(): { plugin: Plugin; names: Set<string> } {
    const [names, entries, prefix] = [new Set<string>(), this.entries, `${this.base}/`]
    const address = (name: string): string =>
      JSON.stringify(prefix + entries.get(name)?.chunk.fileName)
    const plugin: Plugin = {
      name: 'appkiln:libraries',
      enforce: 'pre',
      async resolveId(name, importer = '') {
        if (name.startsWith(DEFAULT)) return name
        if (importer.startsWith(SHIM) || importer.startsWith(DEFAULT))
          return { id: name, external: 'absolute' }
        if (!BARE.test(name) || /\.(css|html)$/.test(importer) || name.startsWith('vite/'))
          return null
        if (!entries.has(name)) {
          const id = (await this.resolve(name, importer))?.id ?? ''
          if (!/\/node_modules\/.*\.[cm]?js$/.test(id)) return null
        }
        names.add(name)
        return entries.has(name) ? SHIM + name : { id: name, external: true }
      },
      load(id) {
        // Its copy of a library's state would be a second one.
        if (/\/node_modules\/.*\.[cm]?[jt]sx?$/.test(id))
          throw new Error(`${id} is imported by its path`)
        const name = id.slice(id.indexOf(':') + 1)
        if (id.startsWith(DEFAULT)) return `export { default } from ${address(name)}`
        const library = id.startsWith(SHIM) && entries.get(name)
        if (!library) return null
        // The bundler then makes the same allowances for CommonJS, and refuses the same made-up names, as in a full build.
        return library.isCommonJs
          ? `module.exports = require(${JSON.stringify(DEFAULT + name)}).default`
          : `export { ${library.chunk.exports.map((one) => JSON.stringify(one)).join()} } from ${address(name)}`
      },
    }
    return { plugin, names }
  }

  /** True if it had all of `names` already. Libraries share their parts, so one more means bundling all of them again. */
  async provide(names: Set<string>, expected: string[]): Promise<boolean> {
    if ([...names].every((name) => this.entries.has(name))) return true
    const hoped = new Set([...names, ...this.entries.keys(), ...expected])
    await this.bundle(hoped).catch(() => this.bundle(names))
    return false
  }

  /** Only the files that `names` load. */
  write(names: Set<string>, out: string): void {
    const files = new Set([...names].map((name) => this.entries.get(name)?.chunk.fileName ?? ''))
    for (const file of files) {
      const chunk = this.chunks.get(file)
      if (!chunk) throw new Error(`${file} was not made`)
      for (const other of [...chunk.imports, ...chunk.dynamicImports]) files.add(other)
      fs.mkdirSync(path.dirname(path.join(out, file)), { recursive: true })
      fs.writeFileSync(path.join(out, file), chunk.code)
    }
  }

  private async bundle(names: Set<string>): Promise<void> {
    const [sorted, commonJs] = [[...names].sort(), new Set<string>()]
    if (this.refused.has(sorted.join())) throw new Error('they could not be bundled before')
    this.refused.add(sorted.join())
    const input = Object.fromEntries(
      sorted.map((name, at) => [`${name.replace(/\W+/g, '_')}${at}`, ENTRY + name]),
    )
    const output = {
      entryFileNames: FILES,
      chunkFileNames: FILES,
      codeSplitting: { groups: [REACT_DOM] },
    }
    const made = (await this.build({
      root,
      base: `${this.base}/`,
      publicDir: false,
      plugins: [entryPoints(commonJs)],
      build: {
        write: false,
        rolldownOptions: { input, output, preserveEntrySignatures: 'strict' },
      },
    })) as Rolldown.RolldownOutput
    const chunks = made.output.filter((file) => file.type === 'chunk')
    // A stylesheet's place among the app's own would be lost, and an alias can lead back into the app.
    const isOwn = (id: string): boolean =>
      id.startsWith(`${root}/`) && !id.includes('/node_modules/')
    if (chunks.length < made.output.length || chunks.some((chunk) => chunk.moduleIds.some(isOwn)))
      throw new Error('a package brings more than scripts')
    this.refused.delete(sorted.join())
    this.chunks = new Map(chunks.map((chunk) => [chunk.fileName, chunk]))
    this.entries = new Map(
      chunks.flatMap((chunk) => {
        const name = chunk.isEntry && input[chunk.name]?.slice(ENTRY.length)
        return name ? [[name, { chunk, isCommonJs: commonJs.has(name) }]] : []
      }),
    )
  }
}

/** No code of a package is run to learn its exports. */
function entryPoints(commonJs: Set<string>): Plugin {
  return {
    name: 'appkiln:entries',
    enforce: 'pre',
    resolveId: { filter: { id: /^.entry:/ }, handler: (id) => id },
    load: {
      filter: { id: /^.entry:/ },
      async handler(id) {
        const name = id.slice(ENTRY.length)
        const found = await this.resolve(name, `${root}/src/main.tsx`)
        if (!found) throw new Error(`${name} is not installed`)
        const [module, file] = [await this.load(found), JSON.stringify(found.id)]
        if (module.inputFormat === 'cjs') commonJs.add(name)
        if (module.inputFormat === 'cjs') return `export default require(${file})`
        return (
          `export * from ${file};` +
          (module.exports.includes('default') ? `export { default } from ${file}` : '')
        )
      },
    },
  }
}
