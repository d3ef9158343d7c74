// Tests which pages are rendered ahead of time.
import { expect, test } from 'vitest'
import { linkedRoutes, redirectPage, savePages } from './pages'

test('only links to pages of the app are followed', () => {
  const html = `<link href="/a.css"><a class="x" href="/base/a/?q=1#top"></a><a href="/base"></a>
    <a href="//other.test/b"></a><a href="https://other.test/c"></a><a href="/base/cv.pdf"></a>`
  expect(linkedRoutes(html, '/base')).toEqual(['/a', '/'])
})

test('a page that fails is reported, and the others are still saved', async () => {
  const saved: string[] = []
  const failed = await savePages(['/bad', '/'], '', async (route) => {
    if (route === '/bad') throw new Error('no database')
    saved.push(route)
    return '<a href="/next"></a><a href="/"></a>'
  })

  expect(saved).toEqual(['/', '/next'])
  expect(failed).toEqual([{ route: '/bad', reason: 'no database' }])
})

test('endless links come to an end, and the report says so', async () => {
  let day = 0
  const failed = await savePages(['/'], '', async () => `<a href="/day/${++day}"></a>`)
  expect(failed).toEqual([{ route: '/day/500', reason: expect.stringContaining('500 pages') }])
})

test('a redirect does not name the address at which the app was rendered', () => {
  expect(redirectPage('http://localhost:3000/login?a=1&b=2')).toContain('url=/login?a=1&amp;b=2"')
  expect(redirectPage('https://other.test/x')).toContain('url=https://other.test/x"')
})
