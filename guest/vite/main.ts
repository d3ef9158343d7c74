// The full build: builds the project in the working folder with its own Vite, of version 3 or
// later.
//
// It runs as a command, with a `ViteJob` as its argument. It writes the site to `<outDir>/site`, or
// else what went wrong to `<outDir>/problems.json`.
import fs from 'node:fs'
import path from 'node:path'
import type { ViteJob } from '../generated/vite'
import { buildConfig, loadVite, root } from './config'
import { describeFailure, type ViteError } from './problems'

const { outDir, isPreview } = JSON.parse(process.argv[2] ?? '') as ViteJob

fs.rmSync(outDir, { recursive: true, force: true })
fs.mkdirSync(outDir, { recursive: true })

try {
  const vite = await loadVite()
  const base = process.env.BASE_PATH ?? ''
  await vite.build(buildConfig(vite, { outDir: path.join(outDir, 'site'), base, isPreview }))
} catch (error) {
  const problems = describeFailure(error as ViteError, root)
  fs.writeFileSync(path.join(outDir, 'problems.json'), JSON.stringify(problems))
  process.exitCode = 1
}
