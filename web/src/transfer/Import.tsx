// Makes a project from an archive or a git repository.
import { useMutation } from '@tanstack/react-query'
import { FileArchive, Import as ImportIcon } from 'lucide-react'
import { type DragEvent, type ReactNode, useRef, useState } from 'react'
import { useLocation } from 'wouter'
import { ARCHIVE_MIB, importArchive, importRepository } from '../api/transfers'
import type { Schemas } from '../api/client'
import { chosenRepository, RepositoryFields } from '../git/RepositoryFields'
import { Dialog, type Opened } from '../ui/controls'
import { submitted } from '../ui/forms'
import { Mark } from '../ui/Mark'
import { Failure } from '../ui/States'

type Source = File | Schemas['NewImport']

export function Import(): ReactNode {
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

function ImportDialog(dialog: Opened): ReactNode {
  const [, navigate] = useLocation()
  const { mutate, variables, isPending, error } = useMutation({
    mutationFn: (source: Source) =>
      source instanceof File ? importArchive(source) : importRepository(source),
  })
  const file = variables instanceof File ? variables : undefined

  // Someone who has closed the dialog is not taken away from what they do next.
  function take(source: Source | undefined): void {
    if (source && !isPending) mutate(source, { onSuccess: ({ id }) => navigate(`/projects/${id}`) })
  }

  return (
    <Dialog
      title="Import an app"
      description="It keeps its own toolchain, and is checked and built as its first version."
      {...dialog}
    >
      <div className="stack scrolling">
        <DropZone sending={isPending ? file : undefined} disabled={isPending} onFile={take} />
        {file && <Failure error={error} />}
        <p className="divider small-text muted">or from git</p>
        <form className="stack" onSubmit={(event) => take(chosenRepository(submitted(event)))}>
          <RepositoryFields />
          {!file && <Failure error={error} />}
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
  const [over, setOver] = useState(false)

  function drag(event: DragEvent): void {
    event.preventDefault()
    setOver(event.type === 'dragover')
    if (event.type === 'drop') onFile(event.dataTransfer.files[0])
  }

  return (
    <div
      className={over ? 'drop-zone over' : 'drop-zone'}
      onDragOver={drag}
      onDragLeave={drag}
      onDrop={drag}
    >
      {sending ? <Mark state="running" /> : <FileArchive size={24} aria-hidden />}
      <p role="status">
        {sending
          ? `Importing ${sending.name}…`
          : `Drop a .zip or a .tar.gz of up to ${ARCHIVE_MIB} MiB`}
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
