// A scripted model, served over HTTP in the form of OpenAI's chat completions.
import { once } from 'node:events'
import http from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'

/**
 * A text; texts with a wait for `release` between them; or an HTTP status to fail with,
 * which may come with a message.
 */
export type Reply = string | string[] | number | { status: number; message: string }

/** A PNG of one pixel, in base64. */
export const PIXEL_PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=='

/** Returns the tag with which a model writes a file. */
export function file(path: string, content: string) {
  return `<file path="${path}">\n${content}\n</file>\n`
}

/** Returns the tag with which a model writes index.html with this body. */
export function html(body: string) {
  return file(
    'index.html',
    `<!doctype html>\n<html lang="en">\n<head><title>App</title></head>\n<body>\n${body}\n</body>\n</html>`,
  )
}

/** Answers each request with the next reply that a test has scripted, or else with 400. */
export class ScriptedModel {
  url = ''
  /** The last message of each request, its key and workspace, and the effort that it asks for. */
  requests: { lastMessage: string; key?: string; workspace?: unknown; effort?: string }[] = []
  /** The prompt of each picture that was asked for. */
  imagePrompts: string[] = []
  /** Whether a reply ends with its count of tokens. */
  reportsUsage = true
  private replies: Reply[] = []
  private resume = () => {}
  private server = http.createServer((request, response) => void this.respond(request, response))

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening')
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`
  }

  stop() {
    this.server.close().closeAllConnections()
  }

  /** Queues replies for the next requests. */
  script(...replies: Reply[]) {
    this.replies.push(...replies)
  }

  /** Lets a reply that is in several parts go on to its next one. */
  release() {
    this.resume()
  }

  private async respond(request: http.IncomingMessage, response: http.ServerResponse) {
    if (request.method === 'GET') {
      return response.end(JSON.stringify({ data: [{ id: 'large' }, { id: 'small' }] }))
    }

    if (request.url?.endsWith('/images/generations')) {
      this.imagePrompts.push(((await json(request)) as { prompt: string }).prompt)
      return response.end(JSON.stringify({ data: [{ b64_json: PIXEL_PNG }] }))
    }

    const body = (await json(request)) as {
      messages: { content: string }[]
      reasoning_effort?: string
    }
    this.requests.push({
      lastMessage: body.messages.at(-1)!.content,
      key: request.headers.authorization,
      workspace: request.headers['anthropic-workspace-id'],
      effort: body.reasoning_effort,
    })

    const next = this.replies.shift() ?? 400
    const reply = typeof next === 'number' ? { status: next, message: 'No.' } : next
    if (typeof reply === 'object' && 'status' in reply) {
      const error = { message: reply.message }
      return response.writeHead(reply.status).end(JSON.stringify({ error }))
    }

    const send = (chunk: object) => response.write(`data: ${JSON.stringify(chunk)}\n\n`)
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const [index, part] of [reply].flat().entries()) {
      if (index > 0) await new Promise<void>((resolve) => (this.resume = resolve))
      for (const content of part.match(/.{1,40}/gsu) ?? []) {
        send({ choices: [{ delta: { content } }] })
      }
    }

    send({ choices: [{ delta: {}, finish_reason: 'stop' }] })
    if (this.reportsUsage) {
      send({ choices: [], usage: { prompt_tokens: 1200, completion_tokens: 300 } })
    }

    response.end('data: [DONE]\n\n')
  }
}
