// Recognises the addresses that a hosting service adds to each of its sites, as for analytics.

const PREFIXES: [prefix: string, host: string][] = [
  ['/_vercel/', 'Vercel'],
  ['/.netlify/scripts/', 'Netlify'],
  ['/cdn-cgi/', 'Cloudflare'],
  ['/~flock.js', 'Lovable'],
  ['/~api/analytics', 'Lovable'],
  ['/__l5e/', 'Lovable'],
  ['/__replco/', 'Replit'],
]

/** Returns the name of the service that would have answered a request for `path`, if any. */
export function oldHostOf(path: string): string | undefined {
  return PREFIXES.find(([prefix]) => path.startsWith(prefix))?.[1]
}
