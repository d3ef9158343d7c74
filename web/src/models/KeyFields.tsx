// The fields that say where a provider is, and which key and workspace to use there.
import { type ChangeEvent, type ReactNode, useEffect, useRef, useState } from 'react'
import { hasErrorCode, type Schemas } from '../api/client'
import { optionalField } from '../lib/forms'
import { Field } from '../ui/controls'

type Provider = Schemas['Page_KnownProvider']['items'][number]

/** Asks for a key. For Vertex AI, that is a service account's key file. */
export function KeyField({
  provider,
  label,
  required,
  value,
  onChange,
}: {
  provider: string | undefined | null
  label: string
  required?: boolean
  value: string
  onChange: (key: string) => void
}): ReactNode {
  const fileInput = useRef<HTMLInputElement>(null)
  useEffect(() => {
    if (!value && fileInput.current) fileInput.current.value = ''
  }, [value])

  async function readFile(event: ChangeEvent<HTMLInputElement>): Promise<void> {
    onChange((await event.target.files?.[0]?.text()) ?? '')
  }

  if (provider === 'vertex') {
    return (
      <Field
        key="file"
        ref={fileInput}
        label="Service account’s key file"
        type="file"
        accept=".json,application/json"
        required={required}
        onChange={(event) => void readFile(event)}
      />
    )
  }

  return (
    <Field
      key="text"
      label={label}
      type="password"
      autoComplete="off"
      required={required}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  )
}

/** Asks for the region or the resource of a cloud. Other providers have neither. */
export function LocationField({ provider }: { provider: Provider | undefined }): ReactNode {
  if (provider?.location === 'resource') {
    return <Field label="Resource name or endpoint" name="resource" required />
  }
  if (provider?.location === 'region') {
    const example = provider.name === 'vertex' ? 'global' : 'us-east-1'
    return <Field key={provider.name} label="Region" name="region" placeholder={example} required />
  }
  return null
}

/** Asks for a workspace, once the provider has said with `error` that the key needs one. */
export function WorkspaceField({ error }: { error: unknown }): ReactNode {
  const [isNeeded, setNeeded] = useState(false)
  if (!isNeeded && hasErrorCode(error, 'model_workspace')) setNeeded(true)

  return (
    isNeeded && <Field label="Workspace ID" name="workspace" placeholder="wrkspc_…" autoFocus />
  )
}

/** Reads the values of `LocationField` and `WorkspaceField` from their form. */
export function readKeyFields(
  form: FormData,
): Pick<Schemas['NewKey'], 'region' | 'resource' | 'headers'> {
  const workspace = optionalField(form, 'workspace')

  return {
    region: optionalField(form, 'region'),
    resource: optionalField(form, 'resource'),
    headers: workspace ? { 'anthropic-workspace-id': workspace } : undefined,
  }
}
