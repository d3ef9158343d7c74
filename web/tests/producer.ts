// Reports a run that happens elsewhere, as `appkiln mirror` does.
import type { Page } from '@playwright/test'
import { expect, type Kiln } from './kiln'

export async function mirror(kiln: Kiln, page: Page, name: string, more: object = {}) {
  const made = await page.request.post(`${kiln.url}/api/v1/runs`, {
    data: { name, ...more },
    headers: { origin: kiln.url },
  })
  await expect(made).toBeOK()
  const { run, url, tokens } = await made.json()
  const headers = { authorization: `Bearer ${tokens.publish}` }
  const post = async (route: string, data?: object) => {
    const answer = await page.request.post(`${kiln.url}/api/v1/runs/${run.id}/${route}`, {
      data,
      headers,
    })
    await expect(answer).toBeOK()
    return answer.json()
  }
  return {
    id: run.id as string,
    url: url as string,
    heartbeat: () => post('heartbeat'),
    end: (ending: object = { exitCode: 0 }) => post('end', ending),
    async send(events: object[]) {
      for (let at = 0; at < events.length; at += 100)
        await post('events', { events: events.slice(at, at + 100) })
    },
  }
}

export function step(name: string, state: string, more: object = {}) {
  return { type: 'step', id: name, name, state, attempt: 1, ...more }
}

export function log(text: string, step?: string) {
  return { type: 'log', text, step }
}

export function times<T>(length: number, make: (index: number) => T): T[] {
  return Array.from({ length }, (_, index) => make(index))
}
