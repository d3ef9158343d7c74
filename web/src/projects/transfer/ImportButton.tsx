// The Import button and its dialog.
import { useMutation } from '@tanstack/react-query'
import { FileArchive, Import as ImportIcon } from 'lucide-react'
import { type DragEvent, type ReactNode, useRef, useState } from 'react'
import { useLocation } from 'wouter'
import type { Schemas } from '../../api/client'
import { importArchive, importRepository, MAX_ARCHIVE_MIB } from '../../api/transfers'
import { takeFormData } from '../../lib/forms'
import { Dialog, type DialogControl } from '../../ui/Dialog'
import { ErrorNotice } from '../../ui/States'
import { StatusIcon } from '../../ui/Status'
import { readRepository, RepositoryFields } from '../git/RepositoryFields'

type ImportSource = File | Schemas['NewImport']

/** Opens the dialog that creates a project from an archive or a git repository. */
export function ImportButton(): ReactNode {
  const [open, setOpen] = useState(false)
  const button = useRef<HTMLButtonElement>(null)

  return (
    <>
      <button ref={button} type="button" className="button" onClick={() => setOpen(true)}>
        <ImportIcon size={15} aria-hidden /> Import an app
      </button>
      {open && <ImportDialog opener={button} onClose={() => setOpen(false)} />}
    </>
  )
}

function ImportDialog(dialog: DialogControl): ReactNode {
  const [, navigate] = useLocation()
  const { mutate, variables, isPending, error } = useMutation({
    mutationFn: (source: ImportSource) =>
      source instanceof File ? importArchive(source) : importRepository(source),
  })
  const file = variables instanceof File ? variables : undefined

  // Someone who has closed the dialog is not taken away from what they do next.
  function startImport(source: ImportSource | undefined): void {
    if (source && !isPending) mutate(source, { onSuccess: ({ id }) => navigate(`/projects/${id}`) })
  }

  return (
    <Dialog
      title="Import an app"
      description="It keeps its own toolchain, and is checked and built as its first version."
      {...dialog}
    >
      <div className="stack scrolling">
        <DropZone
          sending={isPending ? file : undefined}
          disabled={isPending}
          onFile={startImport}
        />
        {file && <ErrorNotice error={error} />}
        <p className="divider small-text muted">or from git</p>
        <form
          className="stack"
          onSubmit={(event) => startImport(readRepository(takeFormData(event)))}
        >
          <RepositoryFields />
          {!file && <ErrorNotice error={error} />}
          <div className="actions">
            <button type="button" className="button" onClick={dialog.onClose}>
              {isPending ? 'Close' : 'Cancel'}
            </button>
            <button className="button primary" disabled={isPending}>
              {isPending && !file ? 'Importing…' : 'Import'}
            </button>
          </div>
        </form>
      </div>
    </Dialog>
  )
}

function DropZone({
  sending,
  disabled,
  onFile,
}: {
  sending: File | undefined
  disabled: boolean
  onFile: (file: File | undefined) => void
}): ReactNode {
  const input = useRef<HTMLInputElement>(null)
  const [isDraggedOver, setDraggedOver] = useState(false)

  function drag(event: DragEvent): void {
    event.preventDefault()
    setDraggedOver(event.type === 'dragover')
    if (event.type === 'drop') onFile(event.dataTransfer.files[0])
  }

  return (
    <div
      className={isDraggedOver ? 'drop-zone over' : 'drop-zone'}
      onDragOver={drag}
      onDragLeave={drag}
      onDrop={drag}
    >
      {sending ? <StatusIcon state="running" /> : <FileArchive size={24} aria-hidden />}
      <p role="status">
        {sending
          ? `Importing ${sending.name}…`
          : `Drop a .zip or a .tar.gz of up to ${MAX_ARCHIVE_MIB} MiB`}
      </p>
      <button
        type="button"
        className="button small"
        disabled={disabled}
        onClick={() => input.current?.click()}
      >
        Choose a file
      </button>
      <input
        ref={input}
        hidden
        type="file"
        accept=".zip,.gz,.tgz"
        onChange={({ target }) => {
          onFile(target.files?.[0])
          // So that choosing the same file again is a change.
          target.value = ''
        }}
      />
    </div>
  )
}
