// The full build: builds the project in the working folder with its own Vite, of version 3 or
// later.
//
// It runs as a command, with a `ViteJob` as its argument. It writes the site to `<outDir>/site`, or
// else what went wrong to `<outDir>/problems.json`.
import fs from 'node:fs'
import path from 'node:path'
import type { ViteJob } from '../generated/vite'
import { reportFailedPages } from '../prerender/pages'
import { copyClassicScripts } from './classicScripts'
import { buildConfig, loadVite, root } from './config'
import { buildReactRouter, FLAVOURS, ToolFailure } from './frameworks/reactRouter'
import { buildTanStackStart } from './frameworks/tanstack'
import { describeFailure, type ViteError } from './problems'

const job = JSON.parse(process.argv[2] ?? '') as ViteJob
const site = path.join(job.outDir, 'site')
const base = process.env.BASE_PATH ?? ''

/** Makes the other packages of a monorepo importable, as its package manager would. */
function linkPackages(): void {
  for (const [link, target] of Object.entries(job.links)) {
    fs.mkdirSync(path.dirname(link), { recursive: true })
    fs.symlinkSync(target, link)
  }
}

async function build(): Promise<void> {
  if (job.framework === 'reactRouter' || job.framework === 'remix') {
    reportFailedPages(job.outDir, await buildReactRouter(FLAVOURS[job.framework], site, base))
    return
  }

  const vite = await loadVite()
  const config = buildConfig(vite, { outDir: site, base, isPreview: job.isPreview })
  if (job.framework === 'tanStackStart') await buildTanStackStart(vite, config, site)
  else await vite.build(config)

  if (job.isImported) copyClassicScripts(root, site)
}

fs.rmSync(job.outDir, { recursive: true, force: true })
fs.mkdirSync(job.outDir, { recursive: true })

// Replit's monorepos refuse to load without a port, and want a base path that is not empty.
if (root !== job.projectDir) {
  Object.assign(process.env, { PORT: '5173', BASE_PATH: base + '/' })
}
process.env.NODE_ENV = 'production'

try {
  linkPackages()
  await build()
} catch (error) {
  if (!(error instanceof ToolFailure)) {
    const problems = describeFailure(error as ViteError, job.projectDir)
    fs.writeFileSync(path.join(job.outDir, 'problems.json'), JSON.stringify(problems))
  }
  process.exitCode = 1
}

// An app's server code may have started timers.
process.stdout.write('', () => process.exit())
