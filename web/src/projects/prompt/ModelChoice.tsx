// The choice of model and effort in a prompt box.
import type { ReactNode } from 'react'
import { useModels } from '../../api/models'
import { usePreference } from '../../lib/preferences'
import { type Effort, EFFORT_LABELS, parseEffort } from '../../models/effort'

/** The chosen model's id and effort, and the controls that change them. */
export interface ModelChoice {
  id: string | undefined
  effort: Effort | undefined
  select: ReactNode
}

/**
 * Returns the model that this browser last chose if the server still has it, or else the default.
 */
export function useModelChoice(): ModelChoice {
  const models = useModels().data ?? []
  const [chosen, choose] = usePreference('model')
  const [chosenEffort, chooseEffort] = usePreference('effort')
  const model =
    models.find(({ id }) => id === chosen) ?? models.find((each) => each.default) ?? models[0]
  const effort = model?.thinks ? parseEffort(chosenEffort) : undefined

  const select = model && (
    <>
      <select
        className="quiet"
        aria-label="Model"
        value={model.id}
        onChange={(event) => choose(event.target.value)}
      >
        {models.map(({ id, needsKey }) => (
          <option key={id} value={id}>
            {needsKey ? `${id} (needs your key)` : id}
          </option>
        ))}
      </select>
      {model.thinks && (
        <select
          className="quiet"
          aria-label="Effort"
          title="More effort takes longer, and costs more."
          value={effort ?? ''}
          onChange={(event) => chooseEffort(event.target.value)}
        >
          <option value="">Usual effort</option>
          {Object.entries(EFFORT_LABELS).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      )}
    </>
  )

  return { id: model?.id, effort, select }
}
