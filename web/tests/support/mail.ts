// The `mail` fixture: a real SMTP server, and the messages that it has received.
import { expect } from '@playwright/test'
import { test as base } from './kiln'
import { startService } from './service'

interface Message {
  from: string
  to: string
  subject: string
  text: string
}

export class Mail {
  /** The `[mail]` section that sends to this server. */
  readonly settings: string
  private readonly url: string
  private readonly readCounts = new Map<string, number>()

  constructor(port: string, url: string) {
    this.url = url
    this.settings = [
      '[mail]',
      "host = '127.0.0.1'",
      `port = ${port}`,
      "security = 'none'",
      "username = 'appkiln'",
      "password = 'made-up'",
      "from = 'apps@example.com'",
    ].join('\n')
  }

  /** Returns every message so far, oldest first. */
  async messages() {
    return (await (await fetch(`${this.url}/messages`)).json()) as Message[]
  }

  /** Waits for the next unread message to an address, and returns it with its first link. */
  async next(address: string) {
    const read = this.readCounts.get(address) ?? 0
    const inbox = async () => (await this.messages()).filter(({ to }) => to === address)
    await expect.poll(async () => (await inbox()).length).toBeGreaterThan(read)
    this.readCounts.set(address, read + 1)

    const message = (await inbox())[read]
    return { ...message, link: /http\S+/.exec(message.text)?.[0] ?? '' }
  }

  /** Answers every recipient with this SMTP code from now on, or accepts them again with 0. */
  async refuse(code: number) {
    await fetch(`${this.url}/refuse/${code}`, { method: 'PUT' })
  }
}

/** The `kiln` test with a `mail` fixture. Start the server with `mail.settings`. */
export const test = base.extend<{ mail: Mail }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  mail: async ({}, use) => {
    const { line, stop } = await startService('smtp-server')
    const [port, url] = line.split(' ')
    await use(new Mail(port, url))
    await stop()
  },
})
