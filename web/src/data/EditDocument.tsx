// The dialog that edits a document's fields as JSON.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { hasErrorCode } from '../api/client'
import { type CollectionRef, type Doc, fetchDocument, replaceDocument } from '../api/data'
import { formatDateTime } from '../lib/format'
import { takeFormData } from '../lib/forms'
import { Dialog, type DialogControl } from '../ui/Dialog'
import { ErrorNotice } from '../ui/States'
import { indentJson, type JsonMembers, parseMembers, stringifyMembers } from './json'

/** Edits a document. Saving never overwrites a change that the owner has not been shown. */
export function EditDocument({
  source,
  doc,
  ...dialog
}: { source: CollectionRef; doc: Doc } & DialogControl): ReactNode {
  const [newer, setNewer] = useState<Doc>()
  const { id, _version, _updatedAt } = newer ?? doc
  const save = useMutation({
    async mutationFn(form: FormData) {
      try {
        await replaceDocument(source, newer ?? doc, parseFields(String(form.get('fields'))))
        dialog.onClose()
      } catch (error) {
        if (!hasErrorCode(error, 'version_conflict')) throw error
        setNewer(await fetchDocument(source, id))
      }
    },
  })

  const deleted = hasErrorCode(save.error, 'not_found')

  return (
    <Dialog
      title="Edit document"
      description={`${id} · version ${_version} · ${formatDateTime(_updatedAt)}`}
      width="medium"
      {...dialog}
    >
      <form className="stack scrolling" onSubmit={(event) => save.mutate(takeFormData(event))}>
        <label className="field json">
          Fields, as JSON
          <textarea
            name="fields"
            defaultValue={formatFields(doc)}
            spellCheck={false}
            autoCapitalize="off"
          />
        </label>
        {newer && !deleted && (
          <div className="notice warning stack" role="alert">
            <p>
              Somebody changed this document while you were editing, so yours was not saved. It now
              holds:
            </p>
            <pre>{formatFields(newer)}</pre>
          </div>
        )}
        <ErrorNotice
          error={
            deleted
              ? new Error('This document has been deleted, so it cannot be saved.')
              : save.error
          }
        />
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

function formatFields(doc: Doc): string {
  return indentJson(stringifyMembers(doc.fields))
}

function parseFields(text: string): JsonMembers {
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch (cause) {
    throw new Error(`This is not valid JSON: ${(cause as Error).message}.`, { cause })
  }

  if (typeof value === 'object' && value !== null && !Array.isArray(value)) {
    return parseMembers(text)
  }

  throw new Error('A document is a JSON object, such as {"title": "Milk"}.')
}
