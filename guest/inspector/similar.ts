// Finds the export that a wrong name was probably meant to be.

const MAX_SUGGESTIONS = 6

/**
 * Returns the name itself, or else the only one that differs from it just in the case of letters
 * after the first. The first must match, so that a function is never taken for a component.
 */
export function findSpelledAlike(names: Set<string>, wanted: string): string | undefined {
  if (names.has(wanted)) return wanted

  const alike = [...names].filter(
    (name) => name[0] === wanted[0] && name.toLowerCase() === wanted.toLowerCase(),
  )
  return alike.length === 1 ? alike[0] : undefined
}

/** Returns the few names that share the most pairs of letters with `wanted`, best first. */
export function nearestNames(names: Set<string>, wanted: string): string[] {
  const wantedPairs = new Set(letterPairs(wanted))
  const scored = [...names].map((name) => {
    const shared = letterPairs(name).filter((pair) => wantedPairs.has(pair))
    return { name, score: shared.length / (name.length + wanted.length) }
  })

  scored.sort((a, b) => b.score - a.score)
  return scored.slice(0, MAX_SUGGESTIONS).map(({ name }) => name)
}

/** Returns each letter with the one before it. A space stands before the first. */
function letterPairs(name: string): string[] {
  const padded = ` ${name.toLowerCase()}`
  return [...name].map((_, index) => padded.slice(index, index + 2))
}
