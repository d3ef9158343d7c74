// A run's steps, drawn with their dependencies and parents. To a keyboard and a screen reader the
// graph is a tree.
import { type KeyboardEvent, memo, type ReactNode, useEffect, useRef, useState } from 'react'
import { pluralize } from '../../lib/format'
import type { RunView } from '../../live/view'
import { SearchBox } from '../../ui/controls'
import { edgePath, type GraphNode, layOutGraph, NODE_HEIGHT } from './layout'
import { selectSteps, sortByUrgency } from './selection'
import { attemptName, StepIcon } from './StepIcon'

const MAX_STEPS = 100
const MAX_EDGES = 400
const SCROLL_MARGIN_PX = 64

interface Props {
  view: RunView
  chosen: string | undefined
  onChoose: (step: string) => void
}

/** Draws a run's steps. If there are too many, it draws the most urgent and offers a search. */
export const StepGraph = memo(function StepGraph({ view, chosen, onChoose }: Props): ReactNode {
  const [search, setSearch] = useState('')
  const query = search.trim().toLowerCase()
  const all = [...view.steps.values()]
  const found = query
    ? all.filter(({ step }) => `${step.name}\n${step.id}`.toLowerCase().includes(query))
    : all
  const prioritized = found.filter(({ step }) => step.id === chosen).concat(sortByUrgency(found))
  const drawn = selectSteps(view.steps, prioritized, MAX_STEPS)
  const omitted = all.length - drawn.length

  return (
    <>
      <div className="section-head">
        <h2>Steps</h2>
        {all.length > MAX_STEPS && (
          <SearchBox label="Find a step" value={search} onChange={setSearch} />
        )}
      </div>
      {drawn.length > 0 ? (
        <Graph key={query} steps={drawn} chosen={chosen} onChoose={onChoose} />
      ) : (
        <p className="muted">{query ? 'No step has such a name.' : 'No step has started.'}</p>
      )}
      {omitted > 0 && drawn.length > 0 && (
        <p className="muted small-text">
          Left out: {omitted.toLocaleString('en')} of {pluralize(all.length, 'step')}. Running ones
          are drawn first.
        </p>
      )}
    </>
  )
})

function Graph({
  steps,
  chosen,
  onChoose,
}: Omit<Props, 'view'> & { steps: RunView['attempts'] }): ReactNode {
  const area = useRef<HTMLDivElement>(null)
  const hasScrolled = useRef(false)
  const [availableWidth, setAvailableWidth] = useState(900)
  const [focused, setFocused] = useState<string>()
  useEffect(() => {
    const observer = new ResizeObserver(
      ([entry]) => entry && setAvailableWidth(entry.contentRect.width),
    )
    if (area.current) observer.observe(area.current)
    return () => observer.disconnect()
  }, [])

  const { nodes, width, height } = layOutGraph(steps, availableWidth)
  const findNode = (id: string | undefined): GraphNode | undefined =>
    nodes.find(({ attempt }) => attempt.step.id === id)
  const selected = findNode(chosen)
  const tabStop = findNode(focused) ?? selected ?? nodes[0]
  const edges = nodes.flatMap((to) => to.needs.map((from) => [from, to] as const))
  const selectedEdges = edges.filter((ends) => selected && ends.includes(selected))
  const otherEdges = edges.filter((ends) => !selected || !ends.includes(selected))
  const paths = (subset: typeof edges): ReactNode =>
    subset.map(([from, to], index) => <path key={index} d={edgePath(from, to)} />)

  // The chosen step is kept in sight until the reader looks around. `scrollIntoView` would move the
  // page too.
  const { left: x, top: y } = selected ?? {}
  useEffect(() => {
    const frame = area.current
    if (!frame || hasScrolled.current || x === undefined || y === undefined) return

    if (x < frame.scrollLeft || x + 2 * SCROLL_MARGIN_PX > frame.scrollLeft + frame.clientWidth) {
      frame.scrollLeft = x - SCROLL_MARGIN_PX
    }

    if (y < frame.scrollTop || y + SCROLL_MARGIN_PX > frame.scrollTop + frame.clientHeight) {
      frame.scrollTop = y - SCROLL_MARGIN_PX
    }
  }, [x, y, availableWidth])

  function stopFollowing(): void {
    hasScrolled.current = true
  }

  function moveFocus(event: KeyboardEvent, node: GraphNode): void {
    const index = nodes.indexOf(node)
    const targets: Record<string, GraphNode | undefined> = {
      ArrowDown: nodes[index + 1],
      ArrowUp: nodes[index - 1],
      ArrowRight:
        node.children[0] ?? nodes.find(({ needs }) => needs.includes(node)) ?? nodes[index + 1],
      ArrowLeft: node.parent ?? node.needs[0] ?? nodes[index - 1],
      Home: nodes[0],
      End: nodes.at(-1),
    }

    if (!(event.key in targets) || event.altKey || event.metaKey) return

    event.preventDefault()
    area.current?.querySelectorAll('button')[nodes.indexOf(targets[event.key] ?? node)]?.focus()
  }

  return (
    <>
      <div
        ref={area}
        className="card graph"
        onWheel={stopFollowing}
        onPointerDown={stopFollowing}
        onKeyDown={stopFollowing}
      >
        <div role="tree" aria-label="Step graph" style={{ width, height }}>
          {nodes.map(
            ({ attempt, children, left, top, width, height }) =>
              children.length > 0 && (
                <div
                  key={attempt.step.id}
                  className="family"
                  style={{ left, top, width, height }}
                />
              ),
          )}
          <svg className="edges" width={width} height={height} aria-hidden>
            <g>{paths(otherEdges.slice(0, MAX_EDGES))}</g>
            <g className="chosen">{paths(selectedEdges)}</g>
          </svg>
          {nodes.map((node) => {
            const { attempt, left, top, width, needs } = node
            const { id, name, state } = attempt.step

            return (
              <button
                key={id}
                type="button"
                role="treeitem"
                className={`node row ${node.children.length > 0 ? 'parent' : state}`}
                style={{ left, top, width, height: NODE_HEIGHT }}
                title={name}
                aria-label={`${attemptName(attempt)}, ${attempt.declared ? state : 'state unknown'}`}
                aria-description={
                  needs.length > 0
                    ? `After ${needs.map((need) => need.attempt.step.name).join(', ')}`
                    : undefined
                }
                aria-level={node.level}
                aria-selected={node === selected}
                tabIndex={node === tabStop ? 0 : -1}
                onFocus={() => setFocused(id)}
                onKeyDown={(event) => moveFocus(event, node)}
                onClick={() => onChoose(id)}
              >
                <StepIcon attempt={attempt} />
                <span className="clip">{name}</span>
                {attempt.step.attempt > 1 && (
                  <span className="push muted small-text" data-attempt={attempt.step.attempt} />
                )}
              </button>
            )
          })}
        </div>
      </div>
      {otherEdges.length > MAX_EDGES && (
        <p className="muted small-text">
          Left out: {pluralize(otherEdges.length - MAX_EDGES, 'arrow')}. Choose a step to see its
          own.
        </p>
      )}
    </>
  )
}
