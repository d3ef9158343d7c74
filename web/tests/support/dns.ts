// A DNS server on the loopback address, which knows one TXT record at most.
import dgram from 'node:dgram'
import { once } from 'node:events'
import { test as base } from './kiln'

interface Dns {
  address: string
  record?: { name: string; value: string }
}

function buildResponse(query: Buffer, record: Dns['record']) {
  const labels = []
  let end = 12
  for (; query[end] > 0; end += query[end] + 1) {
    labels.push(query.toString('latin1', end + 1, end + 1 + query[end]))
  }

  const value = record?.name === labels.join('.').toLowerCase() ? record.value : undefined
  const header = Buffer.from([query[0], query[1], 0x81, 0x80, 0, 1, 0, value ? 1 : 0, 0, 0, 0, 0])

  // The question's name by a pointer, type TXT, class IN and no time to live.
  const found = value
    ? [0xc0, 12, 0, 16, 0, 1, 0, 0, 0, 0, 0, value.length + 1, value.length, ...Buffer.from(value)]
    : []
  return Buffer.concat([header, query.subarray(12, end + 5), Buffer.from(found)])
}

/** The `kiln` test with a `dns` fixture. Set its `record` to publish one. */
export const test = base.extend<{ dns: Dns }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  dns: async ({}, use) => {
    const socket = dgram.createSocket('udp4')
    await once(socket.bind(0, '127.0.0.1'), 'listening')
    const dns: Dns = { address: `127.0.0.1:${socket.address().port}` }
    socket.on('message', (query, { port, address }) =>
      socket.send(buildResponse(query, dns.record), port, address),
    )

    await use(dns)
    socket.close()
  },
})
