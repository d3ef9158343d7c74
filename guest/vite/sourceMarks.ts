// A Vite plugin that marks each HTML element in JSX with its file and line, so that a click in the
// preview leads to its source.
import path from 'node:path'
import type * as ViteModule from 'vite'

/** The parts of Vite 8 that parse JSX. */
type Parser = Pick<typeof ViteModule, 'parseSync' | 'Visitor'>

/** Matches the elements of three.js. They have lower-case names, as HTML's do. */
const THREE_ELEMENT = /<(mesh|primitive|instancedMesh|\w+(Light|Geometry|Material))\b/

/** The last result for each file, for a process that builds again. */
const cache = new Map<string, { code: string; marked: string | null }>()

/** Returns a plugin that marks the JSX files of the project in `root`. */
export function sourceMarksPlugin(parser: Parser, root: string): ViteModule.Plugin {
  function transform(code: string, id: string): { code: string; map: null } | null {
    const file = path.relative(root, id)
    if (!/\.[jt]sx$/.test(file) || file.includes('node_modules/')) return null
    // Such a name could not be written in an attribute as it is.
    if (/["&]/.test(file)) return null

    let cached = cache.get(file)
    if (cached?.code !== code) {
      cached = { code, marked: addSourceMarks(parser, file, code) }
      cache.set(file, cached)
    }
    return cached.marked ? { code: cached.marked, map: null } : null
  }

  return { name: 'appkiln:sources', enforce: 'pre', transform }
}

/** Adds a `data-kiln-source` attribute to each HTML element. Returns null to leave a file alone. */
export function addSourceMarks(parser: Parser, file: string, code: string): string | null {
  // three.js takes an attribute with a hyphen for a path of properties, and throws.
  if (code.includes('@react-three/') || THREE_ELEMENT.test(code)) return null

  const { program, errors } = parser.parseSync(file, code)
  if (errors.length > 0) return null

  const tagNameEnds: number[] = []
  const visitor = new parser.Visitor({
    JSXOpeningElement({ name }) {
      if (name.type === 'JSXIdentifier' && /^[a-z]/.test(name.name)) tagNameEnds.push(name.end)
    },
  })
  visitor.visit(program)

  let marked = ''
  let copiedUpTo = 0
  let line = 1
  for (const end of tagNameEnds.sort((a, b) => a - b)) {
    const text = code.slice(copiedUpTo, end)
    line += text.split('\n').length - 1
    marked += `${text} data-kiln-source="${file}:${line}"`
    copiedUpTo = end
  }
  return marked + code.slice(copiedUpTo)
}
