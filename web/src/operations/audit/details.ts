// Turns an audit entry's details into short lines of text.
import { formatDateTime, formatExactMoney } from '../../lib/format'

type Fields = Record<string, unknown>

const TIME_KEYS = new Set(['expiresAt', 'since', 'until'])

/**
 * Returns a line for each fact, such as "roles: finance, hr". Of a value before and after a change,
 * only the parts that differ are given, as "site: members → public".
 */
export function describeDetails(details: Fields): string[] {
  return describe([], details)
}

function describe(path: string[], value: unknown): string[] {
  if (!isFields(value)) return [line(path, formatValue(path, value))]

  if ('from' in value && 'to' in value) {
    const { from, to, ...rest } = value
    return [...describeChange(path, from, to), ...describe(path, rest)]
  }

  return Object.entries(value).flatMap(([key, inner]) => describe([...path, key], inner))
}

function describeChange(path: string[], from: unknown, to: unknown): string[] {
  if (JSON.stringify(from) === JSON.stringify(to)) return []
  if (!isFields(from) || !isFields(to)) {
    return [line(path, `${formatValue(path, from)} → ${formatValue(path, to)}`)]
  }

  const keys = Object.keys({ ...from, ...to })
  return keys.flatMap((key) => describeChange([...path, key], from[key], to[key]))
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

function line(path: string[], text: string): string {
  if (path.length === 0) return text

  // Deeper keys can be an app's own names, which must keep their spelling.
  const [first = '', ...rest] = path
  return `${[spellOut(first), ...rest].join(' › ')}: ${text}`
}

/** Turns a key such as `monthlyBudgetMicros` into "monthly budget". */
function spellOut(key: string): string {
  if (key === 'micros') return 'amount'
  return key.replace(/Micros$/, '').replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)
}

function formatValue(path: string[], value: unknown): string {
  const key = path.at(-1) ?? ''

  if (value == null || value === '') return 'none'
  if (typeof value === 'boolean') return value ? 'yes' : 'no'
  if (typeof value === 'number' && /micros$/i.test(key)) return formatExactMoney(value)
  if (typeof value === 'number' && TIME_KEYS.has(key)) return formatDateTime(value)
  if (Array.isArray(value)) return value.map((item) => formatValue(path, item)).join(', ') || 'none'

  return isFields(value) ? describe([], value).join(', ') : String(value)
}
