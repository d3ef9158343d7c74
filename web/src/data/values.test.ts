import { expect, test } from 'vitest'
import { type Column, type FieldType, undeclaredColumn } from './columns'
import { fitsColumn, formatDateValue, parseDraftText, toDraftText } from './values'

function declared(type: FieldType, optional = false): Column {
  return { name: 'field', type, declared: true, optional, choices: ['"open"', '7'] }
}

test.each<[FieldType, string]>([
  ['text', '" a \\"b\\"\\n"'],
  ['number', '1234567890123456789.50'],
  ['boolean', 'false'],
  ['date', '"2027-01-31T09:00:00.000+01:00"'],
  ['choice', '"open"'],
  ['choice', '7'],
  ['json', '{"b":1.0,"2":[]}'],
])('a %s is saved as it was stored: %s', (type, json) => {
  const column = declared(type)
  expect(fitsColumn(column, json)).toBe(true)
  expect(parseDraftText(column, toDraftText(column, json))).toBe(json)
})

test.each<[FieldType, string, RegExp]>([
  ['number', '1,5', /Type a number/],
  ['number', '007', /Type a number/],
  ['number', '1e999', /Type a number/],
  ['number', ' ', /needs a value/],
  ['date', '31/01/2027', /Type a date/],
  ['json', '{a}', /not valid JSON/],
])('a %s is not "%s"', (type, text, message) => {
  expect(() => parseDraftText(declared(type), text)).toThrow(message)
})

test('an emptied text is null only where data.json makes it optional', () => {
  expect(parseDraftText(declared('text', true), '')).toBe('null')
  expect(parseDraftText(declared('text'), '')).toBe('""')
  expect(parseDraftText(undeclaredColumn('field', 'text'), '')).toBe('""')
})

test('a date may be typed with a space before its time', () => {
  expect(parseDraftText(declared('date'), '2027-01-31 09:00')).toBe('"2027-01-31T09:00"')
})

test('a value of another type does not fit', () => {
  expect(fitsColumn(declared('number'), '"7"')).toBe(false)
  expect(fitsColumn(declared('choice'), '"7"')).toBe(false)
  expect(fitsColumn(declared('date'), '"soon"')).toBe(false)
})

test('a date that does not exist is shown as it is written', () => {
  expect(formatDateValue('2027-13-01')).toBe('2027-13-01')
})
