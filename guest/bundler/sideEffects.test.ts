// Tests which files send a project to the full build.
import * as vite from 'vite'
import { expect, test } from 'vitest'
import { loadsCodeForEffects } from './sideEffects'

test.each([
  ['a.ts', "import './polyfill'", true],
  ['a.ts', "import './index.css'", false],
  ['a.ts', "import { a } from './polyfill'", false],
  ['a.css', '@plugin "./plugin.js";', true],
  ['a.css', "@config '@/tailwind.js';", true],
  ['a.css', '@plugin "@tailwindcss/typography";', false],
])('in %s, %s loads code for its effects: %s', (id, code, expected) => {
  expect(loadsCodeForEffects(vite, id, code)).toBe(expected)
})
