// What runs inside the page under test. Each function is sent as text, so it may use nothing
// outside itself.

/** What a page shows, and what it is still doing. */
export interface PageState {
  blank: boolean
  /** The text of React Router's own screen for an error, or for an address with no route. */
  errorScreen?: string
  /** How many short timers have yet to fire for the first time. */
  timers: number
  /** How many scripts that were added to the page have yet to load or fail. */
  loadingScripts: number
  /** Whether it is part way through work that it does in slices, such as hydrating. */
  isWorking: boolean
  /** The size of all the Blobs that the page has made. */
  blobBytes: number
  links: string[]
}

/** What a page's scripts have defined. */
export interface Definitions {
  /** The names of all that `window` has. */
  globals: string[]
  /** Whether the page uses a custom element that no script has defined. */
  lacksElement: boolean
}

declare const window: Window & {
  __kilnTimers?: Set<number>
  __kilnScripts?: Set<EventTarget | null>
  __kilnMessages?: Set<number>
  __kilnBlobBytes?: number
}

/** Counts short timers, so that the check waits only for a page that has some. */
export function watchTimers(): void {
  const shortMs = 1000
  const pending = new Set<number>()
  window.__kilnTimers = pending

  const setTimeout = window.setTimeout.bind(window)
  const setInterval = window.setInterval.bind(window)
  const clearTimeout = window.clearTimeout.bind(window)
  const track = (id: number, delay: number, margin: number): number => {
    if (delay <= shortMs) {
      pending.add(id)
      setTimeout(() => pending.delete(id), Number(delay) + margin)
    }
    return id
  }

  window.setTimeout = (handler: TimerHandler, delay = 0, ...rest: unknown[]): number =>
    track(setTimeout(handler, delay, ...rest), delay, 0)
  window.setInterval = (handler: TimerHandler, delay = 0, ...rest: unknown[]): number =>
    track(setInterval(handler, delay, ...rest), delay, 10)
  window.clearInterval = window.clearTimeout = (id?: number): void => {
    pending.delete(id ?? 0)
    clearTimeout(id)
  }
}

/** Tracks the scripts that a loaded page adds. Their requests may be slow to reach the check. */
export function watchScripts(): void {
  const loading = new Set<EventTarget | null>()
  window.__kilnScripts = loading

  const observer = new MutationObserver((changes) => {
    for (const node of changes.flatMap(({ addedNodes }) => [...addedNodes])) {
      if (!(node instanceof HTMLScriptElement) || !node.src || node.noModule) continue
      if (/^(module|.*javascript)?$/.test(node.type)) loading.add(node)
    }
  })
  document.addEventListener('DOMContentLoaded', () => {
    observer.observe(document, { childList: true, subtree: true })
  })
  for (const ending of ['load', 'error']) {
    document.addEventListener(ending, ({ target }) => loading.delete(target), { capture: true })
  }
}

/** Tracks the messages that wait in channels. React posts one for each next slice of its work. */
export function watchMessages(): void {
  const pending = new Set<number>()
  window.__kilnMessages = pending

  // Each of the page's messages is followed by one of ours, which therefore arrives after it.
  const { port1, port2 } = new MessageChannel()
  const follow = port2.postMessage.bind(port2)
  port1.onmessage = ({ data }: MessageEvent<number>): void => void pending.delete(data)

  let count = 0
  const post = Reflect.get(MessagePort.prototype, 'postMessage')
  MessagePort.prototype.postMessage = function (...args: unknown[]): void {
    Reflect.apply(post, this, args)
    count += 1
    pending.add(count)
    follow(count)
  }
}

/** Counts the bytes of new Blobs, so that a page which collects them is noticed early. */
export function watchBlobs(): void {
  const countingBlob = new Proxy(Blob, {
    construct(original, parts, subclass): Blob {
      const blob = Reflect.construct(original, parts, subclass) as Blob
      window.__kilnBlobBytes = (window.__kilnBlobBytes ?? 0) + blob.size
      return blob
    },
  })
  Blob.prototype.constructor = countingBlob
  globalThis.Blob = countingBlob
}

/** Returns what the page shows now. */
export function readPageState(): PageState {
  const maxLinks = 500
  const media = 'img, svg, canvas, video, audio, iframe, embed, object'
  const controls = 'input, textarea, select, button, progress, meter'

  const isPainted = (element: Element): boolean => {
    const shadowElements = [...(element.shadowRoot?.querySelectorAll('*') ?? [])]
    if (shadowElements.some((inner) => inner.getClientRects().length > 0)) return true

    const { width, height } = element.getBoundingClientRect()
    if (width < 2 || height < 2) return false
    if (!element.checkVisibility({ visibilityProperty: true })) return false
    if (element.matches(`${media}, ${controls}`)) return true

    const style = getComputedStyle(element)
    if (style.backgroundImage.includes('url(')) return true
    // A colour that fills the window is only the background of an empty page.
    if (width >= innerWidth - 20 && height >= innerHeight - 20) return false
    return (
      style.backgroundImage !== 'none' ||
      style.backgroundColor !== 'rgba(0, 0, 0, 0)' ||
      parseFloat(style.borderTopWidth) > 0 ||
      getComputedStyle(element, '::before').content !== 'none'
    )
  }

  const body = document.body as HTMLElement | null
  const text = body?.innerText ?? ''
  const hasText = !!body?.checkVisibility() && text.trim() !== ''
  const links = [...document.querySelectorAll<HTMLAnchorElement>('a[href]:not([download])')]
  return {
    blank: !!body && !hasText && ![...body.querySelectorAll('*')].some(isPainted),
    errorScreen: /^Unexpected Application Error!\s+(.*)/m.exec(text)?.[1],
    timers: window.__kilnTimers?.size ?? 0,
    loadingScripts: window.__kilnScripts?.size ?? 0,
    isWorking: !!window.__kilnMessages?.size,
    blobBytes: window.__kilnBlobBytes ?? 0,
    links: links.slice(0, maxLinks).map((link) => String(link.href)),
  }
}

/** Lists what the page's scripts have defined, to tell what a missing script was needed for. */
export function listDefinitions(): Definitions {
  const globals: string[] = []
  for (let owner: unknown = window; owner; owner = Object.getPrototypeOf(owner)) {
    globals.push(...Object.getOwnPropertyNames(owner))
  }
  return { globals, lacksElement: document.querySelector(':not(:defined)') !== null }
}

/** Ends entrance animations and waits for fonts, for a picture of the page as it will be. */
export async function finishAnimations(): Promise<void> {
  for (const animation of document.getAnimations()) {
    const isEndless = animation.effect?.getComputedTiming().endTime === Infinity
    if (animation.playbackRate !== 0 && !isEndless) animation.finish()
  }
  await Promise.race([document.fonts.ready, new Promise((resolve) => setTimeout(resolve, 500))])
}
