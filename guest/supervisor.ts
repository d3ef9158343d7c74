// The first program in every sandbox: it moves files and runs commands for the server.
//
// Requests and answers are JSON lines on stdin and stdout. Project code runs as the same user and
// could take this process over, so the server trusts nothing but the greeting, sent before any has run.
import { spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import os from 'node:os'
import path from 'node:path'
import readline from 'node:readline'

type Request =
  | { op: 'mirror'; root: string; files: Record<string, string> }
  | { op: 'list'; root: string }
  | { op: 'reset'; root: string; scratch: string[] }
  | { op: 'put'; path: string; data: string }
  | { op: 'get'; path: string }
  | { op: 'bridge'; port: number; socket: string }
  | { op: 'call'; program: string; job: unknown }
  | Run

/** With `input`, a file for its stdin, its stderr is sent apart from its stdout. */
interface Run {
  op: 'run'
  argv: string[]
  cwd: string
  outputBytes: number
  env?: Record<string, string>
  input?: string
}

/** `hash` is null for what is no regular file. */
interface Entry {
  path: string
  size: number
  hash: string | null
}

/** A module that is called for one job after another. It may report its progress as it goes. */
interface Program {
  default(job: unknown, progress: (text: string) => void): unknown
}

/** By path. They are held here because their files go when /tmp is emptied. */
const programs = new Map<string, Program>()

// A program that is called runs in this process, and what it prints must not be taken for an answer.
const write = process.stdout.write.bind(process.stdout)
process.stdout.write = process.stderr.write = () => true

function send(message: object): void {
  write(JSON.stringify(message) + '\n')
}

function list(root: string, folder = ''): Entry[] {
  return fs
    .readdirSync(path.join(root, folder), { withFileTypes: true })
    .flatMap((item): Entry[] => {
      const name = path.join(folder, item.name)
      // Next.js builds three times faster with what it kept from the last time.
      if (name === 'node_modules' || name === '.next') return []
      if (item.isDirectory()) return list(root, name)
      if (!item.isFile()) return [{ path: name, size: 0, hash: null }]
      const bytes = fs.readFileSync(path.join(root, name))
      return [
        { path: name, size: bytes.length, hash: createHash('sha256').update(bytes).digest('hex') },
      ]
    })
}

/** Removes whatever differs from `files`, links included, and names the files that are missing. */
function mirror(root: string, files: Record<string, string>): string[] {
  const missing = new Map(Object.entries(files))
  for (const entry of list(root)) {
    if (missing.get(entry.path) === entry.hash) missing.delete(entry.path)
    else fs.rmSync(path.join(root, entry.path))
  }
  return [...missing.keys()]
}

/** Clears away what earlier jobs left. It throws where it cannot, and the server then starts a new sandbox. */
function reset(root: string, scratch: string[]): void {
  for (const folder of scratch) {
    fs.accessSync(folder, fs.constants.W_OK)
    for (const name of fs.readdirSync(folder)) remove(path.join(folder, name))
  }
  checkAccess(root)

  // `mirror` sees neither of these folders. Next.js's cache is worth keeping only while it leaves room to build.
  const packages = path.join(root, 'node_modules')
  if (!isMounted(packages)) remove(packages)
  const { bavail, blocks } = fs.statfsSync(root)
  if (bavail < blocks / 2) remove(path.join(root, '.next'))
}

/** Throws if a job has taken away a permission that `mirror` needs. */
function checkAccess(folder: string): void {
  fs.accessSync(folder, fs.constants.W_OK)
  for (const item of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, item.name)
    if (item.isFile()) fs.accessSync(file, fs.constants.R_OK)
    else if (item.isDirectory() && !['node_modules', '.next'].includes(item.name)) checkAccess(file)
  }
}

function isMounted(folder: string): boolean {
  const own = fs.lstatSync(folder, { throwIfNoEntry: false })
  return !!own && own.dev !== fs.lstatSync(path.dirname(folder)).dev
}

function remove(file: string): void {
  fs.rmSync(file, { recursive: true, force: true })
}

function put(file: string, data: string): void {
  remove(file)
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.writeFileSync(file, Buffer.from(data, 'base64'))
}

async function bridge(port: number, socket: string): Promise<void> {
  const server = net.createServer((near) => {
    const far = net.connect(socket)
    near.on('error', () => far.destroy()).pipe(far)
    far.on('error', () => near.destroy()).pipe(near)
  })
  await once(server.listen(port, '127.0.0.1'), 'listening')
}

/** In its own process namespace, -1 means the sandbox's other processes and nothing else. */
function killLeftovers(): void {
  try {
    process.kill(-1, 'SIGKILL')
  } catch {
    // There were none.
  }
}

async function run({ argv, cwd, outputBytes, env, input }: Run): Promise<object> {
  const [program = '', ...args] = argv
  const stdin = input === undefined ? 'ignore' : fs.openSync(input, 'r')
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: [stdin, 'pipe', 'pipe'],
  })
  let room = outputBytes
  let omitted = 0
  for (const stream of [child.stdout, child.stderr]) {
    const kind = input !== undefined && stream === child.stderr ? 'errors' : 'output'
    stream?.setEncoding('utf8').on('data', (text: string) => {
      const bytes = Buffer.from(text)
      const kept = bytes.subarray(0, room)
      room -= kept.length
      omitted += bytes.length - kept.length
      if (kept.length > 0) send({ [kind]: kept.toString() })
    })
  }
  child.on('exit', killLeftovers)
  const [code] = (await once(child, 'close')) as [number | null]
  return { code, omitted }
}

/** The module stays loaded, with whatever it keeps and the processes that it starts, until the next `run` ends those. */
async function call(program: string, job: unknown): Promise<unknown> {
  const module = programs.get(program) ?? ((await import(program)) as Program)
  programs.set(program, module)
  return module.default(job, (text) => send({ output: text }))
}

async function answer(request: Request): Promise<unknown> {
  switch (request.op) {
    case 'mirror':
      return mirror(request.root, request.files)
    case 'list':
      return list(request.root)
    case 'reset':
      return reset(request.root, request.scratch)
    case 'put':
      return put(request.path, request.data)
    case 'get':
      return fs.readFileSync(request.path).toString('base64')
    case 'bridge':
      return bridge(request.port, request.socket)
    case 'run':
      return run(request)
    case 'call':
      return call(request.program, request.job)
  }
}

function greeting(): object {
  const namespaces = ['user', 'net', 'pid', 'mnt', 'ipc']
  return {
    status: fs.readFileSync('/proc/self/status', 'utf8'),
    namespaces: Object.fromEntries(
      namespaces.map((name) => [name, fs.readlinkSync(`/proc/self/ns/${name}`)]),
    ),
    root: fs.readdirSync('/'),
    interfaces: Object.keys(os.networkInterfaces()),
  }
}

send({ ok: greeting() })
for await (const line of readline.createInterface({ input: process.stdin })) {
  try {
    send({ ok: (await answer(JSON.parse(line) as Request)) ?? null })
  } catch (error) {
    send({ error: String(error) })
  }
}
process.exit(0)
