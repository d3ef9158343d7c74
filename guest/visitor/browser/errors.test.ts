import type { Protocol } from 'puppeteer-core'
import { expect, test } from 'vitest'
import { loggedError, thrownError } from './errors'

const url = 'https://shop.example.com/app.js'
const error: Protocol.Runtime.RemoteObject = {
  type: 'object',
  subtype: 'error',
  className: 'TypeError',
  description: `TypeError: bad\n    at render (${url}:3:7)\n    at <anonymous>`,
}

function logged(type: 'error' | 'warning', ...args: Protocol.Runtime.RemoteObject[]) {
  return loggedError({ type, args, executionContextId: 1, timestamp: 0 })
}

test("an error's own stack comes before the place where it was thrown", () => {
  const thrownAt = { url, lineNumber: 9, columnNumber: 0 }
  expect(thrownError({ exceptionId: 1, text: 'Uncaught', exception: error, ...thrownAt })).toEqual({
    message: 'TypeError: bad',
    className: 'TypeError',
    frames: [{ url, lineNumber: 2, columnNumber: 6 }, thrownAt],
    caught: false,
  })
})

test('only an error object that is passed to console.error counts as logged', () => {
  expect(logged('error', error)?.error.caught).toBe(true)
  expect(logged('warning', error)).toBeUndefined()
  expect(logged('error', { type: 'string', value: 'bad' })).toBeUndefined()
})

test('an error that React Router logs was not caught by the app', () => {
  const preface = { type: 'string', value: 'React Router caught the following error' } as const
  expect(logged('error', preface, error)?.error.caught).toBe(false)
})
