// Serves the site in the working folder on the sandbox's own loopback, and has Chromium take its picture.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'

const [browser = '', picture = ''] = process.argv.slice(2)
const PORT = 4173

/** Browsers find the types of pictures and fonts by themselves. */
const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.mjs': 'text/javascript; charset=utf-8',
  '.json': 'application/json',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
}

const server = http.createServer((request, response) => {
  try {
    const name = decodeURIComponent(new URL(request.url ?? '/', 'http://localhost').pathname)
    const file = path.join('.', name.endsWith('/') ? name + 'index.html' : name)
    const bytes = fs.readFileSync(file)
    response.writeHead(200, { 'content-type': TYPES[path.extname(file)] ?? 'application/octet-stream' }).end(bytes)
  } catch {
    response.writeHead(404).end()
  }
})
await once(server.listen(PORT, '127.0.0.1'), 'listening')

// Chromium's own sandbox needs nested namespaces, which ours forbids.
const flags = `--no-sandbox --no-zygote --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars --user-data-dir=/tmp/profile
  --window-size=1280,800 --force-device-scale-factor=0.5 --virtual-time-budget=2000`
await once(
  spawn(browser, [...flags.split(/\s+/), `--screenshot=${picture}`, `http://localhost:${PORT}/`], { stdio: 'inherit' }),
  'exit',
)
process.exit(0)
