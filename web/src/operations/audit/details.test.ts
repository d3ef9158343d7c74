import { expect, test } from 'vitest'
import { describeDetails } from './details'

test('lists, flags and money are written as people read them', () => {
  const details = { roles: ['hr', 'pay'], adminByProvider: true, monthlyBudgetMicros: 5e6, to: [] }

  expect(describeDetails(details)).toEqual([
    'roles: hr, pay',
    'admin by provider: yes',
    'monthly budget: $5.00',
    'to: none',
  ])
})

test('a change shows only what differs', () => {
  const from = { read: 'members', write: 'owner' }
  const to = { read: 'anyone', write: 'owner' }

  expect(describeDetails({ app: 'site', collections: { payRuns: { from, to } } })).toEqual([
    'app: site',
    'collections › payRuns › read: members → anyone',
  ])
  expect(describeDetails({ from: 'old', to: 'new' })).toEqual(['old → new'])
})
