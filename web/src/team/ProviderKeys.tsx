// The account page's section on provider keys.
import { useMutation, useQuery } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { invalidate } from '../api/cache'
import { api, byId, type Schemas, unwrap } from '../api/client'
import { useModels, useProviders } from '../api/models'
import { formatAgo, providerName } from '../lib/format'
import { optionalField, takeFormData } from '../lib/forms'
import { KeyField, LocationField, readKeyFields, WorkspaceField } from '../models/KeyFields'
import { Confirm } from '../ui/Confirm'
import { Field } from '../ui/controls'
import { ErrorNotice, Loading } from '../ui/States'

/** Lists, adds and removes a member's own provider keys. A saved key is never shown. */
export function ProviderKeys(): ReactNode {
  const keys = useQuery({
    queryKey: ['keys'],
    queryFn: async () => (await unwrap(api.GET('/api/v1/keys'))).items,
  })
  const [toRemove, setToRemove] = useState<Schemas['OwnKey']>()

  async function remove(id: string): Promise<void> {
    await unwrap(api.DELETE('/api/v1/keys/{id}', byId(id)))
    await invalidate('keys', 'models')
    setToRemove(undefined)
  }

  return (
    <>
      <h2>Your provider keys</h2>
      <p className="muted">
        Your runs on a model use your key for it. A key is tried, stored encrypted, and never shown
        again. To replace one, save a new key for the same model.
      </p>
      <KeyForm />
      {!keys.data && <Loading query={keys} />}
      <ul className="list" aria-label="Your provider keys">
        {keys.data?.map((key) => (
          <li key={key.id} className="list-row">
            <div>
              <p className="strong clip">{key.model}</p>
              <p className={key.usable ? 'muted small-text' : 'warning-text small-text'}>
                {key.usable
                  ? `Saved ${formatAgo(key.savedAt)}`
                  : 'Unusable: its model or the server’s secret has changed. Add it again.'}
              </p>
            </div>
            <button
              type="button"
              className="button small push"
              aria-label={`Remove the key for ${key.model}`}
              onClick={() => setToRemove(key)}
            >
              Remove
            </button>
          </li>
        ))}
      </ul>
      {toRemove && (
        <Confirm
          title={`Remove your key for ${toRemove.model}?`}
          description="This server forgets it. It stays valid at its provider."
          confirmLabel="Remove key"
          onConfirm={() => remove(toRemove.id)}
          onClose={() => setToRemove(undefined)}
        />
      )}
    </>
  )
}

function KeyForm(): ReactNode {
  const models = useModels()
  const providers = useProviders()
  const [chosen, setChosen] = useState('')
  const [apiKey, setApiKey] = useState('')
  const add = useMutation({
    mutationFn: (body: Schemas['NewKey']) => unwrap(api.POST('/api/v1/keys', { body })),
    async onSuccess() {
      setApiKey('')
      await invalidate('keys', 'models')
    },
  })

  if (!models.data || !providers.data) return <Loading query={models.data ? providers : models} />

  const hosted = providers.data.filter(({ needsKey }) => needsKey)

  // There is no default choice, since the key is sent to the chosen provider.
  const model = models.data.find(({ id }) => chosen === `model ${id}`)
  const provider = hosted.find(({ name }) => chosen === `provider ${name}`)

  function choose(value: string): void {
    setChosen(value)
    if (value === 'provider vertex' || chosen === 'provider vertex') setApiKey('')
    add.reset()
  }

  function save(form: FormData): void {
    add.mutate({
      ...readKeyFields(form),
      model: model?.id,
      provider: provider?.name,
      name: optionalField(form, 'name'),
      apiKey,
    })
  }

  return (
    <form className="card stack padded" onSubmit={(event) => save(takeFormData(event))}>
      <label className="field">
        Key for
        <select required value={chosen} onChange={(event) => choose(event.target.value)}>
          <option value="">Choose a model or a provider</option>
          {models.data.length > 0 && (
            <optgroup label="Models">
              {models.data.map(({ id, needsKey }) => (
                <option key={id} value={`model ${id}`}>
                  {needsKey ? `${id} (needs your key)` : id}
                </option>
              ))}
            </optgroup>
          )}
          <optgroup label="Providers, for a model that only you have">
            {hosted.map(({ name }) => (
              <option key={name} value={`provider ${name}`}>
                {providerName(name)}
              </option>
            ))}
          </optgroup>
        </select>
      </label>
      {provider && (
        <Field
          key={provider.name}
          label={provider.defaultModel ? 'Model name, if not the default' : 'Model name'}
          name="name"
          placeholder={provider.defaultModel ?? ''}
          required={!provider.defaultModel}
        />
      )}
      <LocationField provider={provider} />
      <KeyField
        provider={provider?.name}
        label="API key"
        required
        value={apiKey}
        onChange={setApiKey}
      />
      <WorkspaceField key={chosen} error={add.error} />
      <ErrorNotice error={add.error} />
      {add.isSuccess && <p role="status">{add.data.model} answered, and your key is saved.</p>}
      <button className="button" disabled={add.isPending}>
        {add.isPending ? 'Testing…' : 'Test and save'}
      </button>
    </form>
  )
}
