import { expect, test } from 'vitest'
import { type Column, undeclaredColumn } from '../columns'
import { addCondition, buildCondition, buildWhere, type Operator } from './conditions'

const SIZE = undeclaredColumn('size', 'number')

function where(column: Column, ...steps: [Operator, string][]): string | undefined {
  const conditions = steps.map(([operator, value]) => buildCondition(column, operator, value))
  return buildWhere(conditions.reduce(addCondition, []))
}

test('a number is also looked for as text, with all of its digits', () => {
  expect(where(SIZE, ['is', '1234567890123456789'])).toBe(
    '{"size":{"in":[1234567890123456789,"1234567890123456789"]}}',
  )
  expect(where(SIZE, ['is', '007'])).toBe('{"size":{"in":["007"]}}')
})

test('conditions on one field all hold', () => {
  expect(where(SIZE, ['isNot', '7'], ['filled', ''], ['atLeast', '2'], ['atMost', '9'])).toBe(
    '{"size":{"nin":[7,"7",null,""],"gte":2,"lte":9}}',
  )
})

test('a condition replaces one of its own kind', () => {
  expect(where(SIZE, ['atLeast', '2'], ['atLeast', '3'])).toBe('{"size":{"gte":3}}')
  expect(where(SIZE, ['isNot', 'a'], ['isNot', 'a'])).toBe('{"size":{"nin":["a"]}}')
})

test('a declared text is compared as text', () => {
  const code: Column = { ...SIZE, type: 'text', declared: true }
  expect(where(code, ['atLeast', '2'])).toBe('{"size":{"gte":"2"}}')
})

test('a day takes in all of its times', () => {
  const due: Column = { ...SIZE, name: 'due', type: 'date', declared: true }
  expect(where(due, ['on', '2027-12-31'])).toBe('{"due":{"gte":"2027-12-31","lt":"2028-01-01"}}')
})
