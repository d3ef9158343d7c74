// JSON handled as text. Parsing it would round long numbers, write 1.0 as 1, and move keys that look like numbers.
// Every function here takes valid JSON.

/** An object's members: each name with the JSON of its value. */
export type Members = ReadonlyMap<string, string>

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},:]|[^\s"[\]{},:]+/g

const opens = (token: string | undefined): boolean => token === '{' || token === '['
const closes = (token: string | undefined): boolean => token === '}' || token === ']'

/** Splits a list into its items, or an object into its names and values in turn. Each is compact JSON. */
export function split(json: string): string[] {
  const parts: string[] = []
  let part = ''
  let depth = 0

  for (const token of json.match(TOKEN)?.slice(1, -1) ?? []) {
    if (depth === 0 && (token === ',' || token === ':')) continue
    if (opens(token)) depth++
    if (closes(token)) depth--
    part += token
    if (depth === 0) {
      parts.push(part)
      part = ''
    }
  }
  return parts
}

export function membersOf(json: string): Members {
  const parts = split(json)
  const members = new Map<string, string>()
  for (let index = 0; index < parts.length; index += 2)
    members.set(JSON.parse(parts[index]!), parts[index + 1]!)
  return members
}

export function objectOf(members: Iterable<readonly [string, string]>): string {
  return `{${Array.from(members, ([name, value]) => `${JSON.stringify(name)}:${value}`).join(',')}}`
}

/** Lays JSON out as `JSON.stringify(value, null, 2)` does. */
export function indent(json: string): string {
  const tokens = json.match(TOKEN) ?? []
  let text = ''
  let depth = 0

  for (const [index, token] of tokens.entries()) {
    const previous = tokens[index - 1]
    if (closes(token)) depth--
    const startsLine = closes(token) ? !opens(previous) : opens(previous) || previous === ','
    if (startsLine) text += `\n${'  '.repeat(depth)}`
    text += token === ':' ? ': ' : token
    if (opens(token)) depth++
  }
  return text
}
