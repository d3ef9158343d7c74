// The `kiln` fixture: the real binary in a clean environment, with a scripted model. It fails a
// test on any console error, uncaught exception or request to another server.
import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import os from 'node:os'
import path from 'node:path'
import { test as base, type BrowserContext, expect, type Page } from '@playwright/test'
import { type Reply, ScriptedModel } from './model'
import { projectApi } from './page'

const BINARY = path.resolve(process.env.CARGO_TARGET_DIR ?? 'target', 'debug/appkiln')
const INHERITED_ENV = [
  'PATH',
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  'HTTPS_PROXY',
  'NO_PROXY',
  'APPKILN_PACKAGES__REGISTRY',
]
/** Tests send messages faster than a person may. */
const NO_MESSAGE_LIMIT = { APPKILN_LIMITS__MESSAGES_PER_MINUTE: '0' }
/** The sign-in screen of every app asks whether it has guests, and 404 means that it has none. */
const APP_WITHOUT_GUESTS = /status of 404 .*\/api\/v1\/guests\/app\?/
export const EMAIL = 'owner@example.com'
export const PASSWORD = 'a made-up password'

/** Returns a loopback port that was free a moment ago. */
export async function freePort() {
  const probe = net.createServer()
  await once(probe.listen(0, '127.0.0.1'), 'listening')
  const { port } = probe.address() as net.AddressInfo
  await once(probe.close(), 'close')
  return port
}

/** One test's server, and the browsers that visit it. */
export class Kiln {
  model = new ScriptedModel()
  url = ''
  setupLink = ''
  /** Console errors that the test means to cause. */
  expectedErrors: RegExp[] = [APP_WITHOUT_GUESTS]
  /** Whether each build is loaded in the server's own Chromium. */
  browserCheck = true
  private home = fs.mkdtempSync(path.join(os.tmpdir(), 'appkiln-'))
  private server?: ChildProcess
  private port = 0
  private page: Page
  private errors: string[] = []
  private contexts: BrowserContext[] = []

  constructor(page: Page) {
    this.page = page
    this.watch(page.context())
  }

  private watch(context: BrowserContext) {
    this.contexts.push(context)
    context.on('console', (message) => {
      if (message.type() === 'error') {
        this.errors.push(`${message.text()} ${message.location().url}`)
      }
    })

    context.on('weberror', (error) => this.errors.push(error.error().message))
    context.on('request', (request) => {
      const isOwn = new URL(request.url()).port === new URL(this.url).port
      if (!isOwn) this.errors.push(`a request to ${request.url()}`)
    })
  }

  /** Opens a page in somebody else's browser, which is watched for errors too. */
  async newVisitor() {
    const context = await this.page.context().browser()!.newContext()
    this.watch(context)
    return context.newPage()
  }

  unexpectedErrors() {
    return this.errors.filter(
      (error) => !this.expectedErrors.some((expected) => expected.test(error)),
    )
  }

  /** Starts a server with no users. `{port}` in the settings stands for the server's port. */
  async start(settings = '') {
    this.port = await freePort()
    fs.writeFileSync(
      path.join(this.home, 'settings.toml'),
      settings.replaceAll('{port}', String(this.port)),
    )

    this.setupLink = (await this.startServer()).match(/http\S+\/setup#\S+/)![0]
    this.url = new URL(this.setupLink).origin
  }

  /** Starts the server's process, and returns what it printed until it was ready. */
  startServer() {
    const env = {
      ...Object.fromEntries(INHERITED_ENV.map((name) => [name, process.env[name]])),
      ...NO_MESSAGE_LIMIT,
      APPKILN_CHECKS__BROWSER: String(this.browserCheck),
      HOME: this.home,
    }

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

    const server = spawn(BINARY, args, { cwd: this.home, env })
    this.server = server

    return new Promise<string>((resolve, reject) => {
      let output = ''
      server.stderr.on('data', (text) => {
        output += text
        if (/(setup#\S+|Sign in at \S+)\n/.test(output)) resolve(output)
      })

      server.on('exit', () => reject(new Error(output)))
    })
  }

  async stopServer() {
    if (this.server?.kill()) await once(this.server, 'exit')
  }

  /**
   * Records an error if the browser check was on and could not run, since the app was then never
   * loaded.
   */
  private recordSkippedChecks() {
    const data = path.join(this.home, '.local/share/appkiln')
    const files = ['appkiln.db', 'appkiln.db-wal']
      .map((name) => path.join(data, name))
      .filter(fs.existsSync)
    const warning = '"severity":"warning","code":"browser_skipped"'
    if (files.some((file) => fs.readFileSync(file).includes(warning))) {
      this.errors.push('the browser check was skipped')
    }
  }

  async dispose() {
    for (const context of this.contexts) await context.close()
    await this.stopServer()
    this.model.stop()
    this.recordSkippedChecks()
    fs.rmSync(this.home, { recursive: true })
  }

  /** Starts a server with the scripted model, and leaves its administrator on the home screen. */
  async startSignedIn(settings = '') {
    await this.start(
      [
        settings,
        '[models.main]',
        "api = 'openai-chat'",
        `base_url = '${this.model.url}'`,
        "name = 'scripted'",
        "edits = 'tags'",
        'price = { input = 3.0, output = 15.0 }',
      ].join('\n'),
    )

    if (new URL(this.url).hostname === 'localhost') {
      const token = new URL(this.setupLink).hash.slice(1)
      await this.post('/setup', { token, email: EMAIL, password: PASSWORD })
      await this.page.goto(this.url)
    } else {
      // Only the browser can resolve the tests' other host names.
      await this.page.goto(this.setupLink)
      await this.signIn()
    }

    await expect(this.page.getByLabel('Describe your app')).toBeVisible()
  }

  /** Posts to an API route with a page's cookies, and returns the response's JSON. */
  async post(route: string, data: object, page = this.page) {
    const options = { data, headers: { origin: this.url }, failOnStatusCode: true }
    return (await page.request.post(`${this.url}/api/v1${route}`, options)).json()
  }

  /** Adds a member, and returns a blank page in their own browser, signed in. */
  async addMember(email: string) {
    const { url } = await this.post('/invitations', { email })
    const page = await this.newVisitor()
    await this.post('/join', { token: new URL(url).hash.slice(1), password: PASSWORD }, page)
    return page
  }

  /** Fills in the sign-in or setup form as the administrator. */
  async signIn(password = PASSWORD, page = this.page) {
    await page.getByLabel('Email').fill(EMAIL)
    await page.getByLabel('Password').fill(password)
    await page.keyboard.press('Enter')
  }

  /** Starts a plain HTML app from the home screen. The model answers with `replies`, in turn. */
  createProject(prompt: string, ...replies: Reply[]) {
    return this.createProjectOn(this.page, prompt, ...replies)
  }

  async createProjectOn(page: Page, prompt: string, ...replies: Reply[]) {
    this.model.script(JSON.stringify({ title: prompt }), ...replies)
    await page.getByLabel('Template').selectOption('vanilla')
    await page.getByLabel('Describe your app').fill(prompt)
    await page.getByRole('button', { name: 'Send' }).click()
    await page.waitForURL('**/projects/*')
  }

  /** Sends a message in the open project. The model answers with `replies`, in turn. */
  async sendMessage(message: string, ...replies: Reply[]) {
    this.model.script(...replies)
    await this.page.getByLabel('Message', { exact: true }).fill(message)
    await this.page.getByRole('button', { name: 'Send' }).click()
  }

  /** Replaces a file of the open project through the API, and waits for that run to end. */
  async saveFile(name: string, data: string) {
    const url = `${projectApi(this.page)}/files/${name}`
    const hash = (await this.page.request.get(url)).headers().etag!

    // Asking for the run's stream makes the response end with the run.
    const headers = { origin: this.url, 'if-match': hash, accept: 'text/event-stream' }
    await this.page.request.put(url, { data, headers, failOnStatusCode: true })
  }
}

export const test = base.extend<{ kiln: Kiln; browserCheck: boolean }>({
  // The check is most of what a run costs, so a file that it cannot affect turns it off.
  browserCheck: [true, { option: true }],
  kiln: async ({ page, browserCheck }, use) => {
    const kiln = new Kiln(page)
    kiln.browserCheck = browserCheck
    await kiln.model.start()
    await use(kiln)
    await kiln.dispose()
    expect(kiln.unexpectedErrors()).toEqual([])
  },
})
