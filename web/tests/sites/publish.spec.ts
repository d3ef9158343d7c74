// Publishing: a site's name, its builds and its domains, on hosts of their own and in path mode.
import { expect, type Page } from '@playwright/test'
import { checkScreen } from '../support/accessibility'
import { test } from '../support/dns'
import { freePort, type Kiln } from '../support/kiln'
import { file, html } from '../support/model'
import { controls } from '../support/page'

const dialog = (page: Page) => page.getByRole('dialog', { name: 'Publish', exact: true })
const builds = (page: Page) =>
  page.getByRole('list', { name: 'Published builds' }).getByRole('listitem')

async function publish(page: Page, version: number) {
  await controls(page).press(`Publish version ${version}`)
  await expect(dialog(page)).toContainText(`Version ${version} is live`)
}

async function createFruitStall(kiln: Kiln, page: Page, settings?: string) {
  await kiln.startSignedIn(settings)
  await kiln.createProject('Fruit stall', html('<h1>Apples</h1>'))
  await expect(controls(page).chat).toContainText('Version 1')
}

test('a site changes only when it is published, and is rolled back, renamed and taken down', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/404.*(orchard|grove)\.localhost/)
  const { chat, tab, press } = controls(page)
  const name = page.getByLabel('Site name')
  const visitor = await kiln.newVisitor()
  const at = (site: string) => `http://${site}.localhost:${new URL(kiln.url).port}`
  async function expectSite(site: string, heading: string) {
    await visitor.goto(at(site))
    await expect(visitor.getByRole('heading')).toHaveText(heading)
  }
  await createFruitStall(kiln, page)

  await press('Publish')
  await expect(name).toHaveValue('fruit-stall')
  await expect(name).toHaveAccessibleDescription(`It will be at ${at('fruit-stall')}`)
  await checkScreen(page, 'publish-first')
  for (const [bad, reason] of [
    ['admin', /reserved/],
    ['-x', /3 to 63/],
  ] as const) {
    await name.fill(bad)
    await expect(name).toHaveAccessibleDescription(reason)
    await expect(page.getByRole('button', { name: 'Publish version 1' })).toBeDisabled()
  }
  await name.fill('Orchard')
  await page.getByRole('radio', { name: 'Public' }).check()
  await publish(page, 1)
  await press('Done')
  await expect(chat.getByRole('article').last()).toContainText('Published version 1')
  await expect(chat.getByRole('link', { name: /^orchard\./ })).toHaveAttribute(
    'href',
    at('orchard'),
  )

  await kiln.sendMessage('Pears', html('<h1>Pears</h1>'))
  await expect(chat).toContainText('Version 2')
  await expectSite('orchard', 'Apples')
  await press('Publish')
  await expect(dialog(page)).toContainText('Version 1 is live. Version 2 is newer.')
  await publish(page, 2)
  await expectSite('orchard', 'Pears')
  await expect(builds(page)).toHaveText([/^Version 2.*Live$/, /^Version 1.*Roll back$/])
  await checkScreen(page, 'publish-live')
  await press('Roll back')
  await expect(builds(page)).toHaveText([/Make live$/, /Live$/])
  await expectSite('orchard', 'Apples')

  await name.fill('grove')
  await expect(name).toHaveAccessibleDescription(/old address stops working/)
  await press('Rename the site')
  await expect(dialog(page).getByRole('link')).toHaveAttribute('href', at('grove'))
  await expectSite('grove', 'Apples')
  expect((await visitor.goto(at('orchard')))!.status()).toBe(404)

  await press('Unpublish')
  await checkScreen(page, 'publish-unpublish')
  await press('Take it down')
  await expect(dialog(page)).toContainText('Not published')
  expect((await visitor.goto(at('grove')))!.status()).toBe(404)
  await press('Done')

  await tab('History')
  await page.getByRole('button', { name: /^Version 1/ }).click()
  await press('Publish this version')
  await publish(page, 1)
  await press('Done')
  await expect(page.locator('.version-bar .badge')).toHaveText(['Published'])
  await expectSite('grove', 'Apples')
  await expect(chat).not.toContainText('No changes')
  await checkScreen(page, 'publish-chat')

  await press('Share')
  await press('Create link')
  await visitor.goto(await page.getByLabel('Read-only link').inputValue())
  await expect(visitor.getByRole('link', { name: 'Open the site' })).toHaveAttribute(
    'href',
    at('grove'),
  )
  await expect(visitor.getByRole('button', { name: /^Publish/ })).toHaveCount(0)

  await page.goto(kiln.url)
  await kiln.createProject('Another', html('<h1>Plums</h1>'))
  let suggest = () => {}
  const held = new Promise<void>((resolve) => (suggest = resolve))
  await page.route('**/site-name?*', (route) => held.then(() => route.continue()))
  await press('Publish')
  await expect(name).not.toBeEditable()
  suggest()
  await expect(name).toHaveValue('another')
  await name.fill('grove')
  await expect(name).toHaveAccessibleDescription(/taken/)
})

test('a version that fails its checks leaves the site alone, and the agent is told why', async ({
  kiln,
  page,
}) => {
  const { chat, press } = controls(page)
  await createFruitStall(kiln, page)
  await press('Publish')
  await publish(page, 1)
  await kiln.saveFile(
    'index.html',
    '<!doctype html>\n<h1>Broken</h1>\n<script src="missing.js"></script>',
  )
  await press('Publish version 2')
  await expect(dialog(page).getByRole('alert')).toContainText(
    'Version 2 fails its checks, so the site has not changed',
  )
  await expect(dialog(page)).toContainText('Version 1 is live')
  await checkScreen(page, 'publish-failed')
  await press('Done')
  // That would move the preview, not the site.
  await expect(chat.getByRole('button', { name: 'Show anyway' })).toHaveCount(0)
  kiln.model.script(file('missing.js', 'console.log(1)'))
  await press('Fix it')
  await expect(chat).toContainText('Version 3')
  expect(kiln.model.requests.at(-1)!.lastMessage).toMatch(/production build fails.*missing\.js/s)
})

test('on a dark phone, a domain is added, verified and removed', async ({ kiln, page, dns }) => {
  kiln.expectedErrors.push(/409.*verify/, /404.*shop\.example\.test/)
  const { press } = controls(page)
  const domains = page.getByRole('list', { name: 'Custom domains' })
  await page.setViewportSize({ width: 375, height: 740 })
  await page.emulateMedia({ colorScheme: 'dark' })
  await createFruitStall(kiln, page, `[preview]\nresolver = '${dns.address}'`)
  await press('Publish')
  await page.getByRole('radio', { name: 'Public' }).check()
  await publish(page, 1)
  await checkScreen(page, 'publish-phone')
  await page.getByLabel('A domain of your own').fill('shop.example.test')
  await press('Add')
  await expect(page.getByLabel('CNAME value')).toHaveValue('localhost')
  await press('Verify')
  await expect(domains.getByRole('alert')).toContainText('has no TXT record')
  await checkScreen(page, 'publish-phone-domain')

  dns.record = {
    name: await page.getByLabel('TXT name').inputValue(),
    value: await page.getByLabel('TXT value').inputValue(),
  }
  await press('Verify')
  const visitor = await kiln.newVisitor()
  await visitor.goto((await domains.getByRole('link').getAttribute('href'))!)
  await expect(visitor.getByRole('heading')).toHaveText('Apples')
  await press('Remove shop.example.test')
  await press('Remove domain')
  await expect(page.getByRole('dialog')).toHaveCount(1)
  await expect(dialog(page)).not.toContainText('shop.example.test')
  await visitor.reload()
  await expect(visitor.getByText('Apples')).toHaveCount(0)
  await press('Done')
  await checkScreen(page, 'publish-phone-chat')
})

test('in path mode over plain HTTP, the preview, its bridge, publishing and copying all work', async ({
  kiln,
  page,
}) => {
  const apps = `http://kiln.test:${await freePort()}`
  kiln.expectedErrors.push(new RegExp(`^a request to ${apps}/`), /409.*\/site/)
  const { app, press } = controls(page)
  const heading = app.getByRole('heading')
  const address = page.getByLabel('Address', { exact: true })
  const router = (version: string) =>
    html(`<h1></h1>
<button onclick="history.pushState(null, '', 'about?x=1'); show()">About</button>
<script>
  function show() { document.querySelector('h1').textContent = '${version} ' + location.pathname + location.search }
  addEventListener('popstate', show)
  show()
</script>`)
  await kiln.startSignedIn(`public_url = 'http://kiln.test:{port}'\n[preview]\norigin = '${apps}'`)
  await kiln.createProject('A router', router('One'))
  await expect(heading).toHaveText(/^One \/[\w-]+\/$/)
  expect(await page.evaluate(() => isSecureContext)).toBe(false)
  const base = (await heading.innerText()).slice('One '.length, -1)

  await app.getByRole('button', { name: 'About' }).click()
  await expect(address).toHaveValue('/about?x=1')
  await expect(page.getByRole('link', { name: 'Open in a new tab' })).toHaveAttribute(
    'href',
    `${apps}${base}/about?x=1`,
  )
  await press('Back')
  await expect(heading).toHaveText(`One ${base}/`)
  await press('Forward')
  await kiln.sendMessage('Say two', router('Two'))
  await expect(heading).toHaveText(`Two ${base}/about?x=1`)
  for (const [typed, reached] of [
    [`${apps}${base}/pasted`, '/pasted'],
    ['/../other', '/other'],
  ]) {
    await address.fill(typed)
    await address.press('Enter')
    await expect(heading).toHaveText(`Two ${base}${reached}`)
  }
  await press('Pick an element to change')
  await app.getByRole('button', { name: 'About' }).click()
  await expect(page.locator('.attachment')).toContainText('index.html:6')
  await checkScreen(page, 'path-mode')

  await controls(page).tab('Data')
  await expect(page.getByRole('tabpanel', { name: 'Data' }).getByRole('status')).toContainText(
    /share one origin/,
  )
  await press('Publish')
  await expect(page.getByRole('radio', { name: 'Public' })).toBeChecked()
  await expect(page.getByRole('radio', { name: 'Members only' })).toBeDisabled()
  await expect(dialog(page)).toContainText(/Anyone with its address can open it.*share one origin/)
  await checkScreen(page, 'publish-path-mode')
  await publish(page, 2)
  const visitor = await kiln.newVisitor()
  await visitor.goto((await dialog(page).getByRole('link').getAttribute('href'))!)
  await expect(visitor.getByRole('heading')).toHaveText('Two /a-router/')
  await page.getByLabel('Site name').fill('elsewhere')
  await press('Rename the site')
  await expect(dialog(page).getByRole('alert')).toContainText('Publish it under the new name')
  await press('Keep its name')

  const field = page.getByLabel('A domain of your own')
  await field.fill('shop.example.test')
  await press('Add')
  await page.getByRole('button', { name: 'Copy' }).first().click()
  await checkScreen(page, 'publish-domain')
  await field.press('ControlOrMeta+v')
  await expect(field).toHaveValue('_appkiln.shop.example.test')
})

test('at a bare IPv6 address, the editor frames the preview and its bridge works', async ({
  kiln,
  page,
}) => {
  // It is 127.0.0.1.
  const host = '[::ffff:7f00:1]'
  const port = await freePort()
  kiln.expectedErrors.push(new RegExp(`^a request to http://.*:${port}/`))
  await kiln.startSignedIn(
    `public_url = 'http://${host}:{port}'\n[preview]\norigin = 'http://${host}:${port}'`,
  )
  await kiln.createProject(
    'Bare',
    html(`<button onclick="history.pushState(null, '', 'about')">About</button>`),
  )
  await controls(page).app.getByRole('button', { name: 'About' }).click()
  await expect(page.getByLabel('Address', { exact: true })).toHaveValue('/about')
})

test('the dialog changes nothing until it is confirmed, and then uses the name that it shows', async ({
  kiln,
  page,
}) => {
  const { press } = controls(page)
  const stranger = await kiln.newVisitor()
  const at = (site: string) => `http://${site}.localhost:${new URL(kiln.url).port}`
  await createFruitStall(kiln, page)
  await press('Publish')
  await publish(page, 1)

  await page.getByRole('radio', { name: 'Public' }).check()
  await expect(dialog(page)).toContainText('Nothing has changed yet')
  await checkScreen(page, 'publish-unconfirmed')
  await page.keyboard.press('Escape')
  await stranger.goto(at('fruit-stall'))
  await expect(stranger.getByText('Sign in to open')).toBeVisible()

  await press('Publish')
  await expect(page.getByRole('radio', { name: 'Members only' })).toBeChecked()
  await press('Unpublish')
  await press('Take it down')
  await page.getByLabel('Site name').fill('orchard')
  await page.getByRole('radio', { name: 'Public' }).check()
  await press('Make live')
  await expect(dialog(page).getByRole('link')).toHaveAttribute('href', at('orchard'))
  await stranger.goto(at('orchard'))
  await expect(stranger.getByRole('heading')).toHaveText('Apples')

  await page.goto(`${kiln.url}/members`)
  await expect(page.getByRole('list', { name: 'Reserved site names' })).toContainText('fruit-stall')
  await checkScreen(page, 'reserved-names')
  await press('Release fruit-stall')
  await press('Release the name')
  await expect(page.getByText('Reserved site names')).toHaveCount(0)
})

test('a version that would open stored documents is published only once the owner has seen that', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/409.*\/publish/)
  const { chat, press } = controls(page)
  await kiln.startSignedIn()
  await kiln.createProject(
    'Notes',
    html('<h1>Notes</h1>') + file('data.json', '{"notes": "creator"}'),
  )
  await expect(chat).toContainText('Version 1')
  await press('Publish')
  await publish(page, 1)
  const site = await page.context().newPage()
  await site.goto((await dialog(page).getByRole('link').getAttribute('href'))!)
  await site.evaluate(() => fetch('/_data/notes', { method: 'POST', body: '{}' }))

  await kiln.saveFile('data.json', '{"notes": "members"}')
  await press('Publish version 2')
  const question = page.getByRole('dialog', { name: 'Open stored documents to more people?' })
  await expect(question).toContainText(
    'all members who may open the site could read the 1 document in notes',
  )
  await checkScreen(page, 'publish-opens-data')
  await press('Cancel')
  await expect(dialog(page)).toContainText('Version 1 is live')

  await press('Publish version 2')
  await press('Publish and open them')
  await expect(dialog(page)).toContainText('Version 2 is live')
})
