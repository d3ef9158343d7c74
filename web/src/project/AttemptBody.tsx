// What one attempt at a step thought, said and did.
import {
  BookOpen,
  Camera,
  Info,
  CircleAlert,
  FileCode2,
  Globe,
  Package,
  Search,
  SquareTerminal,
  TriangleAlert,
  Wrench,
} from 'lucide-react'
import { type ReactNode, use } from 'react'
import type { Schemas } from '../api/client'
import { withShare } from '../api/guest'
import type { Attempt, Row } from '../live/fold'
import { Folded, Tail } from '../ui/controls'
import { Markdown } from '../ui/Markdown'
import { Mark } from '../ui/States'
import { WorkspaceContext } from './workspace'

const TOOL_ICONS: Record<string, typeof Package> = {
  install: Package,
  command: SquareTerminal,
  read: BookOpen,
  search: Search,
  screenshot: Camera,
}
const PROBLEM_ICONS = { info: Info, warning: TriangleAlert, error: CircleAlert }
const STAGE_NAMES = {
  install: 'Install',
  static: 'Code check',
  types: 'Type check',
  build: 'Build',
  browser: 'Browser check',
}

export function AttemptBody({ attempt }: { attempt: Attempt }): ReactNode {
  return (
    <>
      {attempt.thinking && (
        <Folded className="aside" summary="Thinking">
          <p className="plain">{attempt.thinking.trim()}</p>
        </Folded>
      )}
      <Tail items={attempt.items} limit={20}>
        {(item, index) =>
          item.kind === 'prose' ? (
            <Markdown key={index} text={item.text} />
          ) : (
            <div key={index} className="card activity">
              <Tail items={item.rows} limit={12}>
                {(row, at) => <ActivityRow key={at} row={row} />}
              </Tail>
            </div>
          )
        }
      </Tail>
    </>
  )
}

export function SentImages({ run, images }: { run: string; images: Schemas['Attachment'][] }): ReactNode {
  if (images.length === 0) return null
  const address = (index: number): string => withShare(`/api/v1/runs/${run}/images/${index + 1}`)
  return (
    <ul className="pictures sent" aria-label="Images">
      {images.map(({ path }, index) => (
        <li key={index}>
          <a href={address(index)} target="_blank" rel="noreferrer">
            <img src={address(index)} alt={path} title={path} loading="lazy" />
          </a>
        </li>
      ))}
    </ul>
  )
}

function ActivityRow({ row }: { row: Row }): ReactNode {
  if (row.kind === 'problem') return <ProblemRow problem={row.problem} />
  if (row.kind === 'tool') return <ToolRow tool={row.tool} />
  const present = row.state === 'writing' || row.state === 'written'
  return (
    <div className="row">
      <FileCode2 size={15} aria-hidden />
      {present ? <FileLink path={row.path} /> : <code className="clip">{row.path}</code>}
      <span className="push muted small-text">
        {present ? <Mark state={row.state === 'writing' ? 'running' : 'succeeded'} /> : row.state}
      </span>
    </div>
  )
}

function FileLink({ path, line }: { path: string; line?: number }): ReactNode {
  const workspace = use(WorkspaceContext)
  const name = <code>{line ? `${path}:${line}` : path}</code>
  if (!workspace) return <span className="clip">{name}</span>
  return (
    <button type="button" className="file-link clip" onClick={() => workspace.openFile(path, line)}>
      {name}
    </button>
  )
}

function ToolRow({ tool }: { tool: Schemas['ToolUse'] }): ReactNode {
  const Icon = TOOL_ICONS[tool.name] ?? Globe
  const summary = (
    <span className="row">
      <Icon size={15} aria-hidden />
      <span className="clip">{tool.detail}</span>
      <span className="push">
        <Mark state={tool.state} />
      </span>
    </span>
  )
  if (!tool.output) return <div>{summary}</div>
  return (
    <Folded summary={summary}>
      <pre>{tool.output}</pre>
    </Folded>
  )
}

function ProblemRow({ problem }: { problem: Schemas['Problem'] }): ReactNode {
  const Icon = problem.repair && problem.severity === 'info' ? Wrench : PROBLEM_ICONS[problem.severity]
  const origin = [problem.stage && STAGE_NAMES[problem.stage], problem.route, problem.existing && 'it was there before']
  const [first, ...rest] = problem.message.split('\n')
  return (
    <div className={`problem ${problem.severity}`}>
      <Icon size={15} role="img" aria-label={problem.severity} />
      <div>
        {problem.path && <FileLink path={problem.path} line={problem.line ?? undefined} />}
        <p>
          {first} {problem.repair}
        </p>
        {problem.snippet && problem.severity === 'error' && <pre className="snippet">{problem.snippet}</pre>}
        {problem.cause && (
          <p className="muted">
            {origin.filter(Boolean).join(' · ')} · {problem.cause}
          </p>
        )}
        {rest.length > 0 && (
          <Folded className="aside" summary="Details">
            <pre>{rest.join('\n')}</pre>
          </Folded>
        )}
      </div>
    </div>
  )
}
