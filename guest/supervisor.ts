// The first program in every sandbox: it moves files and runs commands for the server.
//
// Requests and responses are JSON lines on stdin and stdout. Project code runs as the same user and
// could take this process over, so the server trusts only the greeting, which is sent before any
// has run. This file is not bundled, so it may import only types and Node's own modules.
import { spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import os from 'node:os'
import path from 'node:path'
import readline from 'node:readline'
import type {
  Exit,
  FileEntry,
  Greeting,
  Request,
  Response,
  RunRequest,
} from './generated/supervisor'

/** A module that is called for one job after another. It may report its progress as it goes. */
interface Program {
  default(job: unknown, reportProgress: (text: string) => void): unknown
}

const NAMESPACES = ['user', 'net', 'pid', 'mnt', 'ipc']

/** Folders that stay between jobs. Next.js builds three times faster with its cache. */
const KEPT_FOLDERS = ['node_modules', '.next']

/** The loaded programs, by path. They are held here because a reset deletes their files. */
const programs = new Map<string, Program>()

// Programs run in this process, and what they print must not be taken for a response.
const writeToServer = process.stdout.write.bind(process.stdout)
process.stdout.write = () => true
process.stderr.write = () => true

function send(response: Response<unknown>): void {
  writeToServer(JSON.stringify(response) + '\n')
}

/** Lists everything in a folder under `root`, apart from the kept folders. Follows no link. */
function listFiles(root: string, folder = ''): FileEntry[] {
  const items = fs.readdirSync(path.join(root, folder), { withFileTypes: true })
  return items.flatMap((item): FileEntry[] => {
    const file = path.join(folder, item.name)
    if (KEPT_FOLDERS.includes(file)) return []
    if (item.isDirectory()) return listFiles(root, file)
    if (!item.isFile()) return [{ path: file, size: 0, hash: null }]

    const bytes = fs.readFileSync(path.join(root, file))
    const hash = createHash('sha256').update(bytes).digest('hex')
    return [{ path: file, size: bytes.length, hash }]
  })
}

/**
 * Deletes whatever differs from `files`, links included, and returns the paths that are missing.
 */
function prune(root: string, files: Record<string, string>): string[] {
  const missing = new Map(Object.entries(files))
  for (const entry of listFiles(root)) {
    if (missing.get(entry.path) === entry.hash) missing.delete(entry.path)
    else fs.rmSync(path.join(root, entry.path))
  }
  return [...missing.keys()]
}

/** Deletes what earlier jobs left. If it throws, the server starts a new sandbox. */
function reset(root: string, scratch: string[]): void {
  for (const folder of scratch) {
    fs.accessSync(folder, fs.constants.W_OK)
    for (const name of fs.readdirSync(folder)) {
      const entry = path.join(folder, name)
      if (!isMountPoint(entry)) remove(entry)
    }
  }
  checkAccess(root)

  // `prune` sees neither of these folders.
  const packages = path.join(root, 'node_modules')
  if (!isMountPoint(packages)) remove(packages)

  // Next.js's cache is worth keeping only while it leaves room to build.
  const { bavail: freeBlocks, blocks } = fs.statfsSync(root)
  if (freeBlocks < blocks / 2) remove(path.join(root, '.next'))
}

/** Throws if a job has taken away a permission that `prune` needs. */
function checkAccess(folder: string): void {
  fs.accessSync(folder, fs.constants.W_OK)
  for (const item of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, item.name)
    if (item.isFile()) fs.accessSync(file, fs.constants.R_OK)
    else if (item.isDirectory() && !KEPT_FOLDERS.includes(item.name)) checkAccess(file)
  }
}

function isMountPoint(folder: string): boolean {
  const stats = fs.lstatSync(folder, { throwIfNoEntry: false })
  return stats !== undefined && stats.dev !== fs.lstatSync(path.dirname(folder)).dev
}

function remove(file: string): void {
  fs.rmSync(file, { recursive: true, force: true })
}

function writeFile(file: string, base64: string): void {
  remove(file)
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.writeFileSync(file, Buffer.from(base64, 'base64'))
}

/** Forwards each connection to a port on the sandbox's own loopback to a Unix socket. */
async function forwardPort(port: number, socket: string): Promise<void> {
  const server = net.createServer((client) => {
    const upstream = net.connect(socket)
    client.on('error', () => upstream.destroy()).pipe(upstream)
    upstream.on('error', () => client.destroy()).pipe(client)
  })
  await once(server.listen(port, '127.0.0.1'), 'listening')
}

/** Kills the sandbox's other processes. In a PID namespace of its own, -1 reaches no further. */
function killOtherProcesses(): void {
  try {
    process.kill(-1, 'SIGKILL')
  } catch {
    // There were none.
  }
}

/** Runs a command, sends its output up to the limit, and kills whatever it leaves running. */
async function run({ argv, cwd, env, stdin, outputBytes }: RunRequest): Promise<Exit> {
  const [program = '', ...args] = argv
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: [stdin === null ? 'ignore' : fs.openSync(stdin, 'r'), 'pipe', 'pipe'],
  })

  let remaining = outputBytes
  let omitted = 0
  function sendOutput(text: string, isStderr: boolean): void {
    const bytes = Buffer.from(text)
    const kept = bytes.subarray(0, remaining)
    remaining -= kept.length
    omitted += bytes.length - kept.length

    if (kept.length === 0) return
    send(isStderr ? { stderr: kept.toString() } : { output: kept.toString() })
  }

  const separatesStderr = stdin !== null
  child.stdout?.setEncoding('utf8').on('data', (text: string) => sendOutput(text, false))
  child.stderr?.setEncoding('utf8').on('data', (text: string) => sendOutput(text, separatesStderr))
  child.on('exit', killOtherProcesses)

  const [code] = (await once(child, 'close')) as [number | null]
  return { code, omitted }
}

/** Calls a program. It stays loaded, and the processes that it starts last until the next `run`. */
async function call(file: string, job: unknown): Promise<unknown> {
  const program = programs.get(file) ?? ((await import(file)) as Program)
  programs.set(file, program)
  return program.default(job, (text) => send({ output: text }))
}

async function handle(request: Request): Promise<unknown> {
  switch (request.op) {
    case 'prune':
      return prune(request.root, request.files)
    case 'list':
      return listFiles(request.root)
    case 'reset':
      return reset(request.root, request.scratch)
    case 'write':
      return writeFile(request.path, request.base64)
    case 'read':
      return fs.readFileSync(request.path).toString('base64')
    case 'forward':
      return forwardPort(request.port, request.socket)
    case 'run':
      return run(request)
    case 'call':
      return call(request.program, request.job)
  }
}

/** Returns the id of each namespace that the kernel shows. */
function namespaces(): Record<string, string> {
  const ids: Record<string, string> = {}
  for (const name of NAMESPACES) {
    try {
      ids[name] = fs.readlinkSync(`/proc/self/ns/${name}`)
    } catch {
      // The server decides whether it can do without this one.
    }
  }
  return ids
}

/** Returns the size in bytes of each mounted folder that can be written to. */
function writableFolders(): Record<string, number> {
  const sizes: Record<string, number> = {}
  for (const line of fs.readFileSync('/proc/self/mounts', 'utf8').split('\n')) {
    const [, folder = '', , options = ''] = line.split(' ')
    if (!options.startsWith('rw')) continue
    try {
      // With the slash, this fails for a device or any other file.
      fs.accessSync(`${folder}/`, fs.constants.W_OK)
      const { bsize: blockSize, blocks } = fs.statfsSync(folder)
      // A folder in memory that has no limit reports no blocks.
      sizes[folder] = blockSize * blocks || Number.MAX_SAFE_INTEGER
    } catch {
      // It is not this user's to write.
    }
  }
  return sizes
}

function greeting(): Greeting {
  return {
    status: fs.readFileSync('/proc/self/status', 'utf8'),
    namespaces: namespaces(),
    root: fs.readdirSync('/'),
    interfaces: Object.keys(os.networkInterfaces()),
    writable: writableFolders(),
    cores: os.availableParallelism(),
    niceness: os.getPriority(),
  }
}

// A container outlives a server that is killed, so it ends itself, even in the middle of a command.
process.stdin.on('end', () => process.exit(0))

send({ ok: greeting() })
for await (const line of readline.createInterface({ input: process.stdin })) {
  try {
    const result = await handle(JSON.parse(line) as Request)
    send({ ok: result ?? null })
  } catch (error) {
    send({ error: String(error) })
  }
}
