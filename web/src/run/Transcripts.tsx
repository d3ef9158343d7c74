// One step's transcript, all of a run's, and the run's own log, as they stream in.
import { memo, type ReactNode } from 'react'
import type { Run } from '../api/client'
import { withShare } from '../api/guest'
import type { Attempt, RunView } from '../live/fold'
import { hasContent, type Transcript } from '../live/transcript'
import { AttemptBody, SentImages } from '../project/AttemptBody'
import { Folded, Tail } from '../ui/controls'
import { Following } from '../ui/Following'
import { Log } from '../ui/Log'
import { Labels } from './Labels'
import { attemptName, StepMark } from './StepMark'

interface Props {
  run: Run
  view: RunView
}

const NAMED_NEEDS = 8

export const StepTranscript = memo(function StepTranscript({
  run,
  view,
  step,
  onAll,
}: Props & { step: string; onAll?: () => void }): ReactNode {
  const latest = view.steps.get(step)
  if (!latest) return null
  const attempts = view.attempts.filter((attempt) => attempt.step.id === step)
  const needs = [...new Set(latest.step.dependsOn)].map((id) => view.steps.get(id)?.step.name ?? id)
  const open = !view.ended && latest.endedAt === undefined
  return (
    <>
      <div className="section-head">
        <h2>Transcript</h2>
        {latest.hasText && <PlainText run={run.id} step={step} />}
        {onAll && (
          <button type="button" className="button small" onClick={onAll}>
            Show all steps
          </button>
        )}
      </div>
      <div className="card transcript">
        <header className="stack" tabIndex={latest.step.labels || needs.length > 0 ? 0 : undefined}>
          <p className="row strong" role="status">
            <StepMark attempt={latest} />
            <span className="clip">{latest.step.name}</span>
          </p>
          {needs.length > 0 && (
            <p className="muted small-text">
              After {needs.slice(0, NAMED_NEEDS).join(', ')}
              {needs.length > NAMED_NEEDS && ` and ${needs.length - NAMED_NEEDS} more`}
            </p>
          )}
          <Labels labels={latest.step.labels} />
        </header>
        <Following key={step} label="Transcript">
          <Tail items={attempts} limit={5}>
            {(attempt) => (
              <section key={attempt.key} className="stack">
                {(attempts.length > 1 || attempt.step.attempt > 1) && (
                  <h3 className="row">
                    <StepMark attempt={attempt} /> Attempt {attempt.step.attempt}{' '}
                    <Superseded attempt={attempt} />
                  </h3>
                )}
                <Body transcript={attempt} />
                {!hasContent(attempt) && (
                  <p className="muted">
                    {open && attempt === latest ? 'Nothing yet.' : nothing(view, 'written')}
                  </p>
                )}
              </section>
            )}
          </Tail>
        </Following>
      </div>
    </>
  )
})

/** For a run of this server, which starts with a message. */
export const WholeTranscript = memo(function WholeTranscript({ run, view }: Props): ReactNode {
  return (
    <>
      <div className="section-head">
        <h2>Transcript</h2>
      </div>
      <div className="card transcript">
        <Following label="Transcript">
          <SentImages run={run.id} images={view.images} />
          <p className="bubble">{view.message ?? run.name}</p>
          <Tail items={view.attempts.filter(hasContent)} limit={30}>
            {(attempt) => (
              <section key={attempt.key} className="stack">
                <h3>
                  {attemptName(attempt)} <Superseded attempt={attempt} />
                </h3>
                <AttemptBody attempt={attempt} />
                {(attempt.log || attempt.omitted.log > 0) && (
                  <Folded className="aside" summary="Output">
                    <Log text={attempt.log} omitted={attempt.omitted.log} />
                  </Folded>
                )}
              </section>
            )}
          </Tail>
        </Following>
      </div>
    </>
  )
})

export const RunLog = memo(function RunLog({ run, view }: Props): ReactNode {
  return (
    <>
      <div className="section-head">
        <h2>Log</h2>
        <PlainText run={run.id} />
      </div>
      <div className="card transcript">
        <Following label="Log">
          <section className="stack">
            <Body transcript={view.own} />
            {!hasContent(view.own) && (
              <p className="muted">
                {view.ended ? nothing(view, 'printed') : 'Nothing has been printed yet.'}
              </p>
            )}
          </section>
        </Following>
      </div>
    </>
  )
})

/** An expired event names no step, so any step may have had one. */
function nothing(view: RunView, done: string): string {
  return view.expired > 0 ? `Whatever was ${done} has expired.` : `Nothing was ${done}.`
}

function Body({ transcript }: { transcript: Transcript }): ReactNode {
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

function PlainText({ run, step }: { run: string; step?: string }): ReactNode {
  const query = step === undefined ? '' : `?step=${encodeURIComponent(step)}`
  return (
    <a
      href={withShare(`/api/v1/runs/${run}/transcript${query}`)}
      className="link muted small-text"
      target="_blank"
      rel="noreferrer"
      aria-label={`Plain text of the ${step === undefined ? 'log' : 'transcript'}`}
    >
      Plain text
    </a>
  )
}
