// Starts one of the servers in tests/services, which the Rust tests share.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'

/** Returns the line that the server prints once it listens, and a function that ends it. */
export async function startService(name: string) {
  const child = spawn(process.execPath, [`tests/services/${name}.mjs`])
  const closed = once(child, 'close')
  let errors = ''
  child.stderr.on('data', (text) => (errors += text))

  const line = await new Promise<string>((resolve, reject) => {
    createInterface(child.stdout).once('line', resolve)
    closed.then(() => reject(new Error(`${name} ended: ${errors}`)), reject)
  })

  async function stop() {
    child.stdin.end()
    await closed
  }

  return { line, stop }
}
