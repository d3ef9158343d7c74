// The conflicts that stopped a pull: both sides of each file, and the choice of how to resolve it.
import { type ReactNode, useId, useState } from 'react'
import type { Schemas } from '../../api/client'
import { pluralize } from '../../lib/format'
import { useStoreValue } from '../../lib/store'
import { type ConflictEdit, conflictEdits } from './conflictEdits'
import './conflicts.css'

type Conflict = Schemas['Conflict']
type Choice = Schemas['Side'] | 'text'

const CONFLICT_DESCRIPTIONS: Record<Conflict['kind'], string> = {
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
  onResolve: (request: Schemas['NewPull']) => void
}

/** Lists a pull's conflicts, and pulls again once each has a resolution. */
export function Conflicts({
  project,
  conflicts: { conflictId, files },
  disabled,
  onResolve,
}: Props): ReactNode {
  const [choices, setChoices] = useState<ReadonlyMap<string, Choice>>(new Map())
  const typed = useStoreValue(conflictEdits, project)
  const unresolved = files.filter(({ path }) => !choices.has(path)).length

  const chooseForAll = (side: Choice): void =>
    setChoices(new Map(files.map(({ path }) => [path, side])))

  function resolve(): void {
    const resolutions = files.map((file): [string, Schemas['Resolution']] => {
      const choice = choices.get(file.path)
      const isSide = choice === 'project' || choice === 'remote'

      return [
        file.path,
        isSide ? { keep: choice } : { text: resolvedText(file, typed.get(file.path)) },
      ]
    })
    onResolve({ conflictId, resolutions: Object.fromEntries(resolutions) })
  }

  return (
    <section className="stack" aria-label="Conflicts">
      <div className="notice warning stack" role="alert">
        <p>
          <span className="strong">
            The project and the branch have both changed {pluralize(files.length, 'file')}, so
            nothing was pulled.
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
          onType={(text) => conflictEdits.set(project, new Map(typed).set(file.path, text))}
        />
      ))}
      <div className="row wrap">
        <button
          type="button"
          className="button primary"
          disabled={disabled || unresolved > 0}
          onClick={resolve}
        >
          Pull with these choices
        </button>
        {unresolved > 0 && (
          <span className="muted small-text">{pluralize(unresolved, 'file')} to go</span>
        )}
      </div>
    </section>
  )
}

/**
 * Returns the text to save. A text area turns CRLF into LF, so the file's own line ends are
 * restored.
 */
function resolvedText(file: Conflict, typed: ConflictEdit | undefined): string {
  const original = file.text ?? ''
  if (!typed) return original

  const hasCrlf = original.split('\r\n').length > original.split(/(?<!\r)\n/).length
  return hasCrlf ? typed.text.replace(/\r?\n/g, '\r\n') : typed.text
}

interface CardProps {
  file: Conflict
  choice: Choice | undefined
  typed: ConflictEdit | undefined
  onChoose: (choice: Choice) => void
  onType: (typed: ConflictEdit) => void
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
        <p className="muted small-text">{CONFLICT_DESCRIPTIONS[kind]}</p>
      </div>
      {hunks.map(({ line, project, remote }) => (
        <div key={line} className="conflict-sides">
          <ConflictSide
            title={`Project, line ${line}`}
            text={project}
            deleted={kind === 'deleted_in_project'}
          />
          <ConflictSide title="Remote" text={remote} deleted={kind === 'deleted_on_remote'} />
        </div>
      ))}
      {hunksOmitted > 0 && (
        <p className="muted small-text">Not shown: {pluralize(hunksOmitted, 'place')}.</p>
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
        <ConflictEditor path={path} original={text} typed={typed} onType={onType} />
      )}
    </div>
  )
}

function ConflictSide({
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

interface ConflictEditorProps extends Pick<CardProps, 'typed' | 'onType'> {
  path: string
  original: string
}

function ConflictEditor({ path, original, typed, onType }: ConflictEditorProps): ReactNode {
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
