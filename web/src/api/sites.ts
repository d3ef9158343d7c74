// Requests for a project's site: publishing, its name, its domains and who may open it.
import { keepPreviousData, useQuery, type UseQueryResult } from '@tanstack/react-query'
import { withProjectRefresh } from './cache'
import { api, byId, type Run, type Schemas, unwrap } from './client'
import { withRunRefresh } from './runs'

export type Audience = Schemas['Audience']
export type Audiences = Schemas['Audiences']
export type AppKind = Schemas['AppKind']

/** Fetches who may open a project's preview and its site. */
export function fetchAudiences(id: string): Promise<Audiences> {
  return unwrap(api.GET('/api/v1/projects/{id}/audience', byId(id)))
}

/**
 * Queries a project's audiences. The key is under the project's, so both are refetched together.
 */
export function useAudiences(id: string): UseQueryResult<Audiences> {
  return useQuery({ queryKey: ['projects', id, 'audience'], queryFn: () => fetchAudiences(id) })
}

/** Sets who may open the preview or the site. */
export function changeAudience(id: string, app: AppKind, audience: Audience): Promise<Audiences> {
  return withProjectRefresh(
    unwrap(api.PATCH('/api/v1/projects/{id}/audience', { ...byId(id), body: { [app]: audience } })),
  )
}

/** Sets whether strangers may register as guests. */
export function changeSignUp(id: string, signUp: boolean): Promise<Audiences> {
  return withProjectRefresh(
    unwrap(api.PATCH('/api/v1/projects/{id}/audience', { ...byId(id), body: { signUp } })),
  )
}

export type ViewAsChoice = Schemas['ViewAsChoice']

/** Queries the made-up people as whom an editor can view the preview. */
export function useViewAsChoices(id: string, enabled: boolean): UseQueryResult<ViewAsChoice[]> {
  return useQuery({
    queryKey: ['projects', id, 'view-as'],
    queryFn: async () => (await unwrap(api.GET('/api/v1/projects/{id}/view-as', byId(id)))).choices,
    enabled,
  })
}

export type Site = Schemas['Site']

/** Queries a project's site. The key is under the project's, so both are refetched together. */
export function useSite(id: string, enabled = true): UseQueryResult<Site> {
  return useQuery({
    queryKey: ['projects', id, 'site'],
    queryFn: () => unwrap(api.GET('/api/v1/projects/{id}/site', byId(id))),
    enabled,
  })
}

/** Checks whether a site name is available. Without a name, the response suggests one. */
export function useSiteNameCheck(
  projectId: string,
  name: string | undefined,
): UseQueryResult<Schemas['NameCheck']> {
  return useQuery({
    queryKey: ['site-name', projectId, name],
    queryFn: () => unwrap(api.GET('/api/v1/site-name', { params: { query: { projectId, name } } })),
    placeholderData: keepPreviousData,
    // A suggestion may differ each time, and must not change under the reader's eyes.
    refetchOnWindowFocus: false,
    gcTime: 0,
  })
}

export type PublishPlan = Schemas['PublishPlan']
export type StartingData = Schemas['StartingData']

interface PlanQuery {
  version: number
  audience?: Audience
  data?: StartingData
}

/** Fetches what publishing a version would mean for the site's data. */
export function fetchPublishPlan(id: string, query: PlanQuery): Promise<PublishPlan> {
  return unwrap(api.GET('/api/v1/projects/{id}/publish', { params: { path: { id }, query } }))
}

/** Queries that plan. The last one stays while another choice's is fetched. */
export function usePublishPlan(id: string, query: PlanQuery): UseQueryResult<PublishPlan> {
  return useQuery({
    queryKey: ['projects', id, 'publish', query],
    queryFn: () => fetchPublishPlan(id, query),
    placeholderData: keepPreviousData,
    // Documents change with no word to this tab, so a dialog must not open on an old plan.
    gcTime: 0,
  })
}

/** Returns whether the owner has to say if the site starts with the preview's data. */
export function asksForData(plan: PublishPlan): boolean {
  return plan.isFirst && plan.previewDocuments > 0
}

/** Starts a run that builds a version and puts it on the site. */
export async function publishVersion(id: string, body: Schemas['NewPublication']): Promise<Run> {
  return withRunRefresh(
    await withProjectRefresh(
      unwrap(api.POST('/api/v1/projects/{id}/publish', { ...byId(id), body })),
    ),
  )
}

/**
 * Retries a failed publish. If the server allows only one audience, the first attempt asked for
 * that one.
 */
export async function retryPublish(id: string, version: number): Promise<Run> {
  return publishVersion(id, { version, audience: (await fetchAudiences(id)).siteOnly })
}

export function renameSite(id: string, name: string): Promise<unknown> {
  return withProjectRefresh(
    unwrap(api.PATCH('/api/v1/projects/{id}/site', { ...byId(id), body: { name } })),
  )
}

/** Puts an earlier published build back on the site. */
export function rollBackSite(id: string, body: Schemas['Rollback']): Promise<unknown> {
  return withProjectRefresh(
    unwrap(api.POST('/api/v1/projects/{id}/site/rollback', { ...byId(id), body })),
  )
}

export function unpublish(id: string): Promise<unknown> {
  return withProjectRefresh(unwrap(api.DELETE('/api/v1/projects/{id}/site', byId(id))))
}

export function addDomain(id: string, name: string): Promise<unknown> {
  return withProjectRefresh(
    unwrap(api.POST('/api/v1/projects/{id}/domains', { ...byId(id), body: { name } })),
  )
}

/** Asks the server to look up the domain's TXT record. */
export function verifyDomain(id: string, name: string): Promise<unknown> {
  return withProjectRefresh(
    unwrap(
      api.POST('/api/v1/projects/{id}/domains/{name}/verify', { params: { path: { id, name } } }),
    ),
  )
}

export function removeDomain(id: string, name: string): Promise<unknown> {
  return withProjectRefresh(
    unwrap(api.DELETE('/api/v1/projects/{id}/domains/{name}', { params: { path: { id, name } } })),
  )
}
