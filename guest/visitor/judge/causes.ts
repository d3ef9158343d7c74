// Names the likely cause of a runtime error, for whoever has to fix it.

const CAUSES: [RegExp, string][] = [
  [
    /React error #130\b/,
    'A component is undefined where it is rendered: its import or its export is wrong.',
  ],
  [
    /React error #31\b/,
    'An object is rendered as a child. Render its fields, or turn it into text.',
  ],
  [
    /React error #(185|301)\b/,
    'State is set during every render, or by an effect that depends on it.',
  ],
  [
    /React error #(300|310|321)\b/,
    'A hook is called conditionally, after an early return, or outside a component.',
  ],
  [/React error #299\b/, 'The element that React renders into is not in index.html.'],
  [
    /<Router>|useContext\(.*null|Cannot destructure property 'basename'/,
    'A hook or a link is used outside its router or provider.',
  ],
  [/allocation failed|out of memory/i, 'The page asks for more memory than a browser has to give.'],
  [/is not defined/, 'The name is used, but is neither declared nor imported.'],
  [
    /before initialization/,
    'The value is used above its declaration, or two files import each other.',
  ],
  [
    /properties of null/,
    'An element was looked for that the page does not have yet or at all, or a value is still null.',
  ],
  [/properties of undefined/, 'A value is used before it is set, or under a wrong name.'],
]

/** Matches the APIs that browsers offer only in a secure context. */
const SECURE_API = /randomUUID|subtle|digest|clipboard|writeText|serviceWorker|getUserMedia/
const LOCALHOST = /[./]localhost(:\d+)?$/

/** Returns the likely cause of an error with this message, on a page of `origin`. */
export function causeOf(message: string, origin: string): string {
  const isInsecure = origin.startsWith('http:') && !LOCALHOST.test(origin)
  if (isInsecure && SECURE_API.test(message)) {
    return (
      'Browsers offer this API only on https or localhost, ' +
      'and this app is served over plain http. Do without it.'
    )
  }

  const known = CAUSES.find(([pattern]) => pattern.test(message))
  return known?.[1] ?? 'This code throws while the page loads.'
}
