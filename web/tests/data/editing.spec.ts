// Adding and changing rows in the Data tab.
import { expect } from '@playwright/test'
import { checkBothThemes, checkBothWidths, checkScreen } from '../support/accessibility'
import { chooseFile, CLAIMS, DataTab } from '../support/data'
import { test } from '../support/kiln'
import { controls } from '../support/page'

test.use({ browserCheck: false })

const RULES = { claims: CLAIMS }
const TWO_CLAIMS = {
  claims: [
    { what: 'Train', amount: 90, paid: false },
    { what: 'Taxi', amount: 30, paid: false },
  ],
}
const REFUSED_WRITE = /(400|404|409).*\/data\/preview\//

test('every type is edited in place with the keyboard', async ({ kiln, page }) => {
  const data = await DataTab.open(kiln, page, RULES, TWO_CLAIMS)
  const { keyboard } = page
  const taxi = async () => (await data.stored('claims'))[0]

  await data.cell(0, 0).click()
  await keyboard.press('Enter')
  await keyboard.type(' home')
  await keyboard.press('Shift+Enter')
  await keyboard.type('at night')
  await checkScreen(page, 'data-edit-text')
  await keyboard.press('Tab')

  // Typing replaces a value, and need not wait for the cell before it to be saved.
  await keyboard.type('1234567890123456789.50')
  await keyboard.press('Tab')
  await keyboard.press('Space')
  await keyboard.press('ArrowRight')
  await keyboard.type('2027-01-31 09:00')
  await checkScreen(page, 'data-edit-date')
  await keyboard.press('Tab')

  await keyboard.press('Enter')
  await keyboard.press('ArrowDown')
  await checkBothThemes(page, 'data-edit-choice')
  await keyboard.press('Enter')
  await keyboard.press('ArrowRight')
  await keyboard.press('ArrowRight')
  await keyboard.type('["a", 1.0]')
  await keyboard.press('Enter')

  await expect.poll(taxi).toMatchObject({
    what: 'Taxi home\nat night',
    paid: true,
    spentOn: '2027-01-31T09:00',
    status: 'approved',
    tags: ['a', 1],
    _version: 7,
  })
  expect(await data.storedText('claims')).toContain('"amount":1234567890123456789.50')
  expect(await data.storedText('claims')).toContain('"tags":["a",1.0]')

  await expect(data.cell(0, 6)).toHaveAttribute('aria-busy', 'false')
  await keyboard.press('Delete')
  await keyboard.press('Enter')
  await expect.poll(taxi).toMatchObject({ tags: null })

  await keyboard.press('Home')
  await keyboard.press('ArrowDown')
  await keyboard.type('Never mind')
  await keyboard.press('Escape')
  await expect(data.cell(1, 0)).toBeFocused()
  await expect(data.cell(1, 0)).toHaveText('Train')

  await keyboard.press('Control+Home')
  await keyboard.press('ArrowRight')
  await keyboard.press('Enter')
  await expect(data.column(1)).toHaveText(['90', '1234567890123456789.50'])
  expect((await data.stored('claims'))[1]._version).toBe(1)
})

test('with a mouse, a double click edits and a click elsewhere saves', async ({ kiln, page }) => {
  const data = await DataTab.open(kiln, page, RULES, TWO_CLAIMS)

  await data.cell(0, 1).dblclick()
  await data.panel.getByRole('textbox', { name: 'amount' }).fill('31')
  await data.cell(1, 2).getByRole('checkbox').click()

  await data.cell(1, 4).dblclick()
  await data.panel.getByRole('option', { name: 'refused' }).click()

  await expect
    .poll(() => data.stored('claims'))
    .toMatchObject([{ amount: 31 }, { paid: true, status: 'refused' }])
})

test('picking a day keeps a date’s time and zone', async ({ kiln, page }) => {
  const claims = [{ ...TWO_CLAIMS.claims[0], spentOn: '2027-01-31T09:00+01:00' }]
  const data = await DataTab.open(kiln, page, RULES, { claims })

  await data.cell(0, 3).dblclick()
  await data.cell(0, 3).locator('input[type=date]').fill('2027-03-02')
  await data.panel.getByRole('heading').click()
  await expect
    .poll(() => data.stored('claims'))
    .toMatchObject([{ spentOn: '2027-03-02T09:00+01:00' }])
})

test('a refused value stays in its cell with the reason, even across tabs', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(REFUSED_WRITE)
  const data = await DataTab.open(kiln, page, RULES, TWO_CLAIMS)
  const type = async (column: number, text: string) => {
    await data.cell(0, column).click()
    await page.keyboard.type(text)
    await page.keyboard.press('Enter')
  }

  await type(1, '12,50')
  await expect(data.cell(0, 1).getByRole('alert')).toContainText('Type a number')
  await page.keyboard.press('Escape')

  await type(3, '2027-02-30')
  await expect(data.cell(0, 3).getByRole('alert')).toContainText('must be a date')
  await data.press('Discard')

  await type(0, 'Train')
  const input = data.cell(0, 0).getByRole('textbox')
  await expect(data.cell(0, 0).getByRole('alert')).toContainText('what')
  await expect(input).toBeFocused()
  await checkBothThemes(page, 'data-refused')

  await controls(page).tab('Preview')
  await controls(page).tab('Data')
  await data.panel.getByRole('searchbox').fill('no such claim')
  await expect(data.count).toHaveText('0 of 2 rows')
  await expect(input).toHaveValue('Train')

  await input.fill('Tram')
  await input.press('Enter')
  await expect.poll(() => data.stored('claims')).toMatchObject([{ what: 'Tram', _version: 2 }, {}])
})

test('only a change to the same cell is a conflict, and the owner settles it', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(REFUSED_WRITE)
  const data = await DataTab.open(kiln, page, RULES, TWO_CLAIMS)
  const taxi = `claims/${(await data.stored('claims'))[0].id}`
  const cell = data.cell(0, 0)

  async function editWhile(text: string, method: string, fields?: object) {
    await expect(cell).toHaveAttribute('aria-busy', 'false')
    await cell.focus()
    await page.keyboard.type(text)
    await data.send(method, taxi, fields)
    await page.keyboard.press('Enter')
  }

  await editWhile('Cab', 'PATCH', { amount: 35 })
  await expect(data.rows.first()).toContainText('Cab35')

  await editWhile('Mine', 'PATCH', { what: 'Theirs' })
  await expect(cell.getByRole('alert')).toContainText(/Somebody changed this cell.*Theirs/)
  await expect(cell.getByRole('textbox')).toHaveValue('Mine')
  await checkBothWidths(page, 'data-conflict')

  // Moving away decides nothing.
  await data.panel.getByRole('searchbox').click()
  await data.press('Keep theirs')
  await expect(cell).toHaveText('Theirs')

  await editWhile('Mine', 'PATCH', { what: 'Theirs again' })
  await data.press('Save mine')
  await expect.poll(() => data.stored('claims')).toMatchObject([{ what: 'Mine', amount: 35 }, {}])

  await editWhile('Too late', 'DELETE')
  await expect(cell.getByRole('alert')).toContainText('has been deleted')
  await expect(cell.getByRole('textbox')).toHaveValue('Too late')
  await page.keyboard.press('Escape')
  await expect(data.column(0)).toHaveText(['Train'])
  await expect(cell).toBeFocused()
})

test('a file is uploaded, opened, replaced and removed', async ({ kiln, page }) => {
  const data = await DataTab.open(kiln, page, RULES, TWO_CLAIMS)
  const cell = data.cell(0, 5)
  const openEditor = async () => {
    await expect(cell).toHaveAttribute('aria-busy', 'false')
    await cell.press('Enter')
  }

  await openEditor()
  await chooseFile(cell.getByRole('button', { name: 'Upload' }), 'taxi.txt', '30 euros')
  await expect(data.panel.getByRole('list', { name: 'Storage used' })).toContainText(/Files [1-9]/)
  await expect(cell).toHaveAttribute('aria-busy', 'false')

  const link = cell.getByRole('link', { name: 'taxi.txt' })
  const opened = await page.request.get(kiln.url + (await link.getAttribute('href')))
  expect(await opened.text()).toBe('30 euros')

  await openEditor()
  await checkScreen(page, 'data-edit-file')
  const download = page.waitForEvent('download')
  await cell.getByRole('link', { name: 'Download' }).click()
  expect((await download).suggestedFilename()).toBe('taxi.txt')

  await chooseFile(cell.getByRole('button', { name: 'Replace' }), 'corrected.txt', '31 euros')
  await expect(cell.getByRole('link', { name: 'corrected.txt' })).toBeVisible()

  await openEditor()
  await data.press('Remove')
  await expect.poll(() => data.stored('claims')).toMatchObject([{ receipt: null }, {}])
  await expect(cell).toHaveText('')
})

test('a new row is asked for field by field, and nothing typed is lost', async ({ kiln, page }) => {
  kiln.expectedErrors.push(REFUSED_WRITE)
  const data = await DataTab.open(kiln, page, RULES, TWO_CLAIMS)
  const field = (name: string) => data.dialog.getByLabel(name, { exact: true })
  const { press } = controls(page)

  await data.panel.getByRole('searchbox').fill('train')
  await press('Add row')
  await expect(field('status')).toHaveValue('"open"')
  await field('what').fill('Taxi')
  await press('Add')
  await expect(field('amount')).toHaveAccessibleDescription('This field needs a value.')
  await expect(field('amount')).toBeFocused()

  await field('amount').fill('42.50')
  await chooseFile(data.dialog.getByRole('button', { name: 'Upload' }), 'bill.txt', '42.50')
  await expect(data.dialog.getByRole('button', { name: 'Replace' })).toBeVisible()
  await press('Add')
  await expect(field('what')).toHaveAccessibleDescription(/what/)
  await checkBothWidths(page, 'data-add', 'dark')

  await page.keyboard.press('Escape')
  await press('Add row')
  await field('what').fill('Hotel')
  await press('Add')
  await press('Show it')
  await expect(data.rows.first()).toContainText('Hotel42.50openbill.txt')
  expect((await data.stored('claims'))[0]).not.toHaveProperty('spentOn')

  await press('Add row')
  await expect(field('what')).toHaveValue('')
})

test('with no declared fields, a value keeps its type, and a row is edited as JSON', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(REFUSED_WRITE)
  const data = await DataTab.open(kiln, page, { notes: 'members' })
  const fields = page.getByLabel('Fields, as JSON')
  const { press } = controls(page)

  await press('Add row')
  await fields.fill('{"size": "7"}')
  await press('Add')
  await expect(data.column(0)).toHaveText(['7'])

  await press('Add row')
  await data.dialog.getByLabel('size').fill('8')
  await press('Write as JSON')
  await expect(fields).toHaveValue('{\n  "size": "8"\n}')
  await fields.fill('{"size": 8}')
  await press('Add')
  await expect(data.column(0)).toHaveText(['8', '7'])

  for (const row of [0, 1]) {
    await data.cell(row, 0).click()
    await page.keyboard.type('9')
    await page.keyboard.press('Enter')
  }
  await expect.poll(() => data.stored('notes')).toMatchObject([{ size: 9 }, { size: '9' }])
  await expect(data.cell(0, 0)).toHaveAttribute('aria-busy', 'false')

  const edit = () => data.rows.first().getByRole('button', { name: 'Edit as JSON' }).click()
  const note = `notes/${(await data.stored('notes'))[0].id}`
  await edit()
  for (const [typed, message] of [
    ['{"size": }', 'not valid JSON'],
    ['[1]', 'is a JSON object'],
  ]) {
    await fields.fill(typed)
    await press('Save')
    await expect(data.dialog.getByRole('alert')).toContainText(message)
  }

  await fields.fill('{"title": "Mine"}')
  await data.send('PATCH', note, { title: 'Theirs' })
  await expect(data.rows.first()).toContainText('Theirs')
  await press('Save')
  await expect(data.dialog.getByRole('alert')).toContainText(/Somebody changed this row.*Theirs/s)
  await expect(fields).toHaveValue('{"title": "Mine"}')
  await checkScreen(page, 'data-json-conflict')
  await press('Replace it with mine')
  await expect(data.rows.first()).toContainText('Mine')
  expect((await data.stored('notes'))[0]).not.toHaveProperty('size')

  await edit()
  await data.send('DELETE', note)
  await press('Save')
  await expect(data.dialog.getByRole('alert')).toContainText('has been deleted')
})

test('a value that no longer fits its field is marked, and can be corrected', async ({
  kiln,
  page,
}) => {
  const data = await DataTab.open(kiln, page, { notes: 'members' }, { notes: [{ size: '7' }] })
  await kiln.saveFile('data.json', '{"notes": {"fields": {"size": "number"}}}')

  const mark = data.cell(0, 0).getByRole('img', { name: 'Wrong type' })
  await expect(mark).toBeVisible()
  await data.cell(0, 0).press('Enter')
  await page.keyboard.press('Enter')
  await expect.poll(() => data.stored('notes')).toMatchObject([{ size: 7 }])
  await expect(mark).toHaveCount(0)
})
