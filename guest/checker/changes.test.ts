// Tests the comparison of two jobs' files.
import { expect, test } from 'vitest'
import { findChanges } from './changes'

test('files are sorted into created, changed and deleted, whatever their names', () => {
  const before = { 'same.ts': '1', 'edited.ts': '1', 'gone.ts': '1' }
  const after = { 'same.ts': '1', 'edited.ts': '2', constructor: '1' }

  expect(findChanges('/app', before, after)).toEqual({
    created: ['/app/constructor'],
    changed: ['/app/edited.ts'],
    deleted: ['/app/gone.ts'],
  })
})
