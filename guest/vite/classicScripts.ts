// Copies the classic scripts that a site's pages load. Vite's dev server serves them, and its build
// leaves them out, so an app that worked in another builder's preview would lack them.
import fs from 'node:fs'
import path from 'node:path'

const LOCAL_SCRIPT = /<script\s[^>]*?\bsrc=["']([^"':?#]+\.js)[?#"']/g

/** Copies each script that a page of `site` loads from `root`, unless the site has it. */
export function copyClassicScripts(root: string, site: string): void {
  const pages = fs.readdirSync(site, { recursive: true, encoding: 'utf8' })
  for (const page of pages.filter((file) => file.endsWith('.html'))) {
    const html = fs.readFileSync(path.join(site, page), 'utf8')

    for (const [, address = ''] of html.matchAll(LOCAL_SCRIPT)) {
      const file = path.resolve('/', path.dirname(page), address)
      const source = path.join(root, file)
      if (fs.existsSync(source)) fs.cpSync(source, path.join(site, file), { force: false })
    }
  }
}
