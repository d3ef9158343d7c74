// Git: connecting, pushing, pulling and parting ways, against a real git server.
import { expect, type Page } from '@playwright/test'
import { checkScreen } from '../support/accessibility'
import { LOGIN, test, TOKEN } from '../support/forge'
import { file, html } from '../support/model'
import { controls } from '../support/page'

test.use({ browserCheck: false })

const panel = (page: Page) => page.getByRole('tabpanel', { name: 'Git' })
const pageOf = (heading: string) => `<!doctype html>\n<title>App</title>\n<h1>${heading}</h1>\n`

test('GitHub is connected by OAuth, and a new private repository is pushed to and pulled from', async ({
  kiln,
  page,
  forge,
}) => {
  kiln.expectedErrors.push(/409.*\/(push|pull)/)
  const { chat, app, tab, press } = controls(page)
  const repository = `${LOGIN}/fruit-stall`
  const git = (...args: string[]) => forge.git(repository, args)
  await kiln.startSignedIn(
    `[github]\nclient_id = 'made-up'\nclient_secret = 'made-up'\nurl = '${forge.url}'`,
  )
  await kiln.createProject('Fruit stall', html('<h1>Apples</h1>') + file('server.pem', 'made up'))
  await expect(chat).toContainText('Version 1')
  await tab('Git')
  forge.consents = false
  await press('Connect GitHub')
  await expect(panel(page).getByRole('alert')).toContainText('You did not allow')
  await checkScreen(page, 'git-unconnected')
  forge.consents = true
  await press('Connect GitHub')
  await expect(panel(page).getByRole('status').first()).toHaveText('GitHub is connected.')
  await expect(page).toHaveURL(/\/projects\/\w+$/)
  await checkScreen(page, 'git-create')
  await press('Create repository')
  await expect(panel(page)).toContainText('Nothing has been pushed or pulled yet')
  expect([...forge.repositories]).toEqual([[repository, true]])

  await page.getByLabel('Commit message').fill('First fruit')
  await press('Push')
  await expect(page.getByRole('list', { name: 'Left out' })).toHaveText('server.pem')
  await expect(panel(page)).toContainText(
    `Pushed version 1 as ${git('rev-parse', '--short=7', 'main')}.`,
  )
  expect(git('log', '--format=%s', 'main')).toBe('First fruit')
  expect(git('ls-tree', '--name-only', 'main')).toContain('index.html')
  expect(git('ls-tree', '--name-only', 'main')).not.toContain('server.pem')
  await checkScreen(page, 'git-pushed')
  await press('Pull')
  await expect(panel(page)).toContainText('The branch has nothing more')

  forge.commit(repository, 'main', { 'index.html': pageOf('Cherries') })
  await press('Pull')
  await expect(panel(page)).toContainText(/Pulled \w{7} as a new version/)
  await expect(chat.getByRole('article').last()).toContainText(/Pulled \w{7} from main.*Version 2/)

  for (const [keep, theirs, ours, kept] of [
    ['Keep the project’s', 'Dates', 'Elders', 'Elders'],
    ['Keep the remote’s', 'Figs', 'Grapes', 'Figs'],
  ]) {
    forge.commit(repository, 'main', { 'index.html': pageOf(theirs), [`${theirs}.txt`]: theirs })
    await kiln.saveFile('index.html', pageOf(ours))
    await expect(chat.getByRole('article').last()).toContainText(/index\.html.*Version/)
    await press('Push')
    await expect(panel(page).getByRole('alert')).toContainText('nothing was pushed')
    await press('Pull them')
    const conflict = page.getByRole('group', { name: 'index.html' })
    await expect(conflict.locator('pre')).toHaveText([`<h1>${ours}</h1>`, `<h1>${theirs}</h1>`])
    await checkScreen(page, 'git-parted')
    await conflict.getByLabel(keep).check()
    await press('Pull with these choices')
    await expect(panel(page)).toContainText(/Pulled \w{7} as a new version/)
    await tab('Preview')
    await expect(app.getByRole('heading')).toHaveText(kept)
    await tab('Git')
    await press('Push')
    await expect(panel(page).getByRole('status')).toContainText('version')
    expect(git('show', 'main:index.html')).toContain(kept)
    expect(git('show', `main:${theirs}.txt`)).toBe(theirs)
  }

  await press('Change branch')
  await expect(page.locator('datalist option')).toHaveAttribute('value', 'main')
  await page.getByLabel('Branch, if not').fill('early')
  await press('Use this branch')
  await expect(page.getByRole('region', { name: 'Repository' })).toContainText('early')
  await panel(page).getByLabel('Version').selectOption('1')
  await press('Push')
  await expect(panel(page)).toContainText('Pushed version 1')
  expect(git('show', 'early:index.html')).toContain('Apples')

  await press('Disconnect')
  await press('Disconnect it')
  await expect(page.getByRole('button', { name: 'Create repository' })).toBeVisible()
})

test('each conflict is settled by itself, and a push that would undo pulled work asks first', async ({
  kiln,
  page,
  forge,
}) => {
  kiln.expectedErrors.push(/(400|409|412).*\/(push|pull)/)
  const { chat, tab, press } = controls(page)
  const git = (...args: string[]) => forge.git('team/stall', args)
  const conflict = (name: string) => page.getByRole('group', { name })
  forge.create('team/stall', false)
  await kiln.startSignedIn(`[fetch]\nallow = ['${new URL(forge.url).host}']`)
  await kiln.createProject('Fruit stall', html('<h1>Apples</h1>'))
  await expect(chat).toContainText('Version 1')
  await tab('Git')
  await page.getByLabel('Repository address').fill(`${forge.url}/team/stall.git`)
  await press('Connect repository')
  await page.getByText('Add a token', { exact: true }).click()
  await page.getByLabel('Access token').fill(TOKEN)
  await press('Save token')
  await expect(panel(page)).toContainText('Your own token')
  await press('Push')
  await expect(panel(page)).toContainText('Pushed version 1')

  forge.commit('team/stall', 'main', { 'prices.txt': 'Figs 3\r\n', 'hours.txt': 'From nine\n' })
  await kiln.saveFile('prices.txt', 'Figs 2\r\n')
  await expect(chat).toContainText('Version 2')
  await kiln.saveFile('hours.txt', 'From ten\n')
  await expect(chat).toContainText('Version 3')
  await press('Pull')
  await conflict('hours.txt').getByLabel('Keep the remote’s').check()
  await expect(page.getByRole('button', { name: 'Pull with these choices' })).toBeDisabled()
  await conflict('prices.txt').getByLabel('Edit the file').check()
  await press('Pull with these choices')
  await expect(panel(page)).toContainText('line 1 is still a conflict marker')
  await conflict('prices.txt').getByRole('textbox').fill('Figs 2\nor 3\n')
  await conflict('prices.txt').scrollIntoViewIfNeeded()
  await checkScreen(page, 'git-conflicts')

  forge.commit('team/stall', 'main', { 'late.txt': 'Late' })
  await press('Pull with these choices')
  await press('Pull again')
  await expect(panel(page)).toContainText('2 files to go')
  await press('Choose the remote’s for all')
  await conflict('prices.txt').getByLabel('Edit the file').check()
  await expect(conflict('prices.txt').getByRole('textbox')).toHaveValue('Figs 2\nor 3\n')
  await press('Pull with these choices')
  await expect(panel(page)).toContainText(/Pulled \w{7} as a new version/)
  await press('Push')
  await expect(panel(page)).toContainText('Pushed version 4')
  expect([git('show', 'main:prices.txt'), git('show', 'main:hours.txt')]).toEqual([
    'Figs 2\r\nor 3',
    'From nine',
  ])

  await panel(page).getByLabel('Version').selectOption('3')
  await page.getByLabel('Commit message').fill('Back to three')
  await press('Push')
  await expect(page.getByRole('list', { name: 'What would go' }).getByRole('listitem')).toHaveText([
    'hours.txt would lose edits',
    'late.txt would be deleted',
    'prices.txt would lose edits',
  ])
  await checkScreen(page, 'git-undo')
  await press('Cancel')
  expect(git('show', 'main:late.txt')).toBe('Late')
  await press('Push')
  await press('Push anyway')
  await expect(panel(page)).toContainText('Pushed version 3')
  expect(git('log', '-1', '--format=%s', 'main')).toBe('Back to three')
  expect(git('ls-tree', '--name-only', 'main')).not.toContain('late.txt')
})

test('on a dark phone, any other git server is connected, and pushed to with a token', async ({
  kiln,
  page,
  forge,
}) => {
  kiln.expectedErrors.push(/422.*\/push/)
  const { chat, tab, press } = controls(page)
  await page.setViewportSize({ width: 375, height: 740 })
  await page.emulateMedia({ colorScheme: 'dark' })
  forge.create('team/stall', false)
  await kiln.startSignedIn(`[fetch]\nallow = ['${new URL(forge.url).host}']`)
  await kiln.createProject('Fruit stall', html('<h1>Apples</h1>'))
  await expect(chat).toContainText('Version 1')
  await tab('Git')
  await page.getByLabel('Repository address').fill(`${forge.url}/team/stall.git`)
  await checkScreen(page, 'git-phone-unconnected')
  await press('Connect repository')
  await press('Push')
  await expect(panel(page).getByRole('alert')).toContainText('refuses you')
  await page.getByText('Add a token', { exact: true }).click()
  await page.getByLabel('Access token').fill(TOKEN)
  await press('Save token')
  await expect(panel(page)).toContainText('Your own token')
  await press('Push')
  await expect(panel(page)).toContainText('Pushed version 1')
  expect(forge.git('team/stall', ['show', 'main:index.html'])).toContain('Apples')
  await checkScreen(page, 'git-phone')
})

test('a token from the account page opens a private repository to an import, until it is removed', async ({
  kiln,
  page,
  forge,
}) => {
  kiln.expectedErrors.push(/422.*\/(credentials|import)/)
  const { chat, app, tab, press } = controls(page)
  const servers = page.getByRole('list', { name: 'Git servers' }).getByRole('listitem')
  forge.create(`${LOGIN}/stall`, true)
  forge.commit(`${LOGIN}/stall`, 'main', { 'index.html': pageOf('Apples') })
  forge.commit(`${LOGIN}/stall`, 'winter', { 'index.html': pageOf('Quinces') })
  await kiln.startSignedIn(`[github]\nurl = '${forge.url}'`)
  await page.goto(`${kiln.url}/account`)
  await page.getByLabel('GitHub token').fill('made-up-and-wrong')
  await press('Save token')
  await expect(page.getByRole('alert')).toContainText('Bad credentials')
  await page.getByLabel('GitHub token').fill(TOKEN)
  await press('Save token')
  await expect(servers).toHaveText([/^GitHubocto/])
  await expect(page.getByLabel('GitHub token')).toHaveValue('')
  await page.getByText('Add another git server').click()
  await page.getByLabel('Git server', { exact: true }).fill('https://git.example.test')
  await page.getByLabel('Access token').fill('made-up-too')
  await page.keyboard.press('Enter')
  await expect(servers.filter({ hasText: 'git.example.test' })).toBeVisible()
  await servers.last().scrollIntoViewIfNeeded()
  await checkScreen(page, 'git-account')

  await page.goto(kiln.url)
  await press('Import an app')
  await page.getByLabel('Your GitHub repositories').selectOption({ label: 'octo/stall (private)' })
  await page.getByLabel('Branch, if not').fill('winter')
  await expect(page.locator('datalist option')).toHaveCount(2)
  await checkScreen(page, 'import-git')
  await press('Import')
  await expect(app.getByRole('heading')).toHaveText('Quinces')
  await expect(chat).toContainText(`Imported from ${forge.url}/octo/stall.git`)
  await tab('Git')
  await expect(page.getByRole('region', { name: 'Repository' })).toContainText('winter')

  await panel(page).getByRole('link', { name: 'Account' }).click()
  await press('Remove the token for GitHub')
  await press('Remove token')
  await expect(servers).toHaveText([/^git\.example\.test/])
  await page.getByRole('link', { name: 'Projects', exact: true }).click()
  await press('Import an app')
  await page.getByLabel('Repository address').fill('octo/stall')
  await press('Import')
  await expect(page.getByRole('alert')).toContainText('refuses you')
  await expect(page.getByLabel('Your GitHub repositories')).toHaveCount(0)
})
