// Runs first in every page of a preview. Inside the editor's frame it reports the address and
// errors, and lets the user pick an element. Anywhere else it does nothing.
//
// This file is not bundled, so it may import only types.
import type { FromPreview, PickedElement, ToPreview } from './messages'

/** The origins that the editor may have. The server writes them in. */
declare const EDITOR_ORIGINS: string[]
/** The path that the app is served under. The editor is told paths within the app. */
declare const BASE: string

const MAX_PICKED_TEXT = 200

/** How long after a pick the mouse events that belong to it may still come, in milliseconds. */
const PICK_TAIL_MS = 100

const PICKER_EVENTS = [
  'pointermove',
  'focusin',
  'pointerdown',
  'pointerup',
  'mousedown',
  'mouseup',
  'click',
  'keydown',
]

// React 18 gives up hydrating a whole document that has an element which it did not render.
document.currentScript?.remove()

/** Tells this document from the others that the frame has loaded. */
const pageId = Math.random().toString(36).slice(2)
const originalReplaceState = history.replaceState.bind(history)

/** The history state and scroll position that each path had when it was left. */
const savedViews = new Map<string, { state: unknown; x: number; y: number }>()

let isPicking = false
let ignoreMouseUntil = 0
let outline: HTMLElement | undefined

/** Sends a message to each origin that the editor may have. Only the parent's own receives it. */
function postToEditor(message: FromPreview): void {
  const parentOrigin = location.ancestorOrigins?.[0]
  const isUnknown = !parentOrigin || parentOrigin === 'null'
  for (const origin of EDITOR_ORIGINS) {
    if (isUnknown || origin === parentOrigin) parent.postMessage(message, origin)
  }
}

function handleEditorMessage(event: MessageEvent<ToPreview>): void {
  if (event.source !== parent || !EDITOR_ORIGINS.includes(event.origin)) return

  if (event.data.type === 'go') navigate(event.data.path)
  if (event.data.type === 'pick') setPicking(event.data.on)
}

function reportAppError(thrown: unknown): void {
  if (thrown instanceof Error) {
    const message = `${thrown.name}: ${thrown.message}`
    postToEditor({ type: 'error', message, stack: thrown.stack ?? '' })
  } else {
    postToEditor({ type: 'error', message: String(thrown), stack: '' })
  }
}

// Navigation

function currentPath(): string {
  return (location.pathname.slice(BASE.length) || '/') + location.search + location.hash
}

function saveView(): void {
  savedViews.set(currentPath(), { state: history.state, x: scrollX, y: scrollY })
}

function reportLocation({ replaced }: { replaced: boolean }): void {
  postToEditor({ type: 'location', path: currentPath(), page: pageId, replaced })
}

/** Wraps the history's methods, which fire no event, so that the editor learns of each call. */
function watchHistory(): void {
  for (const method of ['pushState', 'replaceState'] as const) {
    const original = history[method].bind(history)
    history[method] = (...args) => {
      saveView()
      original(...args)
      reportLocation({ replaced: method === 'replaceState' })
    }
  }
}

/**
 * Acts as if the history had moved to a path of this document. The frame shares the tab's history,
 * so `history.back()` could move the editor itself.
 */
function navigate(path: string): void {
  const previousHash = location.hash
  saveView()

  const { state = null, x = 0, y = 0 } = savedViews.get(path) ?? {}
  originalReplaceState(state, '', location.origin + BASE + path)
  dispatchEvent(new PopStateEvent('popstate', { state }))
  requestAnimationFrame(() => scrollTo(x, y))
  if (location.hash !== previousHash) dispatchEvent(new HashChangeEvent('hashchange'))
}

/**
 * Opens a link to another site in a tab of its own, since the editor's frame may show only apps.
 */
function handleClick(event: MouseEvent): void {
  saveView()

  const link = event.target instanceof Element ? event.target.closest('a') : null
  if (!link || event.defaultPrevented) return
  if (!/^https?:$/.test(link.protocol) || link.origin === location.origin) return

  event.preventDefault()
  open(link.href, '_blank', 'noopener,noreferrer')
}

// Picking an element

function setPicking(on: boolean): void {
  isPicking = on
  outline?.remove()
}

/** Highlights or picks an element. While the user is picking, the app gets no presses or clicks. */
function handlePickerEvent(event: Event): void {
  if (!isPicking) {
    const belongsToPick = event.timeStamp < ignoreMouseUntil && /^(click|mouse)/.test(event.type)
    if (belongsToPick) hideFromApp(event)
    return
  }

  if (!(event.target instanceof Element)) return
  if (event.type === 'pointermove' || event.type === 'focusin') {
    highlight(event.target)
    return
  }

  const key = event instanceof KeyboardEvent ? event.key : undefined
  if (key !== undefined && key !== 'Escape' && key !== 'Enter') return
  hideFromApp(event)

  // It does not wait for the click, because a disabled control gets none.
  if (event.type === 'pointerup' || key) {
    ignoreMouseUntil = event.timeStamp + PICK_TAIL_MS
    setPicking(false)
    const element = key === 'Escape' ? null : describeElement(event.target)
    postToEditor({ type: 'picked', element })
  }
}

function hideFromApp(event: Event): void {
  event.preventDefault()
  event.stopImmediatePropagation()
}

function highlight(element: Element): void {
  const { top, left, width, height } = element.getBoundingClientRect()
  outline ??= document.createElement('kiln-outline')
  outline.style.cssText = `
    position: fixed; z-index: 2147483647; pointer-events: none; box-sizing: border-box;
    border-radius: 3px; border: 2px solid #c2410c; background: #c2410c22;
    top: ${top}px; left: ${left}px; width: ${width}px; height: ${height}px`
  document.documentElement.append(outline)
}

function describeElement(element: Element): PickedElement {
  const withSameTag = [...document.getElementsByTagName(element.localName)]
  const text =
    element.textContent?.trim() || element.getAttribute('aria-label') || element.getAttribute('alt')

  return {
    tag: element.localName,
    text: (text ?? '').slice(0, MAX_PICKED_TEXT),
    source: element.closest('[data-kiln-source]')?.getAttribute('data-kiln-source') ?? null,
    index: withSameTag.indexOf(element),
    count: withSameTag.length,
  }
}

if (parent !== window) {
  addEventListener('message', handleEditorMessage)
  addEventListener('error', (event) => reportAppError(event.error ?? event.message))
  addEventListener('unhandledrejection', (event) => reportAppError(event.reason))

  watchHistory()
  addEventListener('click', handleClick)
  addEventListener('popstate', () => reportLocation({ replaced: false }))
  for (const type of PICKER_EVENTS) addEventListener(type, handlePickerEvent, { capture: true })

  reportLocation({ replaced: false })
}
