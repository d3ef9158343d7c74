// What a run asks to spend, with the buttons that decide it, and afterwards what was decided.
import { useMutation } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { ApiError, type Run, type Schemas } from '../api/client'
import { decide } from '../api/money'
import { Folded } from '../ui/controls'
import { exactMoney, moment } from '../ui/format'
import { Mark } from '../ui/Mark'
import { Failure } from '../ui/States'

type Quote = Schemas['Quote']

const DECIDED = {
  approved: ['succeeded', 'Approved'],
  declined: ['cancelled', 'Declined'],
  expired: ['cancelled', 'Expired undecided'],
} as const
const IF_DECLINED = {
  assets: 'If declined, the run goes on without.',
  budget: 'If declined, the run ends here.',
}

/** Give it the quote's id as its key, so that one decision's error does not stand under the next quote. */
export function PendingQuote({ run, quote }: { run: Run; quote: Quote }): ReactNode {
  const decision = useMutation({
    mutationFn: (choice: 'approve' | 'decline') => decide(run.id, quote.id, choice),
  })
  const { error } = decision
  const taken = decision.isPending || decision.isSuccess
  // A run does not say who started it, so another editor learns only by trying.
  const notTheirs = error instanceof ApiError && error.status === 403
  return (
    <div className="quote stack" role="group" aria-label="Quote">
      <p className="strong">{quote.description}</p>
      <Items quote={quote} />
      <p className="row strong">
        {quote.kind === 'budget' ? 'At most' : 'Total'}{' '}
        <span className="push">{exactMoney(quote.costMicros)}</span>
      </p>
      <p className="muted small-text">
        Expires {moment(quote.expiresAt)}. {IF_DECLINED[quote.kind]}
      </p>
      <Failure error={notTheirs ? null : error} />
      {run.access === 'view' || notTheirs ? (
        <p className="muted small-text" role={notTheirs ? 'alert' : undefined}>
          Only whoever started the run, or the project’s owner, can decide.
        </p>
      ) : (
        <div className="actions">
          <button
            type="button"
            className="button"
            disabled={taken}
            onClick={() => decision.mutate('decline')}
          >
            Decline
          </button>
          <button
            type="button"
            className="button primary"
            disabled={taken}
            onClick={() => decision.mutate('approve')}
          >
            Approve
          </button>
        </div>
      )}
    </div>
  )
}

export function DecidedQuotes({ quotes }: { quotes: Map<string, Quote> }): ReactNode {
  return [...quotes.values()].map((quote) => {
    if (quote.state === 'pending') return null
    const [mark, word] = DECIDED[quote.state]
    const summary = (
      <span className="row">
        <span aria-hidden>
          <Mark state={mark} />
        </span>
        <span className="clip">
          {word}:{' '}
          {quote.kind === 'budget' ? 'more budget' : quote.items.map(({ path }) => path).join(', ')}
        </span>
        <span className="push muted small-text">{exactMoney(quote.costMicros)}</span>
      </span>
    )
    return (
      <div key={quote.id} className="card activity">
        <Folded summary={summary}>
          <div className="quote stack">
            <p>{quote.description}</p>
            <Items quote={quote} />
          </div>
        </Folded>
      </div>
    )
  })
}

function Items({ quote }: { quote: Quote }): ReactNode {
  if (quote.items.length === 0) return null
  return (
    <ul className="quote-items">
      {quote.items.map(({ path, prompt, costMicros }, index) => (
        <li key={index}>
          <p className="row">
            <code>{path}</code> <span className="push small-text">{exactMoney(costMicros)}</span>
          </p>
          <p className="muted plain">{prompt}</p>
        </li>
      ))}
    </ul>
  )
}
