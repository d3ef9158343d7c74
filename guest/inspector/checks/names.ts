// Checks that a module exports the names that are imported from it, and fixes evident slips.
import type { ImportDeclaration, ImportDefaultSpecifier, ImportSpecifier } from '@babel/types'
import type { Exports } from '../exports'
import type { Project, Script } from '../project'
import { findSpelledAlike, nearestNames } from '../similar'
import { nameOf } from '../syntax'

/** One name of an import declaration, as in `import { imported as local }`. */
interface Binding {
  /** The exported name, which is `default` for a default import. */
  imported: string
  local: string
  isType: boolean
}

/**
 * Reports each name that an import needs and the module lacks. Where it is evident which export was
 * meant, the import is rewritten. `isUsed` says whether the script needs a local name at run time.
 */
export function checkImportedNames(
  project: Project,
  script: Script,
  declaration: ImportDeclaration,
  exports: Exports,
  isUsed: (local: string) => boolean,
): void {
  const from = `"${declaration.source.value}"`
  const missingExport = (name: string, line: number | undefined, cause: string) =>
    ({
      severity: 'error',
      code: 'missing_export',
      message: `${from} has no export named ${name}.`,
      path: script.path,
      line,
      cause,
    }) as const

  const bindings: Binding[] = []
  const corrected: string[] = []
  for (const specifier of declaration.specifiers) {
    if (specifier.type === 'ImportNamespaceSpecifier') continue

    const binding = readBinding(specifier)
    bindings.push(binding)
    if (exports.names.has(binding.imported) || binding.isType || !isUsed(binding.local)) continue

    const meant = evidentExport(binding, exports)
    if (meant) {
      corrected.push(binding.imported)
      binding.imported = meant
    } else {
      const line = specifier.loc?.start.line
      project.report(missingExport(binding.imported, line, guessedNameCause(binding, exports)))
    }
  }
  if (corrected.length === 0) return

  const text = `import ${formatBindings(bindings)} from `
  const line = declaration.loc?.start.line
  const finding = missingExport(corrected.join(' or '), line, `It should be: ${text}${from}`)

  // The offsets in an inline script are not the file's, and the new text has no `* as name`.
  const hasNamespace = bindings.length < declaration.specifiers.length
  if (script.inline || hasNamespace) {
    project.report(finding)
  } else {
    const edit = { start: declaration.start ?? 0, end: declaration.source.start ?? 0, text }
    project.fix(finding, edit, `It is now: ${text}${from}.`)
  }
}

function readBinding(specifier: ImportSpecifier | ImportDefaultSpecifier): Binding {
  const local = specifier.local.name
  if (specifier.type === 'ImportDefaultSpecifier') {
    return { imported: 'default', local, isType: false }
  }

  const imported = nameOf(specifier.imported) ?? ''
  return { imported, local, isType: specifier.importKind === 'type' }
}

/** Returns the name that an import asks for. That of a default import is its local one. */
function wantedName({ imported, local }: Binding): string {
  return imported === 'default' ? local : imported
}

/** Returns the export that was meant, if a default was mixed up or a letter has the wrong case. */
function evidentExport(binding: Binding, exports: Exports): string | undefined {
  if (binding.imported === exports.defaultName) return 'default'
  return findSpelledAlike(exports.names, wantedName(binding))
}

function guessedNameCause(binding: Binding, exports: Exports): string {
  const cause = 'The name was guessed, or the export is missing.'
  const nearest = nearestNames(exports.names, wantedName(binding)).join(', ')
  return nearest ? `${cause} The nearest exports are: ${nearest}.` : cause
}

/** Writes the part of an import between `import` and `from`. */
function formatBindings(bindings: Binding[]): string {
  const defaultBinding = bindings.find(({ imported, isType }) => imported === 'default' && !isType)
  const named = bindings.filter((binding) => binding !== defaultBinding).map(formatNamedBinding)

  const parts: string[] = []
  if (defaultBinding) parts.push(defaultBinding.local)
  if (named.length > 0) parts.push(`{ ${named.join(', ')} }`)
  return parts.join(', ')
}

function formatNamedBinding({ imported, local, isType }: Binding): string {
  const names = imported === local ? imported : `${imported} as ${local}`
  return isType ? `type ${names}` : names
}
