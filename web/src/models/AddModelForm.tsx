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
import { KeyField, LocationField, readKeyFields, WorkspaceField } from './KeyFields'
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
const NAME_LABELS: Record<string, string> = {
  azure: 'Deployment name',
  bedrock: 'Model or inference profile ID',
}

/** Adds a model in two steps: connect to the provider, then pick one of its models and test it. */
export function AddModelForm(): ReactNode {
  const providers = useProviders()
  const [choice, setChoice] = useState('anthropic')
  const [typedUrl, setTypedUrl] = useState<string>()
  const [apiKey, setApiKey] = useState('')
  const known = providers.data?.find(({ name }) => name === choice)
  const url = typedUrl ?? known?.baseUrl ?? ''

  function readConnection(form: FormData): Schemas['NewModel'] {
    const connection = { ...readKeyFields(form), apiKey }
    if (!known) return { ...connection, provider: url, api: CUSTOM_APIS[choice] }
    return { ...connection, provider: choice, baseUrl: url === known.baseUrl ? undefined : url }
  }

  const listModels = useMutation({
    mutationFn: (form: FormData) =>
      unwrap(api.POST('/api/v1/providers/models', { body: readConnection(form) })).catch(
        (error: unknown) => {
          // Not every server lists its models. The name can then be typed.
          if (hasErrorCode(error, 'model_error')) return { items: [] }
          throw error
        },
      ),
  })

  const save = useMutation({
    // What is left out is found by the server or, for a model that it has, stays as it was set.
    mutationFn: (form: FormData) =>
      unwrap(
        api.POST('/api/v1/models', {
          body: {
            ...readConnection(form),
            ...readPrices(form),
            name: String(form.get('name')),
            edits: form.has('tags') ? 'tags' : undefined,
            contextTokens: Number(form.get('context')) || undefined,
            ownKeys: form.has('ownKeys'),
          },
        }),
      ),
    onSuccess: async () => {
      await invalidate('models')
      setApiKey('')
      listModels.reset()
    },
  })

  if (!providers.data) return <Loading query={providers} />

  const error = save.isIdle ? listModels.error : save.error
  // A key may be allowed to call a model but not to list any, so a name can be typed then too.
  const mayType = listModels.isError && !hasErrorCode(listModels.error, 'model_workspace')
  const names = mayType ? [] : listModels.data?.items.toSorted()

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
    else listModels.mutate(form)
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
      <LocationField provider={known} />
      <KeyField
        provider={choice}
        label={known?.needsKey ? 'API key' : 'API key, if it needs one'}
        required={known?.needsKey}
        value={apiKey}
        onChange={(key) => startOver(() => setApiKey(key))}
      />
      <WorkspaceField key={`workspace for ${choice}`} error={error} />
      {names && (
        <ModelNameField
          label={NAME_LABELS[choice] ?? 'Model'}
          names={names}
          defaultName={known?.defaultModel}
        />
      )}
      {names && !known?.needsKey && (
        <>
          <Field
            label="Context size in tokens, if the server does not say"
            name="context"
            type="number"
            min={2048}
          />
          <label className="row">
            <input type="checkbox" name="tags" /> This model cannot call tools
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
      <ErrorNotice error={error} />
      {save.isSuccess && (
        <p role="status">
          {save.data.id} answered, and is saved.
          {save.data.edits === 'tags' && ' It writes its changes as tags, not as tool calls.'}
        </p>
      )}
      <button className="button primary" disabled={listModels.isPending || save.isPending}>
        {submitLabel()}
      </button>
    </form>
  )
}

/** Offers the provider's models, and a text field for any that it does not list. */
function ModelNameField({
  label,
  names,
  defaultName,
}: {
  label: string
  names: string[]
  defaultName: string | null | undefined
}): ReactNode {
  const [listed, setListed] = useState(names.find((name) => name === defaultName) ?? names[0])
  if (names.length === 0) {
    return <Field label={label} name="name" required autoFocus defaultValue={defaultName ?? ''} />
  }

  return (
    <>
      <label className="field">
        {label}
        <select
          name={listed ? 'name' : undefined}
          autoFocus
          value={listed}
          onChange={(event) => setListed(event.target.value)}
        >
          {names.map((name) => (
            <option key={name}>{name}</option>
          ))}
          <option value="">Type another name…</option>
        </select>
      </label>
      {!listed && <Field label="Its name at the provider" name="name" required autoFocus />}
    </>
  )
}
