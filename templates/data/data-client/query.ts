// Filters and orders documents exactly as the host does, so that a change needs no new list.
import type { Doc, Query, Untyped } from './types'

export type AnyDoc = Doc<Untyped>

export interface Evaluator {
  matches(doc: AnyDoc): boolean
  /** Negative if `a` comes before `b` in the list. */
  compare(a: AnyDoc, b: AnyDoc): number
}

/** `dates` are the collection's `date` fields, whose values compare as moments. */
export function evaluator({ where, search, order }: Query<Untyped>, dates: string[]): Evaluator {
  const words = fold(search ?? '').match(/\S+/g) ?? []
  const descending = !order || order.startsWith('-')
  const orderedBy = order ? order.replace(/^-/, '') : 'id'

  function sortKey(doc: AnyDoc): unknown {
    const value = valueOf(doc, orderedBy)
    return dates.includes(orderedBy) ? toMoment(value) : value
  }

  function passes(doc: AnyDoc, name: string, test: unknown): boolean {
    const operators = typeof test === 'object' && test !== null ? test : { eq: test }
    return Object.entries(operators).every(([operator, operand]) =>
      meets(valueOf(doc, name), operator, [operand].flat(), dates.includes(name)),
    )
  }

  return {
    matches: (doc) =>
      Object.entries(where ?? {}).every(([name, test]) => passes(doc, name, test)) &&
      hasWords(doc, words),

    compare(a, b) {
      const first = sortKey(a)
      const second = sortKey(b)
      // Documents without the field come last, in either direction.
      if ((first === null) !== (second === null)) return first === null ? 1 : -1

      const ascending = compareValues(first, second) || compareTexts(a.id, b.id)
      return descending ? -ascending : ascending
    },
  }
}

/** A missing field counts as null, even one that has the name of something all objects inherit. */
function valueOf(doc: AnyDoc, name: string): unknown {
  return Object.hasOwn(doc, name) ? doc[name] : null
}

/** `operands` has one value, except for `in` and `nin`. */
function meets(value: unknown, operator: string, operands: unknown[], isDate: boolean): boolean {
  if (operator === 'contains') return contains(value, operands[0])

  // Against anything but dates, a date compares as text, so `{ lt: '2028' }` means what it says.
  if (isDate && operands.every((operand) => operand === null || toMoment(operand) !== null)) {
    return meets(toMoment(value), operator, operands.map(toMoment), false)
  }

  if (operator === 'eq' || operator === 'in') return operands.includes(value)
  if (operator === 'ne' || operator === 'nin') return !operands.includes(value)
  if (typeof value !== typeof operands[0]) return false

  const order = compareValues(value, operands[0])
  if (order === 0) return operator === 'lte' || operator === 'gte'
  return operator.startsWith(order < 0 ? 'lt' : 'gt')
}

function contains(value: unknown, operand: unknown): boolean {
  if (Array.isArray(value)) return value.includes(operand)
  if (typeof value !== 'string' || typeof operand !== 'string') return false
  return fold(value).includes(fold(operand))
}

function hasWords(doc: AnyDoc, words: string[]): boolean {
  if (words.length === 0) return true

  const texts = Object.entries(doc)
    .filter(([name]) => name !== 'id' && !name.startsWith('_'))
    // A file is found by its name.
    .flatMap(([name, value]) => doc._files?.[name]?.name ?? value)
    .filter((value) => typeof value === 'string')
    .map(fold)
  return words.every((word) => texts.some((text) => text.includes(word)))
}

/** The letters that have no accent to drop, but are typed as others. */
const PLAIN_LETTERS: Record<string, string> = {
  ß: 'ss',
  ø: 'o',
  æ: 'ae',
  œ: 'oe',
  ł: 'l',
  đ: 'd',
  ı: 'i',
  ς: 'σ',
}

/** Drops a text's case and accents. Each control character becomes a space. */
function fold(text: string): string {
  const letters = text.normalize('NFKD').replace(/\p{M}/gu, '')
  const lower = letters.replace(/\p{Cc}/gu, ' ').toLowerCase()
  return lower.replace(/[ßøæœłđıς]/g, (letter) => PLAIN_LETTERS[letter] ?? letter)
}

const DATE = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/

/** Returns a date's milliseconds, or null if it is no date. With no zone, it counts as UTC. */
function toMoment(value: unknown): number | null {
  const parts = typeof value === 'string' ? DATE.exec(value) : null
  if (!parts) return null

  const [, day, time = '00:00', zone = 'Z'] = parts
  const moment = Date.parse(`${day}T${time}${zone}`)
  return Number.isNaN(moment) ? null : moment
}

/** Lists and objects sort last, and are all equal. */
const TYPE_ORDER = ['boolean', 'number', 'string', 'object']

function compareValues(a: unknown, b: unknown): number {
  if (typeof a !== typeof b) return TYPE_ORDER.indexOf(typeof a) - TYPE_ORDER.indexOf(typeof b)
  if (typeof a === 'string') return compareTexts(a, b as string)
  return typeof a === 'object' ? 0 : Number(a) - Number(b)
}

/** Compares by code point. `<` compares UTF-16 units, and so would put 😀 before Ａ. */
function compareTexts(a: string, b: string): number {
  let index = 0
  while (index < a.length && a[index] === b[index]) index++
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1)
}
