// JSON handled as text. Parsing it would round long numbers, write 1.0 as 1, and move keys that
// look like numbers. Every function here takes valid JSON.

/** An object's members: each name with the JSON text of its value. */
export type JsonMembers = ReadonlyMap<string, string>

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},:]|[^\s"[\]{},:]+/g

const isOpening = (token: string | undefined): boolean => token === '{' || token === '['
const isClosing = (token: string | undefined): boolean => token === '}' || token === ']'

/**
 * Splits a list into its items, or an object into its names and values in turn. Each is compact
 * JSON.
 */
export function splitJson(json: string): string[] {
  const parts: string[] = []
  let part = ''
  let depth = 0

  for (const token of json.match(TOKEN)?.slice(1, -1) ?? []) {
    if (depth === 0 && (token === ',' || token === ':')) continue
    if (isOpening(token)) depth++
    if (isClosing(token)) depth--
    part += token
    if (depth === 0) {
      parts.push(part)
      part = ''
    }
  }

  return parts
}

/** Splits a JSON object into its members, without parsing their values. */
export function parseMembers(json: string): JsonMembers {
  const parts = splitJson(json)
  const members = new Map<string, string>()
  for (let index = 0; index < parts.length; index += 2) {
    members.set(JSON.parse(parts[index]!), parts[index + 1]!)
  }

  return members
}

/** Joins members into a compact JSON object. */
export function stringifyMembers(members: Iterable<readonly [string, string]>): string {
  return `{${Array.from(members, ([name, value]) => `${JSON.stringify(name)}:${value}`).join(',')}}`
}

/** Removes the white space between tokens. */
export function compactJson(json: string): string {
  return (json.match(TOKEN) ?? []).join('')
}

/** Lays JSON out as `JSON.stringify(value, null, 2)` does. */
export function indentJson(json: string): string {
  const tokens = json.match(TOKEN) ?? []
  let text = ''
  let depth = 0

  for (const [index, token] of tokens.entries()) {
    const previous = tokens[index - 1]
    if (isClosing(token)) depth--
    const startsLine = isClosing(token)
      ? !isOpening(previous)
      : isOpening(previous) || previous === ','
    if (startsLine) text += `\n${'  '.repeat(depth)}`
    text += token === ':' ? ': ' : token
    if (isOpening(token)) depth++
  }

  return text
}
