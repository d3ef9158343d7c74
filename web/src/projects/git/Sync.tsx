// Pushing a version and pulling commits, also when the project and the branch have diverged.
import { useMutation } from '@tanstack/react-query'
import { ArrowDown, ArrowUp } from 'lucide-react'
import { type FormEvent, type ReactNode, type Ref, use, useEffect, useRef, useState } from 'react'
import { hasErrorCode, type Project, type Schemas } from '../../api/client'
import { pullCommits, pushVersion } from '../../api/git'
import { useVersions } from '../../api/versions'
import { shortCommit } from '../../lib/format'
import { optionalField, takeFormData } from '../../lib/forms'
import { RunProgress } from '../../runs/RunProgress'
import { Confirm } from '../../ui/Confirm'
import { Field } from '../../ui/controls'
import { ErrorNotice, LoadMore } from '../../ui/States'
import { StatusIcon } from '../../ui/Status'
import { WAIT_FOR_RUN, WorkspaceContext } from '../workspace'
import { conflictEdits } from './conflictEdits'
import { Conflicts } from './Conflicts'

const UNDO_EFFECTS: Record<Schemas['UndoEffect'], string> = {
  deleted: 'would be deleted',
  reverted: 'would lose edits',
  restored: 'would come back',
}

/** Shows the push and pull controls of a connected project, and their results. */
export function Sync({ project, branch }: { project: Project; branch: string }): ReactNode {
  const busy = use(WorkspaceContext)?.busy

  const pushForm = useRef<HTMLFormElement>(null)
  const push = useMutation({
    mutationFn: (request: Schemas['NewPush']) => pushVersion(project.id, request),
    onMutate: (): void => pull.reset(),
    // The form keeps its message until the push has gone through.
    onSuccess: ({ pushed }) => pushed && pushForm.current?.reset(),
  })

  function confirmPush({ commit }: Schemas['Undone']): void {
    push.mutate({ ...push.variables, confirmUndo: true, expectedCommit: commit })
  }

  // Conflicts stay on screen, with the user's choices, if the resolutions are refused.
  const [conflicts, setConflicts] = useState<Schemas['Conflicts']>()
  const pull = useMutation({
    mutationFn: (request: Schemas['NewPull']) => pullCommits(project.id, request),
    onMutate: (): void => push.reset(),
    onSuccess: (outcome) => {
      setConflicts(outcome.conflicts)
      if (outcome.pulled) conflictEdits.clear(project.id)
    },
  })

  const pulled = pull.data?.pulled
  const syncing = push.isPending || pull.isPending

  const pullButton = (label: ReactNode): ReactNode => (
    <button
      type="button"
      className="button"
      disabled={syncing || busy}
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
      <PushForm
        ref={pushForm}
        project={project}
        pushing={push.isPending}
        disabled={syncing}
        onPush={push.mutate}
      />
      {push.data?.pushed && <PushResult pushed={push.data.pushed} />}
      {push.data?.undone && (
        <ConfirmUndo undone={push.data.undone} onConfirm={confirmPush} onClose={push.reset} />
      )}
      {hasErrorCode(push.error, 'diverged') ? (
        <DivergedNotice
          error={push.error}
          advice={`Pull them and push again${project.access === 'owner' ? ', or change to a new branch' : ''}.`}
        >
          {pullButton('Pull them')}
        </DivergedNotice>
      ) : (
        <ErrorNotice error={push.error} />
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
      {pulled && !pulled.run && (
        <SuccessLine>The branch has nothing more for the project.</SuccessLine>
      )}
      {conflicts && (
        <Conflicts
          key={conflicts.conflictId}
          project={project.id}
          conflicts={conflicts}
          disabled={syncing || busy === true}
          onResolve={pull.mutate}
        />
      )}
      {hasErrorCode(pull.error, 'stale') ? (
        <DivergedNotice
          error={pull.error}
          advice="Look at them as they are now. What you have typed is kept."
        >
          {pullButton('Pull again')}
        </DivergedNotice>
      ) : (
        <ErrorNotice error={pull.error} />
      )}
    </>
  )
}

interface PushFormProps {
  ref: Ref<HTMLFormElement>
  project: Project
  pushing: boolean
  disabled: boolean
  onPush: (request: Schemas['NewPush']) => void
}

function PushForm({ ref, project, pushing, disabled, onPush }: PushFormProps): ReactNode {
  const head = project.version ?? 0

  // The versions are fetched, since retention leaves gaps in their numbers.
  const versions = useVersions(project.id, 50)
  const { refetch } = versions
  useEffect(() => void refetch({ cancelRefetch: false }), [head, refetch])

  function submit(event: FormEvent<HTMLFormElement>): void {
    const form = takeFormData(event)
    onPush({
      version: Number(optionalField(form, 'version') ?? head),
      message: optionalField(form, 'message'),
    })
  }

  return (
    <>
      <form ref={ref} className="pushing" onSubmit={submit}>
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
        <button className="button primary" disabled={disabled || head === 0}>
          <ArrowUp size={15} aria-hidden /> {pushing ? 'Pushing…' : 'Push'}
        </button>
      </form>
      <LoadMore query={versions} label="Offer earlier versions" />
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
      confirmLabel="Push anyway"
      onConfirm={() => Promise.resolve(onConfirm(undone))}
      onClose={onClose}
    >
      <ul className="paths" aria-label="What would go" tabIndex={0}>
        {undone.files.map(({ path, effect }) => (
          <li key={path}>
            <code>{path}</code> {UNDO_EFFECTS[effect]}
          </li>
        ))}
      </ul>
    </Confirm>
  )
}

function SuccessLine({ children }: { children: ReactNode }): ReactNode {
  return (
    <p className="row" role="status">
      <StatusIcon state="succeeded" /> {children}
    </p>
  )
}

function PushResult({
  pushed: { version, commit, changed, leftOut },
}: {
  pushed: Schemas['Pushed']
}): ReactNode {
  return (
    <>
      <SuccessLine>
        {changed
          ? `Pushed version ${version} as ${shortCommit(commit)}.`
          : `The branch has version ${version} already.`}
      </SuccessLine>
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

function DivergedNotice({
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
