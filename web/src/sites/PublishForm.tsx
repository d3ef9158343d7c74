// The form in the Publish dialog.
import { useMutation } from '@tanstack/react-query'
import { type FormEvent, type ReactNode, use, useId, useState } from 'react'
import { hasErrorCode, type Schemas } from '../api/client'
import {
  type Audience,
  type Audiences,
  publishVersion,
  renameSite,
  type Site,
  type StartingData,
  usePublishPlan,
  useSiteNameCheck,
} from '../api/sites'
import { useDebounced } from '../lib/hooks'
import { WAIT_FOR_RUN, WorkspaceContext } from '../projects/workspace'
import { RunProgress } from '../runs/RunProgress'
import { Confirm } from '../ui/Confirm'
import { Field } from '../ui/controls'
import { ErrorNotice } from '../ui/States'
import { AudienceChoice, SaveAudience } from './AudienceChoice'
import { PublishedBuilds } from './PublishedBuilds'
import { PlanSummary } from './PublishPlan'

type Confirmations = Pick<Schemas['NewPublication'], 'confirmAccess' | 'confirmMisfits'>

/** The refusals that the owner can overrule. Each is asked with the server's own latest words. */
const QUESTIONS = [
  {
    code: 'opens_data',
    title: 'Open stored documents to more people?',
    label: 'Publish and open them',
    answer: { confirmAccess: true },
  },
  {
    code: 'data_misfit',
    title: 'Publish although documents do not fit?',
    label: 'Publish anyway',
    answer: { confirmMisfits: true },
  },
]

interface Props {
  project: string
  site: Site
  audiences: Audiences
  version: number
}

/**
 * Asks for the site's name and audience, and publishes a version or renames the site. The name is
 * checked as it is typed.
 */
export function PublishForm({ project, site, audiences, version }: Props): ReactNode {
  const { active, busy } = use(WorkspaceContext) ?? {}
  const statusId = useId()
  const [typed, setTyped] = useState<string>()
  const requestedName = typed ?? site.name ?? undefined
  const check = useSiteNameCheck(project, useDebounced(requestedName))
  const name = requestedName ?? check.data?.name ?? ''

  // A result for what was typed before says nothing about this name.
  const nameCheck = check.data?.name === name ? check.data : undefined

  const [run, setRun] = useState(active?.operation === 'publish' ? active : undefined)
  const live = site.url != null
  const [chosen, setChosen] = useState<Audience>()
  const audience = chosen ?? (live ? audiences.site : (audiences.siteOnly ?? audiences.site))

  // A live site moves only by Rename, so that publishing never breaks its links on the side.
  const choices = live ? { audience: chosen } : { name, audience }

  const [startingData, setStartingData] = useState<StartingData>('empty')
  const data = site.builds.length === 0 ? startingData : undefined
  const plan = usePublishPlan(project, { version, audience: choices.audience, data })

  const publish = useMutation({
    mutationFn: (confirmations: Confirmations) =>
      publishVersion(project, { version, data, ...choices, ...confirmations }),
    onSuccess: setRun,
  })
  const question = QUESTIONS.find(({ code }) => hasErrorCode(publish.error, code))
  const rename = useMutation({ mutationFn: () => renameSite(project, name) })
  const publishing = publish.isPending || (active !== undefined && active.id === run?.id)
  const renaming = live && name !== site.name
  const isNameInvalid = name === '' || nameCheck?.available === false
  const blocked =
    isNameInvalid || (renaming ? rename.isPending : busy || publishing || plan.isPending)

  function nameStatus(): string {
    if (!nameCheck) return check.isError ? 'The name could not be checked.' : 'Checking…'
    if (!nameCheck.available) return nameCheck.reason ?? ''

    if (renaming) {
      return `It is free. The site moves to ${nameCheck.url}, and its old address stops working.`
    }

    return live ? 'Type another name to move the site.' : `It will be at ${nameCheck.url}`
  }

  function changeName(value: string): void {
    setTyped(value.toLowerCase().trim())
    rename.reset()
    publish.reset()
  }

  function submit(event: FormEvent): void {
    event.preventDefault()
    if (renaming) rename.mutate()
    else publish.mutate({})
  }

  function submitLabel(): string {
    if (renaming) return 'Rename the site'
    return version === site.version
      ? `Publish version ${version} again`
      : `Publish version ${version}`
  }

  return (
    <>
      <form className="stack" onSubmit={submit}>
        <div className="stack close">
          <Field
            label="Site name"
            value={name}
            spellCheck={false}
            autoCapitalize="off"
            autoComplete="off"
            // The suggestion would otherwise arrive in the middle of what is being typed.
            readOnly={publishing || (requestedName === undefined && check.isPending)}
            aria-invalid={nameCheck?.available === false}
            aria-describedby={statusId}
            onChange={(event) => changeName(event.target.value)}
          />
          <p
            id={statusId}
            aria-live="polite"
            className={nameCheck?.available === false ? 'small-text bad-text' : 'small-text muted'}
          >
            {nameStatus()}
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
        {plan.data && (
          <PlanSummary
            project={project}
            plan={plan.data}
            data={startingData}
            disabled={publishing}
            onDataChange={setStartingData}
          />
        )}
        <div className="stack publish-action">
          <div className="row wrap">
            <button className="button primary" disabled={blocked}>
              {submitLabel()}
            </button>
            {renaming && (
              <button type="button" className="button" onClick={() => changeName(site.name ?? '')}>
                Keep its name
              </button>
            )}
            {busy && !publishing && !renaming && (
              <span className="muted small-text">{WAIT_FOR_RUN}.</span>
            )}
            {run && <RunProgress run={run} />}
          </div>
          <ErrorNotice error={rename.error ?? (question ? null : publish.error) ?? plan.error} />
        </div>
      </form>
      <PublishedBuilds
        project={project}
        site={site}
        choices={choices}
        disabled={renaming || isNameInvalid}
      />
      {question && publish.error && (
        <Confirm
          title={question.title}
          description={publish.error.message}
          confirmLabel={question.label}
          onConfirm={async () => publish.mutate({ ...publish.variables, ...question.answer })}
          onClose={publish.reset}
        />
      )}
    </>
  )
}
