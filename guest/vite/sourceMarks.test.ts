// Tests the marks that lead from an element in a preview to its source.
import * as vite from 'vite'
import { expect, test } from 'vitest'
import { addSourceMarks } from './sourceMarks'

test('HTML elements get their line, and components get nothing', () => {
  const code = 'const a = <main title="é😀">\n<Card />\n<p /></main>'
  expect(addSourceMarks(vite, 'a.tsx', code)).toBe(
    'const a = <main data-kiln-source="a.tsx:1" title="é😀">\n' +
      '<Card />\n' +
      '<p data-kiln-source="a.tsx:3" /></main>',
  )
})

test('a file that does not parse, or has elements of three.js, is left alone', () => {
  expect(addSourceMarks(vite, 'a.tsx', 'const a = <p>')).toBeNull()
  expect(addSourceMarks(vite, 'a.tsx', 'const a = <group><ambientLight /></group>')).toBeNull()
})
