// The Share button and its dialog.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useRef, useState } from 'react'
import { invalidate, usePagedQuery } from '../api/cache'
import { api, byId, type Project, type Schemas, unwrap } from '../api/client'
import { formatDateTime } from '../lib/format'
import { Collaborators } from '../people/Collaborators'
import { SecretField } from '../ui/CopyField'
import { Dialog, DoneButtonRow } from '../ui/Dialog'
import { ErrorNotice, Loading, LoadMore } from '../ui/States'

const SHARE_TEXTS = {
  projects: {
    title: 'Share this project',
    description:
      'Whoever can see it can read its conversation, files and runs, later ones too. Who may open its app is set under Access.',
    choices: { private: 'Private', view: 'All members can view', edit: 'All members can edit' },
  },
  runs: {
    title: 'Share this run',
    description:
      'Sharing shows its transcript and the files that it changed. Whoever can see its project sees it anyway.',
    choices: {
      private: 'Private',
      view: 'All members can view',
      edit: 'All members can view and stop it',
    },
  },
}

interface Props {
  kind: keyof typeof SHARE_TEXTS
  subject: Pick<Project, 'id' | 'access' | 'visibility'>
}

/**
 * Lets the owner of a project or a run choose what members may do with it, create read-only links,
 * and name a project's collaborators.
 */
export function ShareButton({ kind, subject }: Props): ReactNode {
  const [open, setOpen] = useState(false)
  const button = useRef<HTMLButtonElement>(null)
  if (subject.access !== 'owner') return null

  const { title, description } = SHARE_TEXTS[kind]

  return (
    <>
      <button
        ref={button}
        type="button"
        className={kind === 'projects' ? 'button small' : 'button'}
        onClick={() => setOpen(true)}
      >
        Share
      </button>
      {open && (
        <Dialog
          title={title}
          description={description}
          width={kind === 'projects' ? 'medium' : undefined}
          opener={button}
          onClose={() => setOpen(false)}
        >
          <div className="stack scrolling">
            <Visibility kind={kind} subject={subject} />
            {kind === 'projects' && <Collaborators project={subject.id} />}
            {kind === 'projects' && <h3>Read-only links</h3>}
            <ShareLinks kind={kind} subject={subject} />
          </div>
          <DoneButtonRow onClose={() => setOpen(false)} />
        </Dialog>
      )}
    </>
  )
}

function Visibility({ kind, subject }: Props): ReactNode {
  const change = useMutation({
    async mutationFn(visibility: Schemas['Visibility']) {
      const request = { ...byId(subject.id), body: { visibility } }
      if (kind === 'runs') await unwrap(api.PATCH('/api/v1/runs/{id}', request))
      else await unwrap(api.PATCH('/api/v1/projects/{id}', request))

      await invalidate(kind)
    },
    // Arrow keys make several choices in a row, and the last must win.
    scope: { id: `visibility ${subject.id}` },
  })
  return (
    <>
      <label className="field">
        Members
        <select
          value={change.isPending ? change.variables : subject.visibility}
          onChange={(event) => change.mutate(event.target.value as Schemas['Visibility'])}
        >
          {Object.entries(SHARE_TEXTS[kind].choices).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </label>
      <ErrorNotice error={change.error} />
    </>
  )
}

function ShareLinks({ kind, subject: { id } }: Props): ReactNode {
  const route = `/api/v1/${kind}/{id}/shares` as const
  const links = usePagedQuery(['shares', id], (cursor) =>
    unwrap(api.GET(route, { params: { path: { id }, query: { cursor } } })),
  )
  const create = useMutation({
    mutationFn: () => unwrap(api.POST(route, byId(id))),
    onSuccess: () => invalidate('shares'),
  })
  const revoke = useMutation({
    mutationFn: (link: string) => unwrap(api.DELETE('/api/v1/shares/{id}', byId(link))),
    onSuccess: (_, link) => create.data?.id === link && create.reset(),
    // The preview's address may have changed too.
    onSettled: () => invalidate('shares', 'projects'),
  })

  return (
    <>
      <div className="row">
        <p className="muted">
          Anyone with a link can read the {kind === 'runs' ? 'run' : 'project'}, with no account.
        </p>
        <button
          type="button"
          className="button push"
          disabled={create.isPending}
          onClick={() => create.mutate()}
        >
          Create link
        </button>
      </div>
      <ErrorNotice error={create.error ?? revoke.error} />
      {create.data?.url && <SecretField label="Read-only link" value={create.data.url} />}
      {!links.data && <Loading query={links} />}
      <ul className="list" aria-label="Links">
        {links.data?.map((link) => (
          <li key={link.id} className="list-row">
            Created on {formatDateTime(link.createdAt)}
            <button
              type="button"
              className="button small push"
              disabled={revoke.isPending}
              onClick={() => revoke.mutate(link.id)}
            >
              Revoke
            </button>
          </li>
        ))}
      </ul>
      <LoadMore query={links} label="Show older links" />
    </>
  )
}
