// The editor's end of the bridge to a preview: the frame's address, its history and its errors.
import { type RefObject, useEffect, useEffectEvent, useRef, useState } from 'react'
import type { FromPreview, PickedElement, ToPreview } from '../../../guest/messages'

interface Visit {
  path: string
  /** The document that it was visited in; empty until that has spoken. */
  page: string
}

export interface AppError {
  message: string
  stack: string
}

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

const KEPT_VISITS = 100
const KEPT_ERRORS = 20

export function useBridge(
  origin: string,
  build: string,
  onPick: (element: PickedElement, path: string) => void,
): Bridge {
  const frame = useRef<HTMLIFrameElement>(null)
  const [{ visits, index }, setTrail] = useState({
    visits: [{ path: '/', page: '' }] as Visit[],
    index: 0,
  })
  const [reloads, setReloads] = useState(0)
  const load = `${build}.${reloads}`
  // These two belong to one load of the frame.
  const [pickingIn, setPickingIn] = useState('')
  const [thrown, setThrown] = useState({ load, errors: [] as AppError[] })
  const here = visits[index] ?? { path: '/', page: '' }
  const picking = pickingIn === load

  function visit(next: Visit, replaced: boolean): void {
    setTrail(({ visits, index }) => {
      if (replaced || visits[index]?.path === next.path)
        return { visits: visits.with(index, next), index }
      const kept = [...visits.slice(0, index + 1), next].slice(-KEPT_VISITS)
      return { visits: kept, index: kept.length - 1 }
    })
  }

  // The app is untrusted: it can send any message, and so can any other window.
  const receive = useEffectEvent(
    ({ source, origin: sender, data }: MessageEvent<FromPreview | null>) => {
      if (source !== frame.current?.contentWindow || sender !== origin) return
      if (data?.type === 'location' && String(data.path).startsWith('/')) {
        // A new document is not picking.
        if (data.page !== here.page) setPickingIn('')
        visit({ path: String(data.path).slice(0, 2000), page: String(data.page) }, data.replaced)
      } else if (data?.type === 'error') {
        const error = {
          message: String(data.message).slice(0, 500),
          stack: String(data.stack).slice(0, 1500),
        }
        setThrown((before) => {
          const errors = before.load === load ? before.errors : []
          return errors.length >= KEPT_ERRORS ||
            errors.some(({ message }) => message === error.message)
            ? before
            : { load, errors: [...errors, error] }
        })
      } else if (data?.type === 'picked' && picking) {
        setPickingIn('')
        if (data.element) onPick(data.element, here.path)
      }
    },
  )
  useEffect(() => {
    const listener = (event: MessageEvent<FromPreview | null>): void => receive(event)
    addEventListener('message', listener)
    return () => removeEventListener('message', listener)
  }, [])

  const tell = (message: ToPreview): void =>
    frame.current?.contentWindow?.postMessage(message, origin)

  function step(by: number): void {
    const target = visits[index + by]
    if (!target) return
    setTrail({ visits, index: index + by })
    // Within one document the app moves without loading, and keeps its state.
    if (target.page && target.page === here.page) tell({ type: 'go', path: target.path })
    else setReloads(reloads + 1)
  }

  return {
    frame,
    load,
    path: here.path,
    back: index > 0 ? () => step(-1) : undefined,
    forward: index < visits.length - 1 ? () => step(1) : undefined,
    open(path) {
      visit({ path, page: '' }, false)
      setReloads(reloads + 1)
    },
    picking,
    setPicking(on) {
      setPickingIn(on ? load : '')
      tell({ type: 'pick', on })
    },
    errors: thrown.load === load ? thrown.errors : [],
    dismissErrors: () => setThrown({ load, errors: [] }),
  }
}
