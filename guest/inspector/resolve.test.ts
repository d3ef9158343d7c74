// Tests how a specifier leads to a path or a package.
import { expect, test } from 'vitest'
import { findFile, isUrl, packageName, resolvePath } from './resolve'

test.each([
  ['./b?raw', 'src/pages/b'],
  ['../b', 'src/b'],
  ['../../../b', 'b'],
  ['/b#top', 'b'],
  ['@/lib/b', 'src/lib/b'],
])('%s in src/pages/a.ts stands for %s', (specifier, path) => {
  expect(resolvePath('src/pages/a.ts', specifier)).toBe(path)
})

test("a file is looked for in the bundler's order", () => {
  const find = (path: string, files: string[]) => findFile((file) => files.includes(file), path)

  expect(find('a', ['a/index.ts', 'a.tsx', 'a.js'])).toBe('a.js')
  expect(find('a', ['a/index.ts'])).toBe('a/index.ts')
  expect(find('a.js', ['a.ts'])).toBe('a.ts')
  expect(find('a', ['a.css'])).toBeUndefined()
})

test("a package's name keeps its scope and loses its subpath", () => {
  expect(packageName('@scope/name/sub')).toBe('@scope/name')
  expect(packageName('name/sub')).toBe('name')
})

test('an address with a scheme, a host or only a fragment is a URL', () => {
  expect(['https://a.test', '//a.test', 'data:,', '#top'].every(isUrl)).toBe(true)
  expect(['/a', './a', 'a'].some(isUrl)).toBe(false)
})
