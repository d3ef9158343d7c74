// Starts Chromium, and connects Puppeteer to it over a pipe.
//
// Puppeteer is imported by module. Its main entry point would add WebDriver BiDi and a browser
// downloader to the bundle, which every new sandbox has to load.
import { type ChildProcess, spawn } from 'node:child_process'
import type { Readable, Writable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Browser } from 'puppeteer-core/internal/api/Browser.js'
import type { CDPSession } from 'puppeteer-core/internal/api/CDPSession.js'
import { _connectToCdpBrowser as connect } from 'puppeteer-core/internal/cdp/BrowserConnector.js'
import { PipeTransport } from 'puppeteer-core/internal/node/PipeTransport.js'

export const WINDOW = { width: 1280, height: 800 }

const DISABLED_FEATURES = [
  'BackForwardCache',
  'RenderDocument',
  // These would keep pages from the relay of event streams, on the sandbox's own loopback.
  'LocalNetworkAccessChecks',
  'BlockInsecurePrivateNetworkRequests',
  'PrivateNetworkAccessSendPreflights',
]

const FLAGS = [
  // Chromium's own sandbox needs nested namespaces, which ours forbids.
  '--no-sandbox',
  '--no-zygote',
  '--disable-gpu',
  '--enable-unsafe-swiftshader',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-dev-shm-usage',
  '--hide-scrollbars',
  '--mute-audio',
  `--window-size=${WINDOW.width},${WINDOW.height}`,
  '--remote-debugging-pipe',
  `--disable-features=${DISABLED_FEATURES.join()}`,
  // One process fewer to start saves about a sixth of a simple check's CPU time.
  '--enable-features=NetworkServiceInProcess2',
]

/** How much of the end of Chromium's error output is kept. */
const STDERR_CHARS = 200
/** How long that output may take to end. Chromium's helpers can hold it open after a crash. */
const STDERR_MS = 100

/** A running Chromium. */
export class Chromium {
  private constructor(
    readonly browser: Browser,
    /** A session with the whole browser, which also sees the requests of workers and pop-ups. */
    readonly session: CDPSession,
    private readonly process: ChromiumProcess,
  ) {}

  /** Starts `program`. It keeps its files in `home`, since it outlives a job and /tmp does not. */
  static async launch(program: string, home: string): Promise<Chromium> {
    const process = new ChromiumProcess(program, home)
    const options = { defaultViewport: null, networkEnabled: false, issuesEnabled: false }
    return process.whileRunning(async () => {
      const browser = await connect(process.transport, '', options)
      return new Chromium(browser, await browser.target().createCDPSession(), process)
    })
  }

  /** Runs a step of opening a tab. If it fails, the error has Chromium's own last words. */
  whileRunning<T>(step: () => Promise<T>): Promise<T> {
    return this.process.whileRunning(step)
  }
}

class ChromiumProcess {
  readonly transport: PipeTransport
  private readonly child: ChildProcess
  private readonly stderrEnded: Promise<unknown>
  private stderr = ''

  constructor(program: string, home: string) {
    this.child = spawn(program, [...FLAGS, `--user-data-dir=${home}/profile`], {
      env: { ...process.env, HOME: home, TMPDIR: home },
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
    })
    const [, , stderr, input, output] = this.child.stdio
    this.transport = new PipeTransport(input as Writable, output as Readable)

    const keep = (text: string): void => {
      this.stderr = (this.stderr + text).slice(-STDERR_CHARS)
    }
    stderr?.setEncoding('utf8').on('data', keep)
    this.stderrEnded = new Promise((resolve) => stderr?.on('close', resolve))
    this.child.on('error', (error) => keep(error.message))
    // The helpers may also hold the pipe open, and then Puppeteer would not notice the exit.
    this.child.on('exit', () => output?.destroy())
  }

  async whileRunning<T>(step: () => Promise<T>): Promise<T> {
    const { promise: exited, reject } = rejectable()
    this.child.on('exit', reject).on('error', reject)
    try {
      return await Promise.race([step(), exited])
    } catch (error) {
      await Promise.race([this.stderrEnded, sleep(STDERR_MS)])
      const reason = this.stderr.trim() || (error as Error).message
      throw new Error(`Chromium opened no tab. ${reason}`, { cause: error })
    } finally {
      this.child.off('exit', reject).off('error', reject)
    }
  }
}

function rejectable(): { promise: Promise<never>; reject: () => void } {
  let reject = (): void => undefined
  const promise = new Promise<never>((_, fail) => {
    reject = () => fail(new Error('it exited'))
  })
  return { promise, reject }
}

/** Drops the failure of a command. Commands fail when their page has just been left or lost. */
export function ignoringFailure<T>(command: Promise<T>): Promise<T | undefined> {
  return command.catch(() => undefined)
}
