// Starts Chromium, and speaks its DevTools protocol over a pipe.
import { spawn } from 'node:child_process'
import { EventEmitter } from 'node:events'
import type { Readable, Writable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'

// Chromium's own sandbox needs nested namespaces, which ours forbids.
const FLAGS = `--no-sandbox --no-zygote --disable-gpu --enable-unsafe-swiftshader --disable-quic --no-first-run
  --disable-background-networking --disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars
  --mute-audio --window-size=1280,800 --remote-debugging-pipe
  --disable-features=BackForwardCache,RenderDocument`

/** How much of Chromium's error output is kept, and how long the last of it may take to arrive. */
const COMPLAINT_CHARS = 200
const COMPLAINT_MS = 100

interface Message {
  id?: number
  method?: string
  params?: object
  sessionId?: string
  result?: unknown
  error?: { message: string }
}

/** Emits each event under its method's name, with its parameters and its session. Emits `ended` when the browser exits. */
export class Chromium extends EventEmitter {
  /** The end of its error output. */
  complaint = ''
  private ended = false
  private readonly input: Writable
  private readonly waiting = new Map<number, (answer: Message) => void>()
  private sent = 0

  /** It keeps all its files in `home`, because it outlives a job and /tmp does not. */
  constructor(program: string, home: string) {
    super()
    const child = spawn(program, [...FLAGS.split(/\s+/), `--user-data-dir=${home}/profile`], {
      env: { ...process.env, HOME: home, TMPDIR: home },
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
    })
    const complain = (text: string): void => {
      this.complaint = (this.complaint + text).slice(-COMPLAINT_CHARS)
    }
    child.stderr?.setEncoding('utf8').on('data', complain)
    child.on('exit', () => void this.end())
    child.on('error', (error) => {
      complain(error.message)
      void this.end()
    })
    // A pipe breaks only when the browser exits, which is reported above.
    for (const pipe of child.stdio) pipe?.on('error', () => undefined)

    this.input = child.stdio[3] as Writable
    let unread = ''
    ;(child.stdio[4] as Readable).setEncoding('utf8').on('data', (text: string) => {
      const [first = '', ...rest] = text.split('\0')
      const messages = [unread + first, ...rest]
      unread = messages.pop() ?? ''
      for (const json of messages) {
        const message = JSON.parse(json) as Message
        if (message.method) this.emit(message.method, message.params, message.sessionId)
        else this.waiting.get(message.id ?? 0)?.(message)
        this.waiting.delete(message.id ?? 0)
      }
    })
  }

  /** Undefined where the browser has exited or refuses, as it does for a page that has just been left. */
  ask<T>(method: string, params: object = {}, sessionId?: string): Promise<T | undefined> {
    if (this.ended) return Promise.resolve(undefined)
    const id = ++this.sent
    this.input.write(JSON.stringify({ id, method, params, sessionId }) + '\0')
    return new Promise((resolve) =>
      this.waiting.set(id, ({ result }) => resolve(result as T | undefined)),
    )
  }

  private async end(): Promise<void> {
    await sleep(COMPLAINT_MS)
    this.ended = true
    this.emit('ended')
    for (const answer of this.waiting.values()) answer({})
    this.waiting.clear()
  }
}
