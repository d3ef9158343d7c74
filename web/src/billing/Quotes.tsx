// Quotes: what a run asks to spend, and what was decided.
import { useMutation } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { decideQuote } from '../api/billing'
import { ApiError, type Run, type Schemas } from '../api/client'
import { formatDateTime, formatExactMoney } from '../lib/format'
import { Collapsible } from '../ui/controls'
import { ErrorNotice } from '../ui/States'
import { StatusIcon } from '../ui/Status'

type Quote = Schemas['Quote']

const DECISIONS = {
  approved: ['succeeded', 'Approved'],
  declined: ['cancelled', 'Declined'],
  expired: ['cancelled', 'Expired undecided'],
} as const
const IF_DECLINED = {
  assets: 'If declined, the run goes on without.',
  budget: 'If declined, the run ends here.',
}

/**
 * Shows a quote with the buttons that decide it. Give it the quote's id as its key, so that one
 * decision's error is not shown under the next quote.
 */
export function PendingQuote({ run, quote }: { run: Run; quote: Quote }): ReactNode {
  const decision = useMutation({
    mutationFn: (choice: 'approve' | 'decline') => decideQuote(run.id, quote.id, choice),
  })
  const { error } = decision
  const decided = decision.isPending || decision.isSuccess

  // A run does not say who started it, so another editor is refused only after clicking.
  const forbidden = error instanceof ApiError && error.status === 403

  return (
    <div className="quote stack" role="group" aria-label="Quote">
      <p className="strong">{quote.description}</p>
      <QuoteItems quote={quote} />
      <p className="row strong">
        {quote.kind === 'budget' ? 'At most' : 'Total'}{' '}
        <span className="push">{formatExactMoney(quote.costMicros)}</span>
      </p>
      <p className="muted small-text">
        Expires {formatDateTime(quote.expiresAt)}. {IF_DECLINED[quote.kind]}
      </p>
      <ErrorNotice error={forbidden ? null : error} />
      {run.access === 'view' || forbidden ? (
        <p className="muted small-text" role={forbidden ? 'alert' : undefined}>
          Only whoever started the run, or the project’s owner, can decide.
        </p>
      ) : (
        <div className="actions">
          <button
            type="button"
            className="button"
            disabled={decided}
            onClick={() => decision.mutate('decline')}
          >
            Decline
          </button>
          <button
            type="button"
            className="button primary"
            disabled={decided}
            onClick={() => decision.mutate('approve')}
          >
            Approve
          </button>
        </div>
      )}
    </div>
  )
}

/** Lists a run's approved, declined and expired quotes. */
export function DecidedQuotes({ quotes }: { quotes: Map<string, Quote> }): ReactNode {
  return [...quotes.values()].map((quote) => {
    if (quote.state === 'pending') return null

    const [state, label] = DECISIONS[quote.state]
    const summary = (
      <span className="row">
        <span aria-hidden>
          <StatusIcon state={state} />
        </span>
        <span className="clip">
          {label}:{' '}
          {quote.kind === 'budget' ? 'more budget' : quote.items.map(({ path }) => path).join(', ')}
        </span>
        <span className="push muted small-text">{formatExactMoney(quote.costMicros)}</span>
      </span>
    )

    return (
      <div key={quote.id} className="card activity">
        <Collapsible summary={summary}>
          <div className="quote stack">
            <p>{quote.description}</p>
            <QuoteItems quote={quote} />
          </div>
        </Collapsible>
      </div>
    )
  })
}

function QuoteItems({ quote }: { quote: Quote }): ReactNode {
  if (quote.items.length === 0) return null
  return (
    <ul className="quote-items">
      {quote.items.map(({ path, prompt, costMicros }, index) => (
        <li key={index}>
          <p className="row">
            <code>{path}</code>{' '}
            <span className="push small-text">{formatExactMoney(costMicros)}</span>
          </p>
          <p className="muted plain">{prompt}</p>
        </li>
      ))}
    </ul>
  )
}
