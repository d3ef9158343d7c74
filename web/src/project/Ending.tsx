// How a run ended, what it cost and, if it went wrong, the button that does what is needed.
import { type ReactNode, use } from 'react'
import { Link } from 'wouter'
import { rebuild, replayAgain } from '../api/actions'
import type { Run } from '../api/client'
import { publishAgain } from '../api/sites'
import { exportUrl, packageVersion } from '../api/transfers'
import type { RunView } from '../live/fold'
import { MoneyRemedy } from '../money/Remedy'
import { advice, runError } from '../ui/advice'
import { AppLink, Folded } from '../ui/controls'
import { bareAddress, duration, spending } from '../ui/format'
import { Mark } from '../ui/Mark'
import { plainText } from '../ui/terminal'
import { type Production, productionOf } from './production'
import { type Workspace, WorkspaceContext } from './workspace'

const BROKEN = ['checks_failed', 'no_progress']
const UNFINISHED = [
  'turn_limit',
  'tool_limit',
  'time_limit',
  'output_limit',
  'token_limit',
  'budget_spent',
  'out_of_credit',
  'monthly_budget',
]
const MODEL_SETUP = [
  'model_key',
  'model_error',
  'model_credit',
  'model_context',
  'model_unreachable',
]

type Remedy = [label: string, act: () => void]

function success({ site, version, change }: RunView): string {
  if (site) return `Published version ${site.version}`
  if (change?.reason === 'packaged') return 'Built for download'
  return version ? `Version ${version}` : 'No changes'
}

/** The agent works on the latest version, so it cannot mend an earlier one. */
function productionRemedy(
  { purpose, version }: Production,
  { change }: RunView,
  { project, ask, begin }: Workspace,
): Remedy | undefined {
  if (change?.reason === 'checks_failed') {
    const report = change.error?.split('\n').slice(1).join('\n').slice(0, 4000) ?? ''
    const request =
      `The app’s production build fails its checks. Find the cause and fix it.\n\n${report}`.trim()
    return version === project.version ? ['Fix it', () => ask(request)] : undefined
  }
  if (purpose === 'site' && (project.access !== 'owner' || change?.reason === 'opens_data'))
    return undefined
  return [
    'Try again',
    () => begin(() => (purpose === 'site' ? publishAgain : packageVersion)(project.id, version)),
  ]
}

export function Ending({
  run,
  view,
  isLatest,
}: {
  run: Run
  view: RunView
  isLatest: boolean
}): ReactNode {
  const workspace = use(WorkspaceContext)
  const { status = 'failed', reason, error } = view.change ?? {}
  const time = duration((view.endedAt ?? 0) - (view.startedAt ?? run.createdAt))
  const stopped =
    reason === 'access_revoked' ? 'Stopped, since whoever started it lost their access' : 'Stopped'
  const outcome = { succeeded: success(view), cancelled: stopped }[status as string] ?? 'Failed'
  const changedFiles = [...view.files.values()].some(({ state }) => state !== 'writing')

  const project = run.projectId ?? ''
  const production = productionOf(run)
  const siteUrl = view.site?.siteUrl
  const headUnseen = workspace?.project.version !== workspace?.project.previewVersion
  const builtHead = run.kind === 'edit' && !production && reason !== 'edit_refused' && headUnseen
  const repairs = spending(view.calls.filter(({ purpose }) => purpose === 'repair'))

  function remedy(): Remedy | undefined {
    if (!workspace || workspace.readOnly || !isLatest || status === 'succeeded') return undefined
    if (production) return productionRemedy(production, view, workspace)
    if (run.replay) return ['Try again', () => workspace.begin(() => replayAgain(project, run.id))]
    const left = run.kind === 'edit' || workspace.project.hasDraft
    if (left && BROKEN.includes(reason ?? ''))
      return ['Fix it', () => workspace.ask('The app fails its checks. Find the cause and fix it.')]
    if (left && UNFINISHED.includes(reason ?? ''))
      return ['Continue', () => workspace.ask('Go on from where you stopped, and finish the work.')]
    if (run.kind === 'edit')
      return builtHead
        ? ['Build again', () => workspace.begin(() => rebuild(project, false))]
        : undefined
    return ['Try again', () => workspace.repeat(run, view)]
  }

  const action = remedy()
  const lastWords = reason === 'builder_failed' && error?.split('\n').slice(1).join('\n')
  const buttons = action && (
    <div className="row wrap">
      {reason === 'model_key' && (
        <Link href="/account" className="button small">
          Your keys
        </Link>
      )}
      <MoneyRemedy reason={reason} />
      {MODEL_SETUP.includes(reason ?? '') && (
        <Link href="/models" className="button small">
          Check the model
        </Link>
      )}
      <button type="button" className="button small" disabled={workspace?.busy} onClick={action[1]}>
        {action[0]}
      </button>
      {builtHead &&
        reason === 'checks_failed' &&
        (view.report?.built || view.report?.problems[0]?.stage === 'static') && (
          <button
            type="button"
            className="button small"
            disabled={workspace?.busy}
            onClick={() => workspace?.begin(() => rebuild(project, true))}
          >
            Show anyway
          </button>
        )}
    </div>
  )
  return (
    <>
      {status === 'failed' ? (
        <div className="notice bad stack" role={isLatest ? 'alert' : undefined}>
          {/* The lines after the first repeat the problems that stand above. */}
          <p className="plain">
            {run.kind === 'edit' && reason === 'edit_refused'
              ? error
              : runError(reason, error).split('\n')[0]}
          </p>
          {lastWords && (
            <Folded className="aside" summary="What it said last">
              <pre>{plainText(lastWords)}</pre>
            </Folded>
          )}
          {action && advice(reason) && <p className="small-text">{advice(reason)}</p>}
          {buttons}
        </div>
      ) : (
        buttons
      )}
      {siteUrl && (
        // Since then the site may have been renamed or taken down.
        <p>
          Published at{' '}
          {siteUrl === workspace?.project.siteUrl ? (
            <AppLink url={siteUrl} />
          ) : (
            bareAddress(siteUrl)
          )}
        </p>
      )}
      {production && reason === 'packaged' && (
        <p>
          <a href={exportUrl(project, production.version, 'site')} download className="link">
            Download the built site
          </a>
        </p>
      )}
      <p className="row wrap small-text muted ending">
        <span className="row">
          <Mark state={status} />
          {[outcome, time, spending(view.calls)].filter(Boolean).join(' · ')}
        </span>
        {repairs && <span>Of that, repairs: {repairs}</span>}
        <span className="row push">
          {changedFiles && (
            <button type="button" className="link" onClick={() => workspace?.showChanges(run.id)}>
              Changes
            </button>
          )}
          <Link href={`/runs/${run.id}`} className="link">
            Details
          </Link>
        </span>
      </p>
    </>
  )
}
