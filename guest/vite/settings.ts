// What we add to a project's own Vite configuration, for the full build and the quick one alike.
import path from 'node:path'
import type * as ViteModule from 'vite'

export type Vite = typeof ViteModule

export const root = process.cwd()

/** The project's own, which may be as old as Vite 3. */
export async function loadVite(): Promise<Vite> {
  return (await import(root + '/node_modules/vite/dist/node/index.js')) as Vite
}

export function settings(
  vite: Vite,
  outDir: string,
  base: string,
  marked: boolean,
): ViteModule.InlineConfig {
  return {
    root,
    clearScreen: false,
    base: base + '/',
    // Before Vite 8 there is no parser for JSX to be had.
    plugins: [marked && 'Visitor' in vite && markSources(vite), !!base && baseRouter(base)],
    build: {
      outDir,
      emptyOutDir: true,
      // For the browser check, which names the line that threw. They are not served.
      sourcemap: 'hidden',
      // A preview's build does not read the thousand icons that an app leaves unused.
      rolldownOptions: {
        experimental: { lazyBarrel: marked },
        output: { sourcemapExcludeSources: true },
      },
      reportCompressedSize: false,
      chunkSizeWarningLimit: Infinity,
    },
  }
}

/** By file, for a process that builds again. */
const markings = new Map<string, { code: string; marked: string | null }>()

/** Marks each HTML element in JSX with its file and line, so that a click in the preview leads to its source. */
function markSources(vite: Vite): ViteModule.Plugin {
  function transform(code: string, id: string): { code: string; map: null } | null {
    const file = path.relative(root, id)
    if (!/\.[jt]sx$/.test(file) || file.includes('node_modules/') || /["&]/.test(file)) return null
    if (markings.get(file)?.code !== code)
      markings.set(file, { code, marked: mark(vite, file, code) })
    const marked = markings.get(file)?.marked
    return marked ? { code: marked, map: null } : null
  }
  return { name: 'appkiln:sources', enforce: 'pre', transform }
}

function mark(vite: Vite, file: string, code: string): string | null {
  const { program, errors } = vite.parseSync(file, code)
  if (errors.length > 0) return null
  const ends: number[] = []
  new vite.Visitor({
    JSXOpeningElement({ name }) {
      if (name.type === 'JSXIdentifier' && /^[a-z]/.test(name.name)) ends.push(name.end)
    },
  }).visit(program)
  // three.js takes a hyphenated attribute of its own elements for a path of properties, and throws.
  if (
    code.includes('@react-three/') ||
    /<(mesh|primitive|instancedMesh|\w+(Light|Geometry|Material))\b/.test(code)
  )
    return null
  let [marked, from, line] = ['', 0, 1]
  for (const end of ends.sort((a, b) => a - b)) {
    const part = code.slice(from, end)
    line += part.split('\n').length - 1
    marked += `${part} data-kiln-source="${file}:${line}"`
    from = end
  }
  return marked + code.slice(from)
}

/** Under a base path, React Router gets it as its `basename` unless the app gives one. */
function baseRouter(base: string): ViteModule.Plugin {
  const wrapper = '\0based:'
  return {
    name: 'appkiln:base',
    enforce: 'pre',
    resolveId: (name, from = '') =>
      /^react-router(-dom)?$/.test(name) && !/node_modules\/|based:/.test(from)
        ? wrapper + name
        : null,
    load: (id) => {
      if (!id.startsWith(wrapper)) return null
      const [name, basename] = [id.slice(wrapper.length), base].map((text) => JSON.stringify(text))
      return `import { createElement } from 'react'
        import * as router from ${name}
        export * from ${name}
        export const BrowserRouter = (props) => createElement(router.BrowserRouter, { basename: ${basename}, ...props })
        export const createBrowserRouter = (routes, given) => router.createBrowserRouter(routes, { basename: ${basename}, ...given })`
    },
  }
}
