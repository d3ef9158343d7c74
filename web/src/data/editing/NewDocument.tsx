// The dialog that adds a document.
import { useIsMutating, useMutation } from '@tanstack/react-query'
import {
  type FormEvent,
  type KeyboardEvent,
  type ReactNode,
  useId,
  useLayoutEffect,
  useRef,
  useState,
} from 'react'
import { ApiError } from '../../api/client'
import { type CollectionRef, createDocument } from '../../api/data'
import { useStoreValue } from '../../lib/store'
import { UserStore } from '../../lib/userStore'
import { Dialog, type DialogControl } from '../../ui/Dialog'
import { ErrorNotice } from '../../ui/States'
import { type Column, TYPE_LABELS } from '../columns'
import { indentJson, type JsonMembers, stringifyMembers } from '../json'
import { type Draft, parseDraftText, toDraftText } from '../values'
import { collectionKey } from '../view'
import { JsonFields, parseFields } from './EditDocument'
import { UPLOAD_KEY } from './FileInput'
import { ValueInput } from './ValueInput'

/** What is typed for each collection's new document. It outlasts a dialog closed by accident. */
const forms = new UserStore<{ drafts: ReadonlyMap<string, Draft>; json?: string }>('newDocument', {
  drafts: new Map(),
})

interface Props extends DialogControl {
  source: CollectionRef
  columns: Column[]
  /** Whether data.json declares the fields. Otherwise any JSON object can be added. */
  isDeclared: boolean
  onAdded: (id: string) => void
}

/** Asks for a value of each field, and shows each refusal beside the field that it is about. */
export function NewDocument({ source, columns, isDeclared, onAdded, ...dialog }: Props): ReactNode {
  const key = collectionKey(source)
  const fields = columns.filter(({ declared }) => declared === isDeclared)
  const { drafts, json = fields.length === 0 ? '{}' : undefined } = useStoreValue(forms, key)
  const isUploading = useIsMutating({ mutationKey: UPLOAD_KEY }) > 0

  const [typingErrors, setTypingErrors] = useState<ReadonlyMap<string, string>>(new Map())
  const create = useMutation({
    mutationFn: async (read: () => JsonMembers) => createDocument(source, read()),
    onSuccess(id) {
      forms.clear(key)
      onAdded(id)
    },
  })

  const refused = create.error instanceof ApiError ? create.error.field : undefined
  const isAtField = json === undefined && fields.some(({ name }) => name === refused)
  const errorOf = (name: string): string | undefined =>
    typingErrors.get(name) ?? (name === refused ? create.error?.message : undefined)

  const form = useRef<HTMLFormElement>(null)
  useLayoutEffect(() => {
    form.current?.querySelector<HTMLElement>('[aria-describedby]')?.focus()
  }, [typingErrors, create.error])

  /** Returns the fields that are filled in, or undefined after showing what is wrong with them. */
  function readForm(): JsonMembers | undefined {
    const { values, errors } = readDrafts(fields, drafts)
    setTypingErrors(errors)
    return errors.size === 0 ? values : undefined
  }

  function submit(event: FormEvent): void {
    event.preventDefault()
    if (create.isPending || isUploading) return
    if (json !== undefined) return create.mutate(() => parseFields(json))

    const values = readForm()
    if (values) create.mutate(() => values)
  }

  function switchToJson(): void {
    const values = readForm()
    if (values) forms.set(key, { drafts, json: indentJson(stringifyMembers(values)) })
  }

  function change(name: string, draft: Draft): void {
    // An upload ends later than the render that started it, so the store is read again.
    forms.set(key, { drafts: new Map(forms.get(key).drafts).set(name, draft) })
  }

  function cancel(): void {
    forms.clear(key)
    dialog.onClose()
  }

  return (
    <Dialog
      title={`Add a row to “${source.collection}”`}
      description={`It goes into the ${source.app}’s data, with you as its creator.`}
      width="medium"
      {...dialog}
    >
      <form ref={form} className="stack scrolling" onSubmit={submit} onKeyDown={submitOnEnter}>
        {json === undefined ? (
          fields.map((column) => (
            <FormField
              key={column.name}
              source={source}
              column={column}
              draft={draftOf(column, drafts)}
              error={errorOf(column.name)}
              onChange={(draft) => change(column.name, draft)}
            />
          ))
        ) : (
          <JsonFields value={json} onChange={(text) => forms.set(key, { drafts, json: text })} />
        )}
        <ErrorNotice error={isAtField ? null : create.error} />
        <div className="actions">
          {!isDeclared && json === undefined && (
            <button type="button" className="button apart" onClick={switchToJson}>
              Write as JSON
            </button>
          )}
          <button type="button" className="button" onClick={cancel}>
            Cancel
          </button>
          <button className="button primary" disabled={create.isPending || isUploading}>
            Add
          </button>
        </div>
      </form>
    </Dialog>
  )
}

function FormField({
  error,
  ...input
}: {
  source: CollectionRef
  column: Column
  draft: Draft
  error: string | undefined
  onChange: (draft: Draft) => void
}): ReactNode {
  const { name, type, optional } = input.column
  const errorId = useId()
  const aria = {
    'aria-label': name,
    'aria-invalid': error !== undefined,
    'aria-describedby': error && errorId,
  }

  return (
    <div className="field value-field">
      <div className="row">
        <span className="clip">{name}</span>
        <span className="muted push">
          {TYPE_LABELS[type]}
          {optional && ', optional'}
        </span>
      </div>
      <ValueInput {...input} aria={aria} />
      {error && (
        <p id={errorId} className="bad-text" role="alert">
          {error}
        </p>
      )}
    </div>
  )
}

/** Makes Enter submit from a field's text area too, as it does in a cell. */
function submitOnEnter(event: KeyboardEvent<HTMLFormElement>): void {
  const isInField = (event.target as Element).matches('.value-field textarea')
  if (isInField && event.key === 'Enter' && !event.shiftKey && !event.nativeEvent.isComposing) {
    event.preventDefault()
    event.currentTarget.requestSubmit()
  }
}

function draftOf(column: Column, drafts: ReadonlyMap<string, Draft>): Draft {
  const startsAsNo = column.type === 'boolean' && !column.optional
  const initial = column.default ?? (startsAsNo ? 'false' : undefined)
  return drafts.get(column.name) ?? { text: toDraftText(column, initial) }
}

/** Converts the drafts to JSON. A blank optional field is left out, unless it has a default. */
function readDrafts(
  columns: Column[],
  drafts: ReadonlyMap<string, Draft>,
): { values: JsonMembers; errors: ReadonlyMap<string, string> } {
  const values = new Map<string, string>()
  const errors = new Map<string, string>()

  for (const column of columns) {
    const { text } = draftOf(column, drafts)
    const mayBeLeftOut = column.optional && column.default === undefined
    if (text === '' && mayBeLeftOut) continue

    try {
      values.set(column.name, parseDraftText(column, text))
    } catch (error) {
      errors.set(column.name, (error as Error).message)
    }
  }

  return { values, errors }
}
