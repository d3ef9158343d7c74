// The dialog that edits a stored model.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useState } from 'react'
import type { Schemas } from '../api/client'
import { type ModelChange, type ModelDetails, updateModel } from '../api/models'
import { pluralize } from '../lib/format'
import { optionalField, takeFormData } from '../lib/forms'
import { Field } from '../ui/controls'
import { Dialog, type DialogControl } from '../ui/Dialog'
import { ErrorNotice } from '../ui/States'
import { EFFORT_LABELS, parseEffort } from './effort'
import { ModelPrices, readPriceChange } from './ModelPrices'

const API_LABELS: Record<Schemas['Api'], string> = {
  anthropic: 'Anthropic’s Messages',
  'openai-chat': 'OpenAI’s Chat Completions',
  'openai-responses': 'OpenAI’s Responses',
  gemini: 'Gemini',
}

/** Edits a model's settings, and sends only the fields that were changed. */
export function EditModel({
  model: latest,
  ...dialog
}: DialogControl & { model: ModelDetails }): ReactNode {
  // The form is compared with the model as it was opened, so that it undoes nobody else's later
  // change.
  const [model] = useState(latest)
  const [baseUrl, setBaseUrl] = useState(model.baseUrl)
  const [api, setApi] = useState(model.api)
  const [ownKeys, setOwnKeys] = useState(model.ownKeys)
  const save = useMutation({
    mutationFn: (form: FormData) => updateModel(model.id, readChange(form, model)),
    onSuccess: dialog.onClose,
  })

  const moved = baseUrl.trim() !== model.baseUrl
  const asksForKey = !ownKeys && (moved || model.ownKeys)

  return (
    <Dialog
      {...dialog}
      width="medium"
      title={`Edit ${model.id}`}
      description="A new name, address or API is tried before it is saved."
    >
      <form className="stack scrolling" onSubmit={(event) => save.mutate(takeFormData(event))}>
        <Field label="Model name at the provider" name="name" required defaultValue={model.name} />
        <Field
          label="Base URL"
          name="baseUrl"
          type="url"
          required
          value={baseUrl}
          onChange={(event) => setBaseUrl(event.target.value)}
        />
        <label className="field">
          API
          <select
            name="api"
            value={api}
            onChange={(event) => setApi(event.target.value as Schemas['Api'])}
          >
            {Object.entries(API_LABELS).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </label>
        {(moved || api !== model.api) && model.memberKeys > 0 && (
          <p className="warning-text small-text">
            {pluralize(model.memberKeys, 'member')} will have to add their own key again.
          </p>
        )}
        <Field
          label="Context size in tokens"
          name="contextTokens"
          type="number"
          min={2048}
          defaultValue={model.contextTokens ?? ''}
          placeholder={model.contextTokens ? undefined : String(model.effectiveContextTokens)}
        />
        <Field
          label="Longest reply in tokens"
          name="outputTokens"
          type="number"
          min={1}
          defaultValue={model.outputTokens ?? ''}
          placeholder={model.outputTokens ? undefined : String(model.effectiveOutputTokens)}
        />
        <label className="field">
          Effort, unless a message chooses
          <select name="effort" defaultValue={model.effort ?? ''}>
            <option value="">The provider’s default</option>
            {Object.entries(EFFORT_LABELS).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </label>
        <label className="row">
          <input type="checkbox" name="thinking" defaultChecked={model.thinking} /> Ask the provider
          for this model’s thinking
        </label>
        <label className="row">
          <input type="checkbox" name="tags" defaultChecked={model.edits === 'tags'} /> This model
          cannot call tools
        </label>
        <label className="row">
          <input type="checkbox" name="vision" defaultChecked={model.vision} /> This model sees
          images
        </label>
        <label className="row">
          <input
            type="checkbox"
            name="ownKeys"
            checked={ownKeys}
            onChange={() => setOwnKeys(!ownKeys)}
          />{' '}
          Each member brings their own key
        </label>
        {ownKeys && model.hasKey && (
          <p className="warning-text small-text">The server will forget its key.</p>
        )}
        {asksForKey && (
          <Field
            label={
              model.hasKey
                ? 'API key for the new address, if it needs one'
                : 'API key, if it needs one'
            }
            name="apiKey"
            type="password"
            autoComplete="off"
          />
        )}
        <label className="field">
          Extra headers, one on each line
          <textarea
            name="headers"
            rows={2}
            placeholder="anthropic-workspace-id: wrkspc_…"
            defaultValue={formatHeaders(model.headers)}
          />
        </label>
        <ModelPrices model={model} />
        <ErrorNotice error={save.error} />
        <div className="actions">
          <button type="button" className="button" onClick={dialog.onClose}>
            Cancel
          </button>
          <button className="button primary" disabled={save.isPending}>
            {save.isPending ? 'Saving…' : 'Save'}
          </button>
        </div>
      </form>
    </Dialog>
  )
}

function readChange(form: FormData, model: ModelDetails): ModelChange {
  const headers = parseHeaders(String(form.get('headers')))

  return {
    name: ifChanged(optionalField(form, 'name'), model.name),
    baseUrl: ifChanged(optionalField(form, 'baseUrl'), model.baseUrl),
    api: ifChanged(form.get('api') as Schemas['Api'], model.api),
    contextTokens: ifChanged(Number(form.get('contextTokens')) || null, model.contextTokens),
    outputTokens: ifChanged(Number(form.get('outputTokens')) || null, model.outputTokens),
    edits: ifChanged<Schemas['Edits']>(form.has('tags') ? 'tags' : 'tools', model.edits),
    vision: ifChanged(form.has('vision'), model.vision),
    effort: ifChanged(parseEffort(form.get('effort')) ?? null, model.effort),
    thinking: ifChanged(form.has('thinking'), model.thinking),
    headers: formatHeaders(headers) === formatHeaders(model.headers) ? undefined : headers,
    ownKeys: ifChanged(form.has('ownKeys'), model.ownKeys),
    apiKey: form.has('apiKey') ? (optionalField(form, 'apiKey') ?? null) : undefined,
    price: readPriceChange(form, model.price),
    pattern: ifChanged(optionalField(form, 'pattern') ?? null, model.pattern),
  }
}

function formatHeaders(headers: Schemas['Headers']): string {
  return Object.entries(headers)
    .map(([name, value]) => `${name}: ${value}`)
    .join('\n')
}

/** Reads lines of `name: value`, and throws if one is not of that form. */
function parseHeaders(text: string): Schemas['Headers'] {
  const lines = text.split('\n').filter((line) => line.trim())

  return Object.fromEntries(
    lines.map((line) => {
      const colon = line.indexOf(':')
      if (colon < 0) throw new Error('A header needs a name, a colon and a value.')
      return [line.slice(0, colon).trim(), line.slice(colon + 1).trim()]
    }),
  )
}

/** Returns a changed value, or else undefined, which leaves the field out of the request. */
function ifChanged<T>(value: T, before: T): T | undefined {
  return value === before ? undefined : value
}
