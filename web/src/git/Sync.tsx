// Pushing a version, pulling commits, and the ways out when the two sides have parted.
import { useMutation } from '@tanstack/react-query'
import { ArrowDown, ArrowUp } from 'lucide-react'
import { type FormEvent, type ReactNode, use, useEffect, useRef, useState } from 'react'
import { hasCode, type Project, type Schemas } from '../api/client'
import { pullCommits, pushVersion } from '../api/git'
import { useVersions } from '../api/queries'
import { RunProgress } from '../project/RunProgress'
import { WAIT_FOR_RUN, WorkspaceContext } from '../project/workspace'
import { Confirm } from '../ui/Confirm'
import { Field } from '../ui/controls'
import { shortCommit } from '../ui/format'
import { optional, submitted } from '../ui/forms'
import { Mark } from '../ui/Mark'
import { Failure, More } from '../ui/States'
import { Conflicts } from './Conflicts'
import { typedFiles } from './typed'

const EFFECTS: Record<Schemas['UndoEffect'], string> = {
  deleted: 'would be deleted',
  reverted: 'would lose edits',
  restored: 'would come back',
}

export function Sync({ project, branch }: { project: Project; branch: string }): ReactNode {
  const busy = use(WorkspaceContext)?.busy
  const head = project.version ?? 0
  // Retention leaves gaps in the numbers.
  const versions = useVersions(project.id, 50)
  const { refetch } = versions
  useEffect(() => void refetch({ cancelRefetch: false }), [head, refetch])

  const pushForm = useRef<HTMLFormElement>(null)
  const push = useMutation({
    mutationFn: (request: Schemas['NewPush']) => pushVersion(project.id, request),
    onMutate: (): void => pull.reset(),
    // The form keeps its message until the push has gone through.
    onSuccess: ({ pushed }) => pushed && pushForm.current?.reset(),
  })

  function submitPush(event: FormEvent<HTMLFormElement>): void {
    const form = submitted(event)
    push.mutate({
      version: Number(optional(form, 'version') ?? head),
      message: optional(form, 'message'),
    })
  }

  function confirmPush({ commit }: Schemas['Undone']): void {
    push.mutate({ ...push.variables, confirmUndo: true, expectedCommit: commit })
  }

  // They stay on the screen, with the user's choices, if the answer to them is refused.
  const [conflicts, setConflicts] = useState<Schemas['Conflicts']>()
  const pull = useMutation({
    mutationFn: (request: Schemas['NewPull']) => pullCommits(project.id, request),
    onMutate: (): void => push.reset(),
    onSuccess: (outcome) => {
      setConflicts(outcome.conflicts)
      if (outcome.pulled) typedFiles.forget(project.id)
    },
  })
  const pulled = pull.data?.pulled
  const moving = push.isPending || pull.isPending

  const pullButton = (label: ReactNode): ReactNode => (
    <button
      type="button"
      className="button"
      disabled={moving || busy}
      title={busy ? WAIT_FOR_RUN : undefined}
      onClick={() => pull.mutate({})}
    >
      {label}
    </button>
  )

  return (
    <>
      <h2>Push</h2>
      <p className="muted">
        A version becomes one commit on {branch}. Nothing is forced, and files that look like
        secrets are left out.
      </p>
      <form ref={pushForm} className="pushing" onSubmit={submitPush}>
        <label className="field">
          Version
          <select name="version" disabled={head === 0}>
            <option value="">{head > 0 ? `${head} (latest)` : 'None yet'}</option>
            {versions.data?.map(
              ({ number }) => number < head && <option key={number}>{number}</option>,
            )}
          </select>
        </label>
        <Field
          label="Commit message"
          name="message"
          placeholder="The version’s own"
          autoComplete="off"
        />
        <button className="button primary" disabled={moving || head === 0}>
          <ArrowUp size={15} aria-hidden /> {push.isPending ? 'Pushing…' : 'Push'}
        </button>
      </form>
      <More query={versions} label="Offer earlier versions" />
      {push.data?.pushed && <Pushed pushed={push.data.pushed} />}
      {push.data?.undone && (
        <ConfirmUndo undone={push.data.undone} onConfirm={confirmPush} onClose={push.reset} />
      )}
      {hasCode(push.error, 'diverged') ? (
        <Parted
          error={push.error}
          advice={`Pull them and push again${project.access === 'owner' ? ', or change to a new branch' : ''}.`}
        >
          {pullButton('Pull them')}
        </Parted>
      ) : (
        <Failure error={push.error} />
      )}

      <h2>Pull</h2>
      <p className="muted">
        What others have changed on {branch} is merged with what has changed here, as a new version.
      </p>
      <div className="row">
        {pullButton(
          <>
            <ArrowDown size={15} aria-hidden /> {pull.isPending ? 'Pulling…' : 'Pull'}
          </>,
        )}
      </div>
      {pulled?.run && (
        <RunProgress
          run={pulled.run}
          done={`Pulled ${shortCommit(pulled.commit)} as a new version.`}
        />
      )}
      {pulled && !pulled.run && <Done>The branch has nothing more for the project.</Done>}
      {conflicts && (
        <Conflicts
          key={conflicts.conflictId}
          project={project.id}
          conflicts={conflicts}
          disabled={moving || busy === true}
          onSettle={pull.mutate}
        />
      )}
      {hasCode(pull.error, 'stale') ? (
        <Parted
          error={pull.error}
          advice="Look at them as they are now. What you have typed is kept."
        >
          {pullButton('Pull again')}
        </Parted>
      ) : (
        <Failure error={pull.error} />
      )}
    </>
  )
}

interface ConfirmUndoProps {
  undone: Schemas['Undone']
  onConfirm: (undone: Schemas['Undone']) => void
  onClose: () => void
}

function ConfirmUndo({ undone, onConfirm, onClose }: ConfirmUndoProps): ReactNode {
  return (
    <Confirm
      title="Undo changes on the branch?"
      description={`Version ${undone.version} lacks changes that were pulled from the branch. Pushing it takes them away there.`}
      action="Push anyway"
      act={() => Promise.resolve(onConfirm(undone))}
      onClose={onClose}
    >
      <ul className="paths" aria-label="What would go" tabIndex={0}>
        {undone.files.map(({ path, effect }) => (
          <li key={path}>
            <code>{path}</code> {EFFECTS[effect]}
          </li>
        ))}
      </ul>
    </Confirm>
  )
}

function Done({ children }: { children: ReactNode }): ReactNode {
  return (
    <p className="row" role="status">
      <Mark state="succeeded" /> {children}
    </p>
  )
}

function Pushed({
  pushed: { version, commit, changed, leftOut },
}: {
  pushed: Schemas['Pushed']
}): ReactNode {
  return (
    <>
      <Done>
        {changed
          ? `Pushed version ${version} as ${shortCommit(commit)}.`
          : `The branch has version ${version} already.`}
      </Done>
      {leftOut.length > 0 && (
        <div className="notice warning stack">
          <p>
            These were left out, as files that may hold a secret or do not belong in a repository:
          </p>
          <ul className="paths" aria-label="Left out">
            {leftOut.map((path) => (
              <li key={path}>
                <code>{path}</code>
              </li>
            ))}
          </ul>
        </div>
      )}
    </>
  )
}

function Parted({
  error,
  advice,
  children,
}: {
  error: Error | null
  advice: string
  children: ReactNode
}): ReactNode {
  return (
    <div className="notice warning stack" role="alert">
      <p>
        <span className="strong">{error?.message}</span> {advice}
      </p>
      <div className="row wrap">{children}</div>
    </div>
  )
}
