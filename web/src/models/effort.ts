// The efforts that a model can be asked for.
import type { Schemas } from '../api/client'

export type Effort = Schemas['Effort']

export const EFFORT_LABELS: Record<Effort, string> = {
  low: 'Low effort',
  medium: 'Medium effort',
  high: 'High effort',
  max: 'Most effort',
}

/** Returns the effort that a stored or submitted value names, if it names one. */
export function parseEffort(value: unknown): Effort | undefined {
  return typeof value === 'string' && Object.hasOwn(EFFORT_LABELS, value)
    ? (value as Effort)
    : undefined
}
