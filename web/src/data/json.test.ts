import { expect, test } from 'vitest'
import { indentJson, parseMembers, splitJson, stringifyMembers } from './json'

test('numbers and the order of keys survive a round trip', () => {
  const json = '{"b":1234567890123456789,"2":1.0,"list":[1e3,{"a":"x, \\"y\\": }"}]}'
  expect(stringifyMembers(parseMembers(json))).toBe(json)
})

test('a list splits into compact items', () => {
  expect(splitJson('[ 1, { "a": [2, 3] }, "," ]')).toEqual(['1', '{"a":[2,3]}', '","'])
  expect(splitJson('[]')).toEqual([])
})

test('indenting matches JSON.stringify', () => {
  const value = { a: [1, [], {}], b: { c: 'd: {' }, e: null }
  expect(indentJson(JSON.stringify(value))).toBe(JSON.stringify(value, null, 2))
})
