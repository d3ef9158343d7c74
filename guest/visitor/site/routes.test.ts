import { expect, test } from 'vitest'
import { pathWithinApp, routesOf } from './routes'

const origin = 'https://shop.example.com'
const site = { origin, base: '' }

test('a link to a page of the app is a route, with its query', () => {
  const links = ['/about', `${origin}/items/7?tab=2`, '/docs/index.html', '/a.html', '/v1.2']
  expect(routesOf(links, site)).toEqual(['/about', '/items/7?tab=2', '/docs/', '/a.html', '/v1.2'])
})

test('other hosts, files, sign-in routes and broken addresses are no routes', () => {
  const links = ['https://example.com/', '/report.pdf', '/_auth/sign-in', 'mailto:a@b.c', 'http://']
  expect(routesOf(links, site)).toEqual([])
})

test("only a hash router's fragment makes another route", () => {
  expect(routesOf(['/#/play', '/#prices', '/#/'], site)).toEqual(['/#/play', '/', '/'])
})

test('the base path is removed only as a whole segment', () => {
  const within = (path: string): string => pathWithinApp(new URL(path, origin), '/shop')
  expect(['/shop', '/shop/cart', '/shopping'].map(within)).toEqual(['/', '/cart', '/shopping'])
})
