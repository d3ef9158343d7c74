// Builds the project in the working folder with its own Vite, into `<out>/site`.
// What went wrong is written to `<out>/problems.json`. It works with Vite 3 and later.
import fs from 'node:fs'
import path from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import type { BuildProblem, ViteJob } from '../generated/vite'
import { loadVite, root, settings } from './settings'

interface BuildError {
  message?: string
  id?: string
  loc?: { file?: string; line?: number }
  errors?: BuildError[]
}

const { outDir: out, isPreview } = JSON.parse(process.argv[2] ?? '') as ViteJob

function describe(error: BuildError): BuildProblem {
  const file = (error.loc?.file ?? error.id)?.split('?')[0]
  const message = stripVTControlCharacters(error.message ?? String(error))
    .replaceAll(root + '/', '')
    .replace(/\n\s+at .*/g, '')
    .replace(/ data-kiln-source="[^"]*"/g, '')
    .trim()
  return { message, path: file && path.relative(root, file), line: error.loc?.line }
}

fs.rmSync(out, { recursive: true, force: true })
fs.mkdirSync(out, { recursive: true })
try {
  const vite = await loadVite()
  await vite.build(settings(vite, path.join(out, 'site'), process.env.BASE_PATH ?? '', isPreview))
} catch (thrown) {
  const error = thrown as BuildError
  const problems = (error.errors?.length ? error.errors : [error]).map(describe)
  fs.writeFileSync(path.join(out, 'problems.json'), JSON.stringify(problems))
  process.exitCode = 1
}
