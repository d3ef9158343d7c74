// Hands event streams to Chromium.
//
// The DevTools protocol can answer a request only with a whole body. So the request for a stream
// is sent on to a port on the sandbox's loopback, which the page does not notice.
import { once } from 'node:events'
import http, { type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { pipeline } from 'node:stream'

export class StreamRelay {
  /** The streams that Chromium has not come for yet, by their path here. */
  private readonly waiting = new Map<string, IncomingMessage>()
  private readonly server = http.createServer((request, response) => this.relay(request, response))
  private listening?: Promise<unknown>
  private streamCount = 0

  constructor(private readonly pageOrigin: string) {}

  /** Returns the address at which Chromium can read `stream`, once. */
  async offer(stream: IncomingMessage): Promise<string> {
    const path = `/${++this.streamCount}`
    this.waiting.set(path, stream)

    await (this.listening ??= once(this.server.listen(0, '127.0.0.1'), 'listening'))
    const { port } = this.server.address() as AddressInfo
    return `http://127.0.0.1:${port}${path}`
  }

  close(): void {
    this.server.close().closeAllConnections()
  }

  private relay(request: IncomingMessage, response: ServerResponse): void {
    const path = request.url ?? ''
    const stream = this.waiting.get(path)
    if (!stream) return void response.writeHead(404).end()

    this.waiting.delete(path)
    // Chromium's network service does notice, and treats this as a request to another origin.
    const headers = {
      ...stream.headers,
      'access-control-allow-origin': this.pageOrigin,
      'access-control-allow-credentials': 'true',
    }
    response.writeHead(stream.statusCode ?? 200, headers).flushHeaders()
    // Either side may leave at any time, and the other is then closed.
    pipeline(stream, response, () => undefined)
  }
}
