// Tests the guesses at which export was meant.
import { expect, test } from 'vitest'
import { findSpelledAlike, nearestNames } from './similar'

test('a name is taken for another only if it is the one match, with the same first letter', () => {
  expect(findSpelledAlike(new Set(['Github']), 'GitHub')).toBe('Github')
  expect(findSpelledAlike(new Set(['button']), 'Button')).toBeUndefined()
  expect(findSpelledAlike(new Set(['Github', 'GITHUB']), 'GitHub')).toBeUndefined()
})

test('at most six names are suggested, with the most similar first', () => {
  const names = new Set(['A', 'B', 'C', 'D', 'E', 'ShoppingBag', 'ShoppingCart'])
  const nearest = nearestNames(names, 'ShopCart')
  expect(nearest).toHaveLength(6)
  expect(nearest.slice(0, 2)).toEqual(['ShoppingCart', 'ShoppingBag'])
})
