// The site's name, checked as it is typed, who may open it, and the buttons that put a version live with both.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, use, useId, useState } from 'react'
import type { Audience, Audiences } from '../api/audience'
import { hasCode } from '../api/client'
import { publishVersion, renameSite, type Site, useNameCheck } from '../api/sites'
import { productionOf } from '../project/production'
import { RunProgress } from '../project/RunProgress'
import { WAIT_FOR_RUN, WorkspaceContext } from '../project/workspace'
import { Confirm } from '../ui/Confirm'
import { Field } from '../ui/controls'
import { submitted } from '../ui/forms'
import { useSettled } from '../ui/hooks'
import { Failure } from '../ui/States'
import { AudienceChoice, SaveAudience } from './AudienceChoice'
import { Builds } from './Builds'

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

  const [run, setRun] = useState(
    active && productionOf(active)?.purpose === 'site' ? active : undefined,
  )
  const live = site.url != null
  const [chosen, setChosen] = useState<Audience>()
  const audience = chosen ?? (live ? audiences.site : (audiences.siteOnly ?? audiences.site))
  // A live site moves only by Rename, so that publishing never breaks its links on the side.
  const choices = live ? { audience: chosen } : { name, audience }

  const start = async (confirmAccess: boolean): Promise<void> =>
    setRun(await publishVersion(project, { version, confirmAccess, ...choices }))
  const publish = useMutation({ mutationFn: () => start(false) })
  const opening = hasCode(publish.error, 'opens_data') ? publish.error : null
  const rename = useMutation({ mutationFn: () => renameSite(project, name) })
  const publishing = publish.isPending || (active !== undefined && active.id === run?.id)
  const renaming = live && name !== site.name
  const refused = name === '' || answer?.available === false
  const blocked = renaming ? refused || rename.isPending : refused || busy || publishing

  function words(): string {
    if (!answer) return check.isError ? 'The name could not be checked.' : 'Checking…'
    if (!answer.available) return answer.reason ?? ''
    if (renaming)
      return `It is free. The site moves to ${answer.url}, and its old address stops working.`
    return live ? 'Type another name to move the site.' : `It will be at ${answer.url}`
  }

  function type(value: string): void {
    setTyped(value.toLowerCase().trim())
    rename.reset()
    publish.reset()
  }

  return (
    <>
      <form
        className="stack"
        onSubmit={(event) => (submitted(event), (renaming ? rename : publish).mutate())}
      >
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
          allowed={audiences.siteChoices}
          disabled={publishing}
          onChange={setChosen}
        />
        {live && (
          <SaveAudience
            project={project}
            app="site"
            chosen={audience}
            saved={audiences.site}
            disabled={publishing}
          />
        )}
        <div className="row wrap">
          <button className="button primary" disabled={blocked}>
            {renaming
              ? 'Rename the site'
              : `Publish version ${version}${version === site.version ? ' again' : ''}`}
          </button>
          {renaming && (
            <button type="button" className="button" onClick={() => type(site.name ?? '')}>
              Keep its name
            </button>
          )}
          {busy && !publishing && !renaming && (
            <span className="muted small-text">{WAIT_FOR_RUN}.</span>
          )}
          {run && <RunProgress run={run} />}
        </div>
        <Failure error={rename.error ?? (opening ? null : publish.error)} />
      </form>
      <Builds project={project} site={site} choices={choices} disabled={renaming || refused} />
      {opening && (
        <Confirm
          title="Open stored documents to more people?"
          description={opening.message}
          action="Publish and open them"
          act={() => start(true).then(publish.reset)}
          onClose={publish.reset}
        />
      )}
    </>
  )
}
