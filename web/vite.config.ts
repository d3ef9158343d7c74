import react from '@vitejs/plugin-react'
import { defineConfig } from 'vite'

export default defineConfig({
  plugins: [react()],
  // The content security policy allows no data: URL.
  build: { assetsInlineLimit: 0, chunkSizeWarningLimit: 1000 },
  // For `npm run dev`, beside a server on its default port. The Host header is kept, so the Origin rule passes.
  server: { proxy: { '/api': { target: 'http://127.0.0.1:7700', ws: true, changeOrigin: false } } },
})
