// Importing an archive, a project's variables, and the three exports.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { expect, type Locator, type Page } from '@playwright/test'
import { checkScreen } from '../support/accessibility'
import { test } from '../support/kiln'
import { controls } from '../support/page'

test.use({ browserCheck: false })

function tarball(files: Record<string, string>) {
  const folder = test.info().outputPath('packed')
  fs.mkdirSync(path.join(folder, 'app'), { recursive: true })
  for (const [name, text] of Object.entries(files)) {
    fs.writeFileSync(path.join(folder, 'app', name), text)
  }
  return execFileSync('tar', ['-cz', '-C', folder, 'app'])
}

async function chooseFile(page: Page, file: Parameters<Locator['setInputFiles']>[0]) {
  const chooser = page.waitForEvent('filechooser')
  await controls(page).press('Choose a file')
  await (await chooser).setFiles(file)
}

/** With a `size`, the file is that many zeros. */
async function dropFile(page: Page, file: { name: string; bytes?: number[]; size?: number }) {
  const dataTransfer = await page.evaluateHandle(({ name, bytes = [], size }) => {
    const transfer = new DataTransfer()
    transfer.items.add(new File([size ? new Uint8Array(size) : new Uint8Array(bytes)], name))
    return transfer
  }, file)
  await page.locator('.drop-zone').dispatchEvent('drop', { dataTransfer })
}

async function download(page: Page, control: Locator) {
  const [saved] = await Promise.all([page.waitForEvent('download'), control.click()])
  const zip = await saved.path()
  const unzip = (...args: string[]) => execFileSync('unzip', args, { encoding: 'utf8' })
  return {
    name: saved.suggestedFilename(),
    zip,
    names: unzip('-Z1', zip).split('\n'),
    text: unzip('-p', zip),
  }
}

async function chooseProjectMenuItem(page: Page, item: string) {
  await page.getByRole('button', { name: /^More for/ }).click()
  await page.getByRole('menuitem', { name: item }).click()
}

test('an imported app keeps its own build, is given variables, and is exported three ways', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/400.*projects\/\w+$/)
  const { chat, app, press } = controls(page)
  const buffer = tarball({
    'package.json': JSON.stringify({ name: 'stall', scripts: { build: 'node build.mjs' } }),
    'build.mjs': `import fs from 'node:fs'
fs.mkdirSync('dist', { recursive: true })
fs.writeFileSync('dist/index.html', '<!doctype html><title>Stall</title><h1>Selling ' + (process.env.VITE_FRUIT ?? 'nothing') + '</h1>')`,
  })
  await kiln.startSignedIn()
  await checkScreen(page, 'import-home')
  await press('Import an app')
  await chooseFile(page, { name: 'Fruit stall.tar.gz', mimeType: 'application/gzip', buffer })
  await expect(app.getByRole('heading')).toHaveText('Selling nothing')
  await expect(page.getByRole('banner')).toContainText(/Fruit stall.*Imported app/)

  await chooseProjectMenuItem(page, 'Variables')
  await expect(page.getByRole('dialog')).toContainText('any visitor can read them')
  await page.getByLabel('Name 1').fill('FRUIT')
  await page.getByLabel('Value 1').fill('quinces')
  await press('Save')
  await expect(page.getByRole('alert')).toContainText('must be VITE_')
  await page.getByLabel('Name 1').fill('VITE_FRUIT')
  await press('Add a variable')
  await page.keyboard.type('VITE_FRUIT\n')
  await expect(page.getByRole('alert')).toContainText('VITE_FRUIT is there twice')
  await page.getByRole('button', { name: 'Remove VITE_FRUIT' }).last().click()
  await press('Save')
  await expect(page.getByRole('dialog').getByRole('status')).toContainText('Saved.')
  await checkScreen(page, 'variables')
  await press('Rebuild the preview')
  await expect(app.getByRole('heading')).toHaveText('Selling quinces')

  await chooseProjectMenuItem(page, 'Export')
  const source = await download(page, page.getByRole('link', { name: 'Download source' }))
  expect(source.names).toContain('fruit-stall/build.mjs')
  expect(source.names).not.toContain('fruit-stall/.git/HEAD')
  const repository = await download(
    page,
    page.getByRole('link', { name: 'Download git repository' }),
  )
  expect(repository.names).toEqual(
    expect.arrayContaining(['fruit-stall/build.mjs', 'fruit-stall/.git/HEAD']),
  )
  const site = await download(page, page.getByRole('button', { name: 'Build and download' }))
  expect(site.name).toBe('fruit-stall-site.zip')
  expect(site.text).toContain('Selling quinces')
  await checkScreen(page, 'export')
  await press('Done')
  await expect(chat.getByRole('article').last()).toContainText('Built for download')
  const again = await download(page, chat.getByRole('link', { name: 'Download the built site' }))
  expect(again.text).toBe(site.text)

  await page.goto(kiln.url)
  await press('Import an app')
  await dropFile(page, { name: 'Copy.zip', bytes: [...fs.readFileSync(source.zip)] })
  await expect(page.getByRole('banner')).toContainText('Copy')
  await expect(app.getByRole('heading')).toHaveText('Selling nothing')
})

test('on a phone with no model, what cannot be imported is refused, and a broken app is taken whole', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/400.*import/, /409.*export/)
  const { chat, tab, press } = controls(page)
  const uploads: string[] = []
  page.on('request', (request) => request.url().includes('/import') && uploads.push(request.url()))
  await page.setViewportSize({ width: 375, height: 740 })
  await kiln.start()
  await page.goto(kiln.setupLink)
  await kiln.signIn()
  await press('Import an app')
  await dropFile(page, { name: 'huge.zip', size: 200 * 2 ** 20 + 1 })
  await expect(page.getByRole('alert')).toContainText('huge.zip is over 200 MiB')
  await dropFile(page, { name: 'notes.txt', size: 1 })
  await expect(page.getByRole('alert')).toContainText('notes.txt is not a .zip')
  expect(uploads).toEqual([])
  await dropFile(page, { name: 'zeros.zip', size: 100 })
  await expect(page.getByRole('alert')).toContainText('neither a .zip nor a .tar.gz')
  expect(uploads).toHaveLength(1)
  await checkScreen(page, 'import-phone')

  const buffer = tarball({
    'index.html': '<!doctype html>\n<h1>Broken</h1>\n<script src="missing.js"></script>',
  })
  await chooseFile(page, { name: 'broken.tgz', mimeType: 'application/gzip', buffer })
  await expect(chat.getByRole('alert')).toContainText(
    'saved as version 1, but the app fails its checks',
  )
  await chooseProjectMenuItem(page, 'Variables')
  await checkScreen(page, 'variables-phone')
  await press('Cancel')

  await press('Share')
  await press('Create link')
  await page.goto(await page.getByLabel('Read-only link').inputValue())
  await tab('History')
  await expect(page.getByRole('tab', { name: 'Git' })).toHaveCount(0)
  await page.getByRole('button', { name: /^Version 1/ }).click()
  await press('Export')
  await press('Download built site')
  await expect(page.getByRole('alert')).toContainText(
    'Someone who can edit the project has to build it first.',
  )
  await checkScreen(page, 'export-phone')
})

test('what an imported app lacks is named, with a button that sets it or asks the agent', async ({
  kiln,
  page,
}) => {
  const { chat, app, press } = controls(page)
  const buffer = tarball({
    'package.json': JSON.stringify({ scripts: { build: 'node build.mjs' } }),
    'server.js': "import express from 'express'",
    'build.mjs': `import fs from 'node:fs'
if (!process.env.VITE_REGION) throw new Error('VITE_REGION is missing')
fs.mkdirSync('dist')
fs.writeFileSync('dist/index.html', '<!doctype html><title>Shop</title><h1>In ' + process.env.VITE_REGION + '</h1>')`,
  })
  await kiln.startSignedIn()
  await press('Import an app')
  await chooseFile(page, { name: 'Shop.tar.gz', mimeType: 'application/gzip', buffer })
  await expect(chat.getByRole('alert')).toContainText('fails its checks')
  await expect(chat).toContainText('The app needs the variable VITE_REGION, which is not set.')
  await checkScreen(page, 'missing-parts')

  await press('Set VITE_REGION')
  await expect(page.getByLabel('Name 1')).toHaveValue('VITE_REGION')
  await expect(page.getByLabel('Value 1')).toBeFocused()
  await page.keyboard.type('Wales\n')
  await press('Rebuild the preview')
  await expect(app.getByRole('heading')).toHaveText('In Wales')
  await expect(page.getByRole('button', { name: 'Set VITE_REGION' })).toHaveCount(0)

  kiln.model.script('It has nothing to port.')
  await chat.getByRole('button', { name: 'Ask the agent to port it' }).last().click()
  await expect(chat).toContainText("Port the app's server (server.js)")
  await expect(chat).toContainText('It has nothing to port.')
})
