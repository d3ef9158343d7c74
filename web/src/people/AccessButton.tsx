// The Access button and its dialog: who may open a project's app, and with which roles.
import { useMutation } from '@tanstack/react-query'
import { Users } from 'lucide-react'
import { type ReactNode, useId, useRef, useState } from 'react'
import type { Project } from '../api/client'
import {
  type AppKind,
  type Audience,
  type Audiences,
  changeSignUp,
  useAudiences,
} from '../api/sites'
import { AudienceChoice, SaveAudience } from '../sites/AudienceChoice'
import { Dialog, type DialogControl, DoneButtonRow } from '../ui/Dialog'
import { ErrorNotice, Loading } from '../ui/States'
import { AppPeople } from './AppPeople'

interface Props {
  project: string
  audiences: Audiences
}

/** Opens the Access dialog. Only the owner sees it. */
export function AccessButton({ project }: { project: Project }): ReactNode {
  const [open, setOpen] = useState(false)
  const button = useRef<HTMLButtonElement>(null)
  if (project.access !== 'owner') return null

  return (
    <>
      <button
        ref={button}
        type="button"
        className="button small"
        aria-label="Access"
        onClick={() => setOpen(true)}
      >
        <Users size={14} aria-hidden /> <span className="wide-only">Access</span>
      </button>
      {open && <AccessDialog project={project.id} opener={button} onClose={() => setOpen(false)} />}
    </>
  )
}

/** Sets the audiences, and gives people their roles. */
export function AccessDialog({
  project,
  ...dialog
}: { project: string } & DialogControl): ReactNode {
  const query = useAudiences(project)
  const audiences = query.data

  return (
    <Dialog
      title="Access"
      description="Who may use the app. Nobody gets its code or conversation this way: Share gives those."
      width="medium"
      {...dialog}
    >
      {!audiences && <Loading query={query} />}
      {audiences && (
        <div className="stack scrolling">
          <AppAudience project={project} audiences={audiences} app="site" />
          <AppAudience project={project} audiences={audiences} app="preview" />
          <SignUpSwitch project={project} audiences={audiences} />
          <AppPeople project={project} audiences={audiences} />
        </div>
      )}
      <DoneButtonRow onClose={dialog.onClose} />
    </Dialog>
  )
}

function AppAudience({ project, audiences, app }: Props & { app: AppKind }): ReactNode {
  const [chosen, setChosen] = useState<Audience>()
  const saved = audiences[app]

  return (
    <>
      <AudienceChoice
        app={app}
        value={chosen ?? saved}
        allowed={audiences[`${app}Choices`]}
        onChange={setChosen}
      />
      <SaveAudience project={project} app={app} chosen={chosen ?? saved} saved={saved} />
    </>
  )
}

function SignUpSwitch({ project, audiences }: Props): ReactNode {
  const hintId = useId()
  const change = useMutation({
    mutationFn: (signUp: boolean) => changeSignUp(project, signUp),
    scope: { id: `sign-up ${project}` },
  })
  const isPublic = audiences.site === 'public' || audiences.preview === 'public'

  function hint(): string {
    if (!audiences.guestsAllowed) return 'Apps have no guests on this server.'
    if (!isPublic) return 'This needs a public site or preview.'
    return 'They become guests with no role, and can open only what is public.'
  }

  return (
    <div className="stack close">
      <label className="row">
        <input
          type="checkbox"
          checked={change.isPending ? change.variables : audiences.signUp}
          disabled={!audiences.guestsAllowed || !isPublic}
          aria-describedby={hintId}
          onChange={(event) => change.mutate(event.target.checked)}
        />
        Let visitors create an account
      </label>
      <p id={hintId} className="small-text muted">
        {hint()}
      </p>
      <ErrorNotice error={change.error} />
    </div>
  )
}
