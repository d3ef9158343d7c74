// Requests that list, start and stop runs.
import type { UseInfiniteQueryResult } from '@tanstack/react-query'
import { readAsDataUrl } from '../lib/files'
import { invalidate, usePagedQuery } from './cache'
import { api, byId, rawBody, type Run, type Schemas, unwrap } from './client'
import type { operations } from './schema'

export type Message = Schemas['NewMessage']

/** Sends a message to a project's agent, and returns the run that it starts. */
export async function sendMessage(project: string, body: Message): Promise<Run> {
  return withRunRefresh(
    await unwrap(api.POST('/api/v1/projects/{id}/messages', { ...byId(project), body })),
  )
}

/** Asks a model to rewrite a prompt, and returns the new text. */
export async function enhancePrompt(content: string, model: string | undefined): Promise<string> {
  return (await unwrap(api.POST('/api/v1/enhance', { body: { content, model } }))).content
}

/** Fetches the images of an earlier message as `data:` URLs, so that they can be sent again. */
export function fetchRunImages(run: string, count: number): Promise<string[]> {
  async function fetchImage(number: number): Promise<string> {
    const params = { path: { id: run, number } }
    const request = api.GET('/api/v1/runs/{id}/images/{number}', { params, parseAs: 'blob' })
    return readAsDataUrl(await unwrap(request))
  }
  return Promise.all(Array.from({ length: count }, (_, index) => fetchImage(index + 1)))
}

/** Fetches the other files of an earlier message, so that they can be sent again. */
export function fetchRunFiles(
  run: string,
  files: Schemas['AttachedFile'][],
): Promise<Schemas['NewFile'][]> {
  return Promise.all(
    files.map(async ({ name }, index) => {
      const params = { path: { id: run, number: index + 1 } }
      const request = api.GET('/api/v1/runs/{id}/attachments/{number}', { params, parseAs: 'blob' })
      return { name, data: await readAsDataUrl(await unwrap(request)) }
    }),
  )
}

/** Replays an earlier run's recording as a new run. */
export async function replayAgain(project: string, run: string): Promise<Run> {
  const request = api.GET('/api/v1/runs/{id}/recording', { ...byId(run), parseAs: 'text' })
  return startReplay(project, await unwrap(request))
}

/** Builds the latest version again. With `anyway`, it is shown even if its checks fail. */
export async function rebuild(project: string, anyway: boolean): Promise<Run> {
  const request = api.POST('/api/v1/projects/{id}/builds', { ...byId(project), body: { anyway } })
  return withRunRefresh(await unwrap(request))
}

/** Starts a run that shows a failed run's draft in the preview. */
export async function showDraft(project: string): Promise<Run> {
  return withRunRefresh(await unwrap(api.POST('/api/v1/projects/{id}/draft/show', byId(project))))
}

/** Cancels an active run. */
export async function stopRun(run: string): Promise<Run> {
  return withRunRefresh(await unwrap(api.POST('/api/v1/runs/{id}/cancel', byId(run))))
}

/** Starts a run that plays a recording in place of a model. */
export async function startReplay(project: string, recording: string): Promise<Run> {
  const headers = { 'Content-Type': 'application/jsonl' }
  const request = api.POST('/api/v1/projects/{id}/replays', {
    ...byId(project),
    headers,
    ...rawBody(recording),
  })

  return withRunRefresh(await unwrap(request))
}

/**
 * Returns a run once the screens show it. The API's other response type, a stream, is only sent to
 * clients that ask for it.
 */
export async function withRunRefresh(run: Run | { data?: string }): Promise<Run> {
  await invalidate('runs')
  return run as Run
}

export type RunFilter = NonNullable<operations['list_runs']['parameters']['query']>

/** Queries the runs that match a filter, newest first. */
export function useRuns(
  filter: RunFilter,
  refetchInterval?: number,
): UseInfiniteQueryResult<Run[]> {
  return usePagedQuery(
    ['runs', filter],
    (cursor) => unwrap(api.GET('/api/v1/runs', { params: { query: { ...filter, cursor } } })),
    refetchInterval,
  )
}
