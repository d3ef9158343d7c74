import { expect, test, vi } from 'vitest'
import type { Project, Run } from '../../api/client'
import { emptyView } from '../../live/view'
import type { Workspace } from '../workspace'
import { chooseRecovery } from './recovery'

// This module reads the browser's address as it loads.
vi.mock('../../lib/shareLink', () => ({ IS_SHARE_LINK: false }))

/** Returns the button that a run offers after failing in a project whose preview is out of date. */
function offered(
  run: Partial<Run>,
  reason: string,
  project: Partial<Project> = {},
): string | undefined {
  const view = { ...emptyView(), statusChange: { status: 'failed' as const, reason } }
  const workspace = { project: { access: 'owner', version: 2, previewVersion: 1, ...project } }
  return chooseRecovery(run as Run, view, workspace as Workspace)?.label
}

test('a message is fixed or continued if it left a draft, and otherwise sent again', () => {
  const run = { operation: 'message' } as const
  expect(offered(run, 'checks_failed', { hasDraft: true })).toBe('Fix it')
  expect(offered(run, 'turn_limit', { hasDraft: true })).toBe('Continue')
  expect(offered(run, 'turn_limit')).toBe('Try again')
})

test('a save is built again only if the preview lacks its version', () => {
  expect(offered({ operation: 'save' }, 'no_worker')).toBe('Build again')
  expect(offered({ operation: 'save' }, 'no_worker', { previewVersion: 2 })).toBeUndefined()
  expect(offered({ operation: 'save' }, 'edit_refused')).toBeUndefined()
})

test('a production build is fixed only if it is of the latest version', () => {
  expect(offered({ operation: 'publish', sourceVersion: 2 }, 'checks_failed')).toBe('Fix it')
  expect(offered({ operation: 'export', sourceVersion: 1 }, 'checks_failed')).toBeUndefined()
})

test('an editor may retry an export, and only the owner a publish', () => {
  const editor = { access: 'edit' } as const
  expect(offered({ operation: 'export', sourceVersion: 1 }, 'no_worker', editor)).toBe('Try again')
  expect(offered({ operation: 'publish', sourceVersion: 1 }, 'no_worker', editor)).toBeUndefined()
  expect(offered({ operation: 'publish', sourceVersion: 1 }, 'no_worker')).toBe('Try again')
})

test('a run’s name does not change what it offers', () => {
  expect(offered({ operation: 'import', name: 'Publish version 1' }, 'no_worker')).toBe(
    'Build again',
  )
})
