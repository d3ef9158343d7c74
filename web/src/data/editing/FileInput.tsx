// The control that uploads, replaces and removes the file of a field.
import { useMutation } from '@tanstack/react-query'
import { LoaderCircle, Paperclip, Upload } from 'lucide-react'
import { type ReactNode, useRef } from 'react'
import { uploadFile } from '../../api/data'
import { formatBytes } from '../../lib/format'
import { ErrorNotice } from '../../ui/States'
import type { Draft } from '../values'
import type { ValueInputProps } from './ValueInput'

/** The mutation key of uploads, by which a form knows to wait for them. */
export const UPLOAD_KEY = ['data-upload']

/** Shows a field's file. One that is chosen is uploaded at once, and its id becomes the draft. */
export function FileInput({
  source,
  column,
  draft,
  aria,
  onChange,
  onPick,
}: ValueInputProps): ReactNode {
  const chooser = useRef<HTMLInputElement>(null)
  const upload = useMutation({
    mutationKey: UPLOAD_KEY,
    mutationFn: (file: File) => uploadFile(source, file),
    onSuccess: (file) => pick({ text: file.id, file }),
  })

  function pick(picked: Draft): void {
    onChange(picked)
    onPick?.()
  }

  return (
    <div className="file-input stack close" role="group" aria-label={aria['aria-label']}>
      <div aria-live="polite">
        {upload.isPending && (
          <p className="row">
            <LoaderCircle size={14} className="mark running" aria-hidden />
            <span className="clip">Uploading {upload.variables.name}</span>
          </p>
        )}
        {!upload.isPending && draft.file && (
          <p className="row">
            <Paperclip size={14} className="muted" aria-hidden />
            <span className="clip">{draft.file.name}</span>
            <span className="muted small-text push">{formatBytes(draft.file.size)}</span>
          </p>
        )}
      </div>
      <div className="row">
        <button
          type="button"
          className="button small"
          aria-describedby={aria['aria-describedby']}
          onClick={() => !upload.isPending && chooser.current?.click()}
        >
          <Upload size={14} aria-hidden /> {draft.text ? 'Replace' : 'Upload'}
        </button>
        {draft.text && column.optional && !upload.isPending && (
          <button type="button" className="button small" onClick={() => pick({ text: '' })}>
            Remove
          </button>
        )}
      </div>
      <input
        ref={chooser}
        type="file"
        hidden
        onChange={({ target }) => {
          if (target.files?.[0]) upload.mutate(target.files[0])
          target.value = ''
        }}
      />
      <ErrorNotice error={upload.error} />
    </div>
  )
}
