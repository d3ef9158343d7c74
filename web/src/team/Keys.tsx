// A member's own provider keys. One goes in and never comes out.
import { useMutation, useQuery } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import { api, byId, must, type Schemas } from '../api/client'
import { refresh, useModels, useProviders } from '../api/queries'
import { Confirm } from '../ui/Confirm'
import { Field } from '../ui/controls'
import { ago, providerName } from '../ui/format'
import { optional, submitted } from '../ui/forms'
import { Failure, Pending } from '../ui/States'

export function Keys(): ReactNode {
  const keys = useQuery({
    queryKey: ['keys'],
    queryFn: async () => (await must(api.GET('/api/v1/keys'))).items,
  })
  const [doomed, setDoomed] = useState<Schemas['OwnKey']>()

  async function remove(id: string): Promise<void> {
    await must(api.DELETE('/api/v1/keys/{id}', byId(id)))
    await refresh('keys', 'models')
    setDoomed(undefined)
  }

  return (
    <>
      <h2>Your provider keys</h2>
      <p className="muted">
        Your runs on a model use your key for it. A key is tried with one short call, stored
        encrypted, and never shown again. To replace one, save a new key for the same model.
      </p>
      <KeyForm />
      {!keys.data && <Pending query={keys} />}
      <ul className="list" aria-label="Your provider keys">
        {keys.data?.map((key) => (
          <li key={key.id} className="list-row">
            <div>
              <p className="strong clip">{key.model}</p>
              <p className={key.usable ? 'muted small-text' : 'warning-text small-text'}>
                {key.usable
                  ? `Saved ${ago(key.savedAt)}`
                  : 'Unusable: its model or the server’s secret has changed. Add it again.'}
              </p>
            </div>
            <button
              type="button"
              className="button small push"
              aria-label={`Remove the key for ${key.model}`}
              onClick={() => setDoomed(key)}
            >
              Remove
            </button>
          </li>
        ))}
      </ul>
      {doomed && (
        <Confirm
          title={`Remove your key for ${doomed.model}?`}
          description="This server forgets it. It stays valid at its provider."
          action="Remove key"
          act={() => remove(doomed.id)}
          onClose={() => setDoomed(undefined)}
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
    mutationFn: (body: Schemas['NewKey']) => must(api.POST('/api/v1/keys', { body })),
    async onSuccess() {
      setApiKey('')
      await refresh('keys', 'models')
    },
  })
  if (!models.data || !providers.data) return <Pending query={models.data ? providers : models} />

  const hosted = providers.data.filter(({ needsKey }) => needsKey)
  // A key goes to whoever is chosen, so nothing is chosen for the user.
  const model = models.data.find(({ id }) => chosen === `model ${id}`)
  const provider = hosted.find(({ name }) => chosen === `provider ${name}`)

  function save(form: FormData): void {
    add.mutate({ model: model?.id, provider: provider?.name, name: optional(form, 'name'), apiKey })
  }

  return (
    <form className="card stack padded" onSubmit={(event) => save(submitted(event))}>
      <label className="field">
        Key for
        <select
          required
          value={chosen}
          onChange={(event) => (setChosen(event.target.value), add.reset())}
        >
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
      <Field
        label="API key"
        type="password"
        autoComplete="off"
        required
        value={apiKey}
        onChange={(event) => setApiKey(event.target.value)}
      />
      <Failure error={add.error} />
      {add.isSuccess && <p role="status">{add.data.model} answered, and your key is saved.</p>}
      <button className="button" disabled={add.isPending}>
        {add.isPending ? 'Testing…' : 'Test and save'}
      </button>
    </form>
  )
}
