// A real SMTP server on loopback, for the Rust and the browser tests.
//
// It prints its SMTP port and its HTTP address, and ends when its standard input does. It wants the
// user `appkiln` and the password `made-up`. Given the files of a key and a certificate as
// arguments, it takes those only after STARTTLS. Otherwise it offers no encryption.
//
//   GET /messages      what it has received: [{from, to, subject, text, encrypted}]
//   PUT /refuse/CODE   answers every recipient with this code from now on, or accepts them with 0
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { simpleParser } from 'mailparser'
import { SMTPServer } from 'smtp-server'

const [key, cert] = process.argv.slice(2).map((file) => readFileSync(file))
const messages = []
let refusal = 0

const smtp = new SMTPServer({
  ...(key ? { key, cert } : { disabledCommands: ['STARTTLS'], allowInsecureAuth: true }),
  disableReverseLookup: true,
  onAuth({ username, password }, _, done) {
    if (username === 'appkiln' && password === 'made-up') done(null, { user: username })
    else done(new Error('Wrong password'))
  },
  onRcptTo(_, __, done) {
    done(refusal ? Object.assign(new Error('Refused'), { responseCode: refusal }) : null)
  },
  async onData(stream, { envelope, secure }, done) {
    const { from, subject, text } = await simpleParser(stream)
    const to = envelope.rcptTo.map(({ address }) => address).join()
    messages.push({ from: from.value[0].address, to, subject, text, encrypted: secure })
    done()
  },
})
// A client that hangs up is no reason to stop.
smtp.on('error', () => {})

const http = createServer((request, response) => {
  if (request.method === 'PUT') refusal = Number(request.url.split('/').pop())
  response.end(JSON.stringify(messages))
})

await new Promise((listening) => smtp.listen(0, '127.0.0.1', listening))
await new Promise((listening) => http.listen(0, '127.0.0.1', listening))

console.log(`${smtp.server.address().port} http://127.0.0.1:${http.address().port}`)
process.stdin.on('end', () => process.exit()).resume()
