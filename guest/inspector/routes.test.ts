// Tests how routes are read from a script.
import { parse } from '@babel/parser'
import type { File } from '@babel/types'
import { expect, test } from 'vitest'
import { declaredRoutes, usesHashRouter } from './routes'

function tree(code: string): File {
  return parse(code, { sourceType: 'module', plugins: ['jsx'] })
}

test('nested routes are joined, and those with parameters are left out', () => {
  const code = `<Routes>
    <Route path="shop"><Route path="cart" /><Route path=":id" /></Route>
    <Route path="*" />
  </Routes>`
  expect(declaredRoutes(tree(code))).toEqual(['/shop', '/shop/cart'])
})

test('an object with a path is a route only if it has something to show', () => {
  const code = "createBrowserRouter([{ path: 'about', element }]); f({ path: '/menu', label })"
  expect(declaredRoutes(tree(code))).toEqual(['/about'])
})

test('outside a router only an absolute path is a route', () => {
  const code = "[{ path: 'a', element }, { path: '/b', element }]"
  expect(declaredRoutes(tree(code))).toEqual(['/b'])
})

test('a hash router is recognised under any local name', () => {
  expect(usesHashRouter(tree("import { HashRouter as Router } from 'react-router'"))).toBe(true)
  expect(usesHashRouter(tree("import { BrowserRouter } from 'react-router'"))).toBe(false)
})
