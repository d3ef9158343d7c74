// Adds a model in two steps: reach the provider, then pick one of its models and try it.
import { useMutation } from '@tanstack/react-query'
import { type FormEvent, type ReactNode, useState } from 'react'
import { api, hasCode, must, type Schemas } from '../api/client'
import { refresh, useProviders } from '../api/queries'
import { Field } from '../ui/controls'
import { providerName } from '../ui/format'
import { submitted } from '../ui/forms'
import { Failure, Pending } from '../ui/States'
import { ModelPrices, readPrices } from './ModelPrices'

const OTHERS: Record<string, string> = {
  'openai-chat': 'Another server with OpenAI’s API',
  'responses-api': 'A server with OpenAI’s Responses API',
  'anthropic-api': 'Another server with Anthropic’s API',
  'gemini-api': 'Another server with Gemini’s API',
}
const APIS: Record<string, Schemas['Api']> = {
  'responses-api': 'openai-responses',
  'anthropic-api': 'anthropic',
  'gemini-api': 'gemini',
}

export function ModelForm(): ReactNode {
  const providers = useProviders()
  const [choice, setChoice] = useState('anthropic')
  const [typedUrl, setTypedUrl] = useState<string>()
  const [apiKey, setApiKey] = useState('')
  const known = providers.data?.find(({ name }) => name === choice)
  const url = typedUrl ?? known?.baseUrl ?? ''
  const byName = url === known?.baseUrl
  const reach: Schemas['NewModel'] = {
    provider: byName ? choice : url,
    apiKey,
    api: APIS[choice],
  }

  const offered = useMutation({
    mutationFn: () =>
      must(api.POST('/api/v1/providers/models', { body: reach })).catch((error: unknown) => {
        // Not every server lists its models. The name can then be typed.
        if (hasCode(error, 'model_error')) return { items: [] }
        throw error
      }),
  })
  const save = useMutation({
    mutationFn: (form: FormData) => {
      const context = Number(form.get('context')) || undefined
      const edits = form.has('tags') ? 'tags' : 'tools'
      // What the server would assume is left out, so that adding a model again keeps what was set for it.
      const assumedEdits = byName && !known?.needsKey ? 'tags' : 'tools'
      return must(
        api.POST('/api/v1/models', {
          body: {
            ...reach,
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
      await refresh('models')
      setApiKey('')
      offered.reset()
    },
  })
  if (!providers.data) return <Pending query={providers} />
  const names = offered.data?.items.toSorted()

  function startOver(change: () => void): void {
    change()
    offered.reset()
    save.reset()
  }

  function choose(provider: string): void {
    setChoice(provider)
    setTypedUrl(undefined)
    setApiKey('')
  }

  function submit(event: FormEvent<HTMLFormElement>): void {
    const form = submitted(event)
    if (names) save.mutate(form)
    else offered.mutate()
  }

  return (
    <form className="card stack model-form" onSubmit={submit}>
      <label className="field">
        Provider
        <select value={choice} onChange={(event) => startOver(() => choose(event.target.value))}>
          {[
            ...providers.data.map(({ name }) => [name, providerName(name)]),
            ...Object.entries(OTHERS),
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
      {names?.length === 0 && (
        <Field
          label="Model"
          name="name"
          required
          autoFocus
          defaultValue={known?.defaultModel ?? ''}
        />
      )}
      {names && names.length > 0 && (
        <label className="field">
          Model
          <select
            name="name"
            autoFocus
            defaultValue={names.find((name) => name === known?.defaultModel)}
          >
            {names.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      )}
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
      <Failure error={offered.error ?? save.error} />
      {save.isSuccess && <p role="status">{save.data.id} answered, and is saved.</p>}
      <button className="button primary" disabled={offered.isPending || save.isPending}>
        {names
          ? save.isPending
            ? 'Testing…'
            : 'Test and save'
          : offered.isPending
            ? 'Connecting…'
            : 'Continue'}
      </button>
    </form>
  )
}
