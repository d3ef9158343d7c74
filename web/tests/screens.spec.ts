// Every screen in both themes and at both widths, and the lists' own controls.
import { expect, parts, test } from './kiln'
import { html } from './model'

for (const [colorScheme, width] of [
  ['light', 1360],
  ['dark', 1360],
  ['light', 375],
  ['dark', 375],
] as const) {
  test(`every screen passes axe: ${colorScheme}, ${width} wide`, async ({ kiln, page }) => {
    const { chat, building, app, editor, tab, press } = parts(page)
    const inspect = (name: string) => kiln.inspect(`${colorScheme}-${width}-${name}`)
    const phone = width < 800
    await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' })
    await page.setViewportSize({ width, height: phone ? 740 : 820 })
    await kiln.start()
    await page.goto(kiln.setupLink)
    await expect(page.getByLabel('Email')).toBeFocused()
    await inspect('setup')
    await kiln.signIn()
    await expect(page.getByLabel('API key')).toBeVisible()
    await inspect('first-run')

    await press('Play a scripted example instead')
    await expect(chat).toContainText(/A replay: no model is called.*Version 1/)
    await tab('Preview')
    await expect(app.getByRole('timer')).toHaveText('25:00')
    await inspect('preview')
    await tab('Code')
    await expect(editor).toContainText('import')
    await inspect('code')
    await tab('Changes')
    await expect(page.locator('.diff')).toHaveCount(4)
    await inspect('changes')
    await tab('Output')
    await inspect('output')

    const { model } = kiln
    model.script('OK')
    await page.request.post(`${kiln.url}/api/v1/models`, {
      data: { provider: model.url, name: 'large', edits: 'tags' },
      headers: { origin: kiln.url },
    })
    await page.reload()
    const work =
      '<think>Chime at the end.</think>I will add a chime, with `AudioContext`.\n<install>clsx@2.9.9</install><command>ls src</command>'
    await kiln.say('Play a chime when a period ends', work, 401, [
      'Adding it now.\n<file path="src/chime.ts">\nexport function chime() {\n',
      '',
    ])
    await expect(chat.getByRole('alert')).toBeVisible()
    await inspect('failed')
    await press('Try again')
    await expect(building).toContainText('src/chime.ts')
    await inspect('building')
    await chat.getByRole('link', { name: 'Details' }).last().click()
    await expect(page.getByRole('region', { name: 'Usage' })).toBeVisible()
    await inspect('run')

    for (const [section, landmark] of [
      ['Runs', 'Replay: a pomodoro timer'],
      ['Models', 'default'],
      ['Projects', 'Version 1'],
    ]) {
      await page.getByRole('link', { name: section, exact: true }).click()
      await expect(page.getByText(landmark)).toBeVisible()
      await inspect(section.toLowerCase())
    }
    await expect(page.locator('.thumbnail img')).toHaveJSProperty('naturalWidth', 640)
    await press('Account and settings')
    await inspect('menu')
  })
}

test('projects are searched, renamed and deleted, runs are filtered, and the keyboard is enough', async ({
  kiln,
  page,
}) => {
  const { chat, press } = parts(page)
  const cards = page.locator('.project-card')
  await kiln.enter()
  await press('Flashcards')
  await expect(page.getByLabel('Describe your app')).toHaveValue(/^A flashcard app/)
  for (const [prompt, reply] of [
    ['Apples', html('<h1>Apples</h1>')],
    ['Pears', 400],
  ] as const) {
    await kiln.begin(prompt, reply)
    await expect(chat.getByRole('link', { name: 'Details' })).toBeVisible()
    await page.getByRole('link', { name: 'your projects' }).click()
  }
  await page.getByRole('link', { name: 'Runs' }).click()
  const runs = page.getByRole('list', { name: 'Runs' }).getByRole('link')
  await expect(runs).toHaveText([/Pears/, /Apples/])
  await page.getByLabel('Status').selectOption('succeeded')
  await expect(runs).toHaveText([/Apples/])
  await page.getByLabel('Kind').selectOption('edit')
  await expect(page.getByText('No run matches')).toBeVisible()

  await page.goBack()
  await page.getByLabel('Search projects').fill('app')
  await expect(cards).toHaveText([/^Apples/])
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key)
  await expect(page.getByRole('menuitem', { name: 'Rename' })).toBeFocused()
  await page.keyboard.press('Enter')
  await expect(page.getByLabel('Name', { exact: true })).toBeFocused()
  await page.keyboard.type('Apple pie\n')
  await expect(cards).toHaveText([/^Apple pie/])

  await page.getByLabel('Search projects').fill('')
  await press('More for Pears')
  await page.getByRole('menuitem', { name: 'Delete' }).click()
  await expect(page.getByRole('button', { name: 'Cancel' })).toBeFocused()
  await kiln.inspect('delete')
  await press('Delete project')
  await expect(cards).toHaveText([/^Apple pie/])

  await press('Account and settings')
  await page.getByRole('menuitemradio', { name: 'Dark' }).click()
  await page.reload()
  await expect(page.locator('body')).toHaveCSS('background-color', 'rgb(19, 18, 17)')
})
