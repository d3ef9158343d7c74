import { expect, test } from 'vitest'
import { isMissingFile } from './network'

test.each([
  { path: '/logo.png', type: 'Image', status: 404, isMissing: true },
  { path: '/_data/seed.json', type: 'Fetch', status: 404, isMissing: true },
  { path: '/_data/tasks/doc_1', type: 'Fetch', status: 404, isMissing: false },
  { path: '/main.xyz', type: 'Script', status: 200, fallback: 'route', isMissing: true },
  { path: '/users/a.b', type: 'Document', status: 200, fallback: 'route', isMissing: false },
  { path: '/about', type: 'Fetch', status: 200, fallback: 'route', isMissing: false },
  { path: '/main.js', type: 'Script', status: 200, isMissing: false },
])(
  '$path as $type with $status is missing: $isMissing',
  ({ path, type, isMissing, ...response }) => {
    const url = new URL(path, 'https://shop.example.com')
    expect(isMissingFile({ url, type }, response, '')).toBe(isMissing)
  },
)
