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

interface Element {
  name: { type: string; name: string; end: number }
}

interface Vite {
  build(config: object): Promise<unknown>
  parseSync(file: string, code: string): { program: object; errors: unknown[] }
  Visitor: new (visits: { JSXOpeningElement(element: Element): void }) => { visit(program: object): void }
}

const root = process.cwd()
const out = process.argv[2] ?? ''

function describe(error: BuildError): Problem {
  const file = (error.loc?.file ?? error.id)?.split('?')[0]
  const message = stripVTControlCharacters(error.message ?? String(error))
    .replaceAll(root + '/', '')
    .replace(/\n\s+at .*/g, '')
    .replace(/ data-kiln-source="[^"]*"/g, '')
    .trim()
  return { message, path: file && path.relative(root, file), line: error.loc?.line }
}

/** Marks each HTML element in JSX with its file and line, so that a click in the preview leads to its source. */
function markSources(vite: Vite): object {
  function transform(code: string, id: string): object | null {
    const file = path.relative(root, id)
    if (!/\.[jt]sx$/.test(file) || file.includes('node_modules/') || /["&]/.test(file)) return null
    const { program, errors } = vite.parseSync(id, code)
    if (errors.length > 0) return null
    const ends: number[] = []
    new vite.Visitor({
      JSXOpeningElement({ name }) {
        if (name.type === 'JSXIdentifier' && /^[a-z]/.test(name.name)) ends.push(name.end)
      },
    }).visit(program)
    // three.js takes a hyphenated attribute of its own elements for a path of properties, and throws.
    if (code.includes('@react-three/') || /<(mesh|primitive|instancedMesh|\w+(Light|Geometry|Material))\b/.test(code))
      return null
    let [marked, from, line] = ['', 0, 1]
    for (const end of ends.sort((a, b) => a - b)) {
      const part = code.slice(from, end)
      line += part.split('\n').length - 1
      marked += `${part} data-kiln-source="${file}:${line}"`
      from = end
    }
    return { code: marked + code.slice(from), map: null }
  }
  return { name: 'appkiln:sources', enforce: 'pre', transform }
}

fs.rmSync(out, { recursive: true, force: true })
fs.mkdirSync(out, { recursive: true })
try {
  const vite = (await import(createRequire(root + '/').resolve('vite'))) as Vite
  await vite.build({
    root,
    clearScreen: false,
    plugins: [markSources(vite)],
    build: {
      outDir: path.join(out, 'site'),
      emptyOutDir: true,
      // For the browser check, which names the line that threw. They are not served.
      sourcemap: 'hidden',
      rolldownOptions: { output: { sourcemapExcludeSources: true } },
      reportCompressedSize: false,
      chunkSizeWarningLimit: Infinity,
    },
  })
} catch (thrown) {
  const error = thrown as BuildError
  const problems = (error.errors?.length ? error.errors : [error]).map(describe)
  fs.writeFileSync(path.join(out, 'problems.json'), JSON.stringify(problems))
  process.exitCode = 1
}
