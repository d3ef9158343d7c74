// The conflicts that stopped a pull: both sides of each file, and the choice of how to settle it.
import { type ReactNode, useId, useState } from 'react'
import type { Schemas } from '../api/client'
import { count } from '../ui/format'
import { useKept } from '../ui/kept'
import './conflicts.css'
import { type TypedFile, typedFiles } from './typed'

type Conflict = Schemas['Conflict']
type Choice = Schemas['Side'] | 'text'

const CAUSES: Record<Conflict['kind'], string> = {
  lines: 'Both sides changed the same lines. Their other changes to this file are kept either way.',
  whole_file:
    'Both sides changed this file, and it cannot be put together from pieces. One side is kept whole.',
  deleted_in_project: 'The project deleted this file, and the remote changed it.',
  deleted_on_remote: 'The remote deleted this file, and the project changed it.',
  folder_in_project: 'This is a folder in the project, and a file on the remote.',
  folder_on_remote: 'This is a file in the project, and a folder on the remote.',
}

interface Props {
  project: string
  conflicts: Schemas['Conflicts']
  disabled: boolean
  onSettle: (request: Schemas['NewPull']) => void
}

export function Conflicts({
  project,
  conflicts: { conflictId, files },
  disabled,
  onSettle,
}: Props): ReactNode {
  const [choices, setChoices] = useState<ReadonlyMap<string, Choice>>(new Map())
  const typed = useKept(typedFiles, project)
  const unsettled = files.filter(({ path }) => !choices.has(path)).length

  const chooseForAll = (side: Choice): void =>
    setChoices(new Map(files.map(({ path }) => [path, side])))

  function settle(): void {
    const resolutions = files.map((file): [string, Schemas['Resolution']] => {
      const choice = choices.get(file.path)
      const isSide = choice === 'project' || choice === 'remote'
      return [
        file.path,
        isSide ? { keep: choice } : { text: finalText(file, typed.get(file.path)) },
      ]
    })
    onSettle({ conflictId, resolutions: Object.fromEntries(resolutions) })
  }

  return (
    <section className="stack" aria-label="Conflicts">
      <div className="notice warning stack" role="alert">
        <p>
          <span className="strong">
            The project and the branch have both changed {count(files.length, 'file')}, so nothing
            was pulled.
          </span>{' '}
          Choose what each should hold. The text that gives way stays in its history.
        </p>
      </div>
      {files.length > 1 && (
        <div className="row wrap">
          <button type="button" className="button small" onClick={() => chooseForAll('project')}>
            Choose the project’s for all
          </button>
          <button type="button" className="button small" onClick={() => chooseForAll('remote')}>
            Choose the remote’s for all
          </button>
        </div>
      )}
      {files.map((file) => (
        <ConflictCard
          key={file.path}
          file={file}
          choice={choices.get(file.path)}
          typed={typed.get(file.path)}
          onChoose={(choice) => setChoices(new Map(choices).set(file.path, choice))}
          onType={(text) => typedFiles.set(project, new Map(typed).set(file.path, text))}
        />
      ))}
      <div className="row wrap">
        <button
          type="button"
          className="button primary"
          disabled={disabled || unsettled > 0}
          onClick={settle}
        >
          Pull with these choices
        </button>
        {unsettled > 0 && (
          <span className="muted small-text">{count(unsettled, 'file')} to go</span>
        )}
      </div>
    </section>
  )
}

/** A text area turns CRLF into LF, so the file's own line ends are put back. */
function finalText(file: Conflict, typed: TypedFile | undefined): string {
  const original = file.text ?? ''
  if (!typed) return original

  const hasCrlf = original.split('\r\n').length > original.split(/(?<!\r)\n/).length
  return hasCrlf ? typed.text.replace(/\r?\n/g, '\r\n') : typed.text
}

interface CardProps {
  file: Conflict
  choice: Choice | undefined
  typed: TypedFile | undefined
  onChoose: (choice: Choice) => void
  onType: (typed: TypedFile) => void
}

function ConflictCard({ file, choice, typed, onChoose, onType }: CardProps): ReactNode {
  const { path, kind, hunks, hunksOmitted, text } = file
  const group = useId()

  const option = (value: Choice, label: string): ReactNode => (
    <label className="row">
      <input
        type="radio"
        name={group}
        checked={choice === value}
        onChange={() => onChoose(value)}
      />
      {label}
    </label>
  )

  return (
    <div className="card stack padded" role="group" aria-label={path}>
      <div>
        <code className="strong">{path}</code>
        <p className="muted small-text">{CAUSES[kind]}</p>
      </div>
      {hunks.map(({ line, project, remote }) => (
        <div key={line} className="conflict-sides">
          <Side
            title={`Project, line ${line}`}
            text={project}
            deleted={kind === 'deleted_in_project'}
          />
          <Side title="Remote" text={remote} deleted={kind === 'deleted_on_remote'} />
        </div>
      ))}
      {hunksOmitted > 0 && (
        <p className="muted small-text">Not shown: {count(hunksOmitted, 'place')}.</p>
      )}
      <div className="conflict-choices">
        {option(
          'project',
          kind === 'deleted_in_project' ? 'Leave it deleted' : 'Keep the project’s',
        )}
        {option('remote', kind === 'deleted_on_remote' ? 'Delete it' : 'Keep the remote’s')}
        {text != null && option('text', 'Edit the file')}
      </div>
      {choice === 'text' && text != null && (
        <FileText path={path} original={text} typed={typed} onType={onType} />
      )}
    </div>
  )
}

function Side({
  title,
  text,
  deleted,
}: {
  title: string
  text: string
  deleted: boolean
}): ReactNode {
  return (
    <figure>
      <figcaption className="muted small-text">{title}</figcaption>
      {text ? (
        <pre tabIndex={0}>{text}</pre>
      ) : (
        <p className="muted">{deleted ? 'Deleted' : 'No lines here'}</p>
      )}
    </figure>
  )
}

interface FileTextProps extends Pick<CardProps, 'typed' | 'onType'> {
  path: string
  original: string
}

function FileText({ path, original, typed, onType }: FileTextProps): ReactNode {
  return (
    <>
      {typed && typed.original !== original && (
        <div className="notice warning">
          <p>You typed this before the file changed again, so it lacks the newest changes.</p>
          <button
            type="button"
            className="button small"
            onClick={() => onType({ original, text: original })}
          >
            Start again
          </button>
        </div>
      )}
      <label className="field">
        The text of {path}, with no conflict markers
        <textarea
          className="conflict-text"
          rows={14}
          spellCheck={false}
          value={typed?.text ?? original}
          onChange={(event) =>
            onType({ original: typed?.original ?? original, text: event.target.value })
          }
        />
      </label>
    </>
  )
}
