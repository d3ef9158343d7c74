// For administrators: the addresses that are told of runs, and how their deliveries went.
import { useMutation, useQuery } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { api, byId, must, type Schemas } from '../api/client'
import { refresh } from '../api/queries'
import { Confirm } from '../ui/Confirm'
import { Field } from '../ui/controls'
import { ago, moment } from '../ui/format'
import { sendAndClear } from '../ui/forms'
import { Page } from '../ui/Frame'
import { Secret } from '../ui/Secret'
import { Empty, Failure, Pending } from '../ui/States'
import { Table } from '../ui/Table'

const OCCASIONS: [Schemas['Occasion'], string][] = [
  ['run.succeeded', 'Succeeds'],
  ['run.failed', 'Fails'],
  ['run.cancelled', 'Is cancelled'],
  ['run.waiting', 'Waits for approval'],
]
const SHOWN = 5
const REFRESH_MS = 2000

export function Webhooks({ admin }: { admin: boolean }): ReactNode {
  return (
    <Page title="Webhooks">
      <div className="stack">
        <h1>Webhooks</h1>
        {admin ? <All /> : <Empty title="Only an administrator can set webhooks." />}
      </div>
    </Page>
  )
}

function All(): ReactNode {
  const webhooks = useQuery({
    queryKey: ['webhooks'],
    queryFn: () => must(api.GET('/api/v1/webhooks')),
  })
  const [doomed, setDoomed] = useState<Schemas['Webhook']>()
  const add = useMutation({
    mutationFn: async (form: FormData) => {
      const events = OCCASIONS.map(([occasion]) => occasion).filter((occasion) =>
        form.has(occasion),
      )
      if (events.length === 0) throw new Error('Choose at least one thing to be told of.')
      return must(api.POST('/api/v1/webhooks', { body: { url: String(form.get('url')), events } }))
    },
    onSuccess: () => refresh('webhooks'),
  })

  async function remove(id: string): Promise<void> {
    await must(api.DELETE('/api/v1/webhooks/{id}', byId(id)))
    if (add.data?.id === id) add.reset()
    await refresh('webhooks')
    setDoomed(undefined)
  }

  return (
    <>
      <p className="muted">
        Each address gets a signed request about every member’s runs, with no prompt or code in it.
        One that fails is tried again for three days.
      </p>
      <form className="card stack padded" onSubmit={sendAndClear(add)}>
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
          {OCCASIONS.map(([occasion, label]) => (
            <label key={occasion} className="row">
              <input type="checkbox" name={occasion} defaultChecked /> {label}
            </label>
          ))}
        </div>
        <Failure error={add.error} />
        {add.data?.secret && <Secret label="Its signing secret" value={add.data.secret} />}
      </form>
      {!webhooks.data && <Pending query={webhooks} />}
      {webhooks.data?.items.length === 0 && <Empty title="There are no webhooks yet." />}
      {webhooks.data?.items.map((webhook) => (
        <One key={webhook.id} webhook={webhook} onDelete={() => setDoomed(webhook)} />
      ))}
      {doomed && (
        <Confirm
          title="Delete this webhook?"
          description="It is sent nothing more, not even what still waits to be delivered."
          action="Delete webhook"
          act={() => remove(doomed.id)}
          onClose={() => setDoomed(undefined)}
        />
      )}
    </>
  )
}

function One({
  webhook,
  onDelete,
}: {
  webhook: Schemas['Webhook']
  onDelete: () => void
}): ReactNode {
  const params = { path: { id: webhook.id }, query: { limit: SHOWN } }
  const deliveries = useQuery({
    queryKey: ['deliveries', webhook.id],
    queryFn: () => must(api.GET('/api/v1/webhooks/{id}/deliveries', { params })),
    refetchInterval: ({ state }) =>
      state.data?.items.some(({ state }) => state === 'pending') ? REFRESH_MS : false,
  })
  const test = useMutation({
    mutationFn: () => must(api.POST('/api/v1/webhooks/{id}/test', byId(webhook.id))),
    onSuccess: () => deliveries.refetch(),
  })
  const rows = deliveries.data?.items.map(
    ({ body, state, fault, attempts, nextAttemptAt, createdAt }) => [
      <code key="type">{body.type}</code>,
      ago(createdAt),
      state === 'pending' && fault && nextAttemptAt ? `next try ${moment(nextAttemptAt)}` : state,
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
      <Failure error={test.error ?? deliveries.error} />
      {rows && rows.length > 0 && (
        <Table
          label={`Latest deliveries to ${webhook.url}`}
          head={['Type', 'Made', 'State', 'Fault', 'Attempts']}
          texts={4}
          rows={rows}
        />
      )}
    </section>
  )
}
