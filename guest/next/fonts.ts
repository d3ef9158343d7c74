// Answers the requests of `next/font/google` in a build, which has no network. The visitor's
// browser then fetches the font itself.

/** Returns a stylesheet that imports the real one at `url`. */
function stylesheetFor(url: string): string {
  const family = new URL(url).searchParams.get('family')?.split(':')[0]
  // Next.js reads the family's name from the first face. This one matches no letter.
  const face = `font-family: '${family}'; src: local('${family}'); unicode-range: U+0;`
  return `@import url("${url}");\n@font-face { ${face} }`
}

// Next.js looks each response up by its URL.
module.exports = new Proxy(
  {},
  { get: (_, key) => (String(key).startsWith('https:') ? stylesheetFor(String(key)) : undefined) },
)
