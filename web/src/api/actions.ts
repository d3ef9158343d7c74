// What the screens do to projects and runs, and what is read again afterwards.
import { dataUrl } from '../ui/pictures'
import { api, byId, must, type Project, raw, type Run, type Schemas } from './client'
import { queries, refresh } from './queries'

export type Message = Schemas['NewMessage']

export async function sendMessage(project: string, body: Message): Promise<Run> {
  return started(await must(api.POST('/api/v1/projects/{id}/messages', { ...byId(project), body })))
}

/** The message chooses the name, and the template if there is none. */
export function startProject(message: Message, settings: Schemas['NewProject']): Promise<Project> {
  return withNewProject(settings, (project) => sendMessage(project, message))
}

export async function enhance(content: string, model: string | undefined): Promise<string> {
  return (await must(api.POST('/api/v1/enhance', { body: { content, model } }))).content
}

/** The images of an earlier message, to send them again. */
export function imagesOf(run: string, count: number): Promise<string[]> {
  const read = async (number: number): Promise<string> =>
    dataUrl(
      await must(
        api.GET('/api/v1/runs/{id}/images/{number}', {
          params: { path: { id: run, number } },
          parseAs: 'blob',
        }),
      ),
    )
  return Promise.all(Array.from({ length: count }, (_, index) => read(index + 1)))
}

export async function playExample(): Promise<Project> {
  const recording = await must(api.GET('/api/v1/example', { parseAs: 'text' }))
  return withNewProject({ name: 'Example: a pomodoro timer', template: 'vite-react' }, (project) =>
    replay(project, recording),
  )
}

export async function replayAgain(project: string, run: string): Promise<Run> {
  return replay(
    project,
    await must(api.GET('/api/v1/runs/{id}/recording', { ...byId(run), parseAs: 'text' })),
  )
}

export async function rebuild(project: string, anyway: boolean): Promise<Run> {
  return started(
    await must(api.POST('/api/v1/projects/{id}/builds', { ...byId(project), body: { anyway } })),
  )
}

export async function restoreVersion(id: string, number: number): Promise<Run> {
  return started(
    await must(
      api.POST('/api/v1/projects/{id}/versions/{number}/restore', {
        params: { path: { id, number } },
      }),
    ),
  )
}

/** With no name, the server names the fork after the original. */
export async function forkVersion(
  id: string,
  number: number,
  name: string | undefined,
): Promise<Project> {
  const request = { params: { path: { id, number } }, body: { name } }
  return (await must(api.POST('/api/v1/projects/{id}/versions/{number}/fork', request))).project
}

export async function showDraft(project: string): Promise<Run> {
  return started(await must(api.POST('/api/v1/projects/{id}/draft/show', byId(project))))
}

export async function dropDraft(project: string): Promise<void> {
  await changed(must(api.DELETE('/api/v1/projects/{id}/draft', byId(project))))
}

/** The list is read afresh, since another tab may have changed it. */
export async function setLock(project: string, path: string, on: boolean): Promise<void> {
  const others = (await must(api.GET('/api/v1/projects/{id}', byId(project)))).locked.filter(
    (other) => other !== path,
  )
  await changeProject(project, { locked: on ? [...others, path] : others })
}

export function renameProject(project: string, name: string): Promise<void> {
  return changeProject(project, { name })
}

export function setBuilder(project: string, builder: string): Promise<void> {
  return changeProject(project, { builder })
}

export function setVariables(project: string, variables: Project['variables']): Promise<void> {
  return changeProject(project, { variables })
}

async function changeProject(project: string, body: Schemas['ProjectChange']): Promise<void> {
  await changed(must(api.PATCH('/api/v1/projects/{id}', { ...byId(project), body })))
}

export async function deleteProject(project: string): Promise<void> {
  await must(api.DELETE('/api/v1/projects/{id}', byId(project)))
  // Only the lists are read again: the project itself is no longer there.
  void queries.invalidateQueries({
    queryKey: ['projects'],
    predicate: ({ queryKey }) => queryKey[1] !== project,
  })
}

export async function stopRun(run: string): Promise<Run> {
  return started(await must(api.POST('/api/v1/runs/{id}/cancel', byId(run))))
}

export async function saveFile(id: string, path: string, text: string, base: string): Promise<Run> {
  // With no base, the file must not exist.
  const condition = base ? { 'If-Match': `"${base}"` } : { 'If-None-Match': '*' }
  const headers = { ...condition, 'Content-Type': 'application/octet-stream' }
  return started(
    await must(
      api.PUT('/api/v1/projects/{id}/files/{path}', {
        params: { path: { id, path } },
        headers,
        ...raw(text),
      }),
    ),
  )
}

async function replay(project: string, recording: string): Promise<Run> {
  const headers = { 'Content-Type': 'application/jsonl' }
  return started(
    await must(
      api.POST('/api/v1/projects/{id}/replays', { ...byId(project), headers, ...raw(recording) }),
    ),
  )
}

/** Resolves once the screens show what the request did to a project. */
export async function changed<T>(request: Promise<T>): Promise<T> {
  const answer = await request
  await refresh('projects')
  return answer
}

/** Resolves once the screens show the run. The other kind of answer, a stream, comes only when asked for. */
export async function started(run: Run | { data?: string }): Promise<Run> {
  await refresh('runs')
  return run as Run
}

/** A project whose first run is refused is of no use, and is taken away again. */
async function withNewProject(
  body: Schemas['NewProject'],
  start: (project: string) => Promise<Run>,
): Promise<Project> {
  const project = await must(api.POST('/api/v1/projects', { body }))
  try {
    await start(project.id)
    return project
  } catch (error) {
    await api.DELETE('/api/v1/projects/{id}', byId(project.id)).catch(() => undefined)
    throw error
  }
}
