// Seeing what the data rules do: "View as", the conversation's card, and the Publish dialog's plan.
import { expect, type Page } from '@playwright/test'
import { checkBothThemes, checkBothWidths } from '../support/accessibility'
import { EMAIL, type Kiln, test } from '../support/kiln'
import { file } from '../support/model'
import { controls, projectApi } from '../support/page'
import { addPerson } from '../support/people'
import { addTask, TASK_RULES, TASKS_APP } from '../support/tasks'

test.use({ browserCheck: false })

const PRIVATE_TASKS = {
  read: ['creator', 'role:lead'],
  create: 'members',
  update: 'creator',
  delete: 'nobody',
  fields: { title: 'text', done: 'boolean' },
}

const rules = (tasks: object) => file('data.json', JSON.stringify({ tasks }))
const dialog = (page: Page) => page.getByRole('dialog', { name: 'Publish', exact: true })

async function buildPrivateTasks(kiln: Kiln, page: Page, settings?: string) {
  await kiln.startSignedIn(settings)
  await kiln.createProject('Tasks', TASKS_APP.replace(TASK_RULES, rules(PRIVATE_TASKS)))
  await expect(controls(page).app.locator('#who')).toHaveText(EMAIL)
}

test('an editor views the preview as a member, a role and a stranger, and goes back', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/401.*--as-stranger.*\/_data\//)
  const { app, press } = controls(page)
  const viewAs = page.getByLabel('View as')
  const bar = page.getByRole('status').filter({ hasText: 'Viewing as' })
  await buildPrivateTasks(kiln, page)
  await addTask(app, 'The owner’s')
  await expect(viewAs.getByRole('option')).toHaveText([
    'As yourself',
    'As a stranger',
    'As a member',
    'As lead',
  ])

  await page.getByLabel('Address').fill('/today')
  await page.keyboard.press('Enter')
  await viewAs.selectOption('As a member')
  await expect(app.locator('#who')).toHaveText('member@example.invalid')
  await expect(page.getByLabel('Address')).toHaveValue('/today')
  await addTask(app, 'The member’s')
  await expect(app.getByRole('listitem')).toHaveText(['The member’s'])

  await viewAs.selectOption('As lead')
  await expect(bar).toContainText('a made-up member with the role lead')
  await expect(app.getByRole('listitem')).toHaveText(['The member’s', 'The owner’s'])
  await checkBothThemes(page, 'view-as')

  const opened = page.context().waitForEvent('page')
  await page.getByRole('link', { name: 'Open in a new tab' }).click()
  const leadTab = await opened
  await expect(leadTab.locator('#who')).toHaveText('lead@role.example.invalid')

  // The app asks for a sign-in at its first 401.
  await viewAs.selectOption('As a stranger')
  await expect(app.getByRole('heading')).toHaveText('A stranger has to sign in here')
  await expect(bar).toContainText('a stranger')
  await page.setViewportSize({ width: 375, height: 740 })
  await controls(page).tab('Preview')
  await checkBothWidths(page, 'view-as-stranger')

  await press('Back to yourself')
  await expect(app.locator('#who')).toHaveText(EMAIL)
  await expect(app.getByRole('listitem')).toHaveText(['The owner’s'])
  await expect(page.getByLabel('Address')).toHaveValue('/today')
  await expect(bar).toHaveCount(0)
  await leadTab.reload()
  await expect(leadTab.getByRole('listitem')).toHaveCount(2)
})

test('a collaborator is offered the roles once they may edit, and not before', async ({
  kiln,
  page,
}) => {
  await buildPrivateTasks(kiln, page)
  const dev = await kiln.addMember('dev@example.com')
  const { app } = controls(dev)
  async function put(route: string, data: object) {
    const options = { data, headers: { origin: kiln.url }, failOnStatusCode: true }
    await page.request.put(`${projectApi(page)}/${route}`, options)
  }

  await put('people/dev@example.com', { roles: ['tester'] })
  await put('collaborators/dev@example.com', { access: 'view' })
  await dev.goto(page.url())
  await expect(app.locator('#who')).toHaveText('dev@example.com')
  await expect(dev.getByLabel('View as')).toHaveCount(0)

  await put('collaborators/dev@example.com', { access: 'edit' })
  await dev.reload()
  await dev.getByLabel('View as').selectOption('As tester')
  await expect(app.locator('#who')).toHaveText('tester@role.example.invalid')
})

test('the conversation says who sees what when that changes, and marks a widening', async ({
  kiln,
  page,
}) => {
  const { chat } = controls(page)
  const card = (run: number) =>
    chat.getByRole('article').nth(run).getByRole('list', { name: 'Who sees what' })
  await buildPrivateTasks(kiln, page)
  await expect(card(0)).toContainText(/^tasks.*lead/i)
  await expect(card(0)).not.toContainText('Open to more people')

  await kiln.sendMessage('Add a style', file('style.css', 'h1 { color: teal }'))
  await expect(chat).toContainText('Version 2')
  await expect(card(1)).toHaveCount(0)

  await kiln.sendMessage('Show everyone all tasks', rules({ ...PRIVATE_TASKS, read: 'members' }))
  await expect(card(2)).toContainText('tasks Open to more people')
  await page.reload()
  await expect(card(2)).toContainText('tasks Open to more people')
  await checkBothThemes(page, 'who-sees-what')
})

test('Publish asks how the site starts, and then about documents that are opened or do not fit', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/409.*\/publish/)
  const { app, chat, press } = controls(page)
  await buildPrivateTasks(kiln, page)
  await addTask(app, 'From the preview')

  await press('Publish')
  await expect(dialog(page).getByRole('list', { name: 'Who sees what' })).toContainText(
    /^tasks.*lead/i,
  )
  await expect(dialog(page)).toContainText('Nobody has the role lead yet.')
  await expect(page.getByRole('radio', { name: 'No data' })).toBeChecked()
  await expect(page.getByRole('button', { name: 'Publish version 1' })).toBeInViewport({ ratio: 1 })
  await checkBothThemes(page, 'publish-plan')

  await page.getByRole('radio', { name: 'A copy of the preview’s 1 document' }).check()
  await press('Give roles')
  await addPerson(page, EMAIL, 'lead')
  await page.getByRole('dialog', { name: 'Access' }).getByRole('button', { name: 'Done' }).click()
  await expect(dialog(page)).not.toContainText('Nobody has')
  await expect(dialog(page)).toContainText('Not published')

  await press('Publish version 1')
  await expect(dialog(page)).toContainText('Version 1 is live')
  await expect(page.getByRole('radio', { name: 'No data' })).toHaveCount(0)
  const site = await page.context().newPage()
  await site.goto((await dialog(page).getByRole('link').getAttribute('href'))!)
  await expect(site.getByRole('listitem')).toHaveText(['From the preview'])
  await press('Done')

  // The preview's own document would not fit either.
  await page.request.delete(`${projectApi(page)}/data/preview/tasks`, {
    headers: { origin: kiln.url },
    failOnStatusCode: true,
  })
  const fields = { title: 'text', done: ['yes', 'no'] }
  await kiln.sendMessage('Open it up', rules({ ...PRIVATE_TASKS, read: 'members', fields }))
  await expect(chat).toContainText('Version 2')

  await press('Publish')
  await expect(dialog(page)).toContainText('tasks Open to more people')
  await expect(page.getByRole('list', { name: /opens stored documents/ })).toContainText('tasks')
  await expect(page.getByRole('list', { name: /do not fit/ })).toContainText('done')
  await checkBothThemes(page, 'publish-warnings')
  await checkBothWidths(page, 'publish-warnings')

  await press('Publish version 2')
  await press('Publish and open them')
  await expect(page.getByRole('dialog', { name: /do not fit/ })).toContainText('done')
  await press('Cancel')
  await expect(dialog(page)).toContainText('Version 1 is live')

  // A cancelled publication keeps no confirmation.
  await press('Publish version 2')
  await press('Publish and open them')
  await press('Publish anyway')
  await expect(dialog(page)).toContainText('Version 2 is live')

  // A rollback asks too.
  await page.request.post(`${projectApi(page)}/data/site/tasks`, {
    headers: { origin: kiln.url },
    data: { title: 'Newer', done: 'yes' },
    failOnStatusCode: true,
  })
  await press('Roll back')
  await expect(page.getByRole('dialog', { name: /do not fit/ })).toContainText('true or false')
  await press('Make it live anyway')
  await expect(dialog(page)).toContainText('Version 1 is live')
})

test('trying a first publish again asks again how the site starts', async ({ kiln, page }) => {
  const { app, chat, press } = controls(page)
  await buildPrivateTasks(kiln, page, '[worker]\nconcurrency = 1')
  await addTask(app, 'From the preview')

  // Another run keeps the only worker busy, so the publish waits until it is stopped.
  const other = await page.context().newPage()
  await other.goto(kiln.url)
  await kiln.createProjectOn(other, 'Slow', ['Let me think.', ' Done.'])
  await expect(controls(other).chat).toContainText('Let me think.')

  await press('Publish')
  await page.getByRole('radio', { name: /^A copy/ }).check()
  await press('Publish version 1')
  await press('Done')
  await press('Stop')
  await expect(chat).toContainText('Stopped')

  await press('Try again')
  await expect(dialog(page).getByRole('radio', { name: /^A copy/ })).toBeVisible()
  kiln.model.release()
})
