import fs from 'node:fs'
import path from 'node:path'
import zlib from 'node:zlib'
import react from '@vitejs/plugin-react'
import { defineConfig, type Plugin } from 'vite'

const TEXT_FILE = /\.(html|css|js)$/

/** Writes each text file's compressed forms beside it, so that the server has nothing to compute. */
const precompress: Plugin = {
  name: 'precompress',
  writeBundle({ dir = '' }, bundle) {
    for (const name of Object.keys(bundle).filter((name) => TEXT_FILE.test(name))) {
      const file = path.join(dir, name)
      const bytes = fs.readFileSync(file)
      const params = { [zlib.constants.BROTLI_PARAM_QUALITY]: 9 }
      fs.writeFileSync(`${file}.br`, zlib.brotliCompressSync(bytes, { params }))
      fs.writeFileSync(`${file}.gzip`, zlib.gzipSync(bytes, { level: 9 }))
    }
  },
}

export default defineConfig({
  plugins: [react(), precompress],
  // No asset is inlined, because the content security policy allows no font or script from a data: URL.
  build: { assetsInlineLimit: 0, chunkSizeWarningLimit: 1000 },
  // `npm run dev` passes the API's requests to a server on its default port. The Host header is kept,
  // so that the server takes their Origin for its own.
  server: { proxy: { '/api': { target: 'http://127.0.0.1:7700', ws: true, changeOrigin: false } } },
})
