// A member's git tokens, and a project's remote.
import { useQuery, type UseQueryResult } from '@tanstack/react-query'
import { changed, started } from './actions'
import { api, byId, must, type Schemas } from './client'
import { refresh } from './queries'

export type Remote = Schemas['Remote']
export type Credentials = Schemas['GitCredentials']

export function useCredentials(): UseQueryResult<Credentials> {
  return useQuery({
    queryKey: ['credentials'],
    queryFn: () => must(api.GET('/api/v1/git/credentials')),
  })
}

export function githubAccount(
  credentials: Credentials | undefined,
): Schemas['GitCredential'] | undefined {
  return credentials?.items.find(({ github }) => github)
}

/** Each reading asks another server, and counts against the member's rate limit. */
const SPARINGLY = { staleTime: 30_000, refetchOnWindowFocus: false }

export function useRepositories(): UseQueryResult<Schemas['Page_Repository']['items']> {
  const account = githubAccount(useCredentials().data)
  return useQuery({
    queryKey: ['repositories', account?.id, account?.savedAt],
    queryFn: async () => (await must(api.GET('/api/v1/git/repositories'))).items,
    enabled: account !== undefined,
    ...SPARINGLY,
  })
}

export function useBranches(url: string): UseQueryResult<Schemas['Branches']> {
  return useQuery({
    queryKey: ['branches', url],
    queryFn: () => must(api.POST('/api/v1/git/branches', { body: { url } })),
    enabled: url !== '',
    ...SPARINGLY,
  })
}

export function useRemote(id: string): UseQueryResult<Schemas['Connected']> {
  return useQuery({
    queryKey: ['projects', id, 'remote'],
    queryFn: () => must(api.GET('/api/v1/projects/{id}/remote', byId(id))),
  })
}

export async function saveToken(body: Schemas['NewGitCredential']): Promise<void> {
  await must(api.POST('/api/v1/git/credentials', { body }))
  await refresh('credentials')
}

export async function removeToken(id: string): Promise<void> {
  await must(api.DELETE('/api/v1/git/credentials/{id}', byId(id)))
  await refresh('credentials')
}

/** Leaves for GitHub, which sends the browser back to the project, or else to the account. */
export async function authorizeGithub(projectId: string | undefined): Promise<void> {
  location.assign((await must(api.POST('/api/v1/git/oauth', { body: { projectId } }))).url)
}

export function connectRemote(id: string, body: Schemas['NewRemote']): Promise<unknown> {
  return changed(must(api.PUT('/api/v1/projects/{id}/remote', { ...byId(id), body })))
}

export function createRepository(id: string, body: Schemas['NewRepository']): Promise<unknown> {
  return changed(must(api.POST('/api/v1/projects/{id}/remote/github', { ...byId(id), body })))
}

export function disconnectRemote(id: string): Promise<unknown> {
  return changed(must(api.DELETE('/api/v1/projects/{id}/remote', byId(id))))
}

/** The details of a refusal with this code. Any other answer gives undefined. */
async function refusal<T>(
  request: Promise<{ error?: Schemas['ErrorAnswer'] }>,
  code: string,
): Promise<T | undefined> {
  const answer = await request.catch(() => undefined)
  const error = answer?.error?.error
  return error?.code === code ? (error.details as T | undefined) : undefined
}

/** The push, or else the pulled changes that it would undo. */
export type PushOutcome = { pushed?: Schemas['Pushed']; undone?: Schemas['Undone'] }

export async function pushVersion(id: string, body: Schemas['NewPush']): Promise<PushOutcome> {
  const request = api.POST('/api/v1/projects/{id}/push', { ...byId(id), body })
  const undone = await refusal<Schemas['Undone']>(request, 'undoes_work')
  return undone ? { undone } : { pushed: await changed(must(request)) }
}

/** The pull, or else the conflicts that stopped it. */
export type PullOutcome = { pulled?: Schemas['Pulled']; conflicts?: Schemas['Conflicts'] }

export async function pullCommits(id: string, body: Schemas['NewPull']): Promise<PullOutcome> {
  const request = api.POST('/api/v1/projects/{id}/pull', { ...byId(id), body })
  const conflicts = await refusal<Schemas['Conflicts']>(request, 'diverged')
  if (conflicts) return { conflicts }

  const pulled = await changed(must(request))
  if (pulled.run) await started(pulled.run)
  return { pulled }
}
