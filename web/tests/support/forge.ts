// A real git server, through `git http-backend`, with a mock of the few things that GitHub adds to
// one.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import http from 'node:http'
import type { AddressInfo } from 'node:net'
import os from 'node:os'
import path from 'node:path'
import { buffer, json } from 'node:stream/consumers'
import { test as base } from './kiln'

export const LOGIN = 'octo'
export const TOKEN = 'made-up-git-token'

/** A git server that also answers as GitHub does. */
export class Forge {
  url = ''
  /** Whether the member allows what OAuth asks. */
  consents = true
  email = `${LOGIN}@example.com`
  /** Whether each is private, by `owner/name`. */
  repositories = new Map<string, boolean>()
  private home = fs.mkdtempSync(path.join(os.tmpdir(), 'appkiln-forge-'))
  private env = { PATH: process.env.PATH, HOME: this.home, GIT_CONFIG_NOSYSTEM: '1' }
  private server = http.createServer((request, response) => void this.respond(request, response))

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening')
    this.url = `http://localhost:${(this.server.address() as AddressInfo).port}`
  }

  stop() {
    this.server.close().closeAllConnections()
    fs.rmSync(this.home, { recursive: true })
  }

  create(name: string, isPrivate: boolean) {
    this.repositories.set(name, isPrivate)
    execFileSync('git', ['init', '--quiet', '--bare', '--initial-branch=main', this.folder(name)], {
      env: this.env,
    })
  }

  git(name: string, args: string[], input?: string) {
    return execFileSync('git', ['-C', this.folder(name), ...args], {
      env: this.env,
      encoding: 'utf8',
      input,
    }).trim()
  }

  /** Somebody else's commit. */
  commit(name: string, branch: string, files: Record<string, string>) {
    const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}\n`
    const parent = this.git(name, [
      'for-each-ref',
      '--format=from %(objectname)',
      `refs/heads/${branch}`,
    ])

    const changes = Object.entries(files).map(
      ([file, text]) => `M 100644 inline ${file}\n${data(text)}`,
    )
    const head = `commit refs/heads/${branch}\ncommitter Ada <ada@example.com> 1700000000 +0000\n${data('From outside')}`
    this.git(
      name,
      ['fast-import', '--quiet'],
      `${head}${parent && `${parent}\n`}${changes.join('')}`,
    )
  }

  private folder(name: string) {
    return path.join(this.home, `${name}.git`)
  }

  private describeRepository(name: string) {
    return {
      full_name: name,
      clone_url: `${this.url}/${name}.git`,
      default_branch: 'main',
      private: this.repositories.get(name),
    }
  }

  private async respond(request: http.IncomingMessage, response: http.ServerResponse) {
    const url = new URL(request.url!, this.url)
    const send = (body: object, status = 200) =>
      response.writeHead(status).end(JSON.stringify(body))
    if (url.pathname === '/login/oauth/authorize') {
      const callback = `${url.searchParams.get('redirect_uri')}?state=${url.searchParams.get('state')}`
      return response
        .writeHead(302, {
          location: `${callback}&${this.consents ? 'code=made-up' : 'error=access_denied'}`,
        })
        .end()
    }

    if (url.pathname === '/login/oauth/access_token') return send({ access_token: TOKEN })
    if (!url.pathname.startsWith('/api/v3/')) return this.serveGit(url, request, response)
    if (request.headers.authorization !== `Bearer ${TOKEN}`) {
      return send({ message: 'Bad credentials' }, 401)
    }

    if (url.pathname === '/api/v3/user') return send({ id: 1, login: LOGIN })
    if (url.pathname === '/api/v3/user/emails') {
      return send([{ email: this.email, primary: true, verified: true }])
    }

    if (request.method === 'GET') {
      return send([...this.repositories.keys()].map((name) => this.describeRepository(name)))
    }

    const body = (await json(request)) as { name: string; private: boolean }
    const name = `${LOGIN}/${body.name}`
    if (this.repositories.has(name)) {
      return send({ errors: [{ message: 'name already exists on this account' }] }, 422)
    }

    this.create(name, body.private)
    send(this.describeRepository(name), 201)
  }

  private async serveGit(url: URL, request: http.IncomingMessage, response: http.ServerResponse) {
    const {
      authorization = '',
      'content-type': type,
      'content-encoding': encoding,
    } = request.headers

    const isPublicRead =
      this.repositories.get(url.pathname.slice(1).split('.git')[0]) === false &&
      !url.href.includes('git-receive-pack')
    const credentials = Buffer.from(authorization.slice('Basic '.length), 'base64').toString()
    if (!isPublicRead && !credentials.endsWith(`:${TOKEN}`)) {
      return response.writeHead(401, { 'www-authenticate': 'Basic' }).end()
    }

    const backend = spawn('git', ['http-backend'], {
      stdio: ['pipe', 'pipe', 'ignore'],
      env: {
        ...this.env,
        GIT_PROJECT_ROOT: this.home,
        GIT_HTTP_EXPORT_ALL: '1',
        GIT_PROTOCOL: request.headers['git-protocol'] as string | undefined,
        REMOTE_USER: LOGIN,
        REQUEST_METHOD: request.method,
        PATH_INFO: url.pathname,
        QUERY_STRING: url.search.slice(1),
        CONTENT_TYPE: type,
        HTTP_CONTENT_ENCODING: encoding,
      },
    })

    request.pipe(backend.stdin)
    const output = await buffer(backend.stdout)
    const end = output.indexOf('\r\n\r\n')
    const lines = output.subarray(0, end).toString().split('\r\n')
    const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')))
    response.writeHead(parseInt(Status), headers).end(output.subarray(end + 4))
  }
}

/** The `kiln` test with a `forge` fixture. */
export const test = base.extend<{ forge: Forge }>({
  forge: async ({ kiln }, use) => {
    const forge = new Forge()
    await forge.start()
    kiln.expectedErrors.push(new RegExp(`a request to ${forge.url}/login/oauth/authorize`))
    await use(forge)
    forge.stop()
  },
})
