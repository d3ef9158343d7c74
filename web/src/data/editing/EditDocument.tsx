// The dialog that edits a document's fields as JSON.
import { useMutation } from '@tanstack/react-query'
import { type FormEvent, type ReactNode, useState } from 'react'
import { hasErrorCode } from '../../api/client'
import { type CollectionRef, type Doc, fetchDocument, replaceDocument } from '../../api/data'
import { formatDateTime } from '../../lib/format'
import { Dialog, type DialogControl } from '../../ui/Dialog'
import { ErrorNotice } from '../../ui/States'
import { indentJson, type JsonMembers, parseMembers, stringifyMembers } from '../json'
import { checkJson } from '../values'
import { explainFailure } from './cellEdits'

/** Edits a document. Saving never overwrites a change that the owner has not been shown. */
export function EditDocument({
  source,
  doc,
  ...dialog
}: { source: CollectionRef; doc: Doc } & DialogControl): ReactNode {
  const [text, setText] = useState(() => formatFields(doc))
  const [newer, setNewer] = useState<Doc>()
  const { id, _version, _updatedAt } = newer ?? doc
  const save = useMutation({
    async mutationFn() {
      try {
        await replaceDocument(source, newer ?? doc, parseFields(text))
        dialog.onClose()
      } catch (error) {
        if (!hasErrorCode(error, 'version_conflict')) throw error
        setNewer(await fetchDocument(source, id))
      }
    },
  })

  const deleted = hasErrorCode(save.error, 'not_found')

  function submit(event: FormEvent): void {
    event.preventDefault()
    save.mutate()
  }

  return (
    <Dialog
      title="Edit row"
      description={`${id} · version ${_version} · ${formatDateTime(_updatedAt)}`}
      width="medium"
      {...dialog}
    >
      <form className="stack scrolling" onSubmit={submit}>
        <JsonFields value={text} onChange={setText} />
        {newer && !deleted && (
          <div className="notice warning stack" role="alert">
            <p>
              Somebody changed this row while you were editing, so yours was not saved. It now
              holds:
            </p>
            <pre>{formatFields(newer)}</pre>
          </div>
        )}
        <ErrorNotice error={save.error && explainFailure(save.error)} />
        <div className="actions">
          <button type="button" className="button" onClick={dialog.onClose}>
            Cancel
          </button>
          <button className="button primary" disabled={save.isPending || deleted}>
            {newer ? 'Replace it with mine' : 'Save'}
          </button>
        </div>
      </form>
    </Dialog>
  )
}

/** The text area that holds a whole document. */
export function JsonFields({
  value,
  onChange,
}: {
  value: string
  onChange: (value: string) => void
}): ReactNode {
  return (
    <label className="field json">
      Fields, as JSON
      <textarea
        value={value}
        spellCheck={false}
        autoCapitalize="off"
        autoFocus
        onChange={(event) => onChange(event.target.value)}
      />
    </label>
  )
}

/** Reads a typed document. Throws an error that says what is wrong with it. */
export function parseFields(text: string): JsonMembers {
  const json = checkJson(text)
  if (json.startsWith('{')) return parseMembers(json)
  throw new Error('A row is a JSON object, such as {"title": "Milk"}.')
}

function formatFields(doc: Doc): string {
  return indentJson(stringifyMembers(doc.fields))
}
