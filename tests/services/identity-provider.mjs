// A real OpenID Connect provider on loopback, for the Rust and the browser tests.
//
// It prints its issuer, and ends when its standard input does. Its client is `appkiln`, with the
// secret `made-up secret+/=`. A person signs in with any password. Tests set it up over HTTP:
//
//   PUT /test/client {redirectUri, refresh?, claimsInIdToken?}   starts it, anew with new keys
//   PUT /test/accounts/LOGIN {email, email_verified, name, groups}
//   DELETE /test/accounts/LOGIN
import { generateKeyPairSync, randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
import { json, text } from 'node:stream/consumers'
import Provider from 'oidc-provider'

const accounts = new Map()
let provider

function createProvider({ redirectUri, refresh = false, claimsInIdToken = false }) {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 })

  return new Provider(issuer, {
    clients: [
      {
        client_id: 'appkiln',
        client_secret: 'made-up secret+/=',
        redirect_uris: [redirectUri],
        grant_types: ['authorization_code', 'refresh_token'],
      },
    ],
    jwks: { keys: [{ ...privateKey.export({ format: 'jwk' }), kid: randomUUID() }] },
    cookies: { keys: ['made-up'] },
    claims: { email: ['email', 'email_verified'], profile: ['name'], groups: ['groups'] },
    conformIdTokenClaims: !claimsInIdToken,
    features: { devInteractions: { enabled: false } },
    pkce: { required: () => true },
    issueRefreshToken: () => refresh,
    rotateRefreshToken: true,
    expiresWithSession: () => false,
    ttl: Object.fromEntries(
      ['AccessToken', 'Grant', 'IdToken', 'Interaction', 'RefreshToken', 'Session'].map((name) => [
        name,
        3600,
      ]),
    ),
    findAccount: (_, login) =>
      accounts.has(login)
        ? { accountId: login, claims: () => ({ sub: login, ...accounts.get(login) }) }
        : undefined,
  })
}

// The package's own login page loads a font from another site, so this one stands in for it.
async function interact(request, response) {
  const { prompt, params, session } = await provider.interactionDetails(request, response)

  if (prompt.name === 'consent') {
    const grant = new provider.Grant({ accountId: session.accountId, clientId: params.client_id })
    grant.addOIDCScope(params.scope)
    const consent = { grantId: await grant.save() }
    return provider.interactionFinished(request, response, { consent })
  }

  if (request.method === 'POST') {
    const accountId = new URLSearchParams(await text(request)).get('login')
    const result = accounts.has(accountId) ? { login: { accountId } } : { error: 'access_denied' }
    return provider.interactionFinished(request, response, result)
  }

  response.setHeader('content-type', 'text/html')
  response.end(`<!doctype html><html lang="en"><title>Company sign-in</title>
    <link rel="icon" href="data:,"><main><h1>Company sign-in</h1>
    <form method="post"><label>Login <input name="login"></label><button>Continue</button></form>`)
}

async function handle(request, response) {
  const [, first, resource, login] = request.url.split('/')
  if (first === 'interaction') return interact(request, response)
  if (first !== 'test') return provider.callback()(request, response)

  if (resource === 'client') provider = createProvider(await json(request))
  else if (request.method === 'PUT') accounts.set(login, await json(request))
  else accounts.delete(login)
  response.end()
}

const server = createServer((request, response) =>
  handle(request, response).catch((error) => response.writeHead(500).end(String(error))),
)
await new Promise((listening) => server.listen(0, '127.0.0.1', listening))
const issuer = `http://127.0.0.1:${server.address().port}`

console.log(issuer)
process.stdin.on('end', () => process.exit()).resume()
