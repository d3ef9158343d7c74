// The options of one file's import, its preview, and the button that carries it out.
import { useMutation } from '@tanstack/react-query'
import { LoaderCircle } from 'lucide-react'
import { type FormEvent, type ReactNode, useState } from 'react'
import { ApiError, hasErrorCode } from '../../api/client'
import {
  type CollectionOverview,
  type DataSetRef,
  importFile,
  type ImportOptions,
} from '../../api/data'
import { pluralize } from '../../lib/format'
import { Field } from '../../ui/controls'
import { ErrorNotice } from '../../ui/States'
import { ImportColumns } from './ImportColumns'
import { useImportPreview } from './useImportPreview'

const NEW_COLLECTION = ''
const COLLECTION_NAME = /^[A-Za-z0-9_-]{1,64}$/
const NO_CHOICES: ImportOptions['columns'] = new Map()

/** The options that settle a file that can be read in two ways. */
const QUESTIONS = [
  {
    option: 'decimal',
    label: 'Numbers are written',
    answers: { point: '1,234.5 (decimal point)', comma: '1.234,5 (decimal comma)' },
  },
  {
    option: 'dates',
    label: 'Dates are written',
    answers: { dmy: '31/01/2027 (day first)', mdy: '01/31/2027 (month first)' },
  },
] as const

export interface ImportTarget {
  dataSet: DataSetRef
  collections: CollectionOverview[]
  /** The collection that is open, if there is one. */
  current: string | undefined
  onImported: (collection: string, change: string | undefined) => void
  onClose: () => void
}

/** Previews a file's import. `children` come first, and name the file. */
export function ImportForm({
  dataSet,
  collections,
  current,
  file,
  children,
  onImported,
  onClose,
}: ImportTarget & { file: File; children: ReactNode }): ReactNode {
  const [newName, setNewName] = useState(() => suggestName(file))
  const namesake = collections.find(({ name }) => name === newName)
  const [chosen, setChosen] = useState(namesake?.name ?? current ?? NEW_COLLECTION)
  const collection = chosen === NEW_COLLECTION ? newName : chosen
  const existing = collections.find(({ name }) => name === collection)
  const target = COLLECTION_NAME.test(collection) ? { ...dataSet, collection } : undefined

  const [options, setOptions] = useState<ImportOptions>({ columns: NO_CHOICES })
  const { report, outline, sample, isLoading, ...preview } = useImportPreview(target, file, options)

  const run = useMutation({
    mutationFn: () => importFile({ ...dataSet, collection }, file, options),
    onSuccess: ({ change }) => onImported(collection, change ?? undefined),
  })

  const error = run.error ?? preview.error
  const refusedOption = error instanceof ApiError ? error.field : undefined

  function changeOptions(change: Partial<ImportOptions>): void {
    setOptions({ ...options, ...change })
    run.reset()
  }

  function submit(event: FormEvent): void {
    event.preventDefault()
    run.mutate()
  }

  return (
    <form className="import stack" onSubmit={submit}>
      <div className="stack scrolling">
        {children}
        <div className="import-options">
          <Choice
            label="Into"
            value={chosen}
            options={[
              ...collections.map(({ name }) => [name, name] as const),
              [NEW_COLLECTION, 'A new collection…'],
            ]}
            onChange={(name) => {
              setChosen(name)
              changeOptions({ columns: NO_CHOICES })
            }}
          />
          {chosen === NEW_COLLECTION && (
            <Field
              label="Name"
              value={newName}
              aria-invalid={!target}
              autoCapitalize="off"
              autoComplete="off"
              spellCheck={false}
              onChange={(event) => setNewName(event.target.value)}
            />
          )}
          {outline && outline.sheets.length > 1 && (
            <Choice
              label="Sheet"
              value={options.sheet ?? outline.sheet ?? undefined}
              options={outline.sheets.map((name) => [name, name])}
              onChange={(sheet) => changeOptions({ sheet, columns: NO_CHOICES })}
            />
          )}
          {QUESTIONS.filter(({ option }) => options[option] || refusedOption === option).map(
            ({ option, label, answers }) => (
              <Choice
                key={option}
                label={label}
                value={options[option]}
                options={Object.entries(answers)}
                onChange={(answer) => changeOptions({ [option]: answer })}
              />
            ),
          )}
        </div>
        {!target && (
          <p className="bad-text small-text" role="alert">
            A collection’s name has 1 to 64 characters from A-Z, a-z, 0-9, _ and -.
          </p>
        )}
        <ErrorNotice
          error={error && refusedOption ? pointAtControls(error) : error}
          retry={hasErrorCode(preview.error, 'unreachable') ? preview.retry : undefined}
        />
        {outline && outline.columns.length > 0 && (
          <ImportColumns
            columns={outline.columns}
            sample={sample}
            declared={existing?.fields}
            choices={options.columns}
            isRefused={refusedOption === 'columns'}
            onChange={(columns) => changeOptions({ columns })}
          />
        )}
        {report?.notes.map((note) => (
          <p key={note} className="muted small-text">
            {note}
          </p>
        ))}
      </div>
      <div className="actions">
        <p className="apart row muted small-text" role="status">
          {(isLoading || run.isPending) && (
            <LoaderCircle size={14} className="mark running" aria-hidden />
          )}
          {describeProgress(isLoading, run.isPending, existing)}
        </p>
        <button type="button" className="button" disabled={run.isPending} onClick={onClose}>
          Cancel
        </button>
        <button className="button primary" disabled={!report?.rows || run.isPending}>
          {report ? `Import ${pluralize(report.rows, 'row')}` : 'Import'}
        </button>
      </div>
    </form>
  )
}

/** A labelled list to choose from. With no value, it asks for one. */
function Choice({
  label,
  value,
  options,
  onChange,
}: {
  label: string
  value: string | undefined
  options: (readonly [value: string, label: string])[]
  onChange: (value: string) => void
}): ReactNode {
  return (
    <label className="field">
      {label}
      <select
        aria-label={label}
        value={value ?? ''}
        onChange={(event) => onChange(event.target.value)}
      >
        {value === undefined && <option value="">Choose…</option>}
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  )
}

/** The server's advice names the API's parameters, which are controls here. */
function pointAtControls({ message }: Error): Error {
  return new Error(
    message
      .replace(/Set `(decimal|dates)` to [^"]*$/, 'Choose above how the file writes them.')
      .replace(/`columns`(?=[^"]*$)/, 'the list below'),
  )
}

function describeProgress(
  isReading: boolean,
  isImporting: boolean,
  existing: CollectionOverview | undefined,
): string {
  if (isImporting) return 'Importing…'
  if (isReading) return 'Reading the file…'
  if (!existing?.documents) return ''
  return `“${existing.name}” keeps the ${pluralize(existing.documents, 'row')} that it has.`
}

/** Makes a collection's name from a file's, such as `stock-2027` from "Stock 2027.xlsx". */
function suggestName(file: File): string {
  const stem = file.name.replace(/\.[^.]*$/, '').normalize('NFKD')
  const words = stem.replace(/\p{M}/gu, '').match(/\w+/g) ?? ['imported']
  return words.join('-').toLowerCase().slice(0, 64)
}
