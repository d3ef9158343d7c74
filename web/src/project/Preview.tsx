// The app in a sandboxed frame, with a browser's controls.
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
import type { Project } from '../api/client'
import { IconButton, TO_APP } from '../ui/controls'
import { bareAddress } from '../ui/format'
import { Mark } from '../ui/Mark'
import { Empty } from '../ui/States'
import { type Attachment, locate } from './attachment'
import { type AppError, useBridge } from './useBridge'
import { WorkspaceContext } from './workspace'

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

export function Preview({ project, build, progress, waiting, onPick }: Props): ReactNode {
  if (project.previewUrl)
    return (
      <Browser
        key={project.previewUrl}
        project={project}
        build={build}
        root={project.previewUrl.replace(/\/$/, '')}
        onPick={onPick}
      />
    )
  if (!progress)
    return (
      <Empty
        icon={<MonitorPlay size={28} aria-hidden />}
        title="The app appears here once it builds."
      />
    )
  return (
    <Empty icon={<Mark state={waiting ? 'waiting' : 'running'} />} title="Your app is on its way">
      <p>{waiting ? 'The run needs an approval, in the chat.' : progress}</p>
    </Empty>
  )
}

/** `root` is the app's origin and, in path mode, the path that it lives under. All other paths here are within the app. */
function Browser({
  project,
  build,
  root,
  onPick,
}: { root: string } & Omit<Props, 'progress' | 'waiting'>): ReactNode {
  const { origin } = new URL(root)
  const { frame, load, path, back, forward, open, picking, setPicking, errors, dismissErrors } =
    useBridge(origin, build, (element, route) => void locate(project, element, route).then(onPick))
  const [phone, setPhone] = useState(false)
  const [typed, setTyped] = useState<string>()

  function go(event: FormEvent): void {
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
        <form className="address" onSubmit={go}>
          <span className="muted clip wide-only">{bareAddress(root)}</span>
          <input
            aria-label="Address"
            spellCheck={false}
            value={typed ?? path}
            onChange={(event) => setTyped(event.target.value)}
            onBlur={() => setTyped(undefined)}
          />
        </form>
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
          {...TO_APP}
          aria-label="Open in a new tab"
          title="Open in a new tab"
        >
          <ExternalLink size={16} aria-hidden />
        </a>
      </div>
      <div className={phone ? 'stage phone' : 'stage'}>
        <Frame key={load} ref={frame} start={root + path} />
        {picking && <p className="hint">Click the part of the app that you want to change</p>}
        <Errors errors={errors} path={path} onDismiss={dismissErrors} />
      </div>
    </>
  )
}

/** Its address is set once: after that the app navigates by itself. The referrer tells its origin where to sign in. */
function Frame({ start, ref }: { start: string; ref: Ref<HTMLIFrameElement> }): ReactNode {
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

function Errors({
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
    const report = errors
      .slice(0, 3)
      .map(({ message, stack }) =>
        (stack.includes(message) ? stack : `${message}\n${stack}`)
          .split('\n')
          .slice(0, 4)
          .join('\n'),
      )
    workspace?.ask(
      `The app throws this on the page ${path}. Find the cause and fix it.\n\n${report.join('\n\n').trim()}`,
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
