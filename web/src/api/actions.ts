// What the screens do that takes more than one request.
import { api, byId, must, type Project, raw, type Run } from './client'
import { readFile, refresh } from './queries'

const NAME_LENGTH = 60

export async function sendMessage(project: string, content: string, model: string | undefined): Promise<Run> {
  return started(await must(api.POST('/api/v1/projects/{id}/messages', { ...byId(project), body: { content, model } })))
}

export function startProject(content: string, template: string, model: string | undefined): Promise<Project> {
  const words = [...content.trim().replace(/\s+/g, ' ')]
  const name = words.length > NAME_LENGTH ? words.slice(0, NAME_LENGTH - 1).join('') + '…' : words.join('')
  return withNewProject(name, template, (project) => sendMessage(project, content, model))
}

export async function playExample(): Promise<Project> {
  const recording = await must(api.GET('/api/v1/example', { parseAs: 'text' }))
  return withNewProject('Example: a pomodoro timer', 'vite-react', (project) => replay(project, recording))
}

export async function runAgain(project: string, run: Run): Promise<Run> {
  if (run.replay)
    return replay(project, await must(api.GET('/api/v1/runs/{id}/recording', { ...byId(run.id), parseAs: 'text' })))
  // A save builds the whole project, so saving the front page as it is builds it again.
  const files = await must(api.GET('/api/v1/projects/{id}/files', byId(project)))
  const hash = files.items.find(({ path }) => path === 'index.html')?.hash ?? ''
  const text = await readFile(project, 'index.html', undefined)
  if (text === null) throw new Error('index.html is not text.')
  return saveFile(project, 'index.html', text, hash)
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
      api.PUT('/api/v1/projects/{id}/files/{path}', { params: { path: { id, path } }, headers, ...raw(text) }),
    ),
  )
}

async function replay(project: string, recording: string): Promise<Run> {
  const headers = { 'Content-Type': 'application/jsonl' }
  return started(
    await must(api.POST('/api/v1/projects/{id}/replays', { ...byId(project), headers, ...raw(recording) })),
  )
}

/** The other kind of answer, a stream, comes only to a client that asks for it. */
async function started(run: Run | string): Promise<Run> {
  await refresh('runs')
  return run as Run
}

/** A project whose first run is refused is of no use, and is taken away again. */
async function withNewProject(
  name: string,
  template: string,
  start: (project: string) => Promise<Run>,
): Promise<Project> {
  const project = await must(api.POST('/api/v1/projects', { body: { name, template } }))
  try {
    await start(project.id)
    return project
  } catch (error) {
    await api.DELETE('/api/v1/projects/{id}', byId(project.id)).catch(() => undefined)
    throw error
  }
}
