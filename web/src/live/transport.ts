// Gets the events of many runs over one WebSocket, and by polling whenever that is not open.
import { api, ApiError, type LoggedEvent, type Schemas, unwrap } from '../api/client'
import { IS_SHARE_LINK, withShareToken } from '../lib/shareLink'

/** What the transport asks of its user, and reports to it. */
export interface Receiver {
  /** Returns the runs to follow, each with the last sequence number that is known of it. */
  subscriptions(): [run: string, after: number][]
  onEvents(run: string, events: LoggedEvent[]): void
  /** No more events will come: the run has ended, or cannot be read. */
  onGone(run: string): void
  onReachable(isReachable: boolean): void
}

const POLL_MS = 700
/** How long a socket may be silent. The server sends something every 15 seconds. */
const IDLE_TIMEOUT_MS = 40_000
const MAX_RETRY_DELAY_MS = 60_000

/** Follows runs over a WebSocket. While that is closed, it polls and reconnects with backoff. */
export class Transport {
  private readonly receiver: Receiver
  private socket?: WebSocket
  private idleTimer?: number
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

    const socket = new WebSocket(
      withShareToken(`${location.origin.replace(/^http/, 'ws')}/api/v1/live`),
    )
    this.socket = socket
    this.resetIdleTimer(socket)
    socket.onopen = () => {
      this.receiver.onReachable(true)
      for (const [run, after] of this.receiver.subscriptions()) this.follow(run, after)
    }

    socket.onmessage = ({ data }: MessageEvent<string>) => {
      this.failures = 0
      this.resetIdleTimer(socket)
      this.receive(JSON.parse(data) as Schemas['LiveMessage'])
    }

    socket.onclose = () => this.dropSocket(socket)
  }

  private receive(message: Schemas['LiveMessage']): void {
    if (message.type === 'events') {
      this.receiver.onEvents(message.run, message.events)
    } else if (message.type === 'refused' && message.code === 'too_many_runs') {
      void this.catchUp(message.run, 0)
    } else if (message.type === 'end' || message.type === 'refused') {
      this.receiver.onGone(message.run)
    }
  }

  /** Drops the socket if it stays silent, since a dead connection may never close by itself. */
  private resetIdleTimer(socket: WebSocket): void {
    clearTimeout(this.idleTimer)
    this.idleTimer = window.setTimeout(() => this.dropSocket(socket), IDLE_TIMEOUT_MS)
  }

  private dropSocket(socket: WebSocket): void {
    if (this.socket !== socket) return

    socket.onopen = null
    socket.onmessage = null
    socket.close()
    this.socket = undefined
    this.retryAt = Date.now() + Math.min(1000 * 2 ** this.failures++, MAX_RETRY_DELAY_MS)
    void this.poll()
  }

  private async poll(): Promise<void> {
    if (this.polling) return

    this.polling = true
    this.connect()

    // A socket that is about to open makes the first round needless.
    await sleep(this.socket ? 250 : 0)
    while (!this.isOpen() && this.receiver.subscriptions().length > 0) {
      await Promise.all(
        this.receiver.subscriptions().map(([run, after]) => this.catchUp(run, after)),
      )

      await sleep(POLL_MS)
      this.connect()
    }

    this.polling = false
  }

  /** Fetches every page of a run's events after the sequence number `after`. */
  private async catchUp(id: string, after: number): Promise<void> {
    try {
      let cursor: number | undefined = after
      while (cursor !== undefined) {
        const request = api.GET('/api/v1/runs/{id}/events', {
          params: { path: { id }, query: { after: cursor } },
        })
        const page = (await unwrap(request)) as Schemas['Page_LoggedEvent']
        this.receiver.onEvents(id, page.items)
        cursor = page.next ? Number(page.next) : undefined
      }

      this.receiver.onReachable(true)
    } catch (error) {
      // A member may sign in again, but a revoked link never comes back.
      const isGone =
        error instanceof ApiError &&
        (error.status === 404 || (IS_SHARE_LINK && error.status === 401))
      if (isGone) this.receiver.onGone(id)
      else this.receiver.onReachable(false)
    }
  }
}

function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds))
}
