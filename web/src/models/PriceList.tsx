// The price list's age, and the ways to update it.
import { useMutation, useQuery } from '@tanstack/react-query'
import { type ChangeEvent, type ReactNode, useRef } from 'react'
import { invalidate } from '../api/cache'
import { api, rawBody, type Schemas, unwrap } from '../api/client'
import { pluralize } from '../lib/format'
import { Collapsible } from '../ui/controls'
import { ErrorNotice, Loading } from '../ui/States'
import { Table } from '../ui/Table'

/** Where new prices come from: a file, or else LiteLLM's public list. */
interface Source {
  file?: File
  acceptLower?: boolean
}

async function updatePrices({ file, acceptLower }: Source): Promise<Schemas['PriceUpdate']> {
  if (!file) return unwrap(api.POST('/api/v1/prices/download', { body: { acceptLower } }))

  return unwrap(
    api.POST('/api/v1/prices', {
      params: { query: { acceptLower } },
      headers: { 'Content-Type': 'application/octet-stream' },
      ...rawBody(await file.text()),
    }),
  )
}

/** Shows an administrator the price list, and updates or resets it. */
export function PriceList(): ReactNode {
  const fileInput = useRef<HTMLInputElement>(null)
  const prices = useQuery({
    queryKey: ['prices'],
    queryFn: () => unwrap(api.GET('/api/v1/prices')),
  })
  const refresh = (): Promise<void> => invalidate('prices', 'models')
  const update = useMutation({ mutationFn: updatePrices, onSuccess: refresh })
  const reset = useMutation({
    mutationFn: () => unwrap(api.DELETE('/api/v1/prices')),
    onMutate: () => update.reset(),
    onSuccess: refresh,
  })

  if (!prices.data) return <Loading query={prices} />

  const { builtIn, asOf, stale, models } = prices.data
  const date = new Date(asOf).toLocaleDateString(undefined, {
    dateStyle: 'medium',
    timeZone: 'UTC',
  })
  const isBusy = update.isPending || reset.isPending

  function takeFile(event: ChangeEvent<HTMLInputElement>): void {
    const file = event.target.files?.[0]
    event.target.value = ''
    if (file) update.mutate({ file })
  }

  return (
    <section className="stack" aria-label="Prices">
      <h2>Prices</h2>
      <p className={stale ? 'warning-text' : 'muted'}>
        Models with no price of their own cost what the price list says. It is from {date}
        {stale ? ', and may be out of date.' : '.'}
      </p>
      <div className="row wrap">
        <button
          type="button"
          className="button"
          disabled={isBusy}
          onClick={() => update.mutate({})}
        >
          Update from LiteLLM’s list
        </button>
        <button
          type="button"
          className="button"
          disabled={isBusy}
          onClick={() => fileInput.current?.click()}
        >
          Update from a file
        </button>
        {!builtIn && (
          <button type="button" className="button" disabled={isBusy} onClick={() => reset.mutate()}>
            Undo all updates
          </button>
        )}
        <input ref={fileInput} type="file" aria-label="Price list" hidden onChange={takeFile} />
      </div>
      <ErrorNotice error={update.error ?? reset.error} />
      {update.data && (
        <UpdateResult
          update={update.data}
          onAcceptLower={() => update.mutate({ ...update.variables, acceptLower: true })}
        />
      )}
      <Collapsible className="aside" summary={`The prices of ${pluralize(models.length, 'model')}`}>
        <Table
          label="Listed prices"
          head={['Model', 'Dollars per million tokens']}
          rows={models.map(({ name, price }) => [name, formatRates(price)])}
          textColumns={1}
        />
      </Collapsible>
    </section>
  )
}

function UpdateResult({
  update: { added, changed, heldBack },
  onAcceptLower,
}: {
  update: Schemas['PriceUpdate']
  onAcceptLower: () => void
}): ReactNode {
  return (
    <>
      <p role="status">
        The prices are updated: {added} added, {changed.length} changed.
      </p>
      {changed.length > 0 && <Changes label="Changed prices" changes={changed} />}
      {heldBack.length > 0 && (
        <>
          <p>These lower prices were held back, since they may be those of a promotion.</p>
          <Changes label="Lower prices" changes={heldBack} />
          <div>
            <button type="button" className="button" onClick={onAcceptLower}>
              Take the lower prices too
            </button>
          </div>
        </>
      )}
    </>
  )
}

function Changes({
  label,
  changes,
}: {
  label: string
  changes: Schemas['PriceChange'][]
}): ReactNode {
  const rows = changes.map((change) => [
    change.name,
    formatRates(change.old),
    formatRates(change.new),
  ])
  return (
    <Table label={label} head={['Model', 'Before', 'In the list']} rows={rows} textColumns={1} />
  )
}

function formatRates({ input, output, cache_read: cached }: Schemas['Price']): string {
  const rates = `${input} in, ${output} out`
  return cached == null ? rates : `${rates}, ${cached} cached`
}
