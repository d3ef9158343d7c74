// A room booking: no room is booked twice, and renaming fields loses nothing, in either direction.
import { expect, type Page } from '@playwright/test'
import { type Kiln, test } from '../support/kiln'
import { file } from '../support/model'
import { controls, projectApi } from '../support/page'
import { Direct } from './direct'
import {
  answerPrompt,
  buildApp,
  expectCleanVersion,
  openAsMember,
  publish,
  publishDialog,
  setRoles,
  source,
  writeApp,
} from './steps'

const DAY = '2031-03-04'

const cell = (page: Page, name: string) => page.getByRole('cell', { name })
const button = (page: Page, at: string, name: string) =>
  cell(page, at).getByRole('button', { name })
const notes = (page: Page) =>
  page.getByRole('list', { name: 'Notes for you' }).getByRole('paragraph')

async function book(page: Page, room: string, from: string, about: string, hours = 1) {
  await page.getByLabel('Day').fill(DAY)
  await page.getByLabel('Room').selectOption(room)
  await page.getByLabel('From').selectOption(from)
  await page.getByLabel('Hours').fill(String(hours))
  await page.getByLabel('About').fill(about)
  await controls(page).press('Book')
}

/** Checks that the day has exactly these bookings, each under its room and hour. */
async function expectDay(page: Page, bookings: Record<string, string>) {
  await page.getByLabel('Day').fill(DAY)
  for (const [at, about] of Object.entries(bookings)) {
    await expect(cell(page, at).getByRole('paragraph')).toHaveText(about)
  }
  await expect(page.getByRole('table').getByRole('paragraph')).toHaveCount(
    Object.keys(bookings).length,
  )
}

async function publishRooms(kiln: Kiln, page: Page) {
  test.slow()
  kiln.expectedErrors.push(/409.*\/_data\//)
  await kiln.startSignedIn()
  await buildApp(kiln, page, 'Rooms', writeApp('rooms'))

  await controls(page).press('Publish')
  const site = await publish(page, 1)
  await controls(page).press('Done')
  return site
}

test('a room is booked once, and a booking or a note is only for its own people', async ({
  kiln,
  page,
}) => {
  const site = await publishRooms(kiln, page)
  const ada = await openAsMember(kiln, site, 'ada@example.com')
  const bob = await openAsMember(kiln, site, 'bob@example.com')
  const oli = await openAsMember(kiln, site, 'oli@example.com')
  await setRoles(kiln, page, 'oli@example.com', ['office'])
  await oli.reload()

  await test.step('in the app', async () => {
    await book(ada, 'Attic', '10:00', 'Budget', 2)
    await expectDay(bob, { 'Attic at 10:00': 'Budget', 'Attic at 11:00': 'Budget' })

    // Its first hour is free, and must stay so.
    await book(bob, 'Attic', '09:00', 'Hiring', 2)
    await expect(bob.getByRole('alert')).toHaveText('That room is taken then.')
    await book(bob, 'Garden', '10:00', 'Hiring')

    await answerPrompt(button(bob, 'Attic at 10:00', 'Ask to swap'), 'Mine is about a dismissal')
    await expect(notes(ada)).toHaveText(['Mine is about a dismissal'])

    await oli.getByLabel('Day').fill(DAY)
    await button(oli, 'Attic at 11:00', 'Cancel').click()
    await expectDay(ada, { 'Attic at 10:00': 'Budget', 'Garden at 10:00': 'Hiring' })
  })

  const as = {
    ada: await Direct.of(ada),
    bob: await Direct.of(bob),
    oli: await Direct.of(oli),
    stranger: new Direct(site),
  }
  const stored = await as.oli.list('bookings', { order: 'room' })
  const [budget, hiring] = [stored[0]!, stored[1]!]
  const note = (await as.ada.list('notes'))[0]!
  const budgetPath = `/_data/bookings/${budget.id}`
  const notePath = `/_data/notes/${note.id}`

  await test.step('reading directly', async () => {
    expect(await as.bob.list('notes')).toEqual([note])
    for (const filter of [{}, { search: 'dismissal' }, { where: { to: note.to } }]) {
      expect(await as.ada.list('notes', filter)).toEqual([note])
      expect(await as.oli.list('notes', filter)).toEqual([])
      expect(await as.oli.list('notes/_summary', { ...filter, groupBy: 'text' })).toEqual([])
    }
    expect(await as.oli.status(`GET ${notePath}`)).toBe(404)
    expect(await as.stranger.status('GET /_data/bookings')).toBe(401)
  })

  await test.step('writing directly', async () => {
    const taken = { room: 'Attic', slot: `${DAY}T10:00`, topic: 'Mine now' }
    const refusals: [keyof typeof as, string, object | undefined, number][] = [
      ['bob', 'POST /_data/bookings', taken, 409],
      ['bob', 'POST /_data/bookings', { ...taken, slot: `${DAY}T11:00:00+01:00` }, 409],
      ['bob', `PATCH /_data/bookings/${hiring.id}`, { room: 'Attic' }, 409],
      ['bob', 'POST /_data/bookings', { ...taken, room: 'attic' }, 400],
      ['bob', 'POST /_data/bookings', { ...taken, slot: 'ten o’clock' }, 400],
      ['bob', `PATCH ${budgetPath}`, { slot: `${DAY}T16:00` }, 403],
      ['bob', `DELETE ${budgetPath}`, undefined, 403],
      ['oli', `PATCH ${budgetPath}`, { topic: 'Party' }, 403],
      ['bob', `PATCH ${notePath}`, { text: 'Never mind' }, 403],
      ['bob', `DELETE ${notePath}`, undefined, 403],
      ['oli', `DELETE ${notePath}`, undefined, 404],
      ['stranger', `DELETE ${budgetPath}`, undefined, 401],
    ]
    for (const [who, line, body, status] of refusals) {
      expect
        .soft(await as[who].status(line, body), `${who}: ${line} ${JSON.stringify(body)}`)
        .toBe(status)
    }

    const evict = { op: 'delete', collection: 'bookings', id: budget.id }
    expect(await as.bob.batch(evict, { op: 'create', collection: 'bookings', fields: taken })).toBe(
      403,
    )
    expect(await as.oli.batch(evict, { op: 'delete', collection: 'notes', id: note.id })).toBe(404)

    expect(await as.oli.list('bookings', { order: 'room' })).toEqual(stored)
    expect(await as.ada.list('notes')).toEqual([note])
  })

  await test.step('live changes directly', async () => {
    const stream = await as.oli.follow()
    await controls(ada).press('Dismiss')
    await expect(notes(ada)).toHaveCount(0)
    await book(ada, 'Garden', '15:00', 'Retro')

    const received = await stream.until('Retro')
    expect(received).not.toContain('dismissal')
    expect(received).not.toContain(note.id)
  })
})

/** Returns the reply that renames `slot` to `startsAt` and `topic` to `subject`. */
function renameFields() {
  const rules = JSON.parse(source('rooms', 'data.json'))
  rules.bookings.fields = {
    room: rules.bookings.fields.room,
    startsAt: { type: 'date', was: 'slot' },
    subject: { type: 'text', was: 'topic' },
  }
  rules.bookings.unique = [['room', 'startsAt']]

  const app = source('rooms', 'src/App.tsx')
    .replaceAll('slot', 'startsAt')
    .replaceAll('topic', 'subject')
  return file('data.json', JSON.stringify(rules, null, 2)) + file('src/App.tsx', app)
}

test('fields are renamed, published and rolled back with every value right', async ({
  kiln,
  page,
}) => {
  const { press } = controls(page)
  const site = await publishRooms(kiln, page)
  const ada = await openAsMember(kiln, site, 'ada@example.com')
  const direct = await Direct.of(ada)
  const day: Record<string, string> = {}

  async function add(room: string, from: string, about: string) {
    await book(ada, room, from, about)
    day[`${room} at ${from}`] = about
    await expectDay(ada, day)
  }

  async function retitle(at: string, about: string) {
    await answerPrompt(button(ada, at, 'Edit'), about)
    day[at] = about
    await expectDay(ada, day)
  }

  /** Loads the live version, which must show every booking and refuse each one's room and hour. */
  async function expectEveryValue(dateField: string, textField: string) {
    await ada.reload()
    await expectDay(ada, day)

    const bookings = await direct.list('bookings', { order: dateField })
    const found = bookings.map((item) => [
      `${item.room} at ${String(item[dateField]).slice(11)}`,
      item[textField],
    ])
    expect(found).toEqual(Object.entries(day))

    for (const item of bookings) {
      const again = { room: item.room, [dateField]: item[dateField], [textField]: 'Again' }
      expect(await direct.status('POST /_data/bookings', again)).toBe(409)
      expect(await direct.list('bookings', { where: { [textField]: item[textField] } })).toEqual([
        item,
      ])
    }
  }

  await add('Attic', '09:00', 'Made in 1, never changed')
  await add('Attic', '10:00', 'Made in 1')

  await kiln.sendMessage('Give the fields better names', renameFields())
  await expectCleanVersion(page, 2)
  await press('Publish')
  await publish(page, 2)

  // This tab still runs version 1.
  await add('Garden', '11:00', 'Made in an old tab')
  await expectEveryValue('startsAt', 'subject')
  await retitle('Attic at 10:00', 'Made in 1, changed in 2')
  await add('Garden', '12:00', 'Made in 2, never changed')
  await add('Garden', '13:00', 'Made in 2')

  await press('Roll back')
  await expect(publishDialog(page)).toContainText('Version 1 is live')
  await expectEveryValue('slot', 'topic')
  await retitle('Garden at 13:00', 'Made in 2, changed after the rollback')
  await add('Attic', '14:00', 'Made after the rollback')

  await press('Make live')
  await expect(publishDialog(page)).toContainText('Version 2 is live')
  await expectEveryValue('startsAt', 'subject')

  const exported = await page.request.get(
    `${projectApi(page)}/data/site/bookings/export?format=csv`,
  )
  const csv = await exported.text()
  expect(csv.match(/slot|topic|startsAt|subject/g)?.sort()).toEqual(['startsAt', 'subject'])
  for (const about of Object.values(day)) expect(csv).toContain(about)
})
