// One model in the list, and what an administrator can do with it.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { Ellipsis } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import type { Schemas } from '../api/client'
import { changeModel, type ModelDetails, removeModel, useModelDetails } from '../api/models'
import { Confirm } from '../ui/Confirm'
import { Field, IconButton } from '../ui/controls'
import { count } from '../ui/format'
import { Failure } from '../ui/States'
import { EditModel } from './EditModel'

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
        <Failure error={details.error} retry={() => void details.refetch()} />
      </div>
      <span className="row push">
        {model.default && <span className="badge">default</span>}
        {model.ownKey && <span className="badge">your key</span>}
        {model.needsKey && <span className="badge">needs your key</span>}
        {details.data && <Actions model={details.data} />}
      </span>
    </li>
  )
}

function Actions({ model }: { model: ModelDetails }): ReactNode {
  const [asking, setAsking] = useState<'edit' | 'key' | 'default' | 'remove'>()
  const button = useRef<HTMLButtonElement>(null)
  const close = (): void => setAsking(undefined)
  const dialog = { opener: button, onClose: close }

  const stored = model.source === 'stored'
  const mayBecomeDefault = model.source !== 'own' && !model.default
  if (!stored && !mayBecomeDefault) return null

  const forgotten =
    model.memberKeys > 0 ? `, and the own keys of ${count(model.memberKeys, 'member')}` : ''
  return (
    <>
      <Menu.Root modal={false}>
        <Menu.Trigger asChild>
          <IconButton ref={button} icon={Ellipsis} label={`More for ${model.id}`} />
        </Menu.Trigger>
        <Menu.Content className="menu" align="end" sideOffset={4}>
          {mayBecomeDefault && (
            <Menu.Item onSelect={() => setAsking('default')}>Make the default</Menu.Item>
          )}
          {stored && <Menu.Item onSelect={() => setAsking('edit')}>Edit</Menu.Item>}
          {stored && !model.ownKeys && (
            <Menu.Item onSelect={() => setAsking('key')}>Replace the key</Menu.Item>
          )}
          {stored && <Menu.Item onSelect={() => setAsking('remove')}>Remove</Menu.Item>}
        </Menu.Content>
      </Menu.Root>
      {asking === 'edit' && <EditModel {...dialog} model={model} />}
      {asking === 'key' && (
        <Confirm
          {...dialog}
          title={`Replace the key of ${model.id}`}
          description={`The new key is tried with one short call to ${model.baseUrl}. Nothing else changes.`}
          action="Test and save"
          harmless
          act={(form) => changeModel(model.id, { apiKey: String(form.get('apiKey')) }).then(close)}
        >
          <Field label="New API key" name="apiKey" type="password" autoComplete="off" required />
        </Confirm>
      )}
      {asking === 'default' && (
        <Confirm
          {...dialog}
          title={`Make ${model.id} the default?`}
          description="Everyone who has not chosen a model will use it."
          action="Make the default"
          harmless
          act={() => changeModel(model.id, { default: true }).then(close)}
        />
      )}
      {asking === 'remove' && (
        <Confirm
          {...dialog}
          title={`Remove ${model.id}?`}
          description={`This server forgets its key${forgotten}. Runs that still need the model fail.`}
          action="Remove model"
          act={() => removeModel(model).then(close)}
        />
      )}
    </>
  )
}
