// The official MCP client, which makes the call that each line of stdin names and prints its result as a line.
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { createInterface } from 'node:readline'

const client = new Client({ name: 'test', version: '1' })
await client.connect(
  new StdioClientTransport({ command: process.argv[2], args: ['mcp'], env: process.env }),
)
for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line)
  const progress = []
  const onprogress = ({ message }) => progress.push(message)
  const asked = call.name ? client.callTool(call, undefined, { onprogress }) : client.listTools()
  const result = await asked.catch((error) => ({
    isError: true,
    content: [{ text: error.message }],
  }))
  console.log(JSON.stringify({ ...result, progress }))
}
await client.close()
