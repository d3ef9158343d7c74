// Pushing a version, pulling commits, and the ways out when the two sides have parted.
import { useMutation } from '@tanstack/react-query'
import { ArrowDown, ArrowUp } from 'lucide-react'
import { type ReactNode, use, useEffect } from 'react'
import { hasCode, type Project, type Schemas } from '../api/client'
import { pullCommits, pushVersion } from '../api/git'
import { useVersions } from '../api/queries'
import { RunProgress } from '../project/RunProgress'
import { WAIT_FOR_RUN, WorkspaceContext } from '../project/workspace'
import { Field } from '../ui/controls'
import { shortCommit } from '../ui/format'
import { optional, sendAndClear } from '../ui/forms'
import { Mark } from '../ui/Mark'
import { Failure, More } from '../ui/States'

export function Sync({ project, branch }: { project: Project; branch: string }): ReactNode {
  const busy = use(WorkspaceContext)?.busy
  const head = project.version ?? 0
  // Retention leaves gaps in the numbers.
  const versions = useVersions(project.id, 50)
  const { refetch } = versions
  useEffect(() => void refetch({ cancelRefetch: false }), [head, refetch])
  const push = useMutation({
    mutationFn: (form: FormData) =>
      pushVersion(project.id, {
        version: Number(optional(form, 'version') ?? head),
        message: optional(form, 'message'),
      }),
    onMutate: (): void => pull.reset(),
  })
  const pull = useMutation({
    mutationFn: (keep: Schemas['Side'] | undefined) => pullCommits(project.id, keep),
    onMutate: (): void => push.reset(),
  })
  const moving = push.isPending || pull.isPending

  const pullButton = (label: ReactNode, keep?: Schemas['Side']): ReactNode => (
    <button
      type="button"
      className="button"
      disabled={moving || busy}
      title={busy ? WAIT_FOR_RUN : undefined}
      onClick={() => pull.mutate(keep)}
    >
      {label}
    </button>
  )

  return (
    <>
      <h2>Push</h2>
      <p className="muted">
        A version becomes one commit on {branch}. Nothing is forced, and .env files and keys are left out.
      </p>
      <form className="pushing" onSubmit={sendAndClear(push)}>
        <label className="field">
          Version
          <select name="version" disabled={head === 0}>
            <option value="">{head > 0 ? `${head} (latest)` : 'None yet'}</option>
            {versions.data?.map(({ number }) => number < head && <option key={number}>{number}</option>)}
          </select>
        </label>
        <Field label="Commit message" name="message" placeholder="The version’s own" autoComplete="off" />
        <button className="button primary" disabled={moving || head === 0}>
          <ArrowUp size={15} aria-hidden /> {push.isPending ? 'Pushing…' : 'Push'}
        </button>
      </form>
      <More query={versions} label="Offer earlier versions" />
      {push.data && <Pushed pushed={push.data} />}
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
      <p className="muted">What others have changed on {branch} becomes a new version, beside what has changed here.</p>
      <div className="row">
        {pullButton(
          <>
            <ArrowDown size={15} aria-hidden /> {pull.isPending ? 'Pulling…' : 'Pull'}
          </>,
        )}
      </div>
      {pull.data?.run && (
        <RunProgress run={pull.data.run} done={`Pulled ${shortCommit(pull.data.commit)} as a new version.`} />
      )}
      {pull.data && !pull.data.run && <Done>The branch has nothing more for the project.</Done>}
      {hasCode(pull.error, 'diverged') ? (
        <Parted
          error={pull.error}
          advice="Choose whose text those files get. All other changes are taken either way, and the text that gives way stays in its history."
        >
          {pullButton('Keep the project’s', 'project')}
          {pullButton('Keep the remote’s', 'remote')}
        </Parted>
      ) : (
        <Failure error={pull.error} />
      )}
    </>
  )
}

function Done({ children }: { children: ReactNode }): ReactNode {
  return (
    <p className="row" role="status">
      <Mark state="succeeded" /> {children}
    </p>
  )
}

function Pushed({ pushed: { version, commit, changed, leftOut } }: { pushed: Schemas['Pushed'] }): ReactNode {
  return (
    <>
      <Done>
        {changed
          ? `Pushed version ${version} as ${shortCommit(commit)}.`
          : `The branch has version ${version} already.`}
      </Done>
      {leftOut.length > 0 && (
        <div className="notice warning stack">
          <p>These were left out, as files that may hold a secret or do not belong in a repository:</p>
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

function Parted({ error, advice, children }: { error: Error | null; advice: string; children: ReactNode }): ReactNode {
  return (
    <div className="notice warning stack" role="alert">
      <p>
        <span className="strong">{error?.message}</span> {advice}
      </p>
      <div className="row wrap">{children}</div>
    </div>
  )
}
