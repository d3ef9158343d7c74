// Saves a shell: the page that starts an app at any route which has no page of its own.
import fs from 'node:fs'
import path from 'node:path'

/** React Router's name for it. src/server/hosting/pages.rs prefers it to index.html. */
const FALLBACK_PAGE = '__spa-fallback.html'

/** Writes the shell as the site's front page, or beside the front page if there is one. */
export function writeShell(site: string, html: string): void {
  const hasFrontPage = fs.existsSync(path.join(site, 'index.html'))
  fs.writeFileSync(path.join(site, hasFrontPage ? FALLBACK_PAGE : 'index.html'), html)
}
