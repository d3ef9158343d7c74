// Reports what a container engine's image holds, and whether it reaches the server's files and
// sockets. This file is not bundled, so it may import only types and Node's own modules.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import type { Report } from './generated/probe'

/** A folder of the server's, with a socket in it. */
const FOLDER = '/probe'

/** Where an image may have Chromium's headless shell. Debian's in /usr/bin is only a script. */
const BROWSERS = [
  '/usr/lib/chromium/chromium-headless-shell',
  '/usr/local/bin/chromium-headless-shell',
  '/usr/bin/chromium-headless-shell',
]

/** Memory that stays in use, for the server to measure. */
const heldMemory: Buffer[] = []

async function reachesSocket(): Promise<boolean> {
  const socket = net.connect(`${FOLDER}/socket`)
  try {
    await once(socket, 'connect')
    return true
  } catch {
    return false
  } finally {
    socket.destroy()
  }
}

/** Returns whether a process can be killed, as the supervisor kills what a command leaves. */
async function canKill(): Promise<boolean> {
  const child = spawn('sleep', ['5'])
  try {
    child.kill('SIGKILL')
    const [, signal] = (await once(child, 'exit')) as [unknown, string | null]
    return signal === 'SIGKILL'
  } catch {
    return false
  }
}

export default async function probe(megabytes: number): Promise<Report> {
  heldMemory.push(Buffer.alloc(megabytes << 20, 1))
  fs.accessSync('/app', fs.constants.W_OK)
  // The server learns from this file's owner which ids the container has on the host.
  fs.writeFileSync(`${FOLDER}/written`, '')

  return {
    nodeVersion: process.versions.node,
    browser: BROWSERS.find((program) => fs.existsSync(program)) ?? null,
    reachesSocket: await reachesSocket(),
    canKill: await canKill(),
  }
}
