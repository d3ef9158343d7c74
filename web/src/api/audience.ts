// Who may open a project's preview and its site.
import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import { changed } from './actions'
import { api, byId, must, type Schemas } from './client'

export type Audience = Schemas['Audience']
export type Audiences = Schemas['Audiences']
export type AppKind = Schemas['AppKind']

export function readAudiences(id: string): Promise<Audiences> {
  return must(api.GET('/api/v1/projects/{id}/audience', byId(id)))
}

/** Under the project's key, so that it is read again whenever the project is. */
export function useAudiences(id: string): UseQueryResult<Audiences> {
  return useQuery({ queryKey: ['projects', id, 'audience'], queryFn: () => readAudiences(id) })
}

export function changeAudience(id: string, app: AppKind, audience: Audience): Promise<Audiences> {
  return changed(
    must(api.PATCH('/api/v1/projects/{id}/audience', { ...byId(id), body: { [app]: audience } })),
  )
}
