// A run's steps, drawn with their dependencies and their parents. To a keyboard and a screen reader it is a tree.
import { type KeyboardEvent, memo, type ReactNode, useEffect, useRef, useState } from 'react'
import type { RunView } from '../live/fold'
import { SearchBox } from '../ui/controls'
import { count } from '../ui/format'
import { byUrgency, drawnSteps } from './choice'
import { edgePath, layOut, type Node, NODE_HEIGHT } from './layout'
import { attemptName, StepMark } from './StepMark'

const DRAWN_STEPS = 100
const DRAWN_EDGES = 400
const MARGIN = 64

interface Props {
  view: RunView
  chosen: string | undefined
  onChoose: (step: string) => void
}

export const StepGraph = memo(function StepGraph({ view, chosen, onChoose }: Props): ReactNode {
  const [search, setSearch] = useState('')
  const words = search.trim().toLowerCase()
  const all = [...view.steps.values()]
  const found = words
    ? all.filter(({ step }) => `${step.name}\n${step.id}`.toLowerCase().includes(words))
    : all
  const wanted = found.filter(({ step }) => step.id === chosen).concat(byUrgency(found))
  const drawn = drawnSteps(view.steps, wanted, DRAWN_STEPS)
  const omitted = all.length - drawn.length
  return (
    <>
      <div className="section-head">
        <h2>Steps</h2>
        {all.length > DRAWN_STEPS && (
          <SearchBox label="Find a step" value={search} onChange={setSearch} />
        )}
      </div>
      {drawn.length > 0 ? (
        <Drawing key={words} steps={drawn} chosen={chosen} onChoose={onChoose} />
      ) : (
        <p className="muted">{words ? 'No step has such a name.' : 'No step has started.'}</p>
      )}
      {omitted > 0 && drawn.length > 0 && (
        <p className="muted small-text">
          Left out: {omitted.toLocaleString('en')} of {count(all.length, 'step')}. Running ones are
          drawn first.
        </p>
      )}
    </>
  )
})

function Drawing({
  steps,
  chosen,
  onChoose,
}: Omit<Props, 'view'> & { steps: RunView['attempts'] }): ReactNode {
  const area = useRef<HTMLDivElement>(null)
  const browsed = useRef(false)
  const [room, setRoom] = useState(900)
  const [focused, setFocused] = useState<string>()
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setRoom(entry.contentRect.width))
    if (area.current) observer.observe(area.current)
    return () => observer.disconnect()
  }, [])
  const { nodes, width, height } = layOut(steps, room)
  const named = (id: string | undefined): Node | undefined =>
    nodes.find(({ attempt }) => attempt.step.id === id)
  const [selected, entry] = [named(chosen), named(focused) ?? named(chosen) ?? nodes[0]]
  const edges = nodes.flatMap((to) => to.needs.map((from) => [from, to] as const))
  const near = edges.filter((ends) => selected && ends.includes(selected))
  const far = edges.filter((ends) => !selected || !ends.includes(selected))
  const paths = (some: typeof edges): ReactNode =>
    some.map(([from, to], at) => <path key={at} d={edgePath(from, to)} />)

  // The chosen step is kept in sight until the reader looks around. `scrollIntoView` would move the page too.
  const { left: x, top: y } = selected ?? {}
  useEffect(() => {
    const frame = area.current
    if (!frame || browsed.current || x === undefined || y === undefined) return
    if (x < frame.scrollLeft || x + 2 * MARGIN > frame.scrollLeft + frame.clientWidth)
      frame.scrollLeft = x - MARGIN
    if (y < frame.scrollTop || y + MARGIN > frame.scrollTop + frame.clientHeight)
      frame.scrollTop = y - MARGIN
  }, [x, y, room])
  const browse = (): void => void (browsed.current = true)

  function move(event: KeyboardEvent, node: Node): void {
    const at = nodes.indexOf(node)
    const targets: Record<string, Node | undefined> = {
      ArrowDown: nodes[at + 1],
      ArrowUp: nodes[at - 1],
      ArrowRight:
        node.children[0] ?? nodes.find(({ needs }) => needs.includes(node)) ?? nodes[at + 1],
      ArrowLeft: node.parent ?? node.needs[0] ?? nodes[at - 1],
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
        onWheel={browse}
        onPointerDown={browse}
        onKeyDown={browse}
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
            <g>{paths(far.slice(0, DRAWN_EDGES))}</g>
            <g className="chosen">{paths(near)}</g>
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
                tabIndex={node === entry ? 0 : -1}
                onFocus={() => setFocused(id)}
                onKeyDown={(event) => move(event, node)}
                onClick={() => onChoose(id)}
              >
                <StepMark attempt={attempt} />
                <span className="clip">{name}</span>
                {attempt.step.attempt > 1 && (
                  <span className="push muted small-text" data-attempt={attempt.step.attempt} />
                )}
              </button>
            )
          })}
        </div>
      </div>
      {far.length > DRAWN_EDGES && (
        <p className="muted small-text">
          Left out: {count(far.length - DRAWN_EDGES, 'arrow')}. Choose a step to see its own.
        </p>
      )}
    </>
  )
}
