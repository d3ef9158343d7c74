// Gets the events of many runs over one WebSocket, and by polling whenever that is not open.
import { api, ApiError, type LoggedEvent, must, type Schemas } from '../api/client'
import { IS_GUEST, withShare } from '../api/guest'

export interface Receiver {
  /** The runs to follow, each with the last seq that is known of it. */
  wanted(): [run: string, after: number][]
  events(run: string, events: LoggedEvent[]): void
  gone(run: string): void
  reachable(yes: boolean): void
}

const POLL_MS = 700
/** The server sends something every 15 seconds. */
const SILENCE_MS = 40_000
const LONGEST_RETRY_MS = 60_000

export class Transport {
  private readonly receiver: Receiver
  private socket?: WebSocket
  private silence?: number
  private failures = 0
  private retryAt = 0
  private polling = false

  constructor(receiver: Receiver) {
    this.receiver = receiver
  }

  follow(run: string, after: number): void {
    if (this.isOpen()) this.send({ type: 'follow', run, after })
    else void this.poll()
  }

  private isOpen(): boolean {
    return this.socket !== undefined && this.socket.readyState === this.socket.OPEN
  }

  private send(request: Schemas['LiveRequest']): void {
    this.socket?.send(JSON.stringify(request))
  }

  private connect(): void {
    if (this.socket || Date.now() < this.retryAt || typeof WebSocket === 'undefined') return
    const socket = new WebSocket(withShare(`${location.origin.replace(/^http/, 'ws')}/api/v1/live`))
    this.socket = socket
    this.expectNews(socket)
    socket.onopen = () => {
      this.receiver.reachable(true)
      for (const [run, after] of this.receiver.wanted()) this.follow(run, after)
    }
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      this.failures = 0
      this.expectNews(socket)
      const message = JSON.parse(data) as Schemas['LiveMessage']
      if (message.type === 'events') this.receiver.events(message.run, message.events)
      if (message.type === 'refused' && message.code === 'too_many_runs')
        void this.catchUp(message.run, 0)
      else if (message.type === 'end' || message.type === 'refused') this.receiver.gone(message.run)
    }
    socket.onclose = () => this.lose(socket)
  }

  /** A connection that died without a word never closes by itself. */
  private expectNews(socket: WebSocket): void {
    clearTimeout(this.silence)
    this.silence = window.setTimeout(() => this.lose(socket), SILENCE_MS)
  }

  private lose(socket: WebSocket): void {
    if (this.socket !== socket) return
    socket.onopen = socket.onmessage = null
    socket.close()
    this.socket = undefined
    this.retryAt = Date.now() + Math.min(1000 * 2 ** this.failures++, LONGEST_RETRY_MS)
    void this.poll()
  }

  private async poll(): Promise<void> {
    if (this.polling) return
    this.polling = true
    this.connect()
    // A socket that is about to open makes the first round needless.
    await pause(this.socket ? 250 : 0)
    while (!this.isOpen() && this.receiver.wanted().length > 0) {
      await Promise.all(this.receiver.wanted().map(([run, after]) => this.catchUp(run, after)))
      await pause(POLL_MS)
      this.connect()
    }
    this.polling = false
  }

  private async catchUp(id: string, after: number): Promise<void> {
    try {
      for (let cursor: number | undefined = after; cursor !== undefined;) {
        const request = api.GET('/api/v1/runs/{id}/events', {
          params: { path: { id }, query: { after: cursor } },
        })
        const page = (await must(request)) as Schemas['Page_LoggedEvent']
        this.receiver.events(id, page.items)
        cursor = page.next ? Number(page.next) : undefined
      }
      this.receiver.reachable(true)
    } catch (error) {
      // A member may sign in again, but a revoked link never comes back.
      if (error instanceof ApiError && (error.status === 404 || (IS_GUEST && error.status === 401)))
        this.receiver.gone(id)
      else this.receiver.reachable(false)
    }
  }
}

function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds))
}
