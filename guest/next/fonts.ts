// Answers `next/font/google` in a build, which has no network. The visitor's browser then fetches the font itself.

function stylesheet(address: string): string {
  const family = new URL(address).searchParams.get('family')?.split(':')[0]
  // Next.js reads the family from the first face, and this one matches no letter.
  return `@import url("${address}");\n@font-face { font-family: '${family}'; src: local('${family}'); unicode-range: U+0; }`
}

module.exports = new Proxy(
  {},
  { get: (_, key) => (String(key).startsWith('https:') ? stylesheet(String(key)) : undefined) },
)
