// The real binary in a clean environment, and what every test demands of every page.
import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import os from 'node:os'
import path from 'node:path'
import { test as base, type BrowserContext, expect, type Page } from '@playwright/test'
import axe from 'axe-core'
import { Model, type Reply } from './model'

export { expect }

const BINARY = path.resolve(process.env.CARGO_TARGET_DIR ?? 'target', 'debug/appkiln')
const PASSED_ON = [
  'PATH',
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  'HTTPS_PROXY',
  'NO_PROXY',
  'APPKILN_PACKAGES__REGISTRY',
]
/** Tests send messages faster than a person may. */
const UNHURRIED = { APPKILN_LIMITS__MESSAGES_PER_MINUTE: '0' }
export const EMAIL = 'owner@example.com'
export const PASSWORD = 'a made-up password'

export async function freePort() {
  const probe = net.createServer()
  await once(probe.listen(0, '127.0.0.1'), 'listening')
  const { port } = probe.address() as net.AddressInfo
  await once(probe.close(), 'close')
  return port
}

export class Kiln {
  model = new Model()
  url = ''
  setupLink = ''
  /** Console errors that the test means to cause. */
  expectedErrors: RegExp[] = []
  private home = fs.mkdtempSync(path.join(os.tmpdir(), 'appkiln-'))
  private server?: ChildProcess
  private port = 0
  private page: Page
  private faults: string[] = []
  private contexts: BrowserContext[] = []

  constructor(page: Page) {
    this.page = page
    this.watch(page.context())
  }

  private watch(context: BrowserContext) {
    this.contexts.push(context)
    context.on(
      'console',
      (message) =>
        message.type() === 'error' &&
        this.faults.push(`${message.text()} ${message.location().url}`),
    )
    context.on('weberror', (error) => this.faults.push(error.error().message))
    context.on(
      'request',
      (request) =>
        new URL(request.url()).port !== new URL(this.url).port &&
        this.faults.push(`a request to ${request.url()}`),
    )
  }

  /** A page in somebody else's browser, of which the same is demanded. */
  async visitor() {
    const context = await this.page.context().browser()!.newContext()
    this.watch(context)
    return context.newPage()
  }

  unexpectedFaults() {
    return this.faults.filter(
      (fault) => !this.expectedErrors.some((expected) => expected.test(fault)),
    )
  }

  /** `{port}` in the settings stands for the server's. */
  async start(settings = '') {
    this.port = await freePort()
    fs.writeFileSync(
      path.join(this.home, 'settings.toml'),
      settings.replaceAll('{port}', String(this.port)),
    )
    this.setupLink = (await this.serve()).match(/http\S+\/setup#\S+/)![0]
    this.url = new URL(this.setupLink).origin
  }

  /** Gives what the server printed as it started. */
  serve() {
    const env = Object.fromEntries(PASSED_ON.map((name) => [name, process.env[name]]))
    const cache = `/tmp/appkiln-test-cache-${process.geteuid!()}`
    const args = [
      'serve',
      '--config',
      'settings.toml',
      '--listen',
      `127.0.0.1:${this.port}`,
      '--cache-dir',
      cache,
    ]
    const server = (this.server = spawn(BINARY, args, {
      cwd: this.home,
      env: { ...env, ...UNHURRIED, HOME: this.home },
    }))
    return new Promise<string>((resolve, reject) => {
      let said = ''
      server.stderr.on(
        'data',
        (text) => /(setup#\S+|Sign in at \S+)\n/.test((said += text)) && resolve(said),
      )
      server.on('exit', () => reject(new Error(said)))
    })
  }

  async halt() {
    if (this.server?.kill()) await once(this.server, 'exit')
  }

  /** A skipped browser check would let a test pass on an app that was never loaded. */
  private noteSkippedChecks() {
    const data = path.join(this.home, '.local/share/appkiln')
    const files = ['appkiln.db', 'appkiln.db-wal']
      .map((name) => path.join(data, name))
      .filter(fs.existsSync)
    if (
      files.some((file) =>
        fs.readFileSync(file).includes('"severity":"warning","code":"browser_skipped"'),
      )
    )
      this.faults.push('the browser check was skipped')
  }

  async remove() {
    for (const context of this.contexts) await context.close()
    await this.halt()
    this.model.stop()
    this.noteSkippedChecks()
    fs.rmSync(this.home, { recursive: true })
  }

  /** A server with a model, and the page signed in to it. */
  async enter(settings = '') {
    const price = 'price = { input = 3.0, output = 15.0 }'
    await this.start(
      `${settings}\n[models.main]\napi = 'openai-chat'\nbase_url = '${this.model.url}'\nname = 'scripted'\nedits = 'tags'\n${price}`,
    )
    await this.page.goto(this.setupLink)
    await this.signIn()
    await expect(this.page.getByLabel('Describe your app')).toBeVisible()
  }

  async signIn(password = PASSWORD, page = this.page) {
    await page.getByLabel('Email').fill(EMAIL)
    await page.getByLabel('Password').fill(password)
    await page.keyboard.press('Enter')
  }

  /** Starts a plain HTML app from the home screen. */
  begin(prompt: string, ...replies: Reply[]) {
    return this.beginOn(this.page, prompt, ...replies)
  }

  async beginOn(page: Page, prompt: string, ...replies: Reply[]) {
    this.model.script(JSON.stringify({ title: prompt }), ...replies)
    await page.getByLabel('Template').selectOption('vanilla')
    await page.getByLabel('Describe your app').fill(prompt)
    await page.getByRole('button', { name: 'Send' }).click()
    await page.waitForURL('**/projects/*')
  }

  async say(message: string, ...replies: Reply[]) {
    this.model.script(...replies)
    await this.page.getByLabel('Message', { exact: true }).fill(message)
    await this.page.getByRole('button', { name: 'Send' }).click()
  }

  /** Replaces a file of the open project through the API, and waits for that run to end. */
  async save(name: string, data: string) {
    const url = `${this.page.url().replace('/projects', '/api/v1/projects')}/files/${name}`
    const hash = (await this.page.request.get(url)).headers().etag!
    // Asking for the run's stream makes the answer end with the run.
    const headers = { origin: this.url, 'if-match': hash, accept: 'text/event-stream' }
    await this.page.request.put(url, { data, headers, failOnStatusCode: true })
  }

  /** Fails on a serious axe finding or on sideways scrolling. With APPKILN_SCREENSHOTS, also saves a picture there. */
  async inspect(name: string, page = this.page) {
    await page.evaluate(axe.source)
    const { violations } = await page.evaluate<axe.AxeResults>('axe.run({ iframes: false })')
    if (process.env.APPKILN_SCREENSHOTS)
      await page.screenshot({ path: `${process.env.APPKILN_SCREENSHOTS}/${name}.png` })
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical')
    expect
      .soft(
        serious.flatMap(({ id, nodes }) =>
          nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
        ),
        name,
      )
      .toEqual([])
    expect
      .soft(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), name)
      .toBe(true)
  }
}

export const test = base.extend<{ kiln: Kiln }>({
  kiln: async ({ page }, use) => {
    const kiln = new Kiln(page)
    await kiln.model.start()
    await use(kiln)
    await kiln.remove()
    expect(kiln.unexpectedFaults()).toEqual([])
  },
})

export function parts(page: Page) {
  return {
    chat: page.getByRole('region', { name: 'Conversation' }),
    building: page.getByRole('group', { name: 'Building' }),
    app: page.frameLocator('iframe[title=Preview]'),
    editor: page.getByRole('textbox', { name: /^Code of/ }),
    tab: (name: string) => page.getByRole('tab', { name }).click(),
    press: (name: string) => page.getByRole('button', { name, exact: true }).click(),
  }
}
