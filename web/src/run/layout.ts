// Where a graph's steps stand: each to the right of those it depends on, and inside its parent's frame.
import type { Attempt } from '../live/fold'
import { DEEPEST } from './choice'

export interface Box {
  left: number
  top: number
  width: number
  height: number
}

/** Its box holds its children too. */
export interface Node extends Box {
  attempt: Attempt
  parent?: Node
  children: Node[]
  level: number
  needs: Node[]
}

export interface Layout {
  /** In reading order, each parent before its children. */
  nodes: Node[]
  width: number
  height: number
}

export const NODE_HEIGHT = 32
const NODE_WIDTH = 152
const PADDING = 8
const ROW_GAP = 10
/** Between columns that edges join. */
const EDGE_GAP = 36

/** `room` is the width at which steps that no edge joins start a new row. */
export function layOut(attempts: Attempt[], room: number): Layout {
  const nodes = new Map<string, Node>()
  for (const attempt of attempts) {
    const box = { left: 0, top: 0, width: NODE_WIDTH, height: NODE_HEIGHT }
    nodes.set(attempt.step.id, { ...box, attempt, children: [], level: 1, needs: [] })
  }
  for (const node of nodes.values()) {
    const { parent: id, dependsOn } = node.attempt.step
    const parent = id == null ? undefined : nodes.get(id)
    // A parent that would close a circle is passed over.
    if (parent && !line(parent).includes(node)) node.parent = parent
    node.needs = [...new Set(dependsOn)]
      .flatMap((id) => nodes.get(id) ?? [])
      .filter((need) => need !== node)
  }
  const roots: Node[] = []
  for (const node of nodes.values()) {
    const above = line(node).slice(0, -1)
    node.parent = above.slice(0, DEEPEST).at(-1)
    ;(node.parent?.children ?? roots).push(node)
  }
  const size = arrange(roots, siblingNeeds([...nodes.values()]), room)
  return { ...size, nodes: roots.flatMap(settle) }
}

/** From its outermost parent down to itself. */
function line(node: Node): Node[] {
  return node.parent ? [...line(node.parent), node] : [node]
}

/** A dependency between two families orders the members of their lines that stand side by side. */
function siblingNeeds(nodes: Node[]): Map<Node, Set<Node>> {
  const needs = new Map(nodes.map((node) => [node, new Set<Node>()]))
  const lines = new Map(nodes.map((node) => [node, line(node)]))
  for (const [node, own] of lines) {
    for (const need of node.needs) {
      const other = lines.get(need) ?? []
      const fork = own.findIndex((member, depth) => member !== other[depth])
      const [after, before] = [own[fork], other[fork]]
      if (after && before) needs.get(after)?.add(before)
    }
  }
  return needs
}

/** Places siblings relative to their common corner, and reorders them as they are read. */
function arrange(
  siblings: Node[],
  needs: Map<Node, Set<Node>>,
  room: number,
): { width: number; height: number } {
  const joined = new Set(
    siblings.flatMap((node) => [...(needs.get(node) ?? [])].flatMap((need) => [node, need])),
  )
  for (const node of siblings.filter(({ children }) => children.length > 0)) {
    // Edges from outside reach a child only while no sibling stands in their way, so these are stacked.
    const inner = arrange(
      node.children,
      needs,
      joined.has(node) && node.children.length <= 12 ? 0 : room - 2 * PADDING,
    )
    node.width = inner.width + 2 * PADDING
    node.height = NODE_HEIGHT + ROW_GAP + inner.height + PADDING
  }
  const columns = inColumns(
    siblings.filter((node) => joined.has(node)),
    needs,
  )
  const loose = siblings.filter((node) => !joined.has(node))
  const size = { width: 0, height: 0 }
  const put = (node: Node, left: number, top: number): void => {
    Object.assign(node, { left, top })
    size.width = Math.max(size.width, left + node.width)
    size.height = Math.max(size.height, top + node.height)
  }
  const below = (): number => size.height && size.height + ROW_GAP
  const putRows = (nodes: Node[]): void => {
    let [left, top] = [0, below()]
    for (const node of nodes) {
      if (left > 0 && left + node.width > room) [left, top] = [0, below()]
      put(node, left, top)
      left += node.width + ROW_GAP
    }
  }
  // Those that came before every joined step stand above them.
  const early = loose.splice(
    0,
    Math.max(
      0,
      siblings.findIndex((node) => joined.has(node)),
    ),
  )
  putRows(early)
  const start = below()
  let left = 0
  for (const column of columns) {
    let top = start
    for (const node of column) {
      put(node, left, top)
      top += node.height + ROW_GAP
    }
    left += Math.max(...column.map(({ width }) => width)) + EDGE_GAP
  }
  putRows(loose)
  siblings.splice(0, siblings.length, ...early, ...columns.flat(), ...loose)
  return size
}

/** Each stands one column after the last of its needs. The need that would close a circle does not count. */
function inColumns(nodes: Node[], needs: Map<Node, Set<Node>>): Node[][] {
  const ranks = new Map<Node, number>()
  const rank = (node: Node): number => {
    if (!ranks.has(node)) {
      ranks.set(node, -1)
      ranks.set(node, Math.max(-1, ...[...(needs.get(node) ?? [])].map(rank)) + 1)
    }
    return ranks.get(node) ?? 0
  }
  // From the newest, so that it is the oldest step of a circle that stands first.
  nodes.toReversed().forEach(rank)
  const columns: Node[][] = []
  for (const node of nodes) (columns[rank(node)] ??= []).push(node)
  return columns
}

/** Turns places within a parent into places in the graph. */
function settle(node: Node): Node[] {
  if (node.parent) {
    node.left += node.parent.left + PADDING
    node.top += node.parent.top + NODE_HEIGHT + ROW_GAP
    node.level = node.parent.level + 1
  }
  return [node, ...node.children.flatMap(settle)]
}

/** An SVG path with an arrowhead. A long or backward edge runs between the rows, so that it seems to join no other step. */
export function edgePath(from: Box, to: Box): string {
  const [x1, y1, x2, y2] = [
    from.left + from.width,
    from.top + NODE_HEIGHT / 2,
    to.left - 1,
    to.top + NODE_HEIGHT / 2,
  ]
  const head = `m-5 -3.5l5 3.5l-5 3.5`
  if (x2 > x1 && x2 - x1 < NODE_WIDTH)
    return `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2 - 4} ${y2} ${x2 - 4} ${y2}H${x2}${head}`
  const lane = from.top - ROW_GAP / 2
  return `M${x1} ${y1}h12V${lane}H${x2 - 12}V${y2}H${x2}${head}`
}
