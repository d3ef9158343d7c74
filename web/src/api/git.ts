// Requests for a member's git tokens and a project's remote repository.
import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import { invalidate, withProjectRefresh } from './cache'
import { api, byId, type Schemas, unwrap } from './client'
import { withRunRefresh } from './runs'

export type Remote = Schemas['Remote']
export type Credentials = Schemas['GitCredentials']

/** Queries the user's saved tokens for git servers. */
export function useGitCredentials(): UseQueryResult<Credentials> {
  return useQuery({
    queryKey: ['credentials'],
    queryFn: () => unwrap(api.GET('/api/v1/git/credentials')),
  })
}

export function findGithubAccount(
  credentials: Credentials | undefined,
): Schemas['GitCredential'] | undefined {
  return credentials?.items.find(({ github }) => github)
}

/** Options for queries that call another server, and count against the member's rate limit. */
const RATE_LIMITED_QUERY = { staleTime: 30_000, refetchOnWindowFocus: false }

/** Queries the user's GitHub repositories, once a GitHub account is connected. */
export function useRepositories(): UseQueryResult<Schemas['Page_Repository']['items']> {
  const account = findGithubAccount(useGitCredentials().data)
  return useQuery({
    queryKey: ['repositories', account?.id, account?.savedAt],
    queryFn: async () => (await unwrap(api.GET('/api/v1/git/repositories'))).items,
    enabled: account !== undefined,
    ...RATE_LIMITED_QUERY,
  })
}

/** Queries a repository's branches. An empty `url` disables the query. */
export function useBranches(url: string): UseQueryResult<Schemas['Branches']> {
  return useQuery({
    queryKey: ['branches', url],
    queryFn: () => unwrap(api.POST('/api/v1/git/branches', { body: { url } })),
    enabled: url !== '',
    ...RATE_LIMITED_QUERY,
  })
}

/** Queries the repository that a project is connected to. */
export function useRemote(id: string): UseQueryResult<Schemas['Connected']> {
  return useQuery({
    queryKey: ['projects', id, 'remote'],
    queryFn: () => unwrap(api.GET('/api/v1/projects/{id}/remote', byId(id))),
  })
}

export async function saveGitToken(body: Schemas['NewGitCredential']): Promise<void> {
  await unwrap(api.POST('/api/v1/git/credentials', { body }))
  await invalidate('credentials')
}

export async function removeGitToken(id: string): Promise<void> {
  await unwrap(api.DELETE('/api/v1/git/credentials/{id}', byId(id)))
  await invalidate('credentials')
}

/** Navigates to GitHub, which redirects back to the project, or else to the account page. */
export async function authorizeGithub(projectId: string | undefined): Promise<void> {
  location.assign((await unwrap(api.POST('/api/v1/git/oauth', { body: { projectId } }))).url)
}

export function connectRemote(id: string, body: Schemas['NewRemote']): Promise<unknown> {
  return withProjectRefresh(unwrap(api.PUT('/api/v1/projects/{id}/remote', { ...byId(id), body })))
}

/** Creates a repository on GitHub and connects the project to it. */
export function createRepository(id: string, body: Schemas['NewRepository']): Promise<unknown> {
  return withProjectRefresh(
    unwrap(api.POST('/api/v1/projects/{id}/remote/github', { ...byId(id), body })),
  )
}

export function disconnectRemote(id: string): Promise<unknown> {
  return withProjectRefresh(unwrap(api.DELETE('/api/v1/projects/{id}/remote', byId(id))))
}

/** Returns the details of an error response with this code, or undefined for any other response. */
async function errorDetails<T>(
  request: Promise<{ error?: Schemas['ErrorAnswer'] }>,
  code: string,
): Promise<T | undefined> {
  const response = await request.catch(() => undefined)
  const error = response?.error?.error
  return error?.code === code ? (error.details as T | undefined) : undefined
}

/** Either the completed push, or the pulled changes that it would undo. */
export type PushOutcome = { pushed?: Schemas['Pushed']; undone?: Schemas['Undone'] }

/** Pushes a version to the project's remote as one commit. */
export async function pushVersion(id: string, body: Schemas['NewPush']): Promise<PushOutcome> {
  const request = api.POST('/api/v1/projects/{id}/push', { ...byId(id), body })
  const undone = await errorDetails<Schemas['Undone']>(request, 'undoes_work')
  return undone ? { undone } : { pushed: await withProjectRefresh(unwrap(request)) }
}

/** Either the completed pull, or the conflicts that stopped it. */
export type PullOutcome = { pulled?: Schemas['Pulled']; conflicts?: Schemas['Conflicts'] }

/** Merges the remote's new commits into the project. */
export async function pullCommits(id: string, body: Schemas['NewPull']): Promise<PullOutcome> {
  const request = api.POST('/api/v1/projects/{id}/pull', { ...byId(id), body })
  const conflicts = await errorDetails<Schemas['Conflicts']>(request, 'diverged')
  if (conflicts) return { conflicts }

  const pulled = await withProjectRefresh(unwrap(request))
  if (pulled.run) await withRunRefresh(pulled.run)
  return { pulled }
}
