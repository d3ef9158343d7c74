// Stands in for a project's Next.js configuration, and lays over it what a static site on this server needs.

type Settings = Record<string, unknown> & { images?: object; typescript?: object }

/** The server writes its import above. */
declare const own: Settings | ((...args: unknown[]) => Settings | Promise<Settings>)

export default async function configure(...args: unknown[]): Promise<Settings> {
  const given = await (typeof own === 'function' ? own(...args) : own)
  return {
    ...given,
    output: 'export',
    distDir: '.next',
    basePath: process.env.BASE_PATH,
    assetPrefix: process.env.BASE_PATH,
    images: { ...given.images, unoptimized: true },
    // Types are checked apart from the build.
    typescript: { ...given.typescript, ignoreBuildErrors: true },
    // For the browser check, which names the line that threw. They are not served.
    productionBrowserSourceMaps: true,
  }
}
