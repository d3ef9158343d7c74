import react from '@vitejs/plugin-react'
import { defineConfig } from 'vite'

export default defineConfig({
  plugins: [react()],
  // No asset is inlined, because the content security policy allows no font or script from a data: URL.
  build: { assetsInlineLimit: 0, chunkSizeWarningLimit: 1000 },
  // `npm run dev` passes the API's requests to a server on its default port. The Host header is kept,
  // so that the server takes their Origin for its own.
  server: { proxy: { '/api': { target: 'http://127.0.0.1:7700', ws: true, changeOrigin: false } } },
})
