// The forms that connect a project to a repository.
import { useMutation } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import type { Project } from '../../api/client'
import { connectRemote, createRepository, type Credentials, findGithubAccount } from '../../api/git'
import { takeFormData } from '../../lib/forms'
import { Collapsible, Field } from '../../ui/controls'
import { ErrorNotice } from '../../ui/States'
import { GithubAccess, GitTokenForm } from './GitAccess'
import { readRepository, RepositoryFields } from './RepositoryFields'

/** Offers to create a repository on GitHub, or to connect any that exists. */
export function ConnectRepository({
  project,
  credentials,
}: {
  project: Project
  credentials: Credentials
}): ReactNode {
  const account = findGithubAccount(credentials)
  const connect = useMutation({
    mutationFn: (form: FormData) => connectRemote(project.id, readRepository(form)),
  })

  return (
    <>
      <h2>A new repository on GitHub</h2>
      <div className="card stack padded">
        {account ? (
          <NewRepository project={project} login={account.username} />
        ) : (
          <>
            <p className="muted">
              Connect your GitHub account to create one, or to choose among your own.
            </p>
            <GithubAccess credentials={credentials} project={project.id} />
          </>
        )}
      </div>
      <h2>A repository that exists</h2>
      <div className="card stack padded">
        <form className="stack" onSubmit={(event) => connect.mutate(takeFormData(event))}>
          <RepositoryFields />
          <ErrorNotice error={connect.error} />
          <div className="row">
            <button className="button" disabled={connect.isPending}>
              {connect.isPending ? 'Connecting…' : 'Connect repository'}
            </button>
          </div>
        </form>
        <Collapsible className="aside" summary="Add a token for another git server">
          <GitTokenForm server="other" />
        </Collapsible>
      </div>
    </>
  )
}

function suggestRepositoryName(name: string): string {
  const plain = name
    .normalize('NFD')
    .replace(/\p{Mark}/gu, '')
    .toLowerCase()
  return plain.match(/[a-z0-9]+/g)?.join('-') ?? ''
}

function NewRepository({ project, login }: { project: Project; login: string }): ReactNode {
  const create = useMutation({
    mutationFn: (form: FormData) =>
      createRepository(project.id, {
        name: String(form.get('name')),
        public: !form.has('private'),
      }),
  })
  return (
    <form className="stack" onSubmit={(event) => create.mutate(takeFormData(event))}>
      <div className="stack close">
        <Field
          label="Repository name"
          name="name"
          defaultValue={suggestRepositoryName(project.name)}
          autoCapitalize="off"
          spellCheck={false}
          required
        />
        <p className="muted small-text">
          It will belong to {login}. For an organisation, write organisation/name.
        </p>
      </div>
      <label className="row">
        <input type="checkbox" name="private" defaultChecked /> Private
      </label>
      <ErrorNotice error={create.error} />
      <div className="row">
        <button className="button primary" disabled={create.isPending}>
          {create.isPending ? 'Creating…' : 'Create repository'}
        </button>
      </div>
    </form>
  )
}
