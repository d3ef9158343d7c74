// A member's own way back in after forgetting their password.
import { expect } from '@playwright/test'
import { checkBothWidths } from '../support/accessibility'
import { EMAIL } from '../support/kiln'
import { test } from '../support/mail'
import { controls } from '../support/page'

test('a member resets their password by mail', async ({ kiln, mail }) => {
  await kiln.startSignedIn(mail.settings)
  const visitor = await kiln.newVisitor()
  const { press } = controls(visitor)
  await visitor.goto(kiln.url)
  await press('Forgot your password?')
  await expect(visitor).toHaveTitle('Reset your password · appkiln')
  await expect(visitor.locator('link[rel=icon]')).toHaveAttribute('href', '/icon.svg')
  await checkBothWidths(visitor, 'forgot-password')
  await visitor.getByLabel('Email').fill(EMAIL)
  await press('Send the link')
  await expect(visitor.getByRole('status')).toContainText('Check your mail')

  await visitor.goto((await mail.next(EMAIL)).link)
  await visitor.getByLabel('Password').fill('another made-up password')
  await press('Set password')
  await expect(visitor.getByLabel('Describe your app')).toBeVisible()
})
