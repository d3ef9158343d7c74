/** @type {import('next').NextConfig} */
export default {
  output: 'export',
  images: { unoptimized: true },
  // Types are checked apart from the build, with `tsc`.
  typescript: { ignoreBuildErrors: true },
}
