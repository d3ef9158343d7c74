// Runs the built app's own server on the sandbox's loopback, for as long as its pages are saved.
import { spawn } from 'node:child_process'
import net from 'node:net'
import { setTimeout } from 'node:timers/promises'
import { stripVTControlCharacters } from 'node:util'

const PORT = 3000
const POLL_MS = 50
/** A page that takes longer is waiting for a network that is not there. */
const PAGE_TIMEOUT_MS = 20_000

export class NextServer {
  private printed = ''

  private constructor(private readonly base: string) {}

  /** Starts the server, and waits until it listens. The sandbox ends it when this program ends. */
  static async start(base: string): Promise<NextServer> {
    const server = new NextServer(base)
    const args = ['node_modules/next/dist/bin/next', 'start', '-H', '127.0.0.1', '-p', `${PORT}`]
    const child = spawn('node', args, { stdio: ['ignore', 'ignore', 'pipe'] })
    child.stderr.setEncoding('utf8').on('data', (text: string) => (server.printed += text))

    while (!(await isListening())) {
      if (child.exitCode !== null || child.signalCode !== null) throw new Error(server.printed)
      await setTimeout(POLL_MS)
    }
    return server
  }

  /** Requests a route. Redirects are not followed. */
  fetch(route: string, headers: Record<string, string> = {}): Promise<Response> {
    const path = this.base && route === '/' ? this.base : this.base + route
    return this.fetchPath(path, headers)
  }

  /** Requests a path that already has the base path. */
  fetchPath(path: string, headers: Record<string, string> = {}): Promise<Response> {
    const signal = AbortSignal.timeout(PAGE_TIMEOUT_MS)
    return fetch(`http://127.0.0.1:${PORT}${path}`, { headers, redirect: 'manual', signal })
  }

  /** Forgets the errors that have been printed so far. */
  clearErrors(): void {
    this.printed = ''
  }

  /** Returns the message of the first error that was printed since they were cleared. */
  async firstError(): Promise<string> {
    // The output may arrive just after the response.
    await setTimeout(POLL_MS)
    const message = /\w*Error\b.*/.exec(stripVTControlCharacters(this.printed))?.[0]
    return message ?? 'The server answered with an error.'
  }
}

function isListening(): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = net.connect(PORT, '127.0.0.1')
    socket.on('error', () => resolve(false))
    socket.on('connect', () => {
      socket.destroy()
      resolve(true)
    })
  })
}
