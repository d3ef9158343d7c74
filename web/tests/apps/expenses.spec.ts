// An expense app with receipts: staff see their own claims, and finance sees and decides them all.
import { expect, type FrameLocator, type Page } from '@playwright/test'
import { EMAIL, test } from '../support/kiln'
import { PIXEL_PNG } from '../support/model'
import { controls } from '../support/page'
import { addPerson } from '../support/people'
import { Direct } from './direct'
import { buildApp, enter, openAsGuest, publish, publishDialog, setRoles, writeApp } from './steps'

const PHOTO = { name: 'taxi.png', mimeType: 'image/png', buffer: Buffer.from(PIXEL_PNG, 'base64') }
const WEB_PAGE = {
  name: 'hotel.html',
  mimeType: 'text/html',
  buffer: Buffer.from('<script>document.title = "Ran"</script>'),
}

const rows = (app: Page | FrameLocator, list = 'Claims') =>
  app.getByRole('list', { name: list }).getByRole('listitem')

async function claim(
  app: Page | FrameLocator,
  what: string,
  amount: string,
  receipt?: typeof PHOTO,
) {
  await app.getByLabel('What for').fill(what)
  await app.getByLabel('Amount').fill(amount)
  if (receipt) await app.getByLabel('Receipt').setInputFiles(receipt)
  await app.getByRole('button', { name: 'Claim' }).click()
  await expect(rows(app).first()).toContainText(what)
  await expect(app.getByLabel('What for')).toHaveValue('')
}

test('nobody reads or changes a claim that is not for them, in the app or past it', async ({
  kiln,
  page,
}) => {
  test.slow()
  const { app, press } = controls(page)
  await kiln.startSignedIn()
  await buildApp(kiln, page, 'Expenses', writeApp('expenses'))

  await test.step('the owner tries the preview as other people', async () => {
    await claim(app, 'Only a trial', '1')
    await page.getByLabel('View as').selectOption('member')
    await expect(app.getByText('No claims.')).toBeVisible()
    await page.getByLabel('View as').selectOption('role:finance')
    await rows(app).getByRole('button', { name: 'Approve' }).click()
    await expect(rows(app)).toHaveText([/^Only a trial: €1.00, approved/])
  })

  const fayBrowser = await kiln.addMember('fay@example.com')
  await press('Publish')
  await expect(publishDialog(page)).toContainText('Nobody has the roles auditor and finance yet.')
  await press('Give roles')
  await addPerson(page, 'fay@example.com', 'finance')
  await page.getByRole('dialog', { name: 'Access' }).getByRole('button', { name: 'Done' }).click()
  await page.getByRole('radio', { name: 'Chosen people' }).check()
  const site = await publish(page, 1)

  const staff = []
  for (const email of ['ada@example.com', 'bob@example.com']) {
    const browser = await kiln.addMember(email)
    await setRoles(kiln, page, email, [])
    staff.push(await enter(browser, site, email))
  }
  const [ada, bob] = staff as [Page, Page]
  const fay = await enter(fayBrowser, site, 'fay@example.com')
  const owner = await enter(await page.context().newPage(), site, EMAIL)
  const auditor = await openAsGuest(
    kiln,
    site,
    await setRoles(kiln, page, 'al@audit.test', ['auditor']),
  )

  await test.step('in the app', async () => {
    await claim(ada, 'Taxi to Zürich', '42.50', PHOTO)
    await claim(bob, 'Hotel', '120', WEB_PAGE)
    await expect(rows(fay)).toHaveText([
      /^Hotel: €120.00, openbob@/,
      /^Taxi to Zürich: €42.50, openada@/,
    ])

    await rows(fay).last().getByRole('button', { name: 'Approve' }).click()
    await expect(rows(ada)).toHaveText([/^Taxi to Zürich: €42.50, approved/])
    await expect(rows(bob)).toHaveText([/^Hotel: €120.00, open/])
    await expect(rows(ada, 'Totals')).toHaveText(['€42.50 approved'])
    await expect(rows(auditor, 'Totals')).toHaveText(['€42.50 approved', '€120.00 open'])
    await expect(owner.getByText('No claims.')).toBeVisible()

    await auditor.getByLabel('Search').fill('zurich')
    await expect(rows(auditor)).toHaveText(['Taxi to Zürich: €42.50, approvedtaxi.png'])
    await auditor.getByRole('link', { name: 'taxi.png' }).click()
    await expect(auditor.getByRole('img')).toHaveJSProperty('naturalWidth', 1)

    const download = fay.waitForEvent('download')
    await fay.getByRole('link', { name: 'hotel.html' }).click()
    expect((await download).suggestedFilename()).toBe('hotel.html')
  })

  const as = {
    ada: await Direct.of(ada),
    bob: await Direct.of(bob),
    fay: await Direct.of(fay),
    owner: await Direct.of(owner),
    auditor: await Direct.of(auditor),
    stranger: new Direct(site),
  }
  const stored = await as.fay.list('claims')
  const [hotel, taxi] = [stored[0]!, stored[1]!]
  const taxiPath = `/_data/claims/${taxi.id}`
  const hotelPath = `/_data/claims/${hotel.id}`

  await test.step('reading directly', async () => {
    expect(await as.ada.list('claims')).toEqual([taxi])
    expect(await as.bob.list('claims', { limit: '1' })).toEqual([hotel])
    expect(await as.owner.list('claims')).toEqual([])
    expect(JSON.stringify(await as.auditor.list('claims'))).not.toContain('@example.com')

    for (const filter of [
      { search: 'taxi' },
      { where: { id: taxi.id } },
      { where: { _creator: taxi._creator } },
      { where: { amount: { lt: 100 } } },
      { where: { what: { contains: 'zur' } } },
    ]) {
      expect(await as.fay.list('claims', filter)).toEqual([taxi])
      expect(await as.bob.list('claims', filter)).toEqual([])
      expect(await as.bob.list('claims/_summary', filter)).toMatchObject([{ count: 0 }])
    }
    expect(
      await as.bob.list('claims/_summary', { groupBy: 'what', sum: 'amount', avg: 'amount' }),
    ).toEqual([{ group: 'Hotel', count: 1, sum: 120, avg: 120 }])

    for (const path of [taxiPath, `${taxiPath}/receipt`]) {
      expect(await as.bob.status(`GET ${path}`), path).toBe(404)
      expect(await as.owner.status(`GET ${path}`), path).toBe(404)
    }
    for (const path of [
      '/_data/claims',
      '/_data/claims/_summary',
      taxiPath,
      `${taxiPath}/receipt`,
    ]) {
      expect(await as.stranger.status(`GET ${path}`), path).toBe(401)
    }
  })

  await test.step('files directly', async () => {
    expect((await as.ada.send(`GET ${taxiPath}/receipt`)).bytes).toEqual(PHOTO.buffer)
    const range = { range: 'bytes=1-3' }
    const part = await as.auditor.send(`GET ${taxiPath}/receipt`, undefined, range)
    expect([part.status, part.bytes.toString()]).toEqual([206, 'PNG'])
    expect((await as.bob.send(`GET ${taxiPath}/receipt`, undefined, range)).status).toBe(404)

    // Knowing a file's id must not be a way to read it through a claim of one's own.
    const unattached = (await as.ada.send('POST /_files?name=next.png', PHOTO.buffer)).json()
    for (const receipt of [taxi.receipt, unattached.id]) {
      expect(await as.bob.status('POST /_data/claims', { what: 'Mine', amount: 1, receipt })).toBe(
        400,
      )
    }
    expect(await as.stranger.status('POST /_files?name=a.png', PHOTO.buffer)).toBe(401)
  })

  await test.step('writing directly', async () => {
    const lunch = { what: 'Lunch', amount: 9 }
    const refusals: [keyof typeof as, string, object | undefined, number][] = [
      ['ada', `PATCH ${taxiPath}`, { amount: 4250 }, 403],
      ['ada', `PUT ${taxiPath}`, { ...taxi, amount: 4250 }, 403],
      ['ada', `DELETE ${taxiPath}`, undefined, 403],
      ['bob', `PATCH ${taxiPath}`, { amount: 0 }, 403],
      ['bob', 'PATCH /_data/claims/doc_none', { amount: 0 }, 403],
      ['bob', `DELETE ${taxiPath}`, undefined, 403],
      ['bob', `PATCH ${hotelPath}`, { status: 'approved' }, 403],
      ['bob', 'POST /_data/claims', { ...lunch, status: 'approved' }, 403],
      ['bob', 'POST /_data/claims', { ...lunch, amount: 'a lot' }, 400],
      ['bob', 'POST /_data/claims', { ...lunch, approvedBy: 'fay' }, 400],
      ['fay', `PATCH ${taxiPath}`, { amount: 4250 }, 403],
      ['fay', `PATCH ${taxiPath}`, { receipt: null }, 403],
      ['fay', `PATCH ${taxiPath}`, { status: 'paid' }, 400],
      ['fay', `DELETE ${taxiPath}`, undefined, 403],
      ['auditor', `PATCH ${hotelPath}`, { status: 'approved' }, 403],
      ['auditor', 'POST /_data/claims', lunch, 403],
      ['stranger', 'POST /_data/claims', lunch, 401],
    ]
    for (const [who, line, body, status] of refusals) {
      expect
        .soft(await as[who].status(line, body), `${who}: ${line} ${JSON.stringify(body)}`)
        .toBe(status)
    }

    // Each batch starts with a write that is allowed, which must not be kept either.
    const create = { op: 'create', collection: 'claims', fields: lunch }
    const update = (id: string, fields: object) => ({
      op: 'update',
      collection: 'claims',
      id,
      fields,
    })
    const approve = update(hotel.id, { status: 'approved' })
    expect(await as.bob.batch(create, approve)).toBe(403)
    expect(await as.ada.batch(create, { op: 'delete', collection: 'claims', id: taxi.id })).toBe(
      403,
    )
    expect(await as.fay.batch(approve, update(taxi.id, { amount: 4250 }))).toBe(403)
    expect(await as.stranger.batch(create)).toBe(401)

    expect(await as.fay.list('claims')).toEqual(stored)
  })

  await test.step('live changes directly', async () => {
    const forBob = [await as.bob.follow(), await as.bob.follow('claims')]
    const forFay = await as.fay.follow()
    await claim(ada, 'Dentist', '300')
    await claim(bob, 'Train', '15')

    expect(await forFay.until('Train')).toContain('Dentist')
    for (const stream of forBob) {
      const received = await stream.until('Train')
      for (const secret of ['Dentist', 'Taxi', taxi.id, taxi._creator]) {
        expect(received).not.toContain(secret)
      }
    }
    expect((await as.stranger.follow()).status).toBe(401)
  })

  await test.step('a role that is taken away', async () => {
    await expect(rows(fay)).toHaveCount(4)
    await setRoles(kiln, page, 'fay@example.com', [])

    expect(await as.fay.status(`GET ${taxiPath}/receipt`)).toBe(404)
    await expect(fay.getByText('No claims.')).toBeVisible()
  })
})
