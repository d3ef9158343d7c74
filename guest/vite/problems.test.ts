// Tests how a build's errors are reported.
import { expect, test } from 'vitest'
import { describeFailure } from './problems'

test('a problem holds only what concerns the project', () => {
  const error = {
    message:
      '\x1b[31m/app/src/a.tsx\x1b[0m: <p data-kiln-source="src/a.tsx:3">\n    at build (vite)',
    loc: { file: '/app/src/a.tsx?inline', line: 3 },
  }
  expect(describeFailure(error, '/app')).toEqual([
    { message: 'src/a.tsx: <p>', path: 'src/a.tsx', line: 3 },
  ])
})

test('a bundle of errors gives a problem for each', () => {
  const failure = {
    message: '2 errors',
    errors: [{ message: 'a' }, { message: 'b', id: '/app/b' }],
  }
  expect(describeFailure(failure, '/app')).toEqual([{ message: 'a' }, { message: 'b', path: 'b' }])
})
