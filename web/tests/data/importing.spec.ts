// Importing files in the Data tab, emptying a collection, and undoing both.
import { expect } from '@playwright/test'
import { checkBothThemes, checkBothWidths, checkScreen, PHONE } from '../support/accessibility'
import { chooseFile, CLAIMS, DataTab } from '../support/data'
import { test } from '../support/kiln'
import { controls } from '../support/page'
import { workbook } from '../support/workbook'

test.use({ browserCheck: false })

const REFUSED_IMPORT = /(400|409).*\/import\?/

async function startImport(data: DataTab, name: string, content: string | Buffer) {
  await data.press('Import')
  await chooseFile(data.dialog.getByRole('button', { name: 'Choose a file' }), name, content)
}

test('a dropped file becomes a new collection, with the columns that the owner wants', async ({
  kiln,
  page,
}) => {
  const data = await DataTab.open(kiln, page, {})
  const lines = Array.from(
    { length: 3000 },
    (_, index) => `00${index};"Bolt\n${index}";${index},50;${1000 + index};x`,
  )
  const csv = `\ufeffCode;Item name;Price;Shelf;Remark\r\n${lines.join('\r\n')}`

  const dataTransfer = await page.evaluateHandle((csv) => {
    const transfer = new DataTransfer()
    transfer.items.add(new File([csv], 'Stock 2027.csv'))
    return transfer
  }, csv)
  await data.panel.getByText('The preview has no data').dispatchEvent('drop', { dataTransfer })

  await expect(data.dialog.getByLabel('Name', { exact: true })).toHaveValue('stock-2027')
  await expect(data.dialog.getByLabel('Type of Price')).toHaveValue('number')
  await expect(data.dialog.getByRole('row', { name: 'Code' })).toContainText('000001002')
  await data.dialog.getByLabel('Field of Item name').fill('item')
  await data.dialog.getByLabel('Type of Shelf').selectOption('text')
  await data.dialog.getByRole('checkbox', { name: 'Remark' }).uncheck()

  await data.dialog.getByLabel('Name', { exact: true }).fill('my stock')
  await expect(data.dialog.getByRole('alert')).toContainText('A collection’s name has')
  await data.dialog.getByLabel('Name', { exact: true }).fill('stock')
  await expect(data.dialog.getByRole('button', { name: 'Import 3,000 rows' })).toBeEnabled()
  await checkBothWidths(page, 'data-import', 'dark')
  expect(await data.stored('stock')).toEqual([])

  await controls(page).press('Import 3,000 rows')
  await expect(data.count).toHaveText('3,000 rows')
  await expect(data.panel).toContainText('Imported 3,000 rows into “stock”.')
  expect(await data.storedText('stock')).toMatch(
    /"code":"002999","item":"Bolt\\n2999","price":2999.50?,"shelf":"3999","_/,
  )
  await checkBothThemes(page, 'data-imported')

  await data.press('Undo')
  await expect(data.panel).toContainText('The preview has no data')
})

test('a file that can be read in two ways is imported only once the owner has chosen', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(REFUSED_IMPORT)
  const data = await DataTab.open(kiln, page, { claims: CLAIMS })
  const importButton = data.dialog.getByRole('button', { name: /^Import/ })

  await data.press('Import')
  await checkScreen(page, 'data-import-start')
  await page.keyboard.press('Escape')

  const csv = 'Purpose\tAmount\tPaid\tSpent on\tDesk\nTaxi\t1.234\tno\t01/02/2027\tA\n'
  await startImport(data, 'expenses.csv', csv)
  await expect(data.dialog.getByRole('alert')).toContainText(/Purpose.*Use the list below/)
  await expect(importButton).toBeDisabled()
  await checkScreen(page, 'data-import-unmatched')
  await data.dialog.getByLabel('Field of Purpose').selectOption('what')
  await data.dialog.getByRole('checkbox', { name: 'Desk' }).uncheck()

  await expect(data.dialog.getByLabel('Numbers are written')).toBeVisible()
  await expect(data.dialog.getByRole('alert')).toContainText(/1\.234.*Choose above how/)
  await checkScreen(page, 'data-import-question')
  await data.dialog.getByLabel('Numbers are written').selectOption('comma')
  await expect(importButton).toBeDisabled()
  await data.dialog.getByLabel('Dates are written').selectOption('dmy')
  await importButton.click()

  await expect(data.count).toHaveText('1 row')
  expect(await data.stored('claims')).toMatchObject([
    { what: 'Taxi', amount: 1234, paid: false, spentOn: '2027-02-01', status: 'open' },
  ])
})

test('one bad row stops the whole import, and is named', async ({ kiln, page }) => {
  kiln.expectedErrors.push(REFUSED_IMPORT)
  const claims = [{ what: 'Taxi', amount: 30, paid: false }]
  const data = await DataTab.open(kiln, page, { claims: CLAIMS }, { claims })
  const alert = data.dialog.getByRole('alert')
  const chooseAnother = data.dialog.getByRole('button', { name: 'Choose another' })

  await startImport(data, 'claims.csv', 'what,amount,paid\nBus,2,no\nTram,lots,no\n')
  await expect(alert).toContainText(/Row 3, column "amount"/)

  // The second row is taken only after the preview, so it is the import that is refused.
  const rows = ['Bus', 'Tram'].map((what) => ({ what, amount: 2, paid: true }))
  await chooseFile(chooseAnother, 'claims.json', JSON.stringify(rows))
  await expect(data.dialog.getByRole('button', { name: 'Import 2 rows' })).toBeEnabled()
  await data.send('POST', 'claims', rows[1])
  await controls(page).press('Import 2 rows')
  await expect(alert).toContainText('what')
  expect(await data.stored('claims')).toMatchObject([{ what: 'Tram' }, { what: 'Taxi' }])
})

test('a workbook’s sheet is chosen, and its export imports as the same rows', async ({
  kiln,
  page,
}) => {
  const data = await DataTab.open(kiln, page, {})
  const sheets = {
    Rooms: [
      ['Room', 'Floor'],
      ['Attic', 'Top'],
    ],
    People: [
      ['Name', 'Phone'],
      ['@zoe', '+44 20 7946 0958'],
    ],
  }
  const people = [{ name: '@zoe', phone: '+44 20 7946 0958' }]

  await startImport(data, 'Office.xlsx', workbook(sheets))
  await expect(data.dialog.getByRole('checkbox', { name: 'Room' })).toBeChecked()
  await data.dialog.getByLabel('Sheet').selectOption('People')
  await expect(data.dialog.getByRole('row', { name: 'Phone' })).toContainText('+44 20 7946 0958')
  await controls(page).press('Import 1 row')
  await expect(data.count).toHaveText('1 row')
  expect(await data.stored('office')).toMatchObject(people)

  const exported = await data.export('The only row', 'Spreadsheet')
  expect(exported.name).toBe('office.xlsx')
  await startImport(data, 'copy.xlsx', exported.bytes)
  await data.dialog.getByLabel('Into').selectOption({ label: 'A new collection…' })
  await controls(page).press('Import 1 row')
  await expect(data.panel.getByRole('heading')).toHaveText('copy')
  expect(await data.stored('copy')).toMatchObject(people)
})

test('an Empty is undone at once or later, or made final', async ({ kiln, page }) => {
  const notes = [{ text: 'One' }, { text: 'Two' }]
  const data = await DataTab.open(kiln, page, { notes: 'members' }, { notes })
  const { press } = controls(page)
  const changes = data.dialog.getByRole('listitem')
  const pressInChange = (text: string, name: string) =>
    changes.filter({ hasText: text }).getByRole('button', { name }).click()

  async function empty() {
    await press('Empty')
    await press('Empty collection')
    await expect(data.panel).toContainText('No rows yet')
  }

  await empty()
  await expect(data.panel).toContainText('Emptied “notes” of 2 rows.')
  await press('Undo')
  await expect(data.column(0)).toHaveText(['Two', 'One'])

  await empty()
  await data.send('POST', 'notes/import', 'text\nThree\n')
  await page.reload()
  await page.setViewportSize(PHONE)
  await controls(page).tab('Data')
  await press('Recent changes')
  await expect(changes).toHaveText([/^Imported 1 row into “notes”/, /^Emptied “notes” of 2 rows/])
  await checkBothWidths(page, 'data-changes', 'dark')

  await pressInChange('Emptied', 'Undo')
  await expect(data.column(0)).toHaveText(['Three', 'Two', 'One'])
  await pressInChange('Imported', 'Undo')
  await press('Undo import')
  await expect(data.column(0)).toHaveText(['Two', 'One'])
  await press('Done')

  await empty()
  await press('Recent changes')
  await press('Delete for good')
  await press('Delete 2 rows')
  await expect(data.dialog).toContainText('There is nothing to undo.')
  expect(await data.stored('notes')).toEqual([])
})

test('with 50,000 rows, only one page is ever loaded', async ({ kiln, page }) => {
  const data = await DataTab.open(kiln, page, {})
  const lines = Array.from({ length: 50_000 }, (_, index) => `Part ${index + 1}`)
  await data.send('POST', 'parts/import', `name\n${lines.join('\n')}`)

  await expect(data.count).toHaveText('50,000 rows')
  await expect(data.cell(0, 0)).toHaveText('Part 50000')
  await data.press('Next page')
  await expect(data.cell(0, 0)).toHaveText('Part 49950')
  await expect(data.rows).toHaveCount(50)

  await data.panel.getByRole('searchbox').fill('4999')
  await expect(data.count).toHaveText('15 of 50,000 rows')
  await expect(data.rows).toHaveCount(15)
})
