// The columns of a collection's table: its declared fields, and then any other that it holds.
import { useMemo, useState } from 'react'
import type { CollectionOverview, Doc } from '../api/data'

/** Documents need not be alike, so a collection may have any number of undeclared fields. */
const MAX_UNDECLARED_COLUMNS = 30

export type FieldType = NonNullable<CollectionOverview['fields']>[number]['type']

export interface Column {
  name: string
  type: FieldType
  /** Whether data.json declares the field. Otherwise `type` is that of a value that was seen. */
  declared: boolean
  optional: boolean
  /** The allowed values of a choice, as JSON. */
  choices: string[]
  /** The default, as JSON. */
  default?: string
}

/** The fields that documents were seen to have. The type is undefined if all were null. */
type SeenFields = ReadonlyMap<string, FieldType | undefined>

export const TYPE_LABELS: Record<FieldType, string> = {
  text: 'Text',
  number: 'Number',
  boolean: 'Yes or no',
  date: 'Date',
  choice: 'Choice',
  file: 'File',
  json: 'JSON',
}

/** Returns the columns. One stays where it was first seen, whichever documents are shown later. */
export function useColumns(fields: CollectionOverview['fields'], documents: Doc[]): Column[] {
  const [seen, setSeen] = useState<SeenFields>(new Map())
  const updated = addSeenFields(seen, documents)
  if (updated !== seen) setSeen(updated)

  return useMemo(() => buildColumns(fields, seen), [fields, seen])
}

/** Returns the type of a JSON value, or undefined if it is null or missing. */
export function typeOfJson(json: string | undefined): FieldType | undefined {
  if (json === undefined || json === 'null') return undefined
  if (json === 'true' || json === 'false') return 'boolean'
  if (json.startsWith('"')) return 'text'
  return /^[[{]/.test(json) ? 'json' : 'number'
}

/** Adds the fields of some documents to those seen before. Returns `seen` if none is new. */
function addSeenFields(seen: SeenFields, documents: Doc[]): SeenFields {
  const fields = new Map(seen)
  let changed = false

  for (const doc of documents) {
    for (const [name, json] of doc.fields) {
      const type = fields.get(name) ?? typeOfJson(json)
      changed ||= !fields.has(name) || type !== fields.get(name)
      fields.set(name, type)
    }
  }

  return changed ? fields : seen
}

/** Returns the declared fields in their order, and then the other fields that were seen. */
function buildColumns(fields: CollectionOverview['fields'], seen: SeenFields): Column[] {
  const declared = (fields ?? []).map((field): Column => ({
    name: field.name,
    type: field.type,
    declared: true,
    optional: field.optional,
    choices: (field.values ?? []).map((value) => JSON.stringify(value)),
    default: field.default == null ? undefined : JSON.stringify(field.default),
  }))

  const undeclared = [...seen]
    .filter(([name]) => !declared.some((column) => column.name === name))
    .slice(0, MAX_UNDECLARED_COLUMNS)
    .map(([name, type]) => undeclaredColumn(name, type ?? 'text'))

  return [...declared, ...undeclared]
}

export function undeclaredColumn(name: string, type: FieldType): Column {
  return { name, type, declared: false, optional: true, choices: [] }
}

/** Returns the column as it applies to one value. Where no type is declared, a value keeps its own. */
export function columnForValue(column: Column, json: string | undefined): Column {
  return column.declared ? column : { ...column, type: typeOfJson(json) ?? column.type }
}
