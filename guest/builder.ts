// Builds the project in the working folder with its own Vite, into `<out>/site`.
// What went wrong is written to `<out>/problems.json`.
import fs from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { stripVTControlCharacters } from 'node:util'

interface BuildError {
  message?: string
  id?: string
  loc?: { file?: string; line?: number }
  errors?: BuildError[]
}

interface Problem {
  message: string
  path?: string
  line?: number
}

interface Vite {
  build(config: object): Promise<unknown>
}

const root = process.cwd()
const out = process.argv[2] ?? ''

function describe(error: BuildError): Problem {
  const file = (error.loc?.file ?? error.id)?.split('?')[0]
  const message = stripVTControlCharacters(error.message ?? String(error))
    .replaceAll(root + '/', '')
    .replace(/\n\s+at .*/g, '')
    .trim()
  return { message, path: file && path.relative(root, file), line: error.loc?.line }
}

fs.rmSync(out, { recursive: true, force: true })
fs.mkdirSync(out, { recursive: true })
try {
  const vite = (await import(createRequire(root + '/').resolve('vite'))) as Vite
  await vite.build({
    root,
    clearScreen: false,
    build: { outDir: path.join(out, 'site'), emptyOutDir: true, reportCompressedSize: false, chunkSizeWarningLimit: Infinity },
  })
} catch (thrown) {
  const error = thrown as BuildError
  const problems = (error.errors?.length ? error.errors : [error]).map(describe)
  fs.writeFileSync(path.join(out, 'problems.json'), JSON.stringify(problems))
  process.exitCode = 1
}
