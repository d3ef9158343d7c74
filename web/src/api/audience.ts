// Who may open a project's preview and its site.
import { useMutation, useQuery, type UseMutationResult, type UseQueryResult } from '@tanstack/react-query'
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

export function useAudienceChange(id: string, app: AppKind): UseMutationResult<Audiences, Error, Audience> {
  return useMutation({
    mutationFn: (audience: Audience) =>
      changed(must(api.PATCH('/api/v1/projects/{id}/audience', { ...byId(id), body: { [app]: audience } }))),
    // Arrow keys make several choices in a row, and the last must win.
    scope: { id: `audience ${id} ${app}` },
  })
}
