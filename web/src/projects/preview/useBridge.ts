// The editor's end of the bridge to a preview: the frame's address, its history and its errors.
import { type RefObject, useEffect, useEffectEvent, useRef, useState } from 'react'
import type { FromPreview, PickedElement, ToPreview } from '../../../../guest/messages'

/** An entry in the preview's history. */
interface Visit {
  path: string
  /** The id of the document that it was visited in. Empty until that document has reported. */
  page: string
}

export interface AppError {
  message: string
  stack: string
}

/** The state of the preview's frame, and its controls. */
export interface Bridge {
  frame: RefObject<HTMLIFrameElement | null>
  /** Changes whenever the frame has to load anew. */
  load: string
  path: string
  back?: () => void
  forward?: () => void
  /** Loads a path, or the present one again. */
  open(path: string): void
  picking: boolean
  setPicking(on: boolean): void
  errors: AppError[]
  dismissErrors(): void
}

const MAX_VISITS = 100
const MAX_ERRORS = 20

/** Exchanges messages with the script in the preview. A new `origin` or `build` reloads the frame. */
export function useBridge(
  origin: string,
  build: string,
  onPick: (element: PickedElement, path: string) => void,
): Bridge {
  const frame = useRef<HTMLIFrameElement>(null)
  const [{ visits, index }, setHistory] = useState({
    visits: [{ path: '/', page: '' }] as Visit[],
    index: 0,
  })
  const [reloads, setReloads] = useState(0)
  const load = `${origin} ${build}.${reloads}`

  // Picking and errors are tagged with the load, so that reloading the frame resets them.
  const [pickingIn, setPickingIn] = useState('')
  const [thrown, setThrown] = useState({ load, errors: [] as AppError[] })
  const current = visits[index] ?? { path: '/', page: '' }
  const picking = pickingIn === load

  function visit(next: Visit, replaced: boolean): void {
    setHistory(({ visits, index }) => {
      if (replaced || visits[index]?.path === next.path) {
        return { visits: visits.with(index, next), index }
      }

      const trimmed = [...visits.slice(0, index + 1), next].slice(-MAX_VISITS)
      return { visits: trimmed, index: trimmed.length - 1 }
    })
  }

  function recordError(error: AppError): void {
    setThrown((before) => {
      const errors = before.load === load ? before.errors : []
      const isKnown = errors.some(({ message }) => message === error.message)
      if (isKnown || errors.length >= MAX_ERRORS) return before
      return { load, errors: [...errors, error] }
    })
  }

  // The app is untrusted: it can send any message, and so can any other window.
  const receive = useEffectEvent(
    ({ source, origin: sender, data }: MessageEvent<FromPreview | null>) => {
      if (source !== frame.current?.contentWindow || sender !== origin) return
      if (data?.type === 'location' && String(data.path).startsWith('/')) {
        // A newly loaded document is not in picking mode.
        if (data.page !== current.page) setPickingIn('')
        visit({ path: String(data.path).slice(0, 2000), page: String(data.page) }, data.replaced)
      } else if (data?.type === 'error') {
        recordError({
          message: String(data.message).slice(0, 500),
          stack: String(data.stack).slice(0, 1500),
        })
      } else if (data?.type === 'picked' && picking) {
        setPickingIn('')
        if (data.element) onPick(data.element, current.path)
      }
    },
  )

  useEffect(() => {
    const listener = (event: MessageEvent<FromPreview | null>): void => receive(event)
    addEventListener('message', listener)
    return () => removeEventListener('message', listener)
  }, [])

  const postToApp = (message: ToPreview): void =>
    frame.current?.contentWindow?.postMessage(message, origin)

  function step(offset: number): void {
    const target = visits[index + offset]
    if (!target) return

    setHistory({ visits, index: index + offset })

    // Within one document the app moves without loading, and keeps its state.
    if (target.page && target.page === current.page) postToApp({ type: 'go', path: target.path })
    else setReloads(reloads + 1)
  }

  return {
    frame,
    load,
    path: current.path,
    back: index > 0 ? () => step(-1) : undefined,
    forward: index < visits.length - 1 ? () => step(1) : undefined,
    open(path) {
      visit({ path, page: '' }, false)
      setReloads(reloads + 1)
    },
    picking,
    setPicking(on) {
      setPickingIn(on ? load : '')
      postToApp({ type: 'pick', on })
    },
    errors: thrown.load === load ? thrown.errors : [],
    dismissErrors: () => setThrown({ load, errors: [] }),
  }
}
