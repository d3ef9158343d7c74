// One step's transcript, all of a run's, and the run's own log, as they stream in.
import { memo, type ReactNode } from 'react'
import type { Run } from '../../api/client'
import { withShareToken } from '../../lib/shareLink'
import { hasContent, type Transcript } from '../../live/transcript'
import type { Attempt, RunView } from '../../live/view'
import { AutoScroll } from '../../ui/AutoScroll'
import { Collapsible, TailList } from '../../ui/controls'
import { Log } from '../../ui/Log'
import { Labels } from '../Labels'
import { attemptName, StepIcon } from '../steps/StepIcon'
import { AttemptBody, SentImages } from './AttemptBody'
import { SentFiles } from './SentFiles'

interface Props {
  run: Run
  view: RunView
}

const MAX_NAMED_DEPENDENCIES = 8

/** Shows every attempt at one step. */
export const StepTranscript = memo(function StepTranscript({
  run,
  view,
  step,
  onShowAll,
}: Props & { step: string; onShowAll?: () => void }): ReactNode {
  const latest = view.steps.get(step)
  if (!latest) return null

  const attempts = view.attempts.filter((attempt) => attempt.step.id === step)
  const dependencies = [...new Set(latest.step.dependsOn)].map(
    (id) => view.steps.get(id)?.step.name ?? id,
  )
  const open = !view.ended && latest.endedAt === undefined

  return (
    <>
      <div className="section-head">
        <h2>Transcript</h2>
        {latest.hasText && <PlainTextLink run={run.id} step={step} />}
        {onShowAll && (
          <button type="button" className="button small" onClick={onShowAll}>
            Show all steps
          </button>
        )}
      </div>
      <div className="card transcript">
        <header
          className="stack"
          tabIndex={latest.step.labels || dependencies.length > 0 ? 0 : undefined}
        >
          <p className="row strong" role="status">
            <StepIcon attempt={latest} />
            <span className="clip">{latest.step.name}</span>
          </p>
          {dependencies.length > 0 && (
            <p className="muted small-text">
              After {dependencies.slice(0, MAX_NAMED_DEPENDENCIES).join(', ')}
              {dependencies.length > MAX_NAMED_DEPENDENCIES &&
                ` and ${dependencies.length - MAX_NAMED_DEPENDENCIES} more`}
            </p>
          )}
          <Labels labels={latest.step.labels} />
        </header>
        <AutoScroll key={step} label="Transcript">
          <TailList items={attempts} limit={5}>
            {(attempt) => (
              <section key={attempt.key} className="stack">
                {(attempts.length > 1 || attempt.step.attempt > 1) && (
                  <h3 className="row">
                    <StepIcon attempt={attempt} /> Attempt {attempt.step.attempt}{' '}
                    <Superseded attempt={attempt} />
                  </h3>
                )}
                <TranscriptBody transcript={attempt} />
                {!hasContent(attempt) && (
                  <p className="muted">
                    {open && attempt === latest ? 'Nothing yet.' : emptyMessage(view, 'written')}
                  </p>
                )}
              </section>
            )}
          </TailList>
        </AutoScroll>
      </div>
    </>
  )
})

/** Shows the message and every step of a run that this server ran. */
export const WholeTranscript = memo(function WholeTranscript({ run, view }: Props): ReactNode {
  return (
    <>
      <div className="section-head">
        <h2>Transcript</h2>
      </div>
      <div className="card transcript">
        <AutoScroll label="Transcript">
          <SentImages run={run.id} images={view.images} />
          <SentFiles run={run.id} files={view.attachedFiles} />
          <p className="bubble">{view.message ?? run.name}</p>
          <TailList items={view.attempts.filter(hasContent)} limit={30}>
            {(attempt) => (
              <section key={attempt.key} className="stack">
                <h3>
                  {attemptName(attempt)} <Superseded attempt={attempt} />
                </h3>
                <AttemptBody attempt={attempt} />
                {(attempt.log || attempt.omitted.log > 0) && (
                  <Collapsible className="aside" summary="Output">
                    <Log text={attempt.log} omitted={attempt.omitted.log} />
                  </Collapsible>
                )}
              </section>
            )}
          </TailList>
        </AutoScroll>
      </div>
    </>
  )
})

/** Shows the output that belongs to no step. */
export const RunLog = memo(function RunLog({ run, view }: Props): ReactNode {
  return (
    <>
      <div className="section-head">
        <h2>Log</h2>
        <PlainTextLink run={run.id} />
      </div>
      <div className="card transcript">
        <AutoScroll label="Log">
          <section className="stack">
            <TranscriptBody transcript={view.runLog} />
            {!hasContent(view.runLog) && (
              <p className="muted">
                {view.ended ? emptyMessage(view, 'printed') : 'Nothing has been printed yet.'}
              </p>
            )}
          </section>
        </AutoScroll>
      </div>
    </>
  )
})

/** Explains an empty transcript. An expired event names no step, so any step may have had one. */
function emptyMessage(view: RunView, verb: string): string {
  return view.expired > 0 ? `Whatever was ${verb} has expired.` : `Nothing was ${verb}.`
}

function TranscriptBody({ transcript }: { transcript: Transcript }): ReactNode {
  return (
    <>
      <AttemptBody attempt={transcript} />
      <Log text={transcript.log} omitted={transcript.omitted.log} />
    </>
  )
}

function Superseded({ attempt }: { attempt: Attempt }): ReactNode {
  return attempt.superseded && <span className="badge">superseded</span>
}

function PlainTextLink({ run, step }: { run: string; step?: string }): ReactNode {
  const query = step === undefined ? '' : `?step=${encodeURIComponent(step)}`
  return (
    <a
      href={withShareToken(`/api/v1/runs/${run}/transcript${query}`)}
      className="link muted small-text"
      target="_blank"
      rel="noreferrer"
      aria-label={`Plain text of the ${step === undefined ? 'log' : 'transcript'}`}
    >
      Plain text
    </a>
  )
}
