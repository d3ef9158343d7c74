// What `useChat` does, with the class that it is built on. It prints a JSON line at each point that the test looks at.
import { AbstractChat, DefaultChatTransport } from 'ai'

const [api, token, image] = process.argv.slice(2)

class Chat extends AbstractChat {
  constructor(messages = []) {
    const state = {
      status: 'ready',
      messages,
      pushMessage: (message) => state.messages.push(message),
      popMessage: () => state.messages.pop(),
      replaceMessage: (index, message) => (state.messages[index] = structuredClone(message)),
      snapshot: (value) => structuredClone(value),
    }
    super({
      state,
      transport: new DefaultChatTransport({ api, headers: { authorization: `Bearer ${token}` } }),
    })
  }

  tell() {
    console.log(
      JSON.stringify({ status: this.status, error: this.error?.message, messages: this.messages }),
    )
  }

  async saying(words) {
    while (!this.lastMessage?.parts.some((part) => part.text?.includes(words)))
      await new Promise((on) => setTimeout(on, 10))
  }
}

const chat = new Chat()
await chat.sendMessage({
  text: 'A page',
  files: [{ type: 'file', mediaType: 'image/png', url: image }],
})
chat.tell()

// The page is closed in mid-reply, and opened again.
const sending = chat.sendMessage({ text: 'Change it' })
await chat.saying('Changing')
await chat.stop()
await sending
const reopened = new Chat(chat.messages.slice(0, -1))
const resuming = reopened.resumeStream()
await reopened.saying('Changing')
reopened.tell()
await resuming
reopened.tell()

await reopened.resumeStream()
await reopened.sendMessage({ text: 'Once more' })
reopened.tell()
