// What we add to a project's own Vite configuration, for the full build and the quick one alike.
import fs from 'node:fs'
import path from 'node:path'
import type * as ViteModule from 'vite'
import { routerBasePlugin } from './routerBase'
import { sourceMarksPlugin } from './sourceMarks'

export type Vite = typeof ViteModule

export interface BuildOptions {
  outDir: string
  /** The path that the site is served under, with no slash at its end. */
  base: string
  isPreview: boolean
}

/** The app's folder. It is the project's, except in a monorepo. */
export const root = process.cwd()

/** Imports the project's own Vite, which may be as old as version 3. */
export async function loadVite(): Promise<Vite> {
  const entry = 'node_modules/vite/dist/node/index.js'
  let folder = root
  while (folder !== '/' && !fs.existsSync(path.join(folder, entry))) folder = path.dirname(folder)
  return (await import(path.join(folder, entry))) as Vite
}

/** Returns the configuration to lay over the project's own. */
export function buildConfig(vite: Vite, options: BuildOptions): ViteModule.InlineConfig {
  const { outDir, base, isPreview } = options

  const plugins: ViteModule.Plugin[] = []
  // Before version 8, Vite has no parser of JSX to offer.
  if (isPreview && 'Visitor' in vite) plugins.push(sourceMarksPlugin(vite, root))
  if (base) plugins.push(routerBasePlugin(base))

  return {
    clearScreen: false,
    base: base + '/',
    plugins,
    build: {
      outDir,
      emptyOutDir: true,
      // The browser check uses the maps to name the line that threw. They are not served.
      sourcemap: 'hidden',
      rolldownOptions: {
        // A preview's build does not read the thousand icons that an app leaves unused.
        experimental: { lazyBarrel: isPreview },
        output: { sourcemapExcludeSources: true },
      },
      reportCompressedSize: false,
      chunkSizeWarningLimit: Infinity,
    },
  }
}
