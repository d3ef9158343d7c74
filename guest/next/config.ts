// Takes the place of a project's Next.js configuration, and adds what a static site here needs.

type NextConfig = Record<string, unknown> & {
  images?: object
  typescript?: object
  experimental?: object
  webpack?: (config: object, context: unknown) => object
}

/** The project's own configuration. The server writes the import of it above this file's text. */
declare const own: NextConfig | ((...args: unknown[]) => NextConfig | Promise<NextConfig>)

export default async function configure(...args: unknown[]): Promise<NextConfig> {
  const projectConfig = await (typeof own === 'function' ? own(...args) : own)
  const config = {
    ...projectConfig,
    // An app with server code is built for a server, and guest/next/main.ts then saves its pages.
    output: process.env.APPKILN_PRERENDER ? undefined : 'export',
    distDir: '.next',
    basePath: process.env.BASE_PATH,
    assetPrefix: process.env.BASE_PATH,
    images: { ...projectConfig.images, unoptimized: true },
    // Types are checked apart from the build.
    typescript: { ...projectConfig.typescript, ignoreBuildErrors: true },
    // The browser check uses the maps to name the line that threw. They are not served.
    productionBrowserSourceMaps: true,
  }
  return process.env.APPKILN_SAVE_MEMORY ? withLessMemory(config) : config
}

/** Gives up source maps and webpack's cache, which take most of a large build's memory. */
function withLessMemory(config: NextConfig): NextConfig {
  return {
    ...config,
    productionBrowserSourceMaps: false,
    experimental: { ...config.experimental, webpackBuildWorker: true },
    webpack: (webpackConfig: object, context: unknown) => ({
      ...(config.webpack?.(webpackConfig, context) ?? webpackConfig),
      cache: false,
    }),
  }
}
