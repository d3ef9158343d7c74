// The administrator's webhooks.
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { expect } from '@playwright/test'
import { checkBothWidths } from './support/accessibility'
import { test } from './support/kiln'
import { chooseMenuItem, controls } from './support/page'

test.use({ browserCheck: false })

test('a webhook is added, tested and deleted', async ({ kiln, page }) => {
  const receiver = createServer((_, response) => response.end()).listen(0, '127.0.0.1')
  await once(receiver.unref(), 'listening')
  const { press } = controls(page)
  await kiln.startSignedIn()
  await chooseMenuItem(page, 'Account and settings', 'Webhooks')
  await page
    .getByLabel('Address')
    .fill(`http://127.0.0.1:${(receiver.address() as AddressInfo).port}/hook`)
  await page.getByLabel('Succeeds').uncheck()
  await press('Add webhook')
  await expect(page.getByRole('textbox', { name: 'Its signing secret' })).toHaveValue(/^whsec_/)
  await expect(page.getByText(/^run.failed, run.cancelled, run.waiting/)).toBeVisible()
  await press('Send a test')
  await expect(page.getByRole('row', { name: /ping.*delivered/ })).toBeVisible()
  await checkBothWidths(page, 'webhooks')
  await press('Delete')
  await press('Delete webhook')
  await expect(page.getByText('There are no webhooks yet.')).toBeVisible()
  receiver.close()
})
