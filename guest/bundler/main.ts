// The quick build of a preview: Vite stays loaded, and bundles only the project's own files.
//
// It answers false wherever the full build could come out otherwise, and for every fault, which the full build then
// reports. The server ends this process when a file of settings, a variable or the base path changes.
import fs from 'node:fs'
import type { InlineConfig, Plugin, UserConfig } from 'vite'
import type { BundlerJob } from '../generated/bundler'
import { loadVite, root, settings, type Vite } from '../vite/settings'
import { Libraries } from './libraries'

const KNOWN_PLUGINS = /^(vite:react|@tailwindcss\/vite)/
/** Of the others, some change how packages are bundled. */
const KNOWN_SETTINGS = ['plugins', 'resolve', 'define', 'server', 'preview', 'test']

let libraries: Libraries | undefined

export default async function bundle(job: BundlerJob): Promise<boolean> {
  const { outDir, base, variables, expectedPackages } = job
  Object.assign(process.env, variables, { BASE_PATH: base, NODE_ENV: 'production' })
  // PostCSS's plugins keep what they saw in earlier builds.
  if (fs.readdirSync(root).some((name) => name.includes('postcss'))) return false
  if (/"postcss"\s*:\s*\{/.test(fs.readFileSync('package.json', 'utf8'))) return false
  const vite = await loadVite()
  if (!vite.version.startsWith('8.')) return false
  const build = async (ours: InlineConfig): Promise<unknown> =>
    vite.build(
      vite.mergeConfig(await ownSettings(vite), { ...ours, configFile: false, logLevel: 'silent' }),
    )
  libraries ??= new Libraries(build, base)
  for (let round = 0; round < 2; round++) {
    const use = libraries.use()
    await build(
      vite.mergeConfig(settings(vite, outDir, base, true), {
        plugins: [use.plugin, refuseEffects(vite)],
      }),
    )
    if (await libraries.provide(use.names, expectedPackages)) {
      libraries.write(use.names, outDir)
      return true
    }
  }
  return false
}

/** Loaded anew for each build, since Tailwind's plugin never forgets a class. */
async function ownSettings(vite: Vite): Promise<UserConfig> {
  const loaded = await vite.loadConfigFromFile(
    { command: 'build', mode: 'production' },
    undefined,
    root,
    'silent',
  )
  const config = loaded?.config ?? {}
  const plugins = (config.plugins ?? []).flat(5).filter(Boolean) as Partial<Plugin>[]
  const known =
    plugins.every(({ name = '' }) => KNOWN_PLUGINS.test(name)) &&
    Object.keys(config).every((key) => KNOWN_SETTINGS.includes(key)) &&
    (loaded?.dependencies.length ?? 0) <= 1
  if (!known) throw new Error('the configuration is not one that is known')
  return config
}

/** Packages are loaded before the app's own code, and Node never loads a module twice. */
function refuseEffects(vite: Vite): Plugin {
  const transform = (code: string, id: string): null => {
    if (id.includes('/node_modules/')) return null
    const differs = vite.isCSSRequest(id)
      ? /@(plugin|config)\s+["'][./]|@(plugin|config)\s+["']@\//.test(code)
      : [...code.matchAll(/\bimport\s*["']([^"']+)["']/g)].some(
          ([, name = '']) => !vite.isCSSRequest(name),
        )
    if (differs && !id.endsWith('.html')) throw new Error(`${id} runs code for its effects`)
    return null
  }
  return { name: 'appkiln:effects', enforce: 'pre', transform }
}
