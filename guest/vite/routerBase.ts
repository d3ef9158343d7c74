// A Vite plugin that makes React Router work in an app that is served under a base path.
import type { Plugin } from 'vite'

/** Starts the id of a module that wraps React Router. The package's name follows. */
const WRAPPER_PREFIX = '\0based:'

/** Returns a plugin that gives the app's router `base` as its `basename`, unless it sets one. */
export function routerBasePlugin(base: string): Plugin {
  return {
    name: 'appkiln:base',
    enforce: 'pre',
    resolveId(specifier, importer = '') {
      const isRouter = /^react-router(-dom)?$/.test(specifier)
      const isFromApp = !/node_modules\/|based:/.test(importer)
      return isRouter && isFromApp ? WRAPPER_PREFIX + specifier : null
    },
    load(id) {
      if (!id.startsWith(WRAPPER_PREFIX)) return null
      return wrapperSource(id.slice(WRAPPER_PREFIX.length), base)
    },
  }
}

function wrapperSource(packageName: string, base: string): string {
  const from = JSON.stringify(packageName)
  const basename = JSON.stringify(base)
  return `import { createElement } from 'react'
    import * as router from ${from}
    export * from ${from}
    export const BrowserRouter = (props) =>
      createElement(router.BrowserRouter, { basename: ${basename}, ...props })
    export const createBrowserRouter = (routes, options) =>
      router.createBrowserRouter(routes, { basename: ${basename}, ...options })`
}
