// The choice between the built-in agent and the operator's outside agents.
import { useQuery } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { api, unwrap } from '../../api/client'

/** The id of the built-in agent. */
export const BUILT_IN = 'built-in'

interface Props {
  value: string
  onChange: (builder: string) => void
}

/**
 * Chooses the agent. It is hidden on a server without builders, unless the project still names one
 * and must be switched away from it.
 */
export function BuilderSelect({ value, onChange }: Props): ReactNode {
  const { data: ids } = useQuery({
    queryKey: ['builders'],
    queryFn: async () => (await unwrap(api.GET('/api/v1/builders'))).items.map(({ id }) => id),
    staleTime: 10_000,
  })

  if (!ids?.length && value === BUILT_IN) return null

  return (
    <select
      className="quiet"
      aria-label="Who builds"
      title="Who builds"
      value={value}
      onChange={(event) => onChange(event.target.value)}
    >
      <option value={BUILT_IN}>Built-in</option>
      {ids?.map((id) => (
        <option key={id}>{id}</option>
      ))}
      {value !== BUILT_IN && !ids?.includes(value) && (
        <option value={value}>{ids ? `${value} (gone)` : value}</option>
      )}
    </select>
  )
}
