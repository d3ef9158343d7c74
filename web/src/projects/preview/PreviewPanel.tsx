// A project's Preview tab: the app in a sandboxed frame, with a browser's controls.
import {
  ArrowLeft,
  ArrowRight,
  CircleAlert,
  ExternalLink,
  Monitor,
  MonitorPlay,
  MousePointerClick,
  RotateCw,
  Smartphone,
  X,
} from 'lucide-react'
import { type FormEvent, type ReactNode, type Ref, use, useState } from 'react'
import type { Project } from '../../api/client'
import { displayUrl } from '../../lib/format'
import { IconButton } from '../../ui/controls'
import { APP_LINK_PROPS } from '../../ui/links'
import { EmptyState } from '../../ui/States'
import { StatusIcon } from '../../ui/Status'
import { WorkspaceContext } from '../workspace'
import { type Attachment, locateElement } from './attachment'
import { type AppError, useBridge } from './useBridge'
import { useViewAs, ViewAsBar, ViewAsSelect } from './ViewAs'

/** The app keeps its own origin, so its storage works. It may not navigate the editor. */
const SANDBOX =
  'allow-scripts allow-same-origin allow-forms allow-modals allow-popups allow-downloads'

interface Props {
  project: Project
  /** Changes whenever the preview has moved to another build. */
  build: string
  /** What the active run is doing, if there is one. */
  progress: string | undefined
  waiting: boolean
  onPick: (attachment: Attachment) => void
}

/** Shows the app, or why there is none to show yet. */
export function PreviewPanel({ project, build, progress, waiting, onPick }: Props): ReactNode {
  if (project.previewUrl) {
    return (
      <PreviewBrowser
        key={project.previewUrl}
        project={project}
        build={build}
        ownRoot={project.previewUrl.replace(/\/$/, '')}
        onPick={onPick}
      />
    )
  }

  if (!progress) {
    return (
      <EmptyState
        icon={<MonitorPlay size={28} aria-hidden />}
        title="The app appears here once it builds."
      />
    )
  }

  return (
    <EmptyState
      icon={<StatusIcon state={waiting ? 'waiting' : 'running'} />}
      title="Your app is on its way"
    >
      <p>{waiting ? 'The run needs an approval, in the chat.' : progress}</p>
    </EmptyState>
  )
}

/**
 * Shows the app with an address bar. `ownRoot` is the app's origin and, in path mode, the path that
 * it lives under. All other paths here are within the app.
 */
function PreviewBrowser({
  project,
  build,
  ownRoot,
  onPick,
}: { ownRoot: string } & Omit<Props, 'progress' | 'waiting'>): ReactNode {
  const viewAs = useViewAs(project)
  const root = viewAs.chosen?.url ?? ownRoot
  const { origin } = new URL(root)
  const { frame, load, path, back, forward, open, picking, setPicking, errors, dismissErrors } =
    useBridge(
      origin,
      build,
      (element, route) => void locateElement(project, element, route).then(onPick),
    )

  const [phone, setPhone] = useState(false)
  const [typed, setTyped] = useState<string>()

  function navigate(event: FormEvent): void {
    event.preventDefault()
    const url = new URL(`${origin}/${(typed ?? path).trim().replace(root, '').replace(/^\/+/, '')}`)
    open(url.pathname + url.search + url.hash)
    setTyped(undefined)
  }

  return (
    <>
      <div className="toolbar">
        <IconButton icon={ArrowLeft} label="Back" disabled={!back} onClick={back} />
        <IconButton icon={ArrowRight} label="Forward" disabled={!forward} onClick={forward} />
        <IconButton icon={RotateCw} label="Reload" onClick={() => open(path)} />
        <form className="address" onSubmit={navigate}>
          <span className="muted clip wide-only">{displayUrl(root)}</span>
          <input
            aria-label="Address"
            spellCheck={false}
            value={typed ?? path}
            onChange={(event) => setTyped(event.target.value)}
            onBlur={() => setTyped(undefined)}
          />
        </form>
        <ViewAsSelect {...viewAs} />
        {project.access !== 'view' && (
          <IconButton
            icon={MousePointerClick}
            label="Pick an element to change"
            aria-pressed={picking}
            onClick={() => setPicking(!picking)}
            onKeyDown={({ key }) => key === 'Escape' && setPicking(false)}
          />
        )}
        <span className="row wide-only widths">
          <IconButton
            icon={Monitor}
            label="Desktop width"
            aria-pressed={!phone}
            onClick={() => setPhone(false)}
          />
          <IconButton
            icon={Smartphone}
            label="Phone width"
            aria-pressed={phone}
            onClick={() => setPhone(true)}
          />
        </span>
        <a
          className="icon-button"
          href={root + path}
          {...APP_LINK_PROPS}
          aria-label="Open in a new tab"
          title="Open in a new tab"
        >
          <ExternalLink size={16} aria-hidden />
        </a>
      </div>
      <ViewAsBar {...viewAs} />
      <div className={phone ? 'stage phone' : 'stage'}>
        <AppFrame key={load} ref={frame} start={root + path} />
        {picking && <p className="hint">Click the part of the app that you want to change</p>}
        <AppErrors errors={errors} path={path} onDismiss={dismissErrors} />
      </div>
    </>
  )
}

/**
 * The app's frame. Its address is set once, and after that the app navigates by itself. The
 * referrer tells the app's origin where to sign in.
 */
function AppFrame({ start, ref }: { start: string; ref: Ref<HTMLIFrameElement> }): ReactNode {
  const [src] = useState(start)
  return (
    <iframe
      ref={ref}
      title="Preview"
      src={src}
      sandbox={SANDBOX}
      referrerPolicy="origin"
      allow="clipboard-write; fullscreen"
    />
  )
}

/** Shows the errors that the app threw, with a button that asks the agent to fix them. */
function AppErrors({
  errors,
  path,
  onDismiss,
}: {
  errors: AppError[]
  path: string
  onDismiss: () => void
}): ReactNode {
  const workspace = use(WorkspaceContext)
  const [first] = errors
  if (!first) return null

  function fix(): void {
    const report = errors.slice(0, 3).map(summarizeError).join('\n\n').trim()
    workspace?.ask(
      `The app throws this on the page ${path}. Find the cause and fix it.\n\n${report}`,
    )

    onDismiss()
  }

  return (
    <div className="notice bad app-errors" role="alert">
      <CircleAlert size={16} aria-hidden />
      <p>
        <span className="strong">
          The app threw an error{errors.length > 1 && `, and ${errors.length - 1} more`}.
        </span>{' '}
        {first.message}
      </p>
      {!workspace?.readOnly && (
        <button
          type="button"
          className="button small primary"
          disabled={workspace?.busy}
          onClick={fix}
        >
          Fix this
        </button>
      )}
      <IconButton icon={X} label="Dismiss" onClick={onDismiss} />
    </div>
  )
}

/** Returns an error's message and the top of its stack. */
function summarizeError({ message, stack }: AppError): string {
  const text = stack.includes(message) ? stack : `${message}\n${stack}`
  return text.split('\n').slice(0, 4).join('\n')
}
