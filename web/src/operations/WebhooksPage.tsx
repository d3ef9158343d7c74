// The webhooks page.
import { useMutation, useQuery } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { invalidate } from '../api/cache'
import { api, byId, type Schemas, unwrap } from '../api/client'
import { formatAgo, formatDateTime } from '../lib/format'
import { submitAndReset } from '../lib/forms'
import { Confirm } from '../ui/Confirm'
import { Field } from '../ui/controls'
import { SecretField } from '../ui/CopyField'
import { Page } from '../ui/Layout'
import { EmptyState, ErrorNotice, Loading } from '../ui/States'
import { Table } from '../ui/Table'

const EVENT_TYPES: [Schemas['Occasion'], string][] = [
  ['run.succeeded', 'Succeeds'],
  ['run.failed', 'Fails'],
  ['run.cancelled', 'Is cancelled'],
  ['run.waiting', 'Waits for approval'],
]
const DELIVERIES_SHOWN = 5
const REFRESH_MS = 2000

/** Lets an administrator add, test and delete webhooks, and see their latest deliveries. */
export function WebhooksPage({ admin }: { admin: boolean }): ReactNode {
  return (
    <Page title="Webhooks">
      <div className="stack">
        <h1>Webhooks</h1>
        {admin ? <WebhookList /> : <EmptyState title="Only an administrator can set webhooks." />}
      </div>
    </Page>
  )
}

function WebhookList(): ReactNode {
  const webhooks = useQuery({
    queryKey: ['webhooks'],
    queryFn: () => unwrap(api.GET('/api/v1/webhooks')),
  })
  const [toRemove, setToRemove] = useState<Schemas['Webhook']>()
  const add = useMutation({
    mutationFn: async (form: FormData) => {
      const events = EVENT_TYPES.map(([type]) => type).filter((type) => form.has(type))
      if (events.length === 0) throw new Error('Choose at least one event.')

      return unwrap(
        api.POST('/api/v1/webhooks', { body: { url: String(form.get('url')), events } }),
      )
    },
    onSuccess: () => invalidate('webhooks'),
  })

  async function remove(id: string): Promise<void> {
    await unwrap(api.DELETE('/api/v1/webhooks/{id}', byId(id)))
    if (add.data?.id === id) add.reset()
    await invalidate('webhooks')
    setToRemove(undefined)
  }

  return (
    <>
      <p className="muted">
        Each address gets a signed request about every member’s runs, with no prompt or code in it.
        One that fails is tried again for three days.
      </p>
      <form className="card stack padded" onSubmit={submitAndReset(add)}>
        <div className="inline-form">
          <Field
            label="Address"
            name="url"
            type="url"
            placeholder="https://hooks.example.com/appkiln"
            required
          />
          <button className="button" disabled={add.isPending}>
            Add webhook
          </button>
        </div>
        <div className="row wrap" role="group" aria-label="When a run">
          <span className="muted">When a run</span>
          {EVENT_TYPES.map(([type, label]) => (
            <label key={type} className="row">
              <input type="checkbox" name={type} defaultChecked /> {label}
            </label>
          ))}
        </div>
        <ErrorNotice error={add.error} />
        {add.data?.secret && <SecretField label="Its signing secret" value={add.data.secret} />}
      </form>
      {!webhooks.data && <Loading query={webhooks} />}
      {webhooks.data?.items.length === 0 && <EmptyState title="There are no webhooks yet." />}
      {webhooks.data?.items.map((webhook) => (
        <WebhookSection key={webhook.id} webhook={webhook} onDelete={() => setToRemove(webhook)} />
      ))}
      {toRemove && (
        <Confirm
          title="Delete this webhook?"
          description="It is sent nothing more, not even what still waits to be delivered."
          confirmLabel="Delete webhook"
          onConfirm={() => remove(toRemove.id)}
          onClose={() => setToRemove(undefined)}
        />
      )}
    </>
  )
}

function WebhookSection({
  webhook,
  onDelete,
}: {
  webhook: Schemas['Webhook']
  onDelete: () => void
}): ReactNode {
  const params = { path: { id: webhook.id }, query: { limit: DELIVERIES_SHOWN } }
  const deliveries = useQuery({
    queryKey: ['deliveries', webhook.id],
    queryFn: () => unwrap(api.GET('/api/v1/webhooks/{id}/deliveries', { params })),
    refetchInterval: ({ state }) =>
      state.data?.items.some(({ state }) => state === 'pending') ? REFRESH_MS : false,
  })

  const test = useMutation({
    mutationFn: () => unwrap(api.POST('/api/v1/webhooks/{id}/test', byId(webhook.id))),
    onSuccess: () => deliveries.refetch(),
  })
  const rows = deliveries.data?.items.map(
    ({ body, state, fault, attempts, nextAttemptAt, createdAt }) => [
      <code key="type">{body.type}</code>,
      formatAgo(createdAt),
      state === 'pending' && fault && nextAttemptAt
        ? `next try ${formatDateTime(nextAttemptAt)}`
        : state,
      fault,
      attempts,
    ],
  )

  return (
    <section className="stack" aria-label={webhook.url}>
      <div className="row wrap">
        <h2 className="clip">{webhook.url}</h2>
        <button
          type="button"
          className="button small push"
          disabled={test.isPending}
          onClick={() => test.mutate()}
        >
          Send a test
        </button>
        <button type="button" className="button small" onClick={onDelete}>
          Delete
        </button>
      </div>
      <p className="muted small-text">
        {webhook.events.join(', ')}
        {rows?.length === 0 && '. Nothing was sent in the last week.'}
      </p>
      <ErrorNotice error={test.error ?? deliveries.error} />
      {rows && rows.length > 0 && (
        <Table
          label={`Latest deliveries to ${webhook.url}`}
          head={['Type', 'Created', 'State', 'Error', 'Attempts']}
          textColumns={4}
          rows={rows}
        />
      )}
    </section>
  )
}
