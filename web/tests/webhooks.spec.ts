// The administrator's webhooks.
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { expect, parts, test } from './kiln'

test('a webhook is added, tested and deleted', async ({ kiln, page }) => {
  const receiver = createServer((_, response) => response.end()).listen(0, '127.0.0.1')
  await once(receiver.unref(), 'listening')
  const { press } = parts(page)
  await kiln.enter()
  await press('Account and settings')
  await page.getByRole('menuitem', { name: 'Webhooks' }).click()
  await page
    .getByLabel('Address')
    .fill(`http://127.0.0.1:${(receiver.address() as AddressInfo).port}/hook`)
  await page.getByLabel('Succeeds').uncheck()
  await press('Add webhook')
  await expect(page.getByRole('textbox', { name: 'Its signing secret' })).toHaveValue(/^whsec_/)
  await expect(page.getByText(/^run.failed, run.cancelled, run.waiting/)).toBeVisible()
  await press('Send a test')
  await expect(page.getByRole('row', { name: /ping.*delivered/ })).toBeVisible()
  await kiln.inspect('webhooks-1360')
  await page.setViewportSize({ width: 375, height: 740 })
  await kiln.inspect('webhooks-375')
  await press('Delete')
  await press('Delete webhook')
  await expect(page.getByText('There are no webhooks yet.')).toBeVisible()
  receiver.close()
})
