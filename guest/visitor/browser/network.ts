// Answers all of the browser's requests, so that none reaches a network.
//
// Those for the app's origin go to the server's router. The page therefore has the scheme and the
// host that visitors will see, and with them the same browser APIs, without a certificate or DNS.
import path from 'node:path'
import type { Protocol } from 'puppeteer-core'
import type { CDPSession } from 'puppeteer-core/internal/api/CDPSession.js'
import { pathWithinApp } from '../site/routes'
import type { Site, SiteResponse } from '../site/site'
import { emptyVisit, type PageRequest } from '../visit'
import { ignoringFailure } from './chromium'
import { placeholderFor } from './placeholders'
import { StreamRelay } from './streams'

type PausedRequest = Protocol.Fetch.RequestPausedEvent

/** A 404 from the data API means a missing document, which is no fault of the app. */
const DATA_PATH = /^\/_data(\/[^.]*)?$/
/** Matches the paths of API routes, server functions and React Router's loaders. */
const SERVER_PATH = /^\/(api|trpc|_serverFn|\.netlify\/functions)(\/|$)|\.data$/

export class Network {
  /** The visit that requests are recorded in. */
  visit = emptyVisit()
  /** When a request was last answered. */
  lastResponseAt = 0
  private readonly inFlight = new Set<Promise<void>>()
  /** The XMLHttpRequests to other hosts that are left pending, until they are failed instead. */
  private heldRequests?: string[] = []
  private readonly relay: StreamRelay

  constructor(
    private readonly session: CDPSession,
    private readonly site: Site,
  ) {
    this.relay = new StreamRelay(site.origin)
  }

  async start(): Promise<void> {
    this.session.on('Fetch.requestPaused', this.onRequest)
    await this.session.send('Fetch.enable')
  }

  stop(): void {
    this.session.off('Fetch.requestPaused', this.onRequest)
    this.relay.close()
  }

  /** Whether the server has yet to answer a request. */
  get isWaiting(): boolean {
    return this.inFlight.size > 0
  }

  /** Waits for the answers to the requests that have been made so far. */
  async answered(): Promise<void> {
    await Promise.all(this.inFlight)
  }

  /**
   * Fails the XMLHttpRequests to other hosts from now on, and returns whether any was pending.
   * A synchronous one that is left pending stops its page, through no fault of the app.
   */
  failHeldRequests(): boolean {
    if (!this.heldRequests?.length) return false
    for (const requestId of this.heldRequests) this.fail(requestId, 'InternetDisconnected')
    this.heldRequests = undefined
    return true
  }

  private readonly onRequest = (paused: PausedRequest): void => {
    const request = { url: new URL(paused.request.url), type: paused.resourceType }
    if (request.url.origin !== this.site.origin) {
      this.answerExternal(paused.requestId, request)
      return
    }

    const forwarding: Promise<void> = this.forward(paused, request)
      .catch(() => this.fail(paused.requestId, 'Failed'))
      .finally(() => this.inFlight.delete(forwarding))
    this.inFlight.add(forwarding)
  }

  private async forward(paused: PausedRequest, request: PageRequest): Promise<void> {
    const { requestId } = paused
    const { method, headers, postDataEntries = [] } = paused.request
    const parts = postDataEntries.map(({ bytes = '' }) => Buffer.from(bytes, 'base64'))
    // The page may have been left by the time that the answer comes.
    const visit = this.visit

    const { url, type } = request
    const response = await this.site.fetch({ url, method, headers, body: Buffer.concat(parts) })
    const { status, file, body } = response
    if (isServerCall(request, response, this.site.base)) visit.serverCalls.push(url)
    else if (isMissingFile(request, response, this.site.base)) visit.missing.push(request)

    if (!Buffer.isBuffer(body)) {
      const relayed = await this.relay.offer(body)
      void ignoringFailure(this.session.send('Fetch.continueRequest', { requestId, url: relayed }))
      this.lastResponseAt = Date.now()
      return
    }

    // A worker's script has the type `Other`.
    const isCode = type === 'Script' || type === 'Document'
    if (file && status === 200 && (isCode || type === 'Other')) {
      this.site.sources.add(url, file, body)
    }
    if (file && status < 400 && isCode) visit.scripts.add(url.href)
    this.fulfil(requestId, status, response.headers, body)
  }

  private answerExternal(requestId: string, { url, type }: PageRequest): void {
    const placeholder = placeholderFor(url, type)
    this.visit.external.push({ url, type, replaced: placeholder !== undefined })

    if (placeholder) {
      const headers = [
        { name: 'content-type', value: placeholder.contentType },
        { name: 'access-control-allow-origin', value: '*' },
      ]
      this.fulfil(requestId, 200, headers, Buffer.from(placeholder.body))
      return
    }

    // A request for data is left pending. The app then shows its loading state, and not a
    // failure that visitors would never have.
    if (type === 'Fetch') return
    if (type === 'XHR' && this.heldRequests) this.heldRequests.push(requestId)
    else this.fail(requestId, type === 'Document' ? 'Aborted' : 'InternetDisconnected')
  }

  private fulfil(
    requestId: string,
    responseCode: number,
    responseHeaders: Protocol.Fetch.HeaderEntry[],
    body: Buffer,
  ): void {
    this.lastResponseAt = Date.now()
    const response = { requestId, responseCode, responseHeaders, body: body.toString('base64') }
    void ignoringFailure(this.session.send('Fetch.fulfillRequest', response))
  }

  private fail(requestId: string, errorReason: Protocol.Network.ErrorReason): void {
    void ignoringFailure(this.session.send('Fetch.failRequest', { requestId, errorReason }))
  }
}

/** Returns whether the request was for a file that the site does not have. */
export function isMissingFile(
  { url, type }: PageRequest,
  { status, fallback }: Pick<SiteResponse, 'status' | 'fallback'>,
  base: string,
): boolean {
  if (status === 404) return !DATA_PATH.test(pathWithinApp(url, base))
  // The router takes an extension that it does not know for part of a route, and sends a page.
  return fallback !== undefined && type !== 'Document' && path.extname(url.pathname) !== ''
}

/** Returns whether a script asked for something that only server code could answer. */
export function isServerCall(
  { url, type }: PageRequest,
  { status, fallback }: Pick<SiteResponse, 'status' | 'fallback'>,
  base: string,
): boolean {
  const route = pathWithinApp(url, base)
  if (!['Fetch', 'XHR', 'EventSource'].includes(type) || DATA_PATH.test(route)) return false
  // Next.js prefetches the target of every link.
  if (url.searchParams.has('_rsc')) return false
  return status === 405 || (SERVER_PATH.test(route) && (status === 404 || fallback !== undefined))
}
