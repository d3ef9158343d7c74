// Finds the files whose effects would be different in a quick build.
import type { Plugin } from 'vite'
import type { Vite } from '../vite/config'

type CssDetector = Pick<Vite, 'isCSSRequest'>

/** Returns a plugin that fails the build at the first of the project's files that is such a one. */
export function refuseSideEffectsPlugin(vite: CssDetector): Plugin {
  function transform(code: string, id: string): null {
    const isChecked = !id.includes('/node_modules/') && !id.endsWith('.html')
    if (isChecked && loadsCodeForEffects(vite, id, code)) {
      throw new Error(`${id} runs code for its effects`)
    }
    return null
  }

  return { name: 'appkiln:effects', enforce: 'pre', transform }
}

/** Returns whether a script or a stylesheet loads code only to have it run. */
export function loadsCodeForEffects(vite: CssDetector, id: string, code: string): boolean {
  // Node loads a module only once, so a change to the project's Tailwind plugin would be missed.
  if (vite.isCSSRequest(id)) return /@(plugin|config)\s+["']([./]|@\/)/.test(code)

  // A quick build loads packages before the app's own code, whatever the order of the imports.
  const bareImports = [...code.matchAll(/\bimport\s*["']([^"']+)["']/g)]
  return bareImports.some(([, specifier = '']) => !vite.isCSSRequest(specifier))
}
