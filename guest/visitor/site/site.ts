// The client of the server's router, which serves the site under test on a Unix socket.
// src/server/hosting/under_test.rs is the other end, and defines the names below.
import http, { type IncomingMessage } from 'node:http'
import { buffer, text } from 'node:stream/consumers'
import type { SiteAddress } from './routes'
import { Sources } from './sources'

/** The cookie that makes a request a signed-in member's. */
export const MEMBER_COOKIE = 'appkiln_check_member'
/** The response header that names the file which was served, percent-encoded. */
const FILE_HEADER = 'x-appkiln-file'
/** The response header that says why another page was served in place of the requested file. */
const FALLBACK_HEADER = 'x-appkiln-fallback'
/** The host under which the build's source maps are served. */
const SOURCE_MAP_HOST = 'source-maps'

/** Keeps a page that makes very many requests from using up the server's file descriptors. */
const MAX_CONNECTIONS = 64

export interface SiteRequest {
  url: URL
  method: string
  headers: Record<string, string>
  body?: Buffer
}

export interface SiteResponse {
  status: number
  headers: { name: string; value: string }[]
  /** The site's file that the body comes from, if any. */
  file?: string
  /**
   * Set if no file has the requested path. With `route`, the path may be a client-side route.
   * With `missing`, it cannot be.
   */
  fallback?: string
  /** An event stream has no end, so it is left unread. */
  body: Buffer | IncomingMessage
}

/** The site that one job checks. */
export class Site implements SiteAddress {
  readonly origin: string
  readonly base: string
  readonly sources: Sources
  private readonly socketPath: string
  private readonly agent = new http.Agent({ keepAlive: true, maxSockets: MAX_CONNECTIONS })

  constructor({ origin, base, socket }: SiteAddress & { socket: string }) {
    this.origin = origin
    this.base = base
    this.socketPath = socket
    this.sources = new Sources(this, (file) => this.readSourceMap(file))
  }

  /** Sends one of the page's requests to the router. */
  async fetch(request: SiteRequest): Promise<SiteResponse> {
    const response = await this.send(request)
    const header = (name: string): string | undefined => response.headers[name]?.toString()

    const headers = Object.entries(response.headersDistinct).flatMap(([name, values = []]) =>
      values.map((value) => ({ name, value })),
    )
    const file = header(FILE_HEADER)
    const isStream = header('content-type')?.startsWith('text/event-stream')
    return {
      status: response.statusCode ?? 0,
      headers,
      file: file && decodeURIComponent(file),
      fallback: header(FALLBACK_HEADER),
      body: isStream ? response : await buffer(response),
    }
  }

  /** Returns whether the route can only mean a file, and the site does not have it. */
  async lacksPage(route: string): Promise<boolean> {
    const url = new URL(this.origin + this.base + route)
    const response = await this.fetch({ url, method: 'HEAD', headers: { accept: 'text/html' } })
    return response.fallback === 'missing'
  }

  /** Ends all connections, and with them the open event streams. */
  close(): void {
    this.agent.destroy()
  }

  private async readSourceMap(file: string): Promise<string | undefined> {
    const url = new URL(`http://${SOURCE_MAP_HOST}/${encodeURIComponent(file)}`)
    const response = await this.send({ url, method: 'GET', headers: {} })
    const body = await text(response)
    return response.statusCode === 200 ? body : undefined
  }

  private send({ url, method, headers, body }: SiteRequest): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const { socketPath, agent } = this
      const request = http.request({ socketPath, agent, method, path: url.pathname + url.search })
      request.on('response', resolve).on('error', reject)

      for (const [name, value] of Object.entries(headers)) request.setHeader(name, value)
      request.setHeader('host', url.host)
      request.setHeader('content-length', body?.length ?? 0)
      // Chromium does not decode a response that the DevTools protocol hands to it.
      request.removeHeader('accept-encoding')
      request.end(body)
    })
  }
}
