// A project's site: reading it, publishing to it, and its name and domains.
import { keepPreviousData, useQuery, type UseQueryResult } from '@tanstack/react-query'
import { changed, started } from './actions'
import { readAudiences } from './audience'
import { api, byId, must, type Run, type Schemas } from './client'

export type Site = Schemas['Site']

/** Under the project's key, so that it is read again whenever the project is. */
export function useSite(id: string, enabled = true): UseQueryResult<Site> {
  return useQuery({
    queryKey: ['projects', id, 'site'],
    queryFn: () => must(api.GET('/api/v1/projects/{id}/site', byId(id))),
    enabled,
  })
}

/** With no name, the answer suggests one. */
export function useNameCheck(
  projectId: string,
  name: string | undefined,
): UseQueryResult<Schemas['NameCheck']> {
  return useQuery({
    queryKey: ['site-name', projectId, name],
    queryFn: () => must(api.GET('/api/v1/site-name', { params: { query: { projectId, name } } })),
    placeholderData: keepPreviousData,
    // A suggestion may differ each time, and must not change under the reader's eyes.
    refetchOnWindowFocus: false,
    gcTime: 0,
  })
}

export async function publishVersion(id: string, body: Schemas['NewPublication']): Promise<Run> {
  return started(
    await changed(must(api.POST('/api/v1/projects/{id}/publish', { ...byId(id), body }))),
  )
}

/** After a failure. Where the server allows one audience, that is what was asked for the first time. */
export async function publishAgain(id: string, version: number): Promise<Run> {
  return publishVersion(id, { version, audience: (await readAudiences(id)).siteOnly })
}

export function renameSite(id: string, name: string): Promise<unknown> {
  return changed(must(api.PATCH('/api/v1/projects/{id}/site', { ...byId(id), body: { name } })))
}

export function rollBack(id: string, body: Schemas['Rollback']): Promise<unknown> {
  return changed(must(api.POST('/api/v1/projects/{id}/site/rollback', { ...byId(id), body })))
}

export function unpublish(id: string): Promise<unknown> {
  return changed(must(api.DELETE('/api/v1/projects/{id}/site', byId(id))))
}

export function addDomain(id: string, name: string): Promise<unknown> {
  return changed(must(api.POST('/api/v1/projects/{id}/domains', { ...byId(id), body: { name } })))
}

export function verifyDomain(id: string, name: string): Promise<unknown> {
  return changed(
    must(
      api.POST('/api/v1/projects/{id}/domains/{name}/verify', { params: { path: { id, name } } }),
    ),
  )
}

export function removeDomain(id: string, name: string): Promise<unknown> {
  return changed(
    must(api.DELETE('/api/v1/projects/{id}/domains/{name}', { params: { path: { id, name } } })),
  )
}
