// The conditions of the table's filter, and the `where` that they stand for.
import type { Column } from '../columns'
import { stringifyMembers } from '../json'
import { isNumber, unquote } from '../values'

const DAY_MS = 864e5

export const OPERATOR_LABELS = {
  contains: 'contains',
  is: 'is',
  isNot: 'is not',
  atLeast: 'is at least',
  atMost: 'is at most',
  on: 'is on',
  from: 'is on or after',
  before: 'is before',
  empty: 'is empty',
  filled: 'is not empty',
}

export type Operator = keyof typeof OPERATOR_LABELS

/** One condition on one field. */
export interface Condition {
  field: string
  /** Says the condition in words, such as "title contains milk". */
  label: string
  /** The server's operators, each with its operands as JSON. Only `in` and `nin` have several. */
  tests: Record<string, string[]>
}

/** Returns the operators that suit a column. The first is the usual one. */
export function operatorsFor({ type, declared }: Column): Operator[] {
  const presence: Operator[] = ['empty', 'filled']
  const comparisons: Operator[] = ['is', 'isNot', 'atLeast', 'atMost']

  // Where no type is declared, other documents may hold values of any other.
  if (type === 'text' || type === 'json') return ['contains', ...comparisons, ...presence]
  if (!declared) return [...comparisons, 'contains', ...presence]

  if (type === 'number') return [...comparisons, ...presence]
  if (type === 'date') return ['on', 'from', 'before', ...presence]
  return type === 'file' ? presence : ['is', 'isNot', ...presence]
}

export function needsValue(operator: Operator): boolean {
  return operator !== 'empty' && operator !== 'filled'
}

/** Builds a condition from what was typed or chosen in the filter. */
export function buildCondition(column: Column, operator: Operator, value: string): Condition {
  const typed = column.type === 'choice' ? unquote(value) : value
  const words = [column.name, OPERATOR_LABELS[operator]]
  if (needsValue(operator)) words.push(typed)

  return { field: column.name, label: words.join(' '), tests: buildTests(column, operator, typed) }
}

/** Adds a condition, in place of any that `where` cannot hold beside it. */
export function addCondition(conditions: Condition[], added: Condition): Condition[] {
  const isReplaced = ({ field, label, tests }: Condition): boolean =>
    field === added.field &&
    (label === added.label || Object.keys(tests).some((op) => op !== 'nin' && op in added.tests))

  return [...conditions.filter((condition) => !isReplaced(condition)), added]
}

/** Returns the `where` that matches all of the conditions, or undefined if there are none. */
export function buildWhere(conditions: Condition[]): string | undefined {
  if (conditions.length === 0) return undefined

  const fields = new Map<string, Condition['tests']>()
  for (const { field, tests } of conditions) {
    const merged = fields.get(field) ?? {}
    for (const [op, operands] of Object.entries(tests)) {
      merged[op] = [...(merged[op] ?? []), ...operands]
    }
    fields.set(field, merged)
  }

  return stringifyMembers([...fields].map(([field, tests]) => [field, stringifyTests(tests)]))
}

function stringifyTests(tests: Condition['tests']): string {
  return stringifyMembers(
    Object.entries(tests).map(([op, operands]) => {
      const json = operands.join(',')
      return [op, op === 'in' || op === 'nin' ? `[${json}]` : json]
    }),
  )
}

function buildTests(column: Column, operator: Operator, typed: string): Condition['tests'] {
  const text = JSON.stringify(typed)
  const literal = typed.trim()
  const blanks = column.type === 'date' ? ['null'] : ['null', '""']

  // The table shows 7 and "7" alike, so a condition on either is one on both.
  const isLiteral = isNumber(literal) || literal === 'true' || literal === 'false'
  const spellings = isLiteral ? [literal, text] : [text]

  const holdsOnlyText = column.declared && column.type === 'text'
  const bound = isNumber(literal) && !holdsOnlyText ? literal : text

  switch (operator) {
    case 'contains':
      return { contains: [text] }
    case 'is':
      return { in: spellings }
    case 'isNot':
      return { nin: spellings }
    case 'atLeast':
      return { gte: [bound] }
    case 'atMost':
      return { lte: [bound] }
    case 'on':
      return { gte: [text], lt: [JSON.stringify(dayAfter(typed))] }
    case 'from':
      return { gte: [text] }
    case 'before':
      return { lt: [text] }
    case 'empty':
      return { in: blanks }
    case 'filled':
      return { nin: blanks }
  }
}

function dayAfter(day: string): string {
  return new Date(Date.parse(day) + DAY_MS).toISOString().slice(0, 10)
}
