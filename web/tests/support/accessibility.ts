// Checks screens with axe. With APPKILN_SCREENSHOTS set, it also saves a picture of each there.
import fs from 'node:fs'
import { createRequire } from 'node:module'
import { expect, type Page } from '@playwright/test'
import type { AxeResults, RunOptions } from 'axe-core'

/** The minified build, which a page compiles faster. */
const AXE_SOURCE = fs.readFileSync(
  createRequire(import.meta.url).resolve('axe-core/axe.min.js'),
  'utf8',
)

/** The only rules that a change of theme can affect. */
const COLOR_RULES = ['color-contrast', 'link-in-text-block']

export const PHONE = { width: 375, height: 740 }
export const DESKTOP = { width: 1360, height: 820 }

/** Fails on a serious axe finding or on sideways scrolling. */
export async function checkScreen(page: Page, name: string, runOnly?: string[]) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(`${AXE_SOURCE}; undefined`)

  // Most of a scan's time goes into describing the elements that pass, so only violations are asked
  // for.
  const options: RunOptions = { iframes: false, resultTypes: ['violations'], runOnly }
  const violations = await page.evaluate<AxeResults['violations']>(
    `axe.run(${JSON.stringify(options)}).then(({ violations }) => violations)`,
  )
  const findings = violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))
  expect.soft(findings, name).toEqual([])

  const fits = await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)
  expect.soft(fits, `${name} needs no sideways scrolling`).toBe(true)

  const folder = process.env.APPKILN_SCREENSHOTS
  if (folder) await page.screenshot({ path: `${folder}/${name}.png` })
}

/** Checks a screen's colours in the dark theme, and all of it in the light one, where it stays. */
export async function checkBothThemes(page: Page, name: string) {
  await page.emulateMedia({ colorScheme: 'dark' })
  await checkScreen(page, `${name}-dark`, COLOR_RULES)

  await page.emulateMedia({ colorScheme: 'light' })
  await checkScreen(page, `${name}-light`)
}

/** Checks a screen on a phone, and then on a light desktop, where it stays. */
export async function checkBothWidths(
  page: Page,
  name: string,
  phoneTheme: 'light' | 'dark' = 'light',
) {
  await page.setViewportSize(PHONE)
  await page.emulateMedia({ colorScheme: phoneTheme })
  await checkScreen(page, `${name}-phone`)

  await page.setViewportSize(DESKTOP)
  await page.emulateMedia({ colorScheme: 'light' })
  await checkScreen(page, `${name}-desktop`)
}
