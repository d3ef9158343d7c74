// Requests that read and change projects.
import { type UseInfiniteQueryResult, useQuery, type UseQueryResult } from '@tanstack/react-query'
import { queryClient, usePagedQuery, withProjectRefresh } from './cache'
import { api, byId, type Project, type Run, type Schemas, unwrap } from './client'
import { type Message, sendMessage, startReplay } from './runs'

/**
 * Creates a project and sends its first message. The agent chooses the name from the message, and
 * also the template if none is given.
 */
export function startProject(message: Message, settings: Schemas['NewProject']): Promise<Project> {
  return withNewProject(settings, (project) => sendMessage(project, message))
}

/** Creates a project and replays the built-in example recording in it. */
export async function playExample(): Promise<Project> {
  const recording = await unwrap(api.GET('/api/v1/example', { parseAs: 'text' }))
  return withNewProject({ name: 'Example: a pomodoro timer', template: 'vite-react' }, (project) =>
    startReplay(project, recording),
  )
}

/** Discards the unfinished changes that a failed or stopped run left. */
export async function dropDraft(project: string): Promise<void> {
  await withProjectRefresh(unwrap(api.DELETE('/api/v1/projects/{id}/draft', byId(project))))
}

/**
 * Locks or unlocks a path. The list of locks is fetched first, since another tab may have changed
 * it.
 */
export async function setFileLock(project: string, path: string, on: boolean): Promise<void> {
  const { locked } = await fetchProject(project)
  const others = locked.filter((other) => other !== path)
  await updateProject(project, { locked: on ? [...others, path] : others })
}

export function renameProject(project: string, name: string): Promise<void> {
  return updateProject(project, { name })
}

/** Chooses the agent that handles the project's messages. */
export function setBuilder(project: string, builder: string): Promise<void> {
  return updateProject(project, { builder })
}

/** Replaces the variables that the project's builds receive. */
export function setVariables(project: string, variables: Project['variables']): Promise<void> {
  return updateProject(project, { variables })
}

async function updateProject(project: string, body: Schemas['ProjectChange']): Promise<void> {
  await withProjectRefresh(unwrap(api.PATCH('/api/v1/projects/{id}', { ...byId(project), body })))
}

/** Deletes a project and refreshes the project lists. */
export async function deleteProject(project: string): Promise<void> {
  await unwrap(api.DELETE('/api/v1/projects/{id}', byId(project)))
  // Only the lists are read again: the project itself is no longer there.
  void queryClient.invalidateQueries({
    queryKey: ['projects'],
    predicate: ({ queryKey }) => queryKey[1] !== project,
  })
}

/**
 * Creates a project and starts its first run. If that run is refused, the empty project is deleted
 * again.
 */
async function withNewProject(
  body: Schemas['NewProject'],
  start: (project: string) => Promise<Run>,
): Promise<Project> {
  const project = await unwrap(api.POST('/api/v1/projects', { body }))
  try {
    await start(project.id)
    return project
  } catch (error) {
    await api.DELETE('/api/v1/projects/{id}', byId(project.id)).catch(() => undefined)
    throw error
  }
}

export function fetchProject(id: string): Promise<Project> {
  return unwrap(api.GET('/api/v1/projects/{id}', byId(id)))
}

export function useProject(id: string): UseQueryResult<Project> {
  return useQuery({ queryKey: ['projects', id], queryFn: () => fetchProject(id) })
}

/** Queries the user's own projects or those shared with them, filtered by the search text `q`. */
export function useProjects(q: string, shared: boolean): UseInfiniteQueryResult<Project[]> {
  return usePagedQuery(['projects', { q, shared }], (cursor) =>
    unwrap(api.GET('/api/v1/projects', { params: { query: { q, shared, cursor, limit: 24 } } })),
  )
}
