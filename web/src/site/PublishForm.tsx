// The site's name, checked as it is typed, who may open it, and the button that publishes a version.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, use, useId, useState } from 'react'
import { type Audiences, useAudienceChange } from '../api/audience'
import { publishVersion, renameSite, type Site, useNameCheck } from '../api/sites'
import { productionOf } from '../project/production'
import { RunProgress } from '../project/RunProgress'
import { WAIT_FOR_RUN, WorkspaceContext } from '../project/workspace'
import { Field } from '../ui/controls'
import { submitted } from '../ui/forms'
import { useSettled } from '../ui/hooks'
import { Failure } from '../ui/States'
import { AudienceChoice } from './AudienceChoice'

interface Props {
  project: string
  site: Site
  audiences: Audiences
  version: number
}

export function PublishForm({ project, site, audiences, version }: Props): ReactNode {
  const { active, busy } = use(WorkspaceContext) ?? {}
  const verdict = useId()
  const [typed, setTyped] = useState<string>()
  const wanted = typed ?? site.name ?? undefined
  const check = useNameCheck(project, useSettled(wanted))
  const name = wanted ?? check.data?.name ?? ''
  // An answer about what was typed before says nothing about this.
  const answer = check.data?.name === name ? check.data : undefined

  const [run, setRun] = useState(active && productionOf(active)?.purpose === 'site' ? active : undefined)
  const live = site.url != null
  // A choice is saved at once, so that it also holds for an earlier build that is made live.
  const choose = useAudienceChange(project, 'site')
  const audience = choose.isPending ? choose.variables : live ? audiences.site : (audiences.siteOnly ?? audiences.site)
  const publish = useMutation({
    mutationFn: () => publishVersion(project, live ? { version } : { version, name, audience }),
    onSuccess: setRun,
  })
  const rename = useMutation({ mutationFn: () => renameSite(project, name) })
  const publishing = publish.isPending || (active !== undefined && active.id === run?.id)
  // A live site moves only by Rename, so that publishing never breaks its links on the side.
  const renaming = live && name !== site.name
  const refused = name === '' || answer?.available === false
  const blocked = renaming ? refused || rename.isPending : refused || busy || publishing || choose.isPending

  function words(): string {
    if (!answer) return check.isError ? 'The name could not be checked.' : 'Checking…'
    if (!answer.available) return answer.reason ?? ''
    if (renaming) return `It is free. The site moves to ${answer.url}, and its old address stops working.`
    return live ? 'Type another name to move the site.' : `It will be at ${answer.url}`
  }

  function type(value: string): void {
    setTyped(value.toLowerCase().trim())
    rename.reset()
    publish.reset()
  }

  return (
    <form className="stack" onSubmit={(event) => (submitted(event), (renaming ? rename : publish).mutate())}>
      <div className="stack close">
        <Field
          label="Site name"
          value={name}
          spellCheck={false}
          autoCapitalize="off"
          autoComplete="off"
          // The suggestion would otherwise arrive in the middle of what is being typed.
          readOnly={publishing || (wanted === undefined && check.isPending)}
          aria-invalid={answer?.available === false}
          aria-describedby={verdict}
          onChange={(event) => type(event.target.value)}
        />
        <p
          id={verdict}
          aria-live="polite"
          className={answer?.available === false ? 'small-text bad-text' : 'small-text muted'}
        >
          {words()}
        </p>
      </div>
      <AudienceChoice
        app="site"
        value={audience}
        only={audiences.siteOnly}
        disabled={publishing}
        onChange={choose.mutate}
      />
      <Failure error={choose.error} />
      <div className="row wrap">
        <button className="button primary" disabled={blocked}>
          {renaming ? 'Rename the site' : `Publish version ${version}${version === site.version ? ' again' : ''}`}
        </button>
        {renaming && (
          <button type="button" className="button" onClick={() => type(site.name ?? '')}>
            Keep its name
          </button>
        )}
        {busy && !publishing && !renaming && <span className="muted small-text">{WAIT_FOR_RUN}.</span>}
        {run && <RunProgress run={run} />}
      </div>
      <Failure error={rename.error ?? publish.error} />
    </form>
  )
}
