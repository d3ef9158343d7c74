import { expect, test } from 'vitest'
import { type Frame, Sources } from './sources'

const origin = 'https://shop.example.com'

/** Returns the sources of a site that has loaded `scripts`, and has `maps`, each by file name. */
async function loaded(scripts: Record<string, string>, maps: Record<string, string> = {}) {
  const sources = new Sources({ origin, base: '' }, async (file) => maps[file])
  for (const [file, code] of Object.entries(scripts)) {
    sources.add(new URL(file, origin), file, Buffer.from(code))
  }
  await sources.loadMaps()
  return sources
}

/** Returns a source map in which all code comes from the third line of `source`. */
function mapTo(source: string): string {
  return JSON.stringify({ version: 3, sources: [source], names: [], mappings: 'AAEA' })
}

function frameIn(file: string, lineNumber = 0): Frame {
  return { url: `${origin}/${file}`, lineNumber, columnNumber: 0 }
}

test("an error is placed in the innermost frame of the project's own source", async () => {
  const sources = await loaded(
    { 'assets/vendor.js': '', 'assets/app.js': '//# sourceMappingURL=named.map' },
    {
      'assets/vendor.js.map': mapTo('../../app/node_modules/react-dom/index.js'),
      'assets/named.map': mapTo('../../app/src/App.tsx'),
    },
  )
  const frames = [frameIn('assets/vendor.js'), frameIn('assets/app.js')]

  expect(sources.locate(frames)).toEqual({ path: 'src/App.tsx', line: 3 })
  expect(sources.isInFramework(frames)).toBe(true)
  expect(sources.isInFramework(frames.slice(1))).toBe(false)
})

test('a script with a damaged map is its own source', async () => {
  const sources = await loaded({ 'script.js': '' }, { 'script.js.map': '{' })
  expect(sources.locate([frameIn('script.js', 4)])).toEqual({ path: 'script.js', line: 5 })
})

test("a quick build's libraries and other hosts' scripts are not the project's", async () => {
  const sources = await loaded({ 'assets/lib/react-dom-core.js': '' })
  const external = { url: 'https://cdn.example/a.js', lineNumber: 0, columnNumber: 0 }
  const frames = [external, frameIn('assets/lib/react-dom-core.js')]

  expect(sources.locate(frames)).toEqual({})
  expect(sources.isInFramework(frames)).toBe(true)
})
