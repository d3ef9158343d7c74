// Renders what one attempt at a step thought, said and did.
import {
  BookOpen,
  Camera,
  CircleAlert,
  FileCode2,
  Flag,
  Globe,
  Info,
  Package,
  Search,
  SquareTerminal,
  Table,
  TriangleAlert,
  Wrench,
} from 'lucide-react'
import { type ReactNode, use } from 'react'
import type { Schemas } from '../../api/client'
import { pluralize } from '../../lib/format'
import { withShareToken } from '../../lib/shareLink'
import { stripTerminalCodes } from '../../lib/terminal'
import type { Transcript, TranscriptRow } from '../../live/transcript'
import { RemedyButton } from '../../projects/chat/RemedyButton'
import { WorkspaceContext } from '../../projects/workspace'
import { Collapsible, TailList } from '../../ui/controls'
import { Markdown } from '../../ui/Markdown'
import { StatusIcon } from '../../ui/Status'

const TOOL_ICONS: Record<string, typeof Package> = {
  install: Package,
  command: SquareTerminal,
  read: BookOpen,
  search: Search,
  screenshot: Camera,
  fetch: Globe,
  web_search: Globe,
  load: Table,
  done: Flag,
}
const PROBLEM_ICONS = { info: Info, warning: TriangleAlert, error: CircleAlert }
const STAGE_NAMES = {
  install: 'Install',
  static: 'Code check',
  types: 'Type check',
  build: 'Build',
  browser: 'Browser check',
}

/** Shows a transcript's thinking, text and actions, and says what was omitted. */
export function AttemptBody({ attempt }: { attempt: Transcript }): ReactNode {
  const { thinking, prose, rows } = attempt.omitted
  const omitted = [
    thinking + prose > 0 && pluralize(thinking + prose, 'character'),
    rows > 0 && pluralize(rows, 'action'),
  ].filter(Boolean)

  return (
    <>
      {omitted.length > 0 && (
        <p className="muted small-text">Left out here: the first {omitted.join(' and ')}.</p>
      )}
      {attempt.thinking && (
        <Collapsible className="aside" summary="Thinking">
          <p className="plain">{attempt.thinking.trim()}</p>
        </Collapsible>
      )}
      <TailList items={attempt.items} limit={20}>
        {(item, index) =>
          item.kind === 'prose' ? (
            <Markdown key={index} text={item.text} />
          ) : (
            <div key={index} className="card activity">
              <TailList items={item.rows} limit={12}>
                {(row) => <ActivityRow key={row.key} row={row} />}
              </TailList>
            </div>
          )
        }
      </TailList>
    </>
  )
}

/** Shows the images that were sent with a run's message. */
export function SentImages({
  run,
  images,
}: {
  run: string
  images: Schemas['Attachment'][]
}): ReactNode {
  if (images.length === 0) return null
  const address = (index: number): string =>
    withShareToken(`/api/v1/runs/${run}/images/${index + 1}`)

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

function ActivityRow({ row }: { row: TranscriptRow }): ReactNode {
  if (row.kind === 'problem') return <ProblemRow problem={row.problem} />
  if (row.kind === 'tool') return <ToolRow tool={row.tool} />

  const present = row.state === 'writing' || row.state === 'written'
  const state = row.state === 'writing' ? 'running' : 'succeeded'

  return (
    <div className="row">
      <FileCode2 size={15} aria-hidden />
      {present ? <FileLink path={row.path} /> : <code className="clip">{row.path}</code>}
      <span className="push muted small-text">
        {present ? <StatusIcon state={state} /> : row.state}
      </span>
    </div>
  )
}

/** Shows a path, which opens the file in the editor if the project's screen is shown. */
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
  // A producer may name a tool `constructor`.
  const isBuiltIn = Object.hasOwn(TOOL_ICONS, tool.name)
  const Icon =
    (isBuiltIn ? TOOL_ICONS[tool.name] : undefined) ?? (tool.command ? SquareTerminal : Wrench)
  const summary = (
    <span className="row">
      <Icon size={15} aria-hidden />
      {!isBuiltIn && <span className="clip tool-name">{tool.name}</span>}
      <span className="clip">{tool.detail}</span>
      {tool.command && !tool.detail.includes(tool.command) && (
        <code className="clip muted tool-command">{tool.command}</code>
      )}
      <span className="push row">
        {!!tool.exitCode && <span className="muted small-text">exit {tool.exitCode}</span>}
        <StatusIcon state={tool.state} />
      </span>
    </span>
  )

  if (!tool.output && !tool.command) return <div>{summary}</div>

  return (
    <Collapsible summary={summary}>
      {tool.command && <pre>$ {tool.command}</pre>}
      {tool.output && <pre>{stripTerminalCodes(tool.output)}</pre>}
    </Collapsible>
  )
}

/** Shows a problem that a check found, with its place, its cause and its remedy. */
export function ProblemRow({ problem }: { problem: Schemas['Problem'] }): ReactNode {
  const Icon =
    problem.repair && problem.severity === 'info' ? Wrench : PROBLEM_ICONS[problem.severity]
  const origin = [
    problem.stage && STAGE_NAMES[problem.stage],
    problem.route,
    problem.existing && 'it was there before',
  ]

  const [first, ...rest] = problem.message.split('\n')

  return (
    <div className={`problem ${problem.severity}`}>
      <Icon size={15} role="img" aria-label={problem.severity} />
      <div>
        {problem.path && <FileLink path={problem.path} line={problem.line ?? undefined} />}
        <p>
          {first} {problem.repair}
        </p>
        {problem.snippet && problem.severity === 'error' && (
          <pre className="snippet">{problem.snippet}</pre>
        )}
        {problem.cause && (
          <p className="muted">
            {origin.filter(Boolean).join(' · ')} · {problem.cause}
          </p>
        )}
        {rest.length > 0 && (
          <Collapsible className="aside" summary="Details">
            <pre>{rest.join('\n')}</pre>
          </Collapsible>
        )}
        {problem.remedy && <RemedyButton remedy={problem.remedy} />}
      </div>
    </div>
  )
}
