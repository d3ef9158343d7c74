// The administrator's dialog for one member's credit and monthly budget.
import { useMutation, useQuery } from '@tanstack/react-query'
import { Wallet } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import { invalidate, queryClient } from '../api/cache'
import { api, byId, type Schemas, unwrap } from '../api/client'
import { formatExactMoney } from '../lib/format'
import { optionalField, submitAndReset, takeFormData } from '../lib/forms'
import { Field, IconButton } from '../ui/controls'
import { Dialog, DoneButtonRow } from '../ui/Dialog'
import { BudgetUse, Figure } from '../ui/Figures'
import { ErrorNotice, Loading } from '../ui/States'

/** Opens the dialog that grants a member credit and sets their monthly budget. */
export function MemberSpending({ member }: { member: Schemas['Member'] }): ReactNode {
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
          <SpendingForms id={member.id} />
          <DoneButtonRow onClose={() => setOpen(false)} />
        </Dialog>
      )}
    </>
  )
}

/** Returns a random key. There is no `randomUUID` on plain http. */
function newIdempotencyKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-')
}

function SpendingForms({ id }: { id: string }): ReactNode {
  const queryKey = ['members', id, 'credits']
  const credits = useQuery({
    queryKey,
    queryFn: () => unwrap(api.GET('/api/v1/users/{id}/credits', byId(id))),
  })

  // It changes only once a grant is known to be made, so a retry after a lost response grants
  // nothing twice.
  const [idempotencyKey, setIdempotencyKey] = useState(newIdempotencyKey)

  async function showUpdated(updated: Schemas['Credits']): Promise<void> {
    queryClient.setQueryData(queryKey, updated)
    await invalidate('members', 'credits')
  }

  const grant = useMutation({
    mutationFn(form: FormData) {
      const body = { usd: Number(form.get('usd')), note: optionalField(form, 'note') }
      return unwrap(
        api.POST('/api/v1/users/{id}/credits', {
          ...byId(id),
          headers: { 'Idempotency-Key': idempotencyKey },
          body,
        }),
      )
    },
    onSuccess(updated) {
      setIdempotencyKey(newIdempotencyKey())
      return showUpdated(updated)
    },
  })

  const setBudget = useMutation({
    mutationFn: (monthlyBudgetUsd: number | null) =>
      unwrap(api.PATCH('/api/v1/users/{id}/credits', { ...byId(id), body: { monthlyBudgetUsd } })),
    onSuccess: showUpdated,
  })

  if (!credits.data) return <Loading query={credits} />

  const { enabled, balanceMicros, monthSpentMicros, monthlyBudgetMicros } = credits.data

  return (
    <div className="stack scrolling">
      <div className="figures" aria-live="polite">
        {enabled && <Figure name="Balance" value={formatExactMoney(balanceMicros)} />}
        <Figure name="This month" value={formatExactMoney(monthSpentMicros)}>
          <BudgetUse spent={monthSpentMicros} budget={monthlyBudgetMicros} />
        </Figure>
      </div>
      {enabled && (
        <form className="stack allowance" onSubmit={submitAndReset(grant)}>
          <div className="inline-form">
            <Field label="Credit, in $" name="usd" type="number" step="any" required />
            <Field label="Note" name="note" autoComplete="off" />
            <button className="button primary" disabled={grant.isPending}>
              Grant
            </button>
          </div>
          <p className="muted small-text">A negative amount takes credit back.</p>
          <ErrorNotice error={grant.error} />
        </form>
      )}
      <form
        className="stack allowance"
        onSubmit={(event) => {
          const form = event.currentTarget
          setBudget.mutate(Number(takeFormData(event).get('budget')), {
            onSuccess: () => form.reset(),
          })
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
          <button className="button" disabled={setBudget.isPending}>
            Set
          </button>
        </div>
        {monthlyBudgetMicros != null && (
          <button
            type="button"
            className="earlier"
            disabled={setBudget.isPending}
            onClick={() => setBudget.mutate(null)}
          >
            Use the server’s default
          </button>
        )}
        <ErrorNotice error={setBudget.error} />
      </form>
    </div>
  )
}
