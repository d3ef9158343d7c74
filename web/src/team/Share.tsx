// The owner's say over a project or a run: what the other members may do, read-only links, and who may open the preview.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useRef, useState } from 'react'
import { type Audience, useAudiences } from '../api/audience'
import { api, byId, must, type Project, type Schemas } from '../api/client'
import { refresh, usePages } from '../api/queries'
import { AudienceChoice, SaveAudience } from '../site/AudienceChoice'
import { Dialog, DoneRow } from '../ui/controls'
import { moment } from '../ui/format'
import { Secret } from '../ui/Secret'
import { Failure, More, Pending } from '../ui/States'

const WORDS = {
  projects: {
    title: 'Share this project',
    description: 'Whoever can see it can read its conversation, files and runs, later ones too.',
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
  kind: keyof typeof WORDS
  subject: Pick<Project, 'id' | 'access' | 'visibility'>
}

export function Share({ kind, subject }: Props): ReactNode {
  const [open, setOpen] = useState(false)
  const button = useRef<HTMLButtonElement>(null)
  if (subject.access !== 'owner') return null
  const { title, description } = WORDS[kind]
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
          opener={button}
          onClose={() => setOpen(false)}
        >
          <div className="stack scrolling">
            <Visibility kind={kind} subject={subject} />
            {kind === 'projects' && <PreviewAudience project={subject.id} />}
            <Links kind={kind} subject={subject} />
          </div>
          <DoneRow onClose={() => setOpen(false)} />
        </Dialog>
      )}
    </>
  )
}

function Visibility({ kind, subject }: Props): ReactNode {
  const change = useMutation({
    async mutationFn(visibility: Schemas['Visibility']) {
      const request = { ...byId(subject.id), body: { visibility } }
      if (kind === 'runs') await must(api.PATCH('/api/v1/runs/{id}', request))
      else await must(api.PATCH('/api/v1/projects/{id}', request))
      await refresh(kind)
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
          {Object.entries(WORDS[kind].choices).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </label>
      <Failure error={change.error} />
    </>
  )
}

function PreviewAudience({ project }: { project: string }): ReactNode {
  const audiences = useAudiences(project)
  const [chosen, setChosen] = useState<Audience>()
  if (!audiences.data) return <Pending query={audiences} />
  const { preview, previewChoices } = audiences.data
  return (
    <>
      <AudienceChoice
        app="preview"
        value={chosen ?? preview}
        allowed={previewChoices}
        onChange={setChosen}
      />
      <SaveAudience project={project} app="preview" chosen={chosen ?? preview} saved={preview} />
    </>
  )
}

function Links({ kind, subject: { id } }: Props): ReactNode {
  const route = `/api/v1/${kind}/{id}/shares` as const
  const links = usePages(['shares', id], (cursor) =>
    must(api.GET(route, { params: { path: { id }, query: { cursor } } })),
  )
  const make = useMutation({
    mutationFn: () => must(api.POST(route, byId(id))),
    onSuccess: () => refresh('shares'),
  })
  const revoke = useMutation({
    mutationFn: (link: string) => must(api.DELETE('/api/v1/shares/{id}', byId(link))),
    onSuccess: (_, link) => make.data?.id === link && make.reset(),
    // The preview's address may have changed too.
    onSettled: () => refresh('shares', 'projects'),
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
          disabled={make.isPending}
          onClick={() => make.mutate()}
        >
          Make a link
        </button>
      </div>
      <Failure error={make.error ?? revoke.error} />
      {make.data?.url && <Secret label="Read-only link" value={make.data.url} />}
      {!links.data && <Pending query={links} />}
      <ul className="list" aria-label="Links">
        {links.data?.map((link) => (
          <li key={link.id} className="list-row">
            Made on {moment(link.createdAt)}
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
      <More query={links} label="Show older links" />
    </>
  )
}
