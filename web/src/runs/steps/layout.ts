// Lays out the step graph: each step to the right of those it depends on, and inside its parent's
// frame.
import type { Attempt } from '../../live/view'
import { MAX_DEPTH } from './selection'

export interface Box {
  left: number
  top: number
  width: number
  height: number
}

/** A step in the graph. Its box also holds its children. */
export interface GraphNode extends Box {
  attempt: Attempt
  parent?: GraphNode
  children: GraphNode[]
  level: number
  needs: GraphNode[]
}

export interface Layout {
  /** In reading order, each parent before its children. */
  nodes: GraphNode[]
  width: number
  height: number
}

/** The height of a step's own row, in pixels. */
export const NODE_HEIGHT = 32
const NODE_WIDTH = 152
const PADDING = 8
const ROW_GAP = 10
/** The gap between columns that edges join. */
const EDGE_GAP = 36

/** Positions the steps. Those that no edge joins wrap to a new row at `maxWidth`. */
export function layOutGraph(attempts: Attempt[], maxWidth: number): Layout {
  const nodes = new Map<string, GraphNode>()
  for (const attempt of attempts) {
    const box = { left: 0, top: 0, width: NODE_WIDTH, height: NODE_HEIGHT }
    nodes.set(attempt.step.id, { ...box, attempt, children: [], level: 1, needs: [] })
  }

  for (const node of nodes.values()) {
    const { parent: id, dependsOn } = node.attempt.step
    const parent = id == null ? undefined : nodes.get(id)

    // A parent that would close a cycle is ignored.
    if (parent && !ancestry(parent).includes(node)) node.parent = parent
    node.needs = [...new Set(dependsOn)]
      .flatMap((id) => nodes.get(id) ?? [])
      .filter((need) => need !== node)
  }

  const roots: GraphNode[] = []
  for (const node of nodes.values()) {
    const above = ancestry(node).slice(0, -1)
    node.parent = above.slice(0, MAX_DEPTH).at(-1)
    const siblings = node.parent?.children ?? roots
    siblings.push(node)
  }

  const size = arrange(roots, siblingDependencies([...nodes.values()]), maxWidth)
  return { ...size, nodes: roots.flatMap(toAbsolute) }
}

/** Returns the nodes from a node's outermost parent down to itself. */
function ancestry(node: GraphNode): GraphNode[] {
  return node.parent ? [...ancestry(node.parent), node] : [node]
}

/** Lifts each dependency to the two ancestors that are siblings, since those are what it orders. */
function siblingDependencies(nodes: GraphNode[]): Map<GraphNode, Set<GraphNode>> {
  const needs = new Map(nodes.map((node) => [node, new Set<GraphNode>()]))
  const lines = new Map(nodes.map((node) => [node, ancestry(node)]))
  for (const [node, ancestors] of lines) {
    for (const need of node.needs) {
      const otherAncestors = lines.get(need) ?? []
      const fork = ancestors.findIndex((member, depth) => member !== otherAncestors[depth])
      const after = ancestors[fork]
      const before = otherAncestors[fork]
      if (after && before) needs.get(after)?.add(before)
    }
  }

  return needs
}

/** Places siblings relative to their common corner, and sorts them into reading order. */
function arrange(
  siblings: GraphNode[],
  needs: Map<GraphNode, Set<GraphNode>>,
  maxWidth: number,
): { width: number; height: number } {
  const joined = new Set(
    siblings.flatMap((node) => [...(needs.get(node) ?? [])].flatMap((need) => [node, need])),
  )
  for (const node of siblings.filter(({ children }) => children.length > 0)) {
    // Edges from outside reach a child only while no sibling stands in their way, so these are
    // stacked.
    const isStacked = joined.has(node) && node.children.length <= 12
    const inner = arrange(node.children, needs, isStacked ? 0 : maxWidth - 2 * PADDING)
    node.width = inner.width + 2 * PADDING
    node.height = NODE_HEIGHT + ROW_GAP + inner.height + PADDING
  }

  const columns = inColumns(
    siblings.filter((node) => joined.has(node)),
    needs,
  )
  const loose = siblings.filter((node) => !joined.has(node))
  const size = { width: 0, height: 0 }
  const put = (node: GraphNode, left: number, top: number): void => {
    Object.assign(node, { left, top })
    size.width = Math.max(size.width, left + node.width)
    size.height = Math.max(size.height, top + node.height)
  }

  const below = (): number => size.height && size.height + ROW_GAP
  const putRows = (nodes: GraphNode[]): void => {
    let left = 0
    let top = below()
    for (const node of nodes) {
      if (left > 0 && left + node.width > maxWidth) {
        left = 0
        top = below()
      }

      put(node, left, top)
      left += node.width + ROW_GAP
    }
  }

  // Those that came before every joined step stand above them.
  const firstJoined = siblings.findIndex((node) => joined.has(node))
  const early = loose.splice(0, Math.max(0, firstJoined))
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

/** Puts each node one column after its last dependency. One that would close a cycle is ignored. */
function inColumns(nodes: GraphNode[], needs: Map<GraphNode, Set<GraphNode>>): GraphNode[][] {
  const ranks = new Map<GraphNode, number>()
  const rank = (node: GraphNode): number => {
    if (!ranks.has(node)) {
      // The placeholder ends the recursion if there is a cycle.
      ranks.set(node, -1)
      const earlier = [...(needs.get(node) ?? [])].map(rank)
      ranks.set(node, Math.max(-1, ...earlier) + 1)
    }
    return ranks.get(node) ?? 0
  }

  // From the newest, so that it is the oldest step of a cycle that stands first.
  nodes.toReversed().forEach(rank)
  const columns: GraphNode[][] = []
  for (const node of nodes) {
    const column = rank(node)
    columns[column] ??= []
    columns[column].push(node)
  }

  return columns
}

/** Converts positions within a parent to positions in the graph, and flattens the tree. */
function toAbsolute(node: GraphNode): GraphNode[] {
  if (node.parent) {
    node.left += node.parent.left + PADDING
    node.top += node.parent.top + NODE_HEIGHT + ROW_GAP
    node.level = node.parent.level + 1
  }
  return [node, ...node.children.flatMap(toAbsolute)]
}

/**
 * Returns an SVG path with an arrowhead. A long or backward edge runs between the rows, so that it
 * does not seem to join other steps.
 */
export function edgePath(from: Box, to: Box): string {
  const x1 = from.left + from.width
  const y1 = from.top + NODE_HEIGHT / 2
  const x2 = to.left - 1
  const y2 = to.top + NODE_HEIGHT / 2
  const head = 'm-5 -3.5l5 3.5l-5 3.5'

  if (x2 > x1 && x2 - x1 < NODE_WIDTH) {
    const middle = (x1 + x2) / 2
    return `M${x1} ${y1}C${middle} ${y1} ${middle - 4} ${y2} ${x2 - 4} ${y2}H${x2}${head}`
  }

  const lane = from.top - ROW_GAP / 2
  return `M${x1} ${y1}h12V${lane}H${x2 - 12}V${y2}H${x2}${head}`
}
