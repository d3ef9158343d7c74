import { expect, test } from 'vitest'
import type { LoggedEvent } from '../../api/client'
import { foldEvent } from '../../live/fold'
import { emptyView, type RunView } from '../../live/view'
import { type GraphNode, layOutGraph } from './layout'
import { MAX_DEPTH, selectSteps, sortByUrgency } from './selection'

/** Returns a view with these steps, by their ids. They have succeeded unless they say otherwise. */
function viewOf(steps: Record<string, object>): RunView {
  const view = emptyView('mirror')
  for (const [id, fields] of Object.entries(steps)) {
    const step = { type: 'step', id, name: id, state: 'succeeded', attempt: 1, ...fields }
    foldEvent(view, { seq: view.seq + 1, at: 0, ...step } as LoggedEvent)
  }
  return view
}

function layOut(steps: Record<string, object>, maxWidth = 900): Record<string, GraphNode> {
  const { nodes } = layOutGraph(viewOf(steps).attempts, maxWidth)
  return Object.fromEntries(nodes.map((node) => [node.attempt.step.id, node]))
}

test('a step stands to the right of the one that it depends on', () => {
  const { a, b } = layOut({ b: { dependsOn: ['a'] }, a: {} })
  expect(b!.left).toBeGreaterThan(a!.left + a!.width)
})

test('a child stands inside its parent', () => {
  const { parent, child } = layOut({ parent: {}, child: { parent: 'parent' } })
  expect(child!.left).toBeGreaterThan(parent!.left)
  expect(child!.top + child!.height).toBeLessThan(parent!.top + parent!.height)
})

test('unrelated steps wrap to a new row', () => {
  const { a, b, c } = layOut({ a: {}, b: {}, c: {} }, 400)
  expect(b!.top).toBe(a!.top)
  expect(c!.top).toBeGreaterThan(a!.top)
})

test('cycles of parents and of dependencies lose no step', () => {
  const nodes = layOut({
    a: { parent: 'b' },
    b: { parent: 'a' },
    c: { dependsOn: ['d', 'c'] },
    d: { dependsOn: ['c', 'nobody'] },
  })
  expect(Object.keys(nodes).sort()).toEqual(['a', 'b', 'c', 'd'])
})

test('nesting stops at the deepest level', () => {
  const chain = Array.from({ length: 10 }, (_, depth) => [`s${depth}`, { parent: `s${depth - 1}` }])
  expect(layOut(Object.fromEntries(chain)).s9!.level).toBe(MAX_DEPTH + 1)
})

test('running steps come first, then failed and pending ones', () => {
  const { attempts } = viewOf({
    done: {},
    next: { state: 'pending' },
    broken: { state: 'failed' },
    busy: { state: 'running' },
  })
  expect(sortByUrgency(attempts).map(({ step }) => step.id)).toEqual([
    'busy',
    'broken',
    'next',
    'done',
  ])
})

test('a selected step brings its parent, but never in place of a running step', () => {
  const { steps, attempts } = viewOf({
    parent: {},
    a: { state: 'running' },
    b: { state: 'running', parent: 'parent' },
    other: {},
  })
  const select = (limit: number): string[] =>
    selectSteps(steps, sortByUrgency(attempts), limit).map(({ step }) => step.id)

  expect(select(2)).toEqual(['a', 'b'])
  expect(select(3)).toEqual(['parent', 'a', 'b'])
})
