// Tests the static checks as a whole, on small projects in a temporary folder.
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { afterEach, beforeEach, expect, test } from 'vitest'
import type { InspectorAnswer, InspectorJob } from '../generated/inspector'
import inspect from './main'

const HEAD = '<title>Shop</title><meta name="description" content="A shop">'
const VITE_PAGE = `${HEAD}<script type="module" src="/src/main.tsx"></script>`

const originalFolder = process.cwd()
let folder: string

beforeEach(() => {
  folder = fs.mkdtempSync(path.join(os.tmpdir(), 'inspector-'))
  process.chdir(folder)
})

afterEach(() => {
  process.chdir(originalFolder)
  fs.rmSync(folder, { recursive: true })
})

/** Writes and inspects a project. By default it is a Vite app in which any file may be fixed. */
function run(contents: Record<string, string>, job: Partial<InspectorJob> = {}): InspectorAnswer {
  for (const [file, text] of Object.entries(contents)) {
    fs.mkdirSync(path.dirname(file), { recursive: true })
    fs.writeFileSync(file, text)
  }

  const files = Object.keys(contents)
  return inspect({ kind: 'vite', files, untouched: [], fixable: files, packages: [], ...job })
}

function runVite(main: string, others: Record<string, string> = {}): InspectorAnswer {
  return run({ 'index.html': VITE_PAGE, 'src/main.tsx': main, ...others })
}

function summary({ findings }: InspectorAnswer): string[] {
  return findings.map(({ severity, code, path }) => `${severity} ${code} ${path}`)
}

test('a syntax error is an error only in a file that the app loads', () => {
  const answer = runVite("import './used'", { 'src/used.ts': 'let (', 'src/unused.ts': 'let (' })
  expect(summary(answer)).toEqual([
    'error syntax_error src/used.ts',
    'warning syntax_error src/unused.ts',
  ])
})

test('a file that has changed since the last job is parsed again', () => {
  expect(summary(runVite('let ('))).toEqual(['error syntax_error src/main.tsx'])
  expect(summary(runVite('let a'))).toEqual([])
})

test('a missing file is reported with the files of a similar name', () => {
  const answer = runVite("import './Card'", { 'src/components/card.tsx': '' })
  expect(answer.findings).toMatchObject([
    { code: 'unresolved_import', line: 1, cause: expect.stringContaining('components/card.tsx') },
  ])
})

test('an import that TypeScript drops is not checked', () => {
  expect(summary(runVite("import { Item } from './missing'\nlet item: Item"))).toEqual([])
})

test('an undeclared package is listed once, at its first use', () => {
  const answer = runVite("import 'node:fs'\nimport 'dayjs/plugin/utc'\nimport 'dayjs'")
  expect(answer.undeclared).toEqual([{ name: 'dayjs', path: 'src/main.tsx', line: 2 }])
})

test("a bare name of one of the project's files is not taken for a package", () => {
  const answer = runVite("import 'store/cart'", { 'src/store/cart.ts': '' })
  expect(summary(answer)).toEqual(['error unresolved_import src/main.tsx'])
  expect(answer.undeclared).toEqual([])
})

test('a mixed-up default and a wrong letter case are fixed', () => {
  const answer = runVite("import { App, useCART } from './app'\nApp(useCART)", {
    'src/app.ts': 'export default function App() {}\nexport const useCart = 1',
  })
  expect(summary(answer)).toEqual(['info missing_export src/main.tsx'])
  expect(answer.fixed).toEqual({
    'src/main.tsx': "import App, { useCart as useCART } from './app'\nApp(useCART)",
  })
})

test('a file that may not be changed keeps its error', () => {
  const contents = {
    'index.html': VITE_PAGE,
    'src/main.tsx': "import { App } from './app'\nApp()",
    'src/app.ts': 'export default function App() {}',
  }
  const answer = run(contents, { fixable: [] })
  expect(summary(answer)).toEqual(['error missing_export src/main.tsx'])
  expect(answer.fixed).toEqual({})
})

test('names are followed through export *, and a cycle of those ends', () => {
  const main = "import { a, nothing } from './index'\na(nothing)"
  const index = "export * from './a'"

  const followed = runVite(main, { 'src/index.ts': index, 'src/a.ts': 'export const a = 1' })
  expect(followed.findings).toMatchObject([{ message: '"./index" has no export named nothing.' }])

  const cycle = runVite(main, { 'src/index.ts': index, 'src/a.ts': "export * from './index'" })
  expect(cycle.findings).toEqual([])
})

test('unwritten functions and placeholder comments are each reported once', () => {
  const main = [
    'function a() { /* TODO */ }',
    "function b() { throw new Error('Not implemented') }",
    '// ... rest of the code',
  ]
  expect(runVite(main.join('\n')).findings).toMatchObject([
    { code: 'stub', line: 1 },
    { code: 'stub', line: 2 },
    { code: 'placeholder', line: 3 },
  ])
})

test('a plain page is checked with the lines of its inline scripts, and gives its route', () => {
  const contents = {
    'index.html': `${HEAD}<link rel="stylesheet" href="gone.css">`,
    'about us/index.html': '<p>\n<script>\nlet (</script>',
  }
  const answer = run(contents, { kind: 'plain' })
  expect(answer.findings).toMatchObject([
    { code: 'missing_file', path: 'index.html' },
    { code: 'syntax_error', path: 'about us/index.html', line: 3 },
  ])
  expect(answer.routes).toEqual(['/about%20us/'])
})

test('a relative canonical link is removed, or only its address if it has an id', () => {
  const links = '<link rel="canonical" href="/"><link id="a" rel="canonical" href="/">'
  expect(run({ 'index.html': HEAD + links }, { kind: 'plain' }).fixed).toEqual({
    'index.html': `${HEAD}<link id="a" rel="canonical" >`,
  })
})

test("a Next.js app's routes come from its folders", () => {
  const page = 'export default function Page() {}'
  const contents = {
    'src/app/layout.tsx': `${page}\nexport const metadata = { title: 'A', description: 'B' }`,
    'src/app/page.tsx': page,
    'src/app/(shop)/cart/page.tsx': 'export function Cart() {}',
    'src/app/[id]/page.tsx': page,
    'src/app/_private/page.tsx': page,
  }
  const answer = run(contents, { kind: 'next' })
  expect(answer.routes).toEqual(['/', '/cart'])
  expect(summary(answer)).toEqual(['error missing_entry src/app/(shop)/cart/page.tsx'])
})

test("the template's front page is an error if the app was written elsewhere", () => {
  const starter = { 'index.html': VITE_PAGE, 'src/main.tsx': "import './App'", 'src/App.tsx': '' }
  const job = { untouched: Object.keys(starter) }

  expect(summary(run(starter, job))).toEqual(['warning starter_page src/App.tsx'])
  expect(summary(run({ ...starter, 'App.jsx': '' }, job))).toEqual([
    'error starter_page src/App.tsx',
  ])
})
