// The form that adds a model.
import { useMutation } from '@tanstack/react-query'
import { type FormEvent, type ReactNode, useState } from 'react'
import { invalidate } from '../api/cache'
import { api, hasErrorCode, type Schemas, unwrap } from '../api/client'
import { useProviders } from '../api/models'
import { providerName } from '../lib/format'
import { takeFormData } from '../lib/forms'
import { Field } from '../ui/controls'
import { ErrorNotice, Loading } from '../ui/States'
import { ModelPrices, readPrices } from './ModelPrices'

const CUSTOM_PROVIDERS: Record<string, string> = {
  'openai-chat': 'Another server with OpenAI’s API',
  'responses-api': 'A server with OpenAI’s Responses API',
  'anthropic-api': 'Another server with Anthropic’s API',
  'gemini-api': 'Another server with Gemini’s API',
}
const CUSTOM_APIS: Record<string, Schemas['Api']> = {
  'responses-api': 'openai-responses',
  'anthropic-api': 'anthropic',
  'gemini-api': 'gemini',
}

/** Adds a model in two steps: connect to the provider, then pick one of its models and test it. */
export function AddModelForm(): ReactNode {
  const providers = useProviders()
  const [choice, setChoice] = useState('anthropic')
  const [typedUrl, setTypedUrl] = useState<string>()
  const [apiKey, setApiKey] = useState('')
  const known = providers.data?.find(({ name }) => name === choice)
  const url = typedUrl ?? known?.baseUrl ?? ''
  const isKnownUrl = url === known?.baseUrl
  const connection: Schemas['NewModel'] = {
    provider: isKnownUrl ? choice : url,
    apiKey,
    api: CUSTOM_APIS[choice],
  }

  const listModels = useMutation({
    mutationFn: () =>
      unwrap(api.POST('/api/v1/providers/models', { body: connection })).catch((error: unknown) => {
        // Not every server lists its models. The name can then be typed.
        if (hasErrorCode(error, 'model_error')) return { items: [] }
        throw error
      }),
  })

  const save = useMutation({
    mutationFn: (form: FormData) => {
      const context = Number(form.get('context')) || undefined
      const edits = form.has('tags') ? 'tags' : 'tools'

      // What the server would assume is left out, so that adding a model again keeps what was set
      // for it.
      const assumedEdits = isKnownUrl && !known?.needsKey ? 'tags' : 'tools'

      return unwrap(
        api.POST('/api/v1/models', {
          body: {
            ...connection,
            ...readPrices(form),
            name: String(form.get('name')),
            edits: edits === assumedEdits ? undefined : edits,
            contextTokens: context,
            ownKeys: form.has('ownKeys'),
          },
        }),
      )
    },
    onSuccess: async () => {
      await invalidate('models')
      setApiKey('')
      listModels.reset()
    },
  })

  if (!providers.data) return <Loading query={providers} />

  const names = listModels.data?.items.toSorted()

  function startOver(change: () => void): void {
    change()
    listModels.reset()
    save.reset()
  }

  function choose(provider: string): void {
    setChoice(provider)
    setTypedUrl(undefined)
    setApiKey('')
  }

  function submit(event: FormEvent<HTMLFormElement>): void {
    const form = takeFormData(event)
    if (names) save.mutate(form)
    else listModels.mutate()
  }

  function submitLabel(): string {
    if (names) return save.isPending ? 'Testing…' : 'Test and save'
    return listModels.isPending ? 'Connecting…' : 'Continue'
  }

  return (
    <form className="card stack model-form" onSubmit={submit}>
      <label className="field">
        Provider
        <select value={choice} onChange={(event) => startOver(() => choose(event.target.value))}>
          {[
            ...providers.data.map(({ name }) => [name, providerName(name)]),
            ...Object.entries(CUSTOM_PROVIDERS),
          ].map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </label>
      {!known?.needsKey && (
        <Field
          label="Base URL"
          type="url"
          required
          placeholder={
            choice === 'anthropic-api' || choice === 'gemini-api'
              ? 'https://gateway.internal'
              : 'http://gpu.internal:8000/v1'
          }
          value={url}
          onChange={(event) => startOver(() => setTypedUrl(event.target.value))}
        />
      )}
      <Field
        label={known?.needsKey ? 'API key' : 'API key, if it needs one'}
        type="password"
        autoComplete="off"
        required={known?.needsKey}
        value={apiKey}
        onChange={(event) => startOver(() => setApiKey(event.target.value))}
      />
      {names && <ModelNameField names={names} defaultName={known?.defaultModel} />}
      {names && !known?.needsKey && (
        <>
          <Field
            label="Context size in tokens, if you know it"
            name="context"
            type="number"
            min={2048}
          />
          <label className="row">
            <input type="checkbox" name="tags" defaultChecked={known !== undefined} /> This model
            cannot call tools
          </label>
        </>
      )}
      {names && (
        <div>
          <label className="row">
            <input type="checkbox" name="ownKeys" /> Each member brings their own key
          </label>
          <p className="muted small-text">The key above is then only tried, and not kept.</p>
        </div>
      )}
      {names && <ModelPrices />}
      <ErrorNotice error={listModels.error ?? save.error} />
      {save.isSuccess && <p role="status">{save.data.id} answered, and is saved.</p>}
      <button className="button primary" disabled={listModels.isPending || save.isPending}>
        {submitLabel()}
      </button>
    </form>
  )
}

/** Offers the provider's models, or a text field if it lists none. */
function ModelNameField({
  names,
  defaultName,
}: {
  names: string[]
  defaultName: string | null | undefined
}): ReactNode {
  if (names.length === 0) {
    return <Field label="Model" name="name" required autoFocus defaultValue={defaultName ?? ''} />
  }

  return (
    <label className="field">
      Model
      <select name="name" autoFocus defaultValue={names.find((name) => name === defaultName)}>
        {names.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </label>
  )
}
