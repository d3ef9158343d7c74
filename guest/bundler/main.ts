// The quick build of a preview: Vite stays loaded, and bundles only the project's own files.
//
// It gives up, by answering false or by throwing, wherever the full build could come out otherwise,
// and on every fault, which the full build then reports. The server ends this process when a
// configuration file, a variable or the base path changes.
import fs from 'node:fs'
import type { InlineConfig, Plugin, UserConfig } from 'vite'
import type { BundlerJob } from '../generated/bundler'
import { buildConfig, loadVite, root, type Vite } from '../vite/config'
import { Libraries } from './libraries'
import { refuseSideEffectsPlugin } from './sideEffects'

const SUPPORTED_PLUGIN = /^(vite:react|@tailwindcss\/vite)/

/** Some of the other options change how packages are bundled. */
const SUPPORTED_OPTIONS = ['plugins', 'resolve', 'define', 'server', 'preview', 'test']

/** The first build may find that libraries are missing, and the second then has them. */
const MAX_BUILDS = 2

// The supervisor runs under `node --eval`, which makes `module` a global. A tailwind.config.js that
// assigns to `module.exports` would then load as an empty ES module, and not as CommonJS.
Reflect.deleteProperty(globalThis, 'module')

let libraries: Libraries | undefined

/** Builds the site into the job's `outDir`, and returns whether it did. */
export default async function bundle(job: BundlerJob): Promise<boolean> {
  const { outDir, base, variables, expectedPackages } = job
  Object.assign(process.env, variables, { BASE_PATH: base, NODE_ENV: 'production' })

  // PostCSS's plugins keep what they saw in earlier builds.
  if (usesPostCss()) return false
  const vite = await loadVite()
  if (!vite.version.startsWith('8.')) return false

  libraries ??= new Libraries((config) => build(vite, config), base)
  for (let attempt = 0; attempt < MAX_BUILDS; attempt++) {
    const imported = new Set<string>()
    const plugins = [libraries.plugin(imported), refuseSideEffectsPlugin(vite)]
    const config = buildConfig(vite, { outDir, base, isPreview: true })
    await build(vite, vite.mergeConfig(config, { plugins }))

    if (libraries.hasAll(imported)) {
      libraries.write(imported, outDir)
      return true
    }
    await libraries.add(imported, expectedPackages)
  }
  return false
}

function usesPostCss(): boolean {
  if (fs.readdirSync(root).some((name) => name.includes('postcss'))) return true
  return /"postcss"\s*:\s*\{/.test(fs.readFileSync('package.json', 'utf8'))
}

/** Runs one Vite build, with `overrides` laid over the project's configuration. */
async function build(vite: Vite, overrides: InlineConfig): Promise<unknown> {
  const projectConfig = await loadProjectConfig(vite)
  return vite.build(
    vite.mergeConfig(projectConfig, { ...overrides, configFile: false, logLevel: 'silent' }),
  )
}

/**
 * Loads the project's configuration, and throws unless the quick build supports all of it.
 * It is loaded anew for each build, since Tailwind's plugin never forgets a class.
 */
async function loadProjectConfig(vite: Vite): Promise<UserConfig> {
  const env = { command: 'build', mode: 'production' } as const
  const loaded = await vite.loadConfigFromFile(env, undefined, root, 'silent')
  const config = loaded?.config ?? {}
  const plugins = (config.plugins ?? []).flat(5).filter(Boolean) as Partial<Plugin>[]

  const isSupported =
    plugins.every(({ name = '' }) => SUPPORTED_PLUGIN.test(name)) &&
    Object.keys(config).every((option) => SUPPORTED_OPTIONS.includes(option)) &&
    (loaded?.dependencies.length ?? 0) <= 1
  if (!isSupported) throw new Error('the configuration is not one that is known')
  return config
}
