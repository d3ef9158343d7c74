import { expect, test } from 'vitest'
import { Sources } from '../site/sources'
import { emptyVisit, type ExternalRequest, type PageError, type Visit } from '../visit'
import { addOnce } from './findings'
import { judge } from './judge'

const origin = 'https://shop.example.com'
const BLANK = { blank: true, timers: 0, blobBytes: 0, links: [] }
const CHART_SCRIPT = external('https://cdn.jsdelivr.net/npm/chart.js', 'Script')

function external(address: string, type: string): ExternalRequest {
  return { url: new URL(address), type, replaced: false }
}

function thrown(message: string, caught = false): PageError {
  return { message, className: message.split(':')[0] ?? '', frames: [], caught }
}

function findingsOf(visit: Partial<Visit>, isLinked = true, siteOrigin = origin) {
  const sources = new Sources({ origin: siteOrigin, base: '' }, async () => undefined)
  const findings = judge({ ...emptyVisit(), ...visit }, '/', isLinked, sources)
  return findings.filter(({ severity }) => severity !== 'info')
}

function verdictsOf(visit: Partial<Visit>, isLinked = true): string[] {
  return findingsOf(visit, isLinked).map(({ severity, code }) => `${severity} ${code}`)
}

test('an uncaught error fails a page, and a logged one only warns', () => {
  const errors = [thrown('Error: one'), thrown('Error: two', true)]
  expect(verdictsOf({ errors })).toEqual(['error runtime_error', 'warning logged_error'])
})

test('a blank page fails only if something links to it', () => {
  expect(verdictsOf({ page: BLANK })).toEqual(['error blank_page'])
  expect(verdictsOf({ page: BLANK }, false)).toEqual(['warning blank_page'])
})

test("waiting for another host excuses a blank page, but not after the app's own error", () => {
  const waiting = { page: BLANK, external: [external('https://api.example/', 'Fetch')] }
  expect(verdictsOf(waiting)).toEqual(['warning could_not_check'])

  const errors = [thrown('Error: bad', true)]
  expect(verdictsOf({ ...waiting, errors })).toEqual(['warning logged_error', 'error blank_page'])
})

test.each([
  ['ReferenceError: Chart is not defined', 'warning could_not_check'],
  ['Error: Failed to load Chart.js', 'warning could_not_check'],
  ['ReferenceError: renderAll is not defined', 'error runtime_error'],
  ['Error: missing settings', 'error runtime_error'],
])('without the script of Chart.js, "%s" is a %s', (message, verdict) => {
  expect(verdictsOf({ external: [CHART_SCRIPT], errors: [thrown(message)] })).toEqual([verdict])
})

test("an excused name is doubtful unless a missing script's address has it", () => {
  const errors = ['Chart', 'totl'].map((name) => thrown(`ReferenceError: ${name} is not defined`))
  const findings = findingsOf({ external: [CHART_SCRIPT], errors })
  expect(findings.map(({ doubtfulName }) => doubtfulName)).toEqual([undefined, 'totl'])
})

test("a missing device is excused, and a misspelt device's name is not", () => {
  const errors = [
    thrown('Error: no WebGL context'),
    thrown('ReferenceError: WebGPUx is not defined'),
  ]
  expect(verdictsOf({ errors })).toEqual(['warning could_not_check', 'error runtime_error'])
})

test('a missing script fails a page, a missing image warns, and a missing icon is ignored', () => {
  const missing = [
    { url: new URL('/a.js', origin), type: 'Script' },
    { url: new URL('/a.png', origin), type: 'Image' },
    { url: new URL('/favicon.ico', origin), type: 'Other' },
  ]
  expect(verdictsOf({ missing })).toEqual(['error missing_file', 'warning missing_file'])
})

test('an API that needs https is named as the cause only on plain http', () => {
  const errors = [thrown('TypeError: crypto.randomUUID is not a function')]
  const causeAt = (siteOrigin: string) => findingsOf({ errors }, true, siteOrigin)[0]?.cause

  expect(causeAt('http://shop.example.com')).toContain('only on https')
  expect(causeAt('http://shop.localhost:7700')).not.toContain('only on https')
})

test('a fault that several pages share is listed once, at its gravest', () => {
  const findings = findingsOf({ errors: [thrown('Error: bad', true)] })
  for (const caught of [false, true]) {
    for (const finding of findingsOf({ errors: [thrown('Error: bad', caught)] })) {
      addOnce(findings, finding)
    }
  }
  expect(findings.map(({ severity }) => severity)).toEqual(['error'])
})

test("a script of the app's old host is a note, and any other missing script an error", () => {
  const script = (path: string) => ({ url: new URL(path, origin), type: 'Script' })
  expect(verdictsOf({ missing: [script('/_vercel/insights/script.js')] })).toEqual([])
  expect(verdictsOf({ missing: [script('/insights/script.js')] })).toEqual(['error missing_file'])
})
