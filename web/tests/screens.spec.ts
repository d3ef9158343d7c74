// Every screen in both themes and at both widths, and the lists' own controls.
import { expect } from '@playwright/test'
import { checkBothThemes, checkScreen, DESKTOP, PHONE } from './support/accessibility'
import { test } from './support/kiln'
import { html } from './support/model'
import { controls } from './support/page'

for (const viewport of [DESKTOP, PHONE]) {
  test(`every screen passes axe in both themes, ${viewport.width} wide`, async ({ kiln, page }) => {
    const { chat, building, app, editor, tab, press } = controls(page)
    const check = (name: string) => checkBothThemes(page, `${viewport.width}-${name}`)
    await page.setViewportSize(viewport)
    await kiln.start()
    await page.goto(kiln.setupLink)
    await expect(page.getByLabel('Email')).toBeFocused()
    await check('setup')
    await kiln.signIn()
    await expect(page.getByLabel('API key')).toBeVisible()
    await check('first-run')

    await press('Play a scripted example instead')
    await expect(chat).toContainText(/A replay: no model is called.*Version 1/)
    await tab('Preview')
    await expect(app.getByRole('timer')).toHaveText('25:00')
    await check('preview')
    await tab('Code')
    await expect(editor).toContainText('import')
    await check('code')
    await tab('Changes')
    await expect(page.locator('.diff')).toHaveCount(4)
    await check('changes')
    await tab('Output')
    await check('output')

    const { model } = kiln
    model.script('OK')
    await kiln.post('/models', { provider: model.url, name: 'large', edits: 'tags' })
    await page.reload()
    const work =
      '<think>Chime at the end.</think>I will add a chime, with `AudioContext`.\n<install>clsx@2.9.9</install><command>ls src</command>'
    await kiln.sendMessage('Play a chime when a period ends', work, 401, [
      'Adding it now.\n<file path="src/chime.ts">\nexport function chime() {\n',
      '',
    ])
    await expect(chat.getByRole('alert')).toBeVisible()
    await check('failed')
    await press('Try again')
    await expect(building).toContainText('src/chime.ts')
    await check('building')
    await chat.getByRole('link', { name: 'Details' }).last().click()
    await expect(page.getByRole('region', { name: 'Usage' })).toBeVisible()
    await check('run')

    for (const [section, landmark] of [
      ['Runs', 'Replay: a pomodoro timer'],
      ['Models', 'default'],
      ['Projects', 'Version 1'],
    ]) {
      await page.getByRole('link', { name: section, exact: true }).click()
      await expect(page.getByText(landmark)).toBeVisible()
      await check(section.toLowerCase())
    }
    await expect(page.locator('.thumbnail img')).toHaveJSProperty('naturalWidth', 640)
    await press('Account and settings')
    await check('menu')

    for (const [path, landmark] of [
      ['account', 'this browser'],
      ['groups', 'There are no groups yet.'],
      ['audit', 'method: link'],
      ['mail', 'This server sends no mail.'],
    ]) {
      await page.goto(`${kiln.url}/${path}`)
      await expect(page.getByText(landmark)).toBeVisible()
      await check(path)
    }
  })
}

test('projects are searched, renamed and deleted, runs are filtered, and the keyboard is enough', async ({
  kiln,
  page,
}) => {
  const { chat, press } = controls(page)
  const cards = page.locator('.project-card')
  await kiln.startSignedIn()
  await press('Flashcards')
  await expect(page.getByLabel('Describe your app')).toHaveValue(/^A flashcard app/)
  for (const [prompt, reply] of [
    ['Apples', html('<h1>Apples</h1>')],
    ['Pears', 400],
  ] as const) {
    await kiln.createProject(prompt, reply)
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
  await checkScreen(page, 'delete')
  await press('Delete project')
  await expect(cards).toHaveText([/^Apple pie/])

  await press('Account and settings')
  await page.getByRole('menuitemradio', { name: 'Dark' }).click()
  await page.reload()
  await expect(page.locator('body')).toHaveCSS('background-color', 'rgb(19, 18, 17)')
})
