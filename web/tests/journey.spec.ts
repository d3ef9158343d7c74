// A new user's way through the product, from the first start.
import { expect } from '@playwright/test'
import { checkScreen } from './support/accessibility'
import { EMAIL, test } from './support/kiln'
import { file } from './support/model'
import { controls } from './support/page'

const app = (label: string) => `import { useState } from 'react'

export default function App() {
  const [count, setCount] = useState(0)
  return (
    <main>
      <h1>Counter {count}</h1>
      <button onClick={() => setCount(count + 1)}>${label}</button>
    </main>
  )
}`

test('from the first start to a build, a reload, a stop, a manual edit and click-to-edit', async ({
  kiln,
  page,
  context,
}) => {
  const { chat, building, app: preview, editor, tab, press } = controls(page)
  const { model } = kiln
  let sockets = 0
  page.on('websocket', () => sockets++)

  await test.step('the link makes the administrator, who adds a model', async () => {
    await kiln.start()
    await page.goto(kiln.setupLink)
    await kiln.signIn()
    await page.getByLabel('Provider').selectOption('openai-chat')
    await page.getByLabel('Base URL').fill(model.url)
    await page.getByLabel('API key').fill('made-up-key')
    await press('Continue')
    await page.getByRole('combobox', { name: 'Model' }).selectOption('small')
    await page.getByLabel('cannot call tools').check()
    model.script('OK')
    await press('Test and save')
    await expect(page.getByLabel('Describe your app')).toBeVisible()
    await expect(page.getByLabel('Model', { exact: true })).toHaveValue('small')
    expect(page.url()).toBe(`${kiln.url}/`)
  })

  await test.step('a reload and a second tab pick up in mid-file, with nothing doubled', async () => {
    const [before, after] =
      `<think>A plan.</think>I will build a **counter**.\n${file('src/App.tsx', app('Add'))}It is ready.`.split(
        '  return (',
      )
    model.script('{"title": "A counter"}', [before, `  return (${after}`])
    await page.getByLabel('Describe your app').fill('A counter')
    await page.keyboard.press('Enter')
    await expect(building).toContainText('Writing src/App.tsx')
    await page.reload()
    const second = await context.newPage()
    await second.goto(page.url())
    await expect(controls(second).building).toContainText('Writing src/App.tsx')
    await tab('Code')
    await expect(editor).toContainText('useState(0)')
    await expect(editor).not.toContainText('<main>')
    await checkScreen(page, 'writing')

    model.release()
    await expect(editor).toContainText('</main>')
    for (const each of [controls(second).chat, chat]) {
      await expect(each).toContainText(/Version 1 · .* s · 3K tokens/)
      await expect(each.getByText('I will build a counter.')).toHaveCount(1)
      await expect(each.getByText('It is ready.')).toHaveCount(1)
    }
    await second.close()
    await expect(chat.locator('strong')).toHaveText('counter')
    await expect(chat.getByText('A plan.')).toBeHidden()
    await chat.getByText('Thinking').click()
    await expect(chat.getByText('A plan.')).toBeVisible()
    expect(model.requests[1].key).toBe('Bearer made-up-key')
    await tab('Output')
    await expect(page.getByRole('region', { name: 'Output' })).toContainText(
      "Built the app's own files",
    )
    await tab('Preview')
    await preview.getByRole('button', { name: 'Add' }).click()
    await expect(preview.getByRole('heading')).toHaveText('Counter 1')
  })

  await test.step('a stopped run leaves the app alone, and can be tried again', async () => {
    await kiln.sendMessage(
      'Make it loud',
      ['<file path="src/App.tsx">\nexport default', ''],
      'It is loud enough.',
    )
    await expect(building).toContainText('Writing src/App.tsx')
    await press('Stop')
    await expect(chat).toContainText(/discarded.*Stopped/)
    await expect(preview.getByRole('heading')).toHaveText('Counter 1')
    await press('Try again')
    await expect(chat).toContainText('It is loud enough.No changes')
    expect(model.requests.at(-1)!.lastMessage).toMatch(/Make it loud$/)
  })

  await test.step('a manual edit is a run with a diff', async () => {
    await tab('Code')
    await page.getByLabel('Search files').fill('setcount(')
    await page.getByRole('button', { name: 'src/App.tsx:8' }).click()
    await editor.fill(app('Plus'))
    await page.keyboard.press('Control+s')
    await expect(chat).toContainText(/Edited src\/App.tsx.*Version 2/)
    await expect(editor).toContainText('Plus')
    await expect(page.getByRole('button', { name: 'Save', exact: true })).toBeDisabled()
    await chat.getByRole('button', { name: 'Changes' }).last().click()
    await expect(page.locator('.cm-deletedChunk').first()).toContainText('Add')
    await expect(page.locator('.cm-changedLine').first()).toContainText('Plus')
    await checkScreen(page, 'diff')
  })

  await test.step('a picked element goes to the model with its place in the source', async () => {
    await tab('Preview')
    await expect(preview.getByRole('button')).toHaveText('Plus')
    await press('Pick an element to change')
    await preview.getByRole('button').click()
    await expect(page.locator('.attachment')).toContainText('<button> “Plus”src/App.tsx:8')
    await expect(preview.getByRole('heading')).toHaveText('Counter 0')
    await checkScreen(page, 'picked')
    await kiln.sendMessage(
      'Call it More',
      '<edit path="src/App.tsx"><find>Plus</find><replace>More</replace></edit>',
    )
    await expect(preview.getByRole('button')).toHaveText('More')
    expect(model.requests.at(-1)!.lastMessage).toContain(
      'Call it More\n\nThis is about the element <button> “Plus” at src/App.tsx:8.',
    )
    expect(sockets, 'one before the reload, and one after it for all five runs').toBe(2)
  })

  await test.step('the link works once, and the password after it', async () => {
    await press('Account and settings')
    await expect(page.getByRole('menu')).toContainText(EMAIL)
    await page.getByRole('menuitem', { name: 'Sign out' }).click()
    await expect(page.getByRole('heading', { name: 'Sign in' })).toBeVisible()
    const data = {
      token: kiln.setupLink.split('#')[1],
      email: 'second@example.com',
      password: 'another password',
    }
    expect(
      (
        await page.request.post(`${kiln.url}/api/v1/setup`, { data, headers: { origin: kiln.url } })
      ).status(),
    ).toBe(409)
    await page.goto(kiln.setupLink)
    await expect(page.getByText('This link has been used.')).toBeVisible()
    kiln.expectedErrors.push(/401 .*\/session$/)
    await kiln.signIn('a wrong password')
    await expect(page.getByRole('alert')).toContainText('password is wrong')
    await kiln.signIn()
    await expect(page.getByRole('link', { name: /A counter Version 3/ })).toBeVisible()
  })
})
