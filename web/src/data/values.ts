// Converts a field's JSON to the text that is shown or edited, and edited text back to JSON.
import type { StoredFile } from '../api/data'
import { type Column, typeOfJson } from './columns'
import { compactJson, indentJson } from './json'

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/
const DATE = /^\d{4}-\d\d-\d\d(?<time>T\d\d:\d\d(:\d\d(\.\d+)?)?(?<zone>Z|[+-]\d\d:\d\d)?)?$/

/** A value while it is being edited. */
export interface Draft {
  /** What is typed. For a boolean or a choice it is JSON, for a file its id, and '' is no value. */
  text: string
  file?: StoredFile
}

/** Returns whether text is a JSON number that the server takes. */
export function isNumber(text: string): boolean {
  return NUMBER.test(text) && Number.isFinite(Number(text))
}

/** Returns a string without its quotes, and any other JSON as it is. */
export function unquote(json: string): string {
  return json.startsWith('"') ? JSON.parse(json) : json
}

/** Returns whether a value, which is not null, has the type of its column. */
export function fitsColumn({ type, choices }: Column, json: string): boolean {
  switch (type) {
    case 'json':
      return true
    case 'choice':
      return choices.includes(JSON.stringify(JSON.parse(json)))
    case 'date':
      return DATE.test(unquote(json))
    case 'file':
      return typeOfJson(json) === 'text'
    default:
      return typeOfJson(json) === type
  }
}

/** Returns the text with which editing a value starts. */
export function toDraftText({ type }: Column, json: string | undefined): string {
  if (json === undefined || json === 'null') return ''
  if (type === 'json') return indentJson(json)
  if (type === 'choice') return JSON.stringify(JSON.parse(json))
  return type === 'boolean' ? json : unquote(json)
}

/** Converts a draft's text to JSON. Throws an error that says what to type instead. */
export function parseDraftText(column: Column, text: string): string {
  if (column.type === 'text') {
    return text === '' && column.declared && column.optional ? 'null' : JSON.stringify(text)
  }

  const trimmed = text.trim()
  if (trimmed === '') {
    if (column.optional) return 'null'
    throw new Error('This field needs a value.')
  }

  switch (column.type) {
    case 'number':
      if (isNumber(trimmed)) return trimmed
      throw new Error('Type a number, such as 1200 or -42.50.')
    case 'date':
      // Whether that day exists is for the server to say.
      if (DATE.test(trimmed.replace(' ', 'T'))) return JSON.stringify(trimmed.replace(' ', 'T'))
      throw new Error('Type a date, such as 2027-01-31 or 2027-01-31 09:00.')
    case 'file':
      return JSON.stringify(trimmed)
    default:
      return checkJson(trimmed)
  }
}

/** Returns typed JSON in its compact form. Throws an error that says what is wrong with it. */
export function checkJson(text: string): string {
  try {
    JSON.parse(text)
  } catch (cause) {
    throw new Error(`This is not valid JSON: ${(cause as Error).message}.`, { cause })
  }

  return compactJson(text)
}

/**
 * Formats a `date` value in the browser's locale. A time with a zone is shown in the browser's
 * zone, and any other as it is written.
 */
export function formatDateValue(text: string): string {
  const { time, zone } = DATE.exec(text)?.groups ?? {}
  const moment = new Date(time && !zone ? `${text}Z` : text)
  if (Number.isNaN(moment.getTime())) return text

  return moment.toLocaleString(undefined, {
    dateStyle: 'medium',
    timeStyle: time ? 'short' : undefined,
    timeZone: zone ? undefined : 'UTC',
  })
}
