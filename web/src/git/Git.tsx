// A project's Git tab: the repository that it is connected to, or the ways to connect one.
import { GitBranch } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import { Link } from 'wouter'
import type { Project } from '../api/client'
import {
  connectRemote,
  type Credentials,
  disconnectRemote,
  type Remote,
  useCredentials,
  useRemote,
} from '../api/git'
import { Confirm } from '../ui/Confirm'
import { Folded, OutsideLink } from '../ui/controls'
import { ago, shortCommit } from '../ui/format'
import { optional } from '../ui/forms'
import { Empty, Pending } from '../ui/States'
import { GithubAccess, GithubAnswer, TokenForm } from './Access'
import { Connect } from './Connect'
import { BranchField } from './RepositoryFields'
import { Sync } from './Sync'

export function Git({ project }: { project: Project }): ReactNode {
  const [connected, credentials] = [useRemote(project.id), useCredentials()]
  const remote = connected.data?.remote
  return (
    <div className="git">
      <div className="stack slim">
        <GithubAnswer />
        {!connected.data || !credentials.data ? (
          <Pending query={connected.data ? credentials : connected} />
        ) : remote ? (
          <>
            <Repository project={project} remote={remote} />
            {/* What was said of one branch is not true of the next. */}
            <Sync key={`${remote.url} ${remote.branch}`} project={project} branch={remote.branch} />
            <OwnToken
              project={project.id}
              origin={new URL(remote.url).origin}
              credentials={credentials.data}
            />
          </>
        ) : project.access === 'owner' ? (
          <Connect project={project} credentials={credentials.data} />
        ) : (
          <Empty icon={<GitBranch size={28} aria-hidden />} title="No repository is connected.">
            <p>Once the owner has connected one, you can push and pull here.</p>
          </Empty>
        )}
      </div>
    </div>
  )
}

function Repository({
  project: { id, access },
  remote,
}: {
  project: Project
  remote: Remote
}): ReactNode {
  const { url, branch, commit, syncedAt } = remote
  const [asking, setAsking] = useState<'branch' | 'disconnect'>()
  const branchButton = useRef<HTMLButtonElement>(null)
  const disconnectButton = useRef<HTMLButtonElement>(null)
  const close = (): void => setAsking(undefined)
  return (
    <section className="card stack padded" aria-label="Repository">
      <div>
        <p className="strong">
          <OutsideLink url={url.replace(/\.git$/, '')} />
        </p>
        <p className="row wrap muted small-text">
          <span className="row">
            <GitBranch size={14} role="img" aria-label="Branch" />{' '}
            <code className="strong">{branch}</code>
          </span>
          {commit && syncedAt
            ? `Last pushed or pulled ${ago(syncedAt)}, at ${shortCommit(commit)}`
            : 'Nothing has been pushed or pulled yet'}
        </p>
      </div>
      {access === 'owner' && (
        <div className="row wrap">
          <button
            ref={branchButton}
            type="button"
            className="button small"
            onClick={() => setAsking('branch')}
          >
            Change branch
          </button>
          <button
            ref={disconnectButton}
            type="button"
            className="button small"
            onClick={() => setAsking('disconnect')}
          >
            Disconnect
          </button>
        </div>
      )}
      {asking === 'branch' && (
        <Confirm
          title="Change the branch"
          description="Nothing is pushed or pulled yet. A branch that does not exist is made by the next push."
          action="Use this branch"
          harmless
          act={(form) => connectRemote(id, { url, branch: optional(form, 'branch') }).then(close)}
          opener={branchButton}
          onClose={close}
        >
          <BranchField url={url} />
        </Confirm>
      )}
      {asking === 'disconnect' && (
        <Confirm
          title="Disconnect the repository?"
          description="The repository and the project both stay as they are."
          action="Disconnect it"
          act={() => disconnectRemote(id)}
          opener={disconnectButton}
          onClose={close}
        />
      )}
    </section>
  )
}

/** Each member pushes and pulls with a token of their own. */
function OwnToken({
  project,
  origin,
  credentials,
}: {
  project: string
  origin: string
  credentials: Credentials
}): ReactNode {
  const { host } = new URL(origin)
  if (credentials.items.some((saved) => saved.origin === origin)) {
    return (
      <p className="muted small-text">
        Your own token for {host} is used. It is under{' '}
        <Link href="/account" className="link">
          Account
        </Link>
        .
      </p>
    )
  }
  return (
    <>
      <h2>Your access</h2>
      <p className="muted">
        You have no token for {host}. A push needs one, and so does a pull from a private
        repository.
      </p>
      {origin === credentials.githubUrl ? (
        <GithubAccess credentials={credentials} project={project} />
      ) : (
        <Folded className="aside" summary="Add a token">
          <TokenForm server="other" origin={origin} />
        </Folded>
      )}
    </>
  )
}
