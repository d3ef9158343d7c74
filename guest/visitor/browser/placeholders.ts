// Placeholders for files on other hosts, where an app can do without the real ones.

export interface Placeholder {
  contentType: string
  body: string
}

/** Scripts that an app renders without: styles, analytics, and other builders' editors. */
const HARMLESS_SCRIPTS = [
  'cdn.tailwindcss.com',
  '@tailwindcss/browser',
  'googletagmanager.com',
  'plausible.io',
  'static.cloudflareinsights.com',
  'cdn.gpteng.co',
  'replit.com/public/js/',
]

const GREY_IMAGE =
  '<svg xmlns="http://www.w3.org/2000/svg" width="4" height="3">' +
  '<rect width="4" height="3" fill="#8883"/></svg>'

/** Returns the placeholder for a request of this resource type, if there is one. */
export function placeholderFor(url: URL, type: string): Placeholder | undefined {
  if (type === 'Image') return { contentType: 'image/svg+xml', body: GREY_IMAGE }
  if (type === 'Stylesheet') return { contentType: 'text/css', body: '' }
  if (type === 'Script' && HARMLESS_SCRIPTS.some((part) => url.href.includes(part))) {
    return { contentType: 'text/javascript', body: 'window.tailwind ??= {}' }
  }
  return undefined
}
