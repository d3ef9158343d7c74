// A document's fields as JSON. Saving never overwrites a change that the owner has not been shown.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { hasCode } from '../api/client'
import { type Doc, readDocument, replaceDocument, type Source } from '../api/data'
import { Dialog, type Opened } from '../ui/controls'
import { moment } from '../ui/format'
import { submitted } from '../ui/forms'
import { Failure } from '../ui/States'
import { indent, type Members, membersOf, objectOf } from './json'

export function EditDocument({
  source,
  doc,
  ...dialog
}: { source: Source; doc: Doc } & Opened): ReactNode {
  const [newer, setNewer] = useState<Doc>()
  const { id, _version, _updatedAt } = newer ?? doc
  const save = useMutation({
    async mutationFn(form: FormData) {
      try {
        await replaceDocument(source, newer ?? doc, parse(String(form.get('fields'))))
        dialog.onClose()
      } catch (error) {
        if (!hasCode(error, 'version_conflict')) throw error
        setNewer(await readDocument(source, id))
      }
    },
  })
  const deleted = hasCode(save.error, 'not_found')
  return (
    <Dialog
      title="Edit document"
      description={`${id} · version ${_version} · ${moment(_updatedAt)}`}
      width="medium"
      {...dialog}
    >
      <form className="stack scrolling" onSubmit={(event) => save.mutate(submitted(event))}>
        <label className="field json">
          Fields, as JSON
          <textarea
            name="fields"
            defaultValue={print(doc)}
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
            <pre>{print(newer)}</pre>
          </div>
        )}
        <Failure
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

function print(doc: Doc): string {
  return indent(objectOf(doc.fields))
}

function parse(text: string): Members {
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch (cause) {
    throw new Error(`This is not valid JSON: ${(cause as Error).message}.`, { cause })
  }
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return membersOf(text)
  throw new Error('A document is a JSON object, such as {"title": "Milk"}.')
}
