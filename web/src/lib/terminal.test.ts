import { expect, test } from 'vitest'
import { stripTerminalCodes } from './terminal'

test('colours and window titles are removed', () => {
  expect(stripTerminalCodes('\x1b]0;title\x07\x1b[32mdone\x1b[0m')).toBe('done')
})

test('a redrawn line keeps only its last state', () => {
  expect(stripTerminalCodes('10%\r100%\r\nnext')).toBe('100%\nnext')
})
