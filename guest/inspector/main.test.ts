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

const TAILWIND = "@import 'tailwindcss';\n"
const FONT = "@import url('https://fonts.example.com/css?family=Inter:wght@400;700');\n"

function runStyles(css: string, others: Record<string, string> = {}): InspectorAnswer {
  const files = { 'src/main.tsx': "import './index.css'", 'src/index.css': css, ...others }
  return run({ 'index.html': VITE_PAGE, ...files }, { packages: ['tailwindcss'] })
}

test.each([
  [TAILWIND + FONT, FONT + TAILWIND],
  [`${TAILWIND}a {}\n${FONT}b {}\n`, `${FONT}${TAILWIND}a {}\nb {}\n`],
  [`@charset "UTF-8";\n${TAILWIND}${FONT}`, `@charset "UTF-8";\n${FONT}${TAILWIND}`],
  [`${FONT}${TAILWIND}@import "//a.example/b"\n`, `${FONT}@import "//a.example/b";\n${TAILWIND}`],
  [
    `${TAILWIND}@source "./**/*.js";@import url(//a.example/b;c) print;/* */`,
    `@import url(//a.example/b;c) print;\n${TAILWIND}@source "./**/*.js";/* */`,
  ],
  [(TAILWIND + FONT).replaceAll('\n', '\r\n'), (FONT + TAILWIND).replaceAll('\n', '\r\n')],
])('an import of an address is moved before all rules: %j', (css, expected) => {
  const answer = runStyles(css)
  expect(summary(answer)).toEqual(['info late_import src/index.css'])
  expect(answer.fixed).toEqual({ 'src/index.css': expected })
  expect(runStyles(expected).findings).toEqual([])
})

test('an import of an address is moved out of a stylesheet that is inlined after rules', () => {
  const fonts = { 'src/fonts.css': `${FONT}a {}\n` }
  expect(runStyles(`${TAILWIND}@import './fonts.css';\n`, fonts).fixed).toEqual({
    'src/index.css': `${FONT}${TAILWIND}@import './fonts.css';\n`,
    'src/fonts.css': 'a {}\n',
  })
  expect(runStyles(`@import './fonts.css';\n${TAILWIND}`, fonts).findings).toEqual([])
})

test('an import in a comment or a string stays, and so does one in time for a browser', () => {
  const quoted = `${TAILWIND}/*\n${FONT}*/\na::after { content: "@import url(a)" }\n`
  expect(runStyles(quoted).findings).toEqual([])

  const plain = (css: string) => run({ 'index.html': HEAD, 'a.css': css }, { kind: 'plain' }).fixed
  expect(plain(`@import 'b.css';\n${FONT}`)).toEqual({})
  expect(plain(`a {}\n${FONT}`)).toEqual({ 'a.css': `${FONT}a {}\n` })
})

test('a Tailwind configuration is linked while it exists, and its plugins are declared', () => {
  const config = "module.exports = { plugins: [require('tailwindcss-animate')] }"
  const linked = `${FONT}${TAILWIND}@config '../tailwind.config.js';\na {}\n`

  const answer = runStyles(`${TAILWIND}${FONT}a {}\n`, { 'tailwind.config.js': config })
  expect(answer.fixed).toEqual({ 'src/index.css': linked })
  expect(answer.undeclared).toMatchObject([{ name: 'tailwindcss-animate' }])

  expect(runStyles(linked, { 'tailwind.config.js': config }).findings).toEqual([])
  expect(runStyles(linked).fixed).toEqual({ 'src/index.css': `${FONT}${TAILWIND}a {}\n` })
})

test('no fix changes a file that is not UTF-8', () => {
  fs.writeFileSync('a.css', Buffer.from(`/* café */ a {}\n${FONT}`, 'latin1'))
  const files = ['a.css']
  const answer = inspect({ kind: 'plain', files, untouched: [], fixable: files, packages: [] })
  expect(summary(answer)).toEqual(['warning late_import a.css'])
  expect(answer.fixed).toEqual({})
})

const ROUTER = "import { BrowserRouter } from 'react-router'\nimport './Page'\nBrowserRouter()"
const HOOK = 'import { useParams } from "react-router-dom"\nuseParams()'

function runRouters(versions: Record<string, string>, job: Partial<InspectorJob> = {}) {
  const files = {
    'index.html': VITE_PAGE,
    'package.json': JSON.stringify({ dependencies: versions }),
    'src/main.tsx': ROUTER,
    'src/Page.tsx': HOOK,
  }
  return run(files, { packages: Object.keys(versions), ...job })
}

test('an app that imports from both router packages is left with one', () => {
  const onlyCore = { 'src/Page.tsx': HOOK.replace('-dom', '') }
  const both = { 'react-router': '^7.1.0', 'react-router-dom': '6' }
  expect(runRouters(both).fixed).toEqual(onlyCore)
  expect(runRouters(both, { kind: 'imported' }).fixed).toEqual(onlyCore)

  expect(runRouters({ 'react-router': '^7.1.0' })).toMatchObject({
    fixed: onlyCore,
    undeclared: [],
  })

  // Version 6 of react-router has no BrowserRouter.
  expect(runRouters({ 'react-router': '^6.1.0', 'react-router-dom': '^6.1.0' }).fixed).toEqual({
    'src/main.tsx': ROUTER.replace('react-router', 'react-router-dom'),
  })
})

test('two routers that may not be fixed are named, and two packages of one router are not', () => {
  const mixed = runRouters({ 'react-router': '^7', 'react-router-dom': '^6' }, { fixable: [] })
  expect(mixed.findings).toMatchObject([
    { code: 'two_routers', message: expect.stringContaining('react-router and react-router-dom') },
  ])

  const same = { 'react-router': '^7', 'react-router-dom': '^7' }
  expect(runRouters(same, { fixable: [] }).findings).toEqual([])
  expect(runRouters(same, { kind: 'imported' }).findings).toEqual([])
})
