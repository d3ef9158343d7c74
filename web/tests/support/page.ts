// Locators and actions that many tests share.
import type { Page } from '@playwright/test'

/** Opens the menu of the button `menu`, and clicks one of its items. */
export async function chooseMenuItem(page: Page, menu: string, item: string) {
  await controls(page).press(menu)
  await page.getByRole('menuitem', { name: item, exact: true }).click()
}

/** Returns the parts of a project's screen, and shortcuts to click tabs and buttons. */
export function controls(page: Page) {
  return {
    chat: page.getByRole('region', { name: 'Conversation' }),
    building: page.getByRole('group', { name: 'Building' }),
    app: page.frameLocator('iframe[title=Preview]'),
    editor: page.getByRole('textbox', { name: /^Code of/ }),
    tab: (name: string) => page.getByRole('tab', { name }).click(),
    press: (name: string) => page.getByRole('button', { name, exact: true }).click(),
  }
}

/** Returns the API's address for the project that is open. */
export function projectApi(target: Page) {
  return target.url().replace('/projects', '/api/v1/projects')
}
