// The `identity` fixture: a real OpenID Connect provider.
import type { Page } from '@playwright/test'
import { test as base, type Kiln } from './kiln'
import { startService } from './service'

interface Claims {
  email?: string
  email_verified?: boolean
  name?: string
  groups?: string[]
}

export class IdentityProvider {
  readonly issuer: string
  /** The `[oidc]` section for this provider. More of its keys may be appended. */
  readonly settings: string

  constructor(issuer: string) {
    this.issuer = issuer
    this.settings = [
      '[oidc]',
      `issuer = '${issuer}'`,
      "client_id = 'appkiln'",
      "client_secret = 'made-up secret+/='",
      "allowed_domains = ['example.com']",
      "name = 'Acme ID'",
    ].join('\n')
  }

  /** Registers a server that has started as the provider's client. */
  register(kiln: Kiln) {
    return this.put('client', { redirectUri: `${kiln.url}/api/v1/auth/oidc/callback` })
  }

  /** Creates or replaces an account. Unless told, its address is `LOGIN@example.com`, verified. */
  setAccount(login: string, claims: Claims = {}) {
    const defaults = { email: `${login}@example.com`, email_verified: true, groups: [] }
    return this.put(`accounts/${login}`, { ...defaults, ...claims })
  }

  /** Signs in from a screen that offers single sign-on. The provider denies an unknown login. */
  async signIn(page: Page, login: string) {
    // The provider would otherwise remember who signed in last, and ask nothing.
    await page.context().clearCookies({ name: /^_session/ })
    await this.switchAccount(page, login)
  }

  /** Signs in while the provider still remembers someone, so it asks only if it is told to. */
  async switchAccount(page: Page, login: string) {
    await page.getByRole('link', { name: 'Sign in with Acme ID' }).click()
    await page.getByLabel('Login').fill(login)
    await page.getByRole('button', { name: 'Continue' }).click()
  }

  private async put(route: string, body: object) {
    const request = { method: 'PUT', body: JSON.stringify(body) }
    const response = await fetch(`${this.issuer}/test/${route}`, request)
    if (!response.ok) throw new Error(await response.text())
  }
}

/**
 * The `kiln` test with an `identity` fixture. Start the server with `identity.settings`, and then
 * call `identity.register`.
 */
export const test = base.extend<{ identity: IdentityProvider }>({
  identity: async ({ kiln }, use) => {
    const { line: issuer, stop } = await startService('identity-provider')
    kiln.expectedErrors.push(new RegExp(`^a request to ${issuer}/`))
    await use(new IdentityProvider(issuer))
    await stop()
  },
})
