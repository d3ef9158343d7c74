// A project's Git tab.
import { GitBranch } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import { Link } from 'wouter'
import type { Project } from '../../api/client'
import {
  connectRemote,
  type Credentials,
  disconnectRemote,
  type Remote,
  useGitCredentials,
  useRemote,
} from '../../api/git'
import { formatAgo, shortCommit } from '../../lib/format'
import { optionalField } from '../../lib/forms'
import { Confirm } from '../../ui/Confirm'
import { Collapsible } from '../../ui/controls'
import { ExternalUrl } from '../../ui/links'
import { EmptyState, Loading } from '../../ui/States'
import { ConnectRepository } from './ConnectRepository'
import { GithubAccess, GithubOAuthResult, GitTokenForm } from './GitAccess'
import { BranchField } from './RepositoryFields'
import { Sync } from './Sync'

/** Shows the repository that a project is connected to, or the ways to connect one. */
export function GitPanel({ project }: { project: Project }): ReactNode {
  return (
    <div className="git">
      <div className="stack slim">
        <GithubOAuthResult />
        <Connection project={project} />
      </div>
    </div>
  )
}

function Connection({ project }: { project: Project }): ReactNode {
  const connected = useRemote(project.id)
  const credentials = useGitCredentials()
  if (!connected.data) return <Loading query={connected} />
  if (!credentials.data) return <Loading query={credentials} />

  const { remote } = connected.data
  if (remote) {
    return (
      <>
        <Repository project={project} remote={remote} />
        {/* The key resets the results of pushes and pulls when the branch changes. */}
        <Sync key={`${remote.url} ${remote.branch}`} project={project} branch={remote.branch} />
        <TokenStatus
          project={project.id}
          origin={new URL(remote.url).origin}
          credentials={credentials.data}
        />
      </>
    )
  }

  if (project.access === 'owner') {
    return <ConnectRepository project={project} credentials={credentials.data} />
  }

  return (
    <EmptyState icon={<GitBranch size={28} aria-hidden />} title="No repository is connected.">
      <p>Once the owner has connected one, you can push and pull here.</p>
    </EmptyState>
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
  const [openDialog, setOpenDialog] = useState<'branch' | 'disconnect'>()
  const branchButton = useRef<HTMLButtonElement>(null)
  const disconnectButton = useRef<HTMLButtonElement>(null)
  const close = (): void => setOpenDialog(undefined)

  return (
    <section className="card stack padded" aria-label="Repository">
      <div>
        <p className="strong">
          <ExternalUrl url={url.replace(/\.git$/, '')} />
        </p>
        <p className="row wrap muted small-text">
          <span className="row">
            <GitBranch size={14} role="img" aria-label="Branch" />{' '}
            <code className="strong">{branch}</code>
          </span>
          {commit && syncedAt
            ? `Last pushed or pulled ${formatAgo(syncedAt)}, at ${shortCommit(commit)}`
            : 'Nothing has been pushed or pulled yet'}
        </p>
      </div>
      {access === 'owner' && (
        <div className="row wrap">
          <button
            ref={branchButton}
            type="button"
            className="button small"
            onClick={() => setOpenDialog('branch')}
          >
            Change branch
          </button>
          <button
            ref={disconnectButton}
            type="button"
            className="button small"
            onClick={() => setOpenDialog('disconnect')}
          >
            Disconnect
          </button>
        </div>
      )}
      {openDialog === 'branch' && (
        <Confirm
          title="Change the branch"
          description="Nothing is pushed or pulled yet. A branch that does not exist is made by the next push."
          confirmLabel="Use this branch"
          nonDestructive
          onConfirm={(form) =>
            connectRemote(id, { url, branch: optionalField(form, 'branch') }).then(close)
          }
          opener={branchButton}
          onClose={close}
        >
          <BranchField url={url} />
        </Confirm>
      )}
      {openDialog === 'disconnect' && (
        <Confirm
          title="Disconnect the repository?"
          description="The repository and the project both stay as they are."
          confirmLabel="Disconnect it"
          onConfirm={() => disconnectRemote(id)}
          opener={disconnectButton}
          onClose={close}
        />
      )}
    </section>
  )
}

/** Says which token is used, or asks for one. Each member pushes and pulls with their own. */
function TokenStatus({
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
        <Collapsible className="aside" summary="Add a token">
          <GitTokenForm server="other" origin={origin} />
        </Collapsible>
      )}
    </>
  )
}
