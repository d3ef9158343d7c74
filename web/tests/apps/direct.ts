// Sends a person's requests straight to an app's routes, with their cookies and none of its code.
import { once } from 'node:events'
import http from 'node:http'
import { buffer } from 'node:stream/consumers'
import { expect, type Page } from '@playwright/test'

export interface Doc {
  id: string
  [field: string]: unknown
}

/** What someone could do with curl, once they have copied the cookies from their browser. */
export class Direct {
  private app: URL
  private cookie: string

  /** With no cookie, it is a stranger. */
  constructor(app: string, cookie = '') {
    this.app = new URL(app)
    this.cookie = cookie
  }

  /** Returns the client of whoever has an app open in `page`. */
  static async of(page: Page) {
    const cookies = await page.context().cookies(page.url())
    return new Direct(page.url(), cookies.map(({ name, value }) => `${name}=${value}`).join('; '))
  }

  private async open(method: string, path: string, headers: object, body?: string | Buffer) {
    // Node does not resolve the apps' host names.
    const request = http.request(`http://127.0.0.1:${this.app.port}${path}`, {
      method,
      agent: false,
      headers: { host: this.app.host, cookie: this.cookie, ...headers },
    })
    const [response] = await once(request.end(body), 'response')
    return response as http.IncomingMessage
  }

  /** `line` is a method and a path, as in `GET /_data/claims`. A body that is not bytes is JSON. */
  async send(line: string, body?: object, headers = {}) {
    const [method, path] = line.split(' ')
    const sent = Buffer.isBuffer(body) ? body : JSON.stringify(body)
    const response = await this.open(method!, path!, headers, sent)
    const bytes = await buffer(response)

    const json = () => JSON.parse(bytes.toString())
    return { status: response.statusCode, headers: response.headers, bytes, json }
  }

  async status(line: string, body?: object) {
    return (await this.send(line, body)).status
  }

  /** Sends a batch, and returns its status. */
  batch(...writes: object[]) {
    return this.status('POST /_data/', { writes })
  }

  /** Returns every item of a list or a summary, which must not be refused. */
  async list(path: string, parameters: Record<string, string | object> = {}) {
    const query = new URLSearchParams()
    for (const [name, value] of Object.entries(parameters)) {
      query.set(name, typeof value === 'string' ? value : JSON.stringify(value))
    }

    const items: Doc[] = []
    for (;;) {
      const response = await this.send(`GET /_data/${path}?${query}`)
      expect(response.status, response.bytes.toString()).toBe(200)

      const page = response.json()
      items.push(...page.items)
      if (!page.next) return items
      query.set('cursor', page.next)
    }
  }

  /** Follows the live changes from the start of the data's history. */
  async follow(collection = '') {
    const path = `/_data/${collection}?after=0`
    const response = await this.open('GET', path, { accept: 'text/event-stream' })
    let received = ''
    response.setEncoding('utf8').on('data', (text) => (received += text))

    return {
      status: response.statusCode,
      /** Waits until `text` has come, closes the stream, and returns all that it brought. */
      async until(text: string) {
        await expect.poll(() => received).toContain(text)
        response.destroy()
        return received
      },
    }
  }
}
