// One model in the list.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { Ellipsis } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import type { Schemas } from '../api/client'
import { type ModelDetails, removeModel, updateModel, useModelDetails } from '../api/models'
import { pluralize } from '../lib/format'
import { Confirm } from '../ui/Confirm'
import { IconButton } from '../ui/controls'
import type { DialogControl } from '../ui/Dialog'
import { ErrorNotice } from '../ui/States'
import { EditModel } from './EditModel'
import { KeyField, readKeyFields, WorkspaceField } from './KeyFields'

/** Shows a model, and to an administrator its address and a menu of actions. */
export function ModelRow({ model, admin }: { model: Schemas['Model']; admin: boolean }): ReactNode {
  const details = useModelDetails(model.id, admin)
  return (
    <li className="list-row">
      <div>
        <p className="strong clip">{model.id}</p>
        <p className="muted small-text">
          {[details.data?.baseUrl, model.api, model.edits].filter(Boolean).join(' · ')}
        </p>
        {details.data?.source === 'settings' && (
          <p className="muted small-text">
            Change it in the server’s settings file, under <code>[models.{model.id}]</code>.
          </p>
        )}
        <ErrorNotice error={details.error} retry={() => void details.refetch()} />
      </div>
      <span className="row push">
        {model.default && <span className="badge">default</span>}
        {model.ownKey && <span className="badge">your key</span>}
        {model.needsKey && <span className="badge">needs your key</span>}
        {details.data && <ModelActions model={details.data} />}
      </span>
    </li>
  )
}

function ModelActions({ model }: { model: ModelDetails }): ReactNode {
  const [openDialog, setOpenDialog] = useState<'edit' | 'key' | 'default' | 'remove'>()
  const button = useRef<HTMLButtonElement>(null)
  const close = (): void => setOpenDialog(undefined)
  const dialog = { opener: button, onClose: close }

  const stored = model.source === 'stored'
  const mayBecomeDefault = model.source !== 'own' && !model.default
  if (!stored && !mayBecomeDefault) return null

  const memberKeysNote =
    model.memberKeys > 0 ? `, and the own keys of ${pluralize(model.memberKeys, 'member')}` : ''

  return (
    <>
      <Menu.Root modal={false}>
        <Menu.Trigger asChild>
          <IconButton ref={button} icon={Ellipsis} label={`More for ${model.id}`} />
        </Menu.Trigger>
        <Menu.Content className="menu" align="end" sideOffset={4}>
          {mayBecomeDefault && (
            <Menu.Item onSelect={() => setOpenDialog('default')}>Make the default</Menu.Item>
          )}
          {stored && <Menu.Item onSelect={() => setOpenDialog('edit')}>Edit</Menu.Item>}
          {stored && !model.ownKeys && (
            <Menu.Item onSelect={() => setOpenDialog('key')}>Replace the key</Menu.Item>
          )}
          {stored && <Menu.Item onSelect={() => setOpenDialog('remove')}>Remove</Menu.Item>}
        </Menu.Content>
      </Menu.Root>
      {openDialog === 'edit' && <EditModel {...dialog} model={model} />}
      {openDialog === 'key' && <ReplaceKey {...dialog} model={model} />}
      {openDialog === 'default' && (
        <Confirm
          {...dialog}
          title={`Make ${model.id} the default?`}
          description="Everyone who has not chosen a model will use it."
          confirmLabel="Make the default"
          nonDestructive
          onConfirm={() => updateModel(model.id, { default: true }).then(close)}
        />
      )}
      {openDialog === 'remove' && (
        <Confirm
          {...dialog}
          title={`Remove ${model.id}?`}
          description={`This server forgets its key${memberKeysNote}. Runs that still need the model fail.`}
          confirmLabel="Remove model"
          onConfirm={() => removeModel(model).then(close)}
        />
      )}
    </>
  )
}

function ReplaceKey({ model, ...dialog }: DialogControl & { model: ModelDetails }): ReactNode {
  const [apiKey, setApiKey] = useState('')
  const [error, setError] = useState<unknown>()

  async function replace(form: FormData): Promise<void> {
    const { headers } = readKeyFields(form)
    try {
      await updateModel(model.id, { apiKey, headers: headers && { ...model.headers, ...headers } })
    } catch (refusal) {
      setError(refusal)
      throw refusal
    }
    dialog.onClose()
  }

  return (
    <Confirm
      {...dialog}
      title={`Replace the key of ${model.id}`}
      description={`The new key is tried with one short call to ${model.baseUrl}.`}
      confirmLabel="Test and save"
      nonDestructive
      onConfirm={replace}
    >
      <KeyField
        provider={model.provider}
        label="New API key"
        required
        value={apiKey}
        onChange={setApiKey}
      />
      <WorkspaceField error={error} />
    </Confirm>
  )
}
