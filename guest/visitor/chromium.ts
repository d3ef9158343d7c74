// Starts Chromium, and speaks its DevTools protocol over a pipe.
import { spawn } from 'node:child_process'
import { EventEmitter } from 'node:events'
import type { Readable, Writable } from 'node:stream'

// Chromium's own sandbox needs nested namespaces, which ours forbids.
const FLAGS = `--no-sandbox --no-zygote --disable-gpu --enable-unsafe-swiftshader --disable-quic --no-first-run
  --disable-background-networking --disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars
  --mute-audio --user-data-dir=/tmp/profile --window-size=1280,800 --remote-debugging-pipe
  --disable-features=BackForwardCache,RenderDocument`

interface Message {
  id?: number
  method?: string
  params?: object
  sessionId?: string
  result?: unknown
  error?: { message: string }
}

/** Emits each event under its method's name, with its parameters and its session. */
export class Chromium extends EventEmitter {
  private readonly input: Writable
  private readonly waiting = new Map<number, (answer: Message) => void>()
  private sent = 0

  constructor(program: string) {
    super()
    const child = spawn(program, FLAGS.split(/\s+/), { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] })
    child.on('exit', () => process.exit(1))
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

  /** Undefined where the browser refuses, as it does for a page that has just been left. */
  ask<T>(method: string, params: object = {}, sessionId?: string): Promise<T | undefined> {
    const id = ++this.sent
    this.input.write(JSON.stringify({ id, method, params, sessionId }) + '\0')
    return new Promise((resolve) => this.waiting.set(id, ({ result }) => resolve(result as T | undefined)))
  }
}
