// Runs first in every page of a preview. Inside the editor's frame it reports the address and errors,
// and lets the user pick an element. Anywhere else it does nothing.
import type { FromPreview, PickedElement, ToPreview } from './messages'

/** Written in by the server. */
declare const EDITOR_ORIGINS: string[]
/** The path that the app lives under. The editor is told paths within the app. */
declare const BASE: string

const page = Math.random().toString(36).slice(2)
const replaceState = history.replaceState.bind(history)
/** What each address had when it was left, for coming back to it. */
const left = new Map<string, { state: unknown; x: number; y: number }>()
let picking = false
/** The mouse events that follow a pick belong to it. */
let deafUntil = 0
let outline: HTMLElement | undefined

/** A message addressed to an origin is delivered only if the parent has that origin. */
function tell(message: FromPreview): void {
  const parentOrigin = location.ancestorOrigins?.[0]
  for (const origin of EDITOR_ORIGINS) {
    if (!parentOrigin || parentOrigin === 'null' || parentOrigin === origin)
      parent.postMessage(message, origin)
  }
}

function here(): string {
  return (location.pathname.slice(BASE.length) || '/') + location.search + location.hash
}

function remember(): void {
  left.set(here(), { state: history.state, x: scrollX, y: scrollY })
}

function tellLocation(replaced: boolean): void {
  tell({ type: 'location', path: here(), page, replaced })
}

function tellError(thrown: unknown): void {
  const error = thrown instanceof Error ? thrown : undefined
  tell({
    type: 'error',
    message: error ? `${error.name}: ${error.message}` : String(thrown),
    stack: error?.stack ?? '',
  })
}

function describe(element: Element): PickedElement {
  const siblings = [...document.getElementsByTagName(element.localName)]
  return {
    tag: element.localName,
    text: (
      element.textContent?.trim() ||
      element.getAttribute('aria-label') ||
      element.getAttribute('alt') ||
      ''
    ).slice(0, 200),
    source: element.closest('[data-kiln-source]')?.getAttribute('data-kiln-source') ?? null,
    index: siblings.indexOf(element),
    count: siblings.length,
  }
}

function setPicking(on: boolean): void {
  picking = on
  outline?.remove()
}

function highlight(element: Element): void {
  const { top, left, width, height } = element.getBoundingClientRect()
  outline ??= document.createElement('kiln-outline')
  outline.style.cssText = `position: fixed; z-index: 2147483647; pointer-events: none; box-sizing: border-box; border-radius: 3px;
    border: 2px solid #c2410c; background: #c2410c22; top: ${top}px; left: ${left}px; width: ${width}px; height: ${height}px`
  document.documentElement.append(outline)
}

/** While picking, the app sees no pointer at all. */
function intercept(event: Event): void {
  if (!picking && event.timeStamp < deafUntil && /^(click|mouse)/.test(event.type)) {
    event.preventDefault()
    event.stopImmediatePropagation()
  }
  if (!picking || !(event.target instanceof Element)) return
  const key = event instanceof KeyboardEvent ? event.key : undefined
  if (event.type === 'pointermove' || event.type === 'focusin') return highlight(event.target)
  if (key !== undefined && key !== 'Escape' && key !== 'Enter') return
  event.preventDefault()
  event.stopImmediatePropagation()
  // A disabled control gets no click.
  if (event.type === 'pointerup' || key) {
    deafUntil = event.timeStamp + 100
    setPicking(false)
    tell({ type: 'picked', element: key === 'Escape' ? null : describe(event.target) })
  }
}

/** The frame shares the tab's history, so `history.back()` could move the editor itself. */
function go(path: string): void {
  const hash = location.hash
  remember()
  const { state = null, x = 0, y = 0 } = left.get(path) ?? {}
  replaceState(state, '', location.origin + BASE + path)
  dispatchEvent(new PopStateEvent('popstate', { state }))
  requestAnimationFrame(() => scrollTo(x, y))
  if (hash !== location.hash) dispatchEvent(new HashChangeEvent('hashchange'))
}

/** The editor's frame may show apps only, so a link to elsewhere opens in a tab of its own. */
function followLink(event: MouseEvent): void {
  remember()
  const link = event.target instanceof Element ? event.target.closest('a') : null
  if (
    event.defaultPrevented ||
    !link ||
    !/^https?:$/.test(link.protocol) ||
    link.origin === location.origin
  )
    return
  event.preventDefault()
  open(link.href, '_blank', 'noopener,noreferrer')
}

if (parent !== window) {
  addEventListener('message', (event: MessageEvent<ToPreview>) => {
    if (event.source !== parent || !EDITOR_ORIGINS.includes(event.origin)) return
    if (event.data.type === 'go') go(event.data.path)
    if (event.data.type === 'pick') setPicking(event.data.on)
  })
  for (const method of ['pushState', 'replaceState'] as const) {
    const original = history[method].bind(history)
    history[method] = (...args) => {
      remember()
      original(...args)
      tellLocation(method === 'replaceState')
    }
  }
  addEventListener('click', followLink)
  addEventListener('popstate', () => tellLocation(false))
  addEventListener('error', (event) => tellError(event.error ?? event.message))
  addEventListener('unhandledrejection', (event) => tellError(event.reason))
  for (const type of [
    'pointermove',
    'focusin',
    'pointerdown',
    'pointerup',
    'mousedown',
    'mouseup',
    'click',
    'keydown',
  ]) {
    addEventListener(type, intercept, true)
  }
  tellLocation(false)
}
