// The table of a file's columns, in which each gets a field and a type or is left out.
import type { ReactNode } from 'react'
import type { CollectionOverview, ImportColumn, ImportOptions } from '../../api/data'
import { TYPE_LABELS } from '../columns'
import type { JsonMembers } from '../json'
import { unquote } from '../values'

const CHOOSABLE_TYPES = ['text', 'number', 'boolean', 'date', 'json'] as const
const MAX_SAMPLE_CHARS = 40

type Choices = ImportOptions['columns']
type Choice = ReturnType<Choices['get']>

interface Props {
  columns: ImportColumn[]
  sample: JsonMembers[]
  /** The collection's declared fields, which have their own types. */
  declared: CollectionOverview['fields']
  choices: Choices
  /** Whether the server has refused the columns, so that one with no field needs a decision. */
  isRefused: boolean
  onChange: (choices: Choices) => void
}

/** Shows what becomes of each column, with its first values as they will be stored. */
export function ImportColumns({ columns, choices, onChange, ...shared }: Props): ReactNode {
  return (
    <div className="card table import-columns" role="region" aria-label="Columns" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th>Column</th>
            <th>Field</th>
            <th>Type</th>
            <th>First values</th>
          </tr>
        </thead>
        <tbody>
          {columns.map((column) => (
            <ColumnRow
              key={column.header}
              {...shared}
              column={column}
              choice={choices.get(column.header)}
              onChoose={(choice) => onChange(new Map(choices).set(column.header, choice))}
            />
          ))}
        </tbody>
      </table>
    </div>
  )
}

interface RowProps extends Pick<Props, 'sample' | 'declared' | 'isRefused'> {
  column: ImportColumn
  choice: Choice
  onChoose: (choice: Exclude<Choice, undefined>) => void
}

function ColumnRow({ column, choice, sample, declared, isRefused, onChoose }: RowProps): ReactNode {
  const { header } = column
  const field = choice?.field ?? column.field ?? ''
  const type = choice?.type ?? column.type
  const isKept = choice === undefined ? column.field !== null || isRefused : choice !== null

  return (
    <tr>
      <td>
        <label className="row">
          <input
            type="checkbox"
            checked={isKept}
            onChange={(event) => onChoose(event.target.checked ? {} : null)}
          />
          <span className="clip" title={header}>
            {header}
          </span>
        </label>
      </td>
      {isKept ? (
        <>
          <td>
            {declared ? (
              <select
                aria-label={`Field of ${header}`}
                aria-invalid={field === ''}
                value={field}
                onChange={(event) => onChoose({ field: event.target.value })}
              >
                {field === '' && <option value="">Choose…</option>}
                {declared.map(({ name }) => (
                  <option key={name} value={name}>
                    {name}
                  </option>
                ))}
              </select>
            ) : (
              <input
                aria-label={`Field of ${header}`}
                value={field}
                autoCapitalize="off"
                autoComplete="off"
                spellCheck={false}
                onChange={(event) => onChoose({ ...choice, field: event.target.value })}
              />
            )}
          </td>
          <td>
            {declared ? (
              field !== '' && TYPE_LABELS[type]
            ) : (
              <select
                aria-label={`Type of ${header}`}
                value={type}
                onChange={({ target }) =>
                  onChoose({ ...choice, type: target.value as ImportColumn['type'] })
                }
              >
                {CHOOSABLE_TYPES.map((name) => (
                  <option key={name} value={name}>
                    {TYPE_LABELS[name]}
                  </option>
                ))}
              </select>
            )}
          </td>
          <td className="samples clip">{column.field !== null && samples(sample, column.field)}</td>
        </>
      ) : (
        <td colSpan={3}>Left out</td>
      )}
    </tr>
  )
}

function samples(rows: JsonMembers[], field: string): ReactNode {
  return rows
    .flatMap((row) => row.get(field) ?? [])
    .map((json, index) => <span key={index}>{unquote(json).slice(0, MAX_SAMPLE_CHARS)}</span>)
}
