import { execSync } from 'node:child_process'
import { availableParallelism } from 'node:os'
import { defineConfig } from '@playwright/test'

const browser = execSync('command -v chromium-headless-shell || command -v chrome-headless-shell', {
  encoding: 'utf8',
})

export default defineConfig({
  testDir: 'tests',
  outputDir: '../test-results',
  // Every test has a server of its own, so all can run side by side.
  fullyParallel: true,
  // A test often waits for its server, so one more worker than cores keeps them busy.
  workers: Math.min(availableParallelism() + 1, 4),
  forbidOnly: true,
  reporter: 'list',
  // These are reached only by a test that has failed.
  timeout: 240_000,
  expect: { timeout: 60_000 },
  use: {
    actionTimeout: 60_000,
    viewport: { width: 1360, height: 820 },
    // Spinners would otherwise be drawn in software for as long as a run lasts.
    contextOptions: { reducedMotion: 'reduce' },
    launchOptions: {
      executablePath: browser.trim(),
      args: [
        '--disable-quic',
        '--no-proxy-server',
        '--host-resolver-rules=MAP *.test 127.0.0.1, MAP *localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE ::ffff:7f00:1',
      ],
    },
  },
})
