// Makes a double click count once, for every button and form that starts a mutation.
//
// `disabled={mutation.isPending}` is not enough. React shows it a moment late, and after a quick
// answer the button is enabled again, or another has taken its place, before the second click
// arrives.
import type { MutationCache } from '@tanstack/react-query'

/** The usual longest time between the clicks of a double click. */
const DOUBLE_CLICK_MS = 500

/** A click on a button, or the submission of a form. */
interface Press {
  event: Event
  button: Element | null
  startedMutation: boolean
}

/** A press whose button and form ignore other presses for now. */
interface PressLock {
  press: Press
  mutation: object
  /** Its mutation has not ended. */
  pending: boolean
  /** The time of a double click has not passed. */
  recent: boolean
}

let lastPress: Press | undefined
let lock: PressLock | undefined

/** Installs the guard. Call it once, before anything is rendered. */
export function ignoreDoubleClicks(mutations: MutationCache): void {
  // These listeners capture at the window, so they run before React's.
  addEventListener('click', onClick, true)
  addEventListener('submit', onSubmit, true)

  // After the user has typed or chosen something, the next press is deliberate.
  addEventListener('input', unlock, true)

  mutations.subscribe(({ type, mutation }) => {
    if (type === 'added') lockLastPress(mutation)
    if (type !== 'updated' || lock?.mutation !== mutation) return

    const { status } = mutation.state
    if (status === 'success') lock.pending = false
    if (status === 'error' || (!lock.pending && !lock.recent)) unlock()
  })
}

function onClick(event: MouseEvent): void {
  const button =
    event.target instanceof Element ? event.target.closest('button, [role=menuitem]') : null
  if (button && button === lock?.press.button) return ignore(event)

  // A second click may repeat a button that changes nothing, but must not hit what the first has
  // put under the pointer.
  const isSecondClick = event.detail > 1
  if (isSecondClick && lastPress?.button) {
    if (lastPress.startedMutation || button !== lastPress.button) return ignore(event)
  }

  if (button) unlock()
  lastPress = { event, button, startedMutation: false }
}

function onSubmit(event: SubmitEvent): void {
  if (event.target === lock?.press.event.target) return ignore(event)
  lastPress = { event, button: event.submitter, startedMutation: false }
}

function ignore(event: Event): void {
  event.preventDefault()
  event.stopImmediatePropagation()
}

/**
 * Locks the press that started this mutation. That is the last press, if its event is still being
 * handled.
 */
function lockLastPress(mutation: object): void {
  if (!lastPress || lastPress.event.eventPhase === Event.NONE) return

  unlock()
  lastPress.startedMutation = true
  lastPress.button?.setAttribute('aria-disabled', 'true')

  const newLock: PressLock = { press: lastPress, mutation, pending: true, recent: true }
  lock = newLock
  setTimeout(() => {
    newLock.recent = false
    if (lock === newLock && !newLock.pending) unlock()
  }, DOUBLE_CLICK_MS)
}

function unlock(): void {
  lock?.press.button?.removeAttribute('aria-disabled')
  lock = undefined
}
