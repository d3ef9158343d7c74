// What runs inside the page under check. Each function is sent as text, so it may use nothing outside itself.

export interface Look {
  blank: boolean
  /** React Router shows its own screen for an error, or for an address that no route matches. */
  errorScreen?: string
  /** Short timers that have not fired once yet. */
  timers: number
  /** The size of all the Blobs that the page has made. */
  blobBytes: number
  links: string[]
}

declare const window: Window & { __kilnTimers?: Set<number>; __kilnBlobBytes?: number }

/** Counts short timers, so that the check waits for a page that has some and not for one that has none. */
export function watchTimers(): void {
  const pending = (window.__kilnTimers = new Set<number>())
  const [set, clear] = [window.setTimeout.bind(window), window.clearTimeout.bind(window)]
  window.setTimeout = (handler: TimerHandler, delay = 0, ...rest: unknown[]): number => {
    const id = set(handler, delay, ...rest)
    if (delay <= 1000) set(() => pending.delete(id), delay)
    if (delay <= 1000) pending.add(id)
    return id
  }
  const repeat = window.setInterval.bind(window)
  window.setInterval = (handler: TimerHandler, delay = 0, ...rest: unknown[]): number => {
    const id = repeat(handler, delay, ...rest)
    if (delay <= 1000) set(() => pending.delete(id), delay + 10)
    if (delay <= 1000) pending.add(id)
    return id
  }
  window.clearInterval = window.clearTimeout = (id?: number): void => {
    pending.delete(id ?? 0)
    clear(id)
  }
}

/** Counts the bytes of new Blobs, so that a page which collects them is noticed before it holds many. */
export function watchBlobs(): void {
  const counting = new Proxy(Blob, {
    construct(original, parts, subclass): Blob {
      const blob = Reflect.construct(original, parts, subclass) as Blob
      window.__kilnBlobBytes = (window.__kilnBlobBytes ?? 0) + blob.size
      return blob
    },
  })
  Blob.prototype.constructor = counting
  globalThis.Blob = counting
}

export function look(): Look {
  const paints = (element: Element): boolean => {
    const { width, height } = element.getBoundingClientRect()
    if (
      element.shadowRoot &&
      [...element.shadowRoot.querySelectorAll('*')].some(
        (inner) => inner.getClientRects().length > 0,
      )
    )
      return true
    if (width < 2 || height < 2 || !element.checkVisibility({ visibilityProperty: true }))
      return false
    if (
      element.matches(
        'img, svg, canvas, video, audio, iframe, embed, object, input, textarea, select, button, progress, meter',
      )
    )
      return true
    const style = getComputedStyle(element)
    if (style.backgroundImage.includes('url(')) return true
    // A colour that fills the window is only the ground of an empty page.
    if (width >= innerWidth - 20 && height >= innerHeight - 20) return false
    const coloured =
      style.backgroundImage !== 'none' || style.backgroundColor !== 'rgba(0, 0, 0, 0)'
    return (
      coloured ||
      parseFloat(style.borderTopWidth) > 0 ||
      getComputedStyle(element, '::before').content !== 'none'
    )
  }
  const body = document.body as HTMLElement | null
  const hasText = !!body?.checkVisibility() && body.innerText.trim() !== ''
  return {
    blank: !!body && !hasText && ![...body.querySelectorAll('*')].some(paints),
    errorScreen: /^Unexpected Application Error!\s+(.*)/m.exec(body?.innerText ?? '')?.[1],
    timers: window.__kilnTimers?.size ?? 0,
    blobBytes: window.__kilnBlobBytes ?? 0,
    links: [...document.querySelectorAll<HTMLAnchorElement>('a[href]:not([download])')]
      .slice(0, 500)
      .map((link) => String(link.href)),
  }
}

export interface Definitions {
  /** The names of all that `window` has. */
  globals: string[]
  /** The page uses a custom element that no script has defined. */
  lacksElement: boolean
}

/** Lists what the page's scripts have defined, to tell what a missing script may have been needed for. */
export function definitions(): Definitions {
  const globals: string[] = []
  for (let owner: unknown = window; owner; owner = Object.getPrototypeOf(owner)) {
    globals.push(...Object.getOwnPropertyNames(owner))
  }
  return { globals, lacksElement: document.querySelector(':not(:defined)') !== null }
}

/** Ends entrance animations, for a picture of the page as it will be. */
export async function pose(): Promise<void> {
  for (const animation of document.getAnimations()) {
    if (animation.playbackRate !== 0 && animation.effect?.getComputedTiming().endTime !== Infinity)
      animation.finish()
  }
  await Promise.race([document.fonts.ready, new Promise((done) => setTimeout(done, 500))])
}
