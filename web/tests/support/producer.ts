// Reports a run that happens elsewhere, as `appkiln mirror` does.
import { createHmac } from 'node:crypto'
import { expect, type Page } from '@playwright/test'
import type { Kiln } from './kiln'

/** Creates a mirror run, and returns the functions that report to it. */
export async function startMirror(kiln: Kiln, page: Page, name: string, fields: object = {}) {
  const created = await page.request.post(`${kiln.url}/api/v1/runs`, {
    data: { name, ...fields },
    headers: { origin: kiln.url },
  })
  await expect(created).toBeOK()
  const { run, url, tokens } = await created.json()
  const headers = { authorization: `Bearer ${tokens.publish}` }
  const post = async (route: string, data?: object) => {
    const response = await page.request.post(`${kiln.url}/api/v1/runs/${run.id}/${route}`, {
      data,
      headers,
    })
    await expect(response).toBeOK()
    return response.json()
  }

  return {
    id: run.id as string,
    url: url as string,
    heartbeat: () => post('heartbeat'),
    end: (ending: object = { exitCode: 0 }) => post('end', ending),
    async send(events: object[]) {
      for (let start = 0; start < events.length; start += 100) {
        await post('events', { events: events.slice(start, start + 100) })
      }
    },
  }
}

/** Returns a step event, whose id is its name. */
export function step(name: string, state: string, fields: object = {}) {
  return { type: 'step', id: name, name, state, attempt: 1, ...fields }
}

/** Returns a log event. */
export function log(text: string, step?: string) {
  return { type: 'log', text, step }
}

/** Returns a list of `length` items, each made from its index. */
export function times<T>(length: number, make: (index: number) => T): T[] {
  return Array.from({ length }, (_, index) => make(index))
}

/** Signs a token that may publish events to a run, as a holder of `realtime_secret` can. */
export function signPublishToken(run: string, secret: string) {
  const claims = { run, scope: 'publish', exp: Date.now() / 1000 + 600 }
  const payload = Buffer.from(JSON.stringify(claims)).toString('base64url')
  const signature = createHmac('sha256', secret).update(payload).digest('base64url')
  return `crt1.${payload}.${signature}`
}
