// For administrators: one member's credit and monthly budget.
import { useMutation, useQuery } from '@tanstack/react-query'
import { Wallet } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import { api, byId, must, type Schemas } from '../api/client'
import { queries, refresh } from '../api/queries'
import { Against, Figure } from '../money/Figures'
import { Dialog, DoneRow, Field, IconButton } from '../ui/controls'
import { exactMoney } from '../ui/format'
import { optional, sendAndClear, submitted } from '../ui/forms'
import { Failure, Pending } from '../ui/States'

export function Allowance({ member }: { member: Schemas['Member'] }): ReactNode {
  const [open, setOpen] = useState(false)
  const opener = useRef<HTMLButtonElement>(null)
  return (
    <>
      <IconButton
        ref={opener}
        icon={Wallet}
        label={`Spending of ${member.email}`}
        onClick={() => setOpen(true)}
      />
      {open && (
        <Dialog
          title={`Spending of ${member.email}`}
          description="Calls on the server’s keys count. Months are those of UTC."
          opener={opener}
          onClose={() => setOpen(false)}
        >
          <Forms id={member.id} />
          <DoneRow onClose={() => setOpen(false)} />
        </Dialog>
      )}
    </>
  )
}

/** There is no `randomUUID` on plain http. */
function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-')
}

function Forms({ id }: { id: string }): ReactNode {
  const queryKey = ['members', id, 'credits']
  const credits = useQuery({
    queryKey,
    queryFn: () => must(api.GET('/api/v1/users/{id}/credits', byId(id))),
  })
  // It changes only once a grant is known to be made, so trying again after a lost answer grants nothing twice.
  const [key, setKey] = useState(newKey)

  async function show(standing: Schemas['Credits']): Promise<void> {
    queries.setQueryData(queryKey, standing)
    await refresh('members', 'credits')
  }

  const grant = useMutation({
    mutationFn(form: FormData) {
      const body = { usd: Number(form.get('usd')), note: optional(form, 'note') }
      return must(
        api.POST('/api/v1/users/{id}/credits', {
          ...byId(id),
          headers: { 'Idempotency-Key': key },
          body,
        }),
      )
    },
    onSuccess: (standing) => (setKey(newKey()), show(standing)),
  })
  const limit = useMutation({
    mutationFn: (monthlyBudgetUsd: number | null) =>
      must(api.PATCH('/api/v1/users/{id}/credits', { ...byId(id), body: { monthlyBudgetUsd } })),
    onSuccess: show,
  })
  if (!credits.data) return <Pending query={credits} />
  const { enabled, balanceMicros, monthSpentMicros, monthlyBudgetMicros } = credits.data
  return (
    <div className="stack scrolling">
      <div className="figures" aria-live="polite">
        {enabled && <Figure name="Balance" value={exactMoney(balanceMicros)} />}
        <Figure name="This month" value={exactMoney(monthSpentMicros)}>
          <Against spent={monthSpentMicros} budget={monthlyBudgetMicros} />
        </Figure>
      </div>
      {enabled && (
        <form className="stack allowance" onSubmit={sendAndClear(grant)}>
          <div className="inline-form">
            <Field label="Credit, in $" name="usd" type="number" step="any" required />
            <Field label="Note" name="note" autoComplete="off" />
            <button className="button primary" disabled={grant.isPending}>
              Grant
            </button>
          </div>
          <p className="muted small-text">A negative amount takes credit back.</p>
          <Failure error={grant.error} />
        </form>
      )}
      <form
        className="stack allowance"
        onSubmit={(event) => {
          const form = event.currentTarget
          limit.mutate(Number(submitted(event).get('budget')), { onSuccess: () => form.reset() })
        }}
      >
        <div className="inline-form">
          <Field
            label="Monthly budget, in $"
            name="budget"
            type="number"
            min={0}
            step="any"
            required
          />
          <button className="button" disabled={limit.isPending}>
            Set
          </button>
        </div>
        {monthlyBudgetMicros != null && (
          <button
            type="button"
            className="earlier"
            disabled={limit.isPending}
            onClick={() => limit.mutate(null)}
          >
            Use the server’s default
          </button>
        )}
        <Failure error={limit.error} />
      </form>
    </div>
  )
}
