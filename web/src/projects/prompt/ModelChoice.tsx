// The choice of model in a prompt box.
import type { ReactNode } from 'react'
import { useModels } from '../../api/models'
import { usePreference } from '../../lib/preferences'

/** The chosen model's id, and the control that changes it. */
export interface ModelChoice {
  id: string | undefined
  select: ReactNode
}

/**
 * Returns the model that this browser last chose if the server still has it, or else the default.
 */
export function useModelChoice(): ModelChoice {
  const models = useModels().data ?? []
  const [chosen, choose] = usePreference('model')
  const id = (
    models.find((model) => model.id === chosen) ??
    models.find((model) => model.default) ??
    models[0]
  )?.id

  const select = id !== undefined && (
    <select
      className="quiet"
      aria-label="Model"
      value={id}
      onChange={(event) => choose(event.target.value)}
    >
      {models.map((model) => (
        <option key={model.id} value={model.id}>
          {model.needsKey ? `${model.id} (needs your key)` : model.id}
        </option>
      ))}
    </select>
  )

  return { id, select }
}
