// Reads a page's errors from the browser's events.
//
// Puppeteer's own `pageerror` and `console` events leave out the class of what was thrown, and
// the place of a syntax error, so these are the DevTools protocol's.
import type { Protocol } from 'puppeteer-core'
import type { Frame } from '../site/sources'
import type { PageError } from '../visit'

type Value = Pick<Protocol.Runtime.RemoteObject, 'className' | 'description' | 'value'>

/** An error that was passed to `console.error`. */
export interface LoggedError {
  error: PageError
  /** The stack of the call, if the error was its first argument, as it is when React logs one. */
  loggedFrom: Frame[]
}

const STACK_LINE = /(https?:\/\/\S+):(\d+):(\d+)\)?$/

/** Returns the error that nothing caught. */
export function thrownError(details: Protocol.Runtime.ExceptionDetails): PageError {
  const { exception, text, stackTrace, url = '', lineNumber, columnNumber } = details
  const frames = [...(stackTrace?.callFrames ?? []), { url, lineNumber, columnNumber }]
  return pageError(exception ?? { value: text }, frames, false)
}

/** Returns the error in a call to the console, if it is `console.error` and has one. */
export function loggedError(call: Protocol.Runtime.ConsoleAPICalledEvent): LoggedError | undefined {
  const value = call.args.find(({ subtype }) => subtype === 'error')
  if (call.type !== 'error' || !value) return undefined

  const [first] = call.args
  // React Router has then put its error screen in the place of the app.
  const isFromRouter = String(first?.value).startsWith('React Router caught')
  return {
    error: pageError(value, [], !isFromRouter),
    loggedFrom: first === value ? (call.stackTrace?.callFrames ?? []) : [],
  }
}

function pageError(thrown: Value, frames: Frame[], caught: boolean): PageError {
  const [message = '', ...stack] = (thrown.description ?? String(thrown.value)).split(/\n\s+at /)

  // An error's own stack is where it was made, which says more than where a framework rethrew it.
  const ownFrames: Frame[] = []
  for (const line of stack) {
    const [, url, row, column] = STACK_LINE.exec(line) ?? []
    if (url) ownFrames.push({ url, lineNumber: Number(row) - 1, columnNumber: Number(column) - 1 })
  }
  return { message, className: thrown.className ?? '', frames: [...ownFrames, ...frames], caught }
}
