// The Data tab's table: its states, pages, order, search, filter and exports.
import { expect } from '@playwright/test'
import { checkBothThemes, checkBothWidths, checkScreen } from '../support/accessibility'
import { CLAIMS, DataTab } from '../support/data'
import { EMAIL, test } from '../support/kiln'
import { controls, projectApi } from '../support/page'
import { TASKS_APP } from '../support/tasks'

test.use({ browserCheck: false })

const SHOPPING = [
  { title: 'Buy milk', size: 7 },
  { title: 'Bake bread', size: '7' },
  { title: 'Crème brûlée', size: 8 },
  ...[1, 2, 3, 4, 5].map((size) => ({ title: `Errand ${size}`, size })),
  { title: '=1+1 <b>bold</b>', constructor: 'Ada' },
]

test('the tab says when there is nothing, or no answer, and only the owner has it', async ({
  kiln,
  page,
}) => {
  kiln.expectedErrors.push(/401.*\/_data\//, /503.*\/data\/preview\/tasks/)
  const data = await DataTab.open(kiln, page, {})
  await expect(data.panel).toContainText('The preview has no data')
  await checkScreen(page, 'data-empty')

  const error = { code: 'unavailable', message: 'The database is busy.' }
  await page.route('**/data/preview/tasks?*', (route) =>
    route.fulfill({ status: 503, json: { error } }),
  )
  await kiln.sendMessage('Keep tasks', TASKS_APP)
  await expect(data.panel.getByRole('alert')).toContainText('The database is busy.')
  await expect(data.panel.getByRole('button', { name: 'Try again' })).toBeVisible()

  await page.unrouteAll()
  await expect(data.panel).toContainText('No rows yet')
  await expect(data.panel.getByRole('alert')).toHaveCount(0)
  await checkScreen(page, 'data-no-rows')
  await data.press('Site')
  await expect(data.panel).toContainText('The site has no data')

  await page.request.patch(projectApi(page), {
    data: { visibility: 'edit' },
    headers: { origin: kiln.url },
  })
  const ada = await kiln.addMember('ada@example.com')
  await ada.goto(page.url())
  await expect(ada.getByRole('tab', { name: 'Git' })).toBeVisible()
  await expect(ada.getByRole('tab', { name: 'Data' })).toHaveCount(0)
})

test.describe('in New York', () => {
  test.use({ timezoneId: 'America/New_York', locale: 'en-US' })

  test('declared fields are the columns, under who sees what', async ({ kiln, page }) => {
    const claims = [
      { what: 'Hotel in Lyon', amount: 240, paid: true, spentOn: '2027-01-31', tags: ['trip'] },
      { what: 'Train', amount: 89.9, paid: false, spentOn: '2027-01-31T09:00', status: 'approved' },
      { what: 'Taxi', amount: 42.5, paid: false, spentOn: '2027-02-01T03:00:00Z' },
    ]
    const data = await DataTab.open(kiln, page, { claims: CLAIMS, votes: 'anyone' }, { claims })

    const headings = [...Object.keys(CLAIMS.fields), 'Created', 'By', '']
    await expect(data.panel.getByRole('columnheader')).toHaveText(headings)
    await expect(data.column(3)).toHaveText([
      'Jan 31, 2027, 10:00 PM',
      'Jan 31, 2027, 9:00 AM',
      'Jan 31, 2027',
    ])
    await expect(data.rows.first()).toContainText(EMAIL)

    const overview = await (await page.request.get(`${projectApi(page)}/data/preview`)).json()
    const whoSeesWhat = data.panel.getByRole('note', { name: 'Who sees what' })
    await expect(whoSeesWhat).toHaveText(overview.collections[0].access.join(' '))
    await expect(whoSeesWhat).toContainText('finance')
    await expect(data.panel.getByRole('list', { name: 'Storage used' }).locator('li')).toHaveText([
      'Rows 3 of 50,000',
      /^Data [\d.]+ (B|KiB) of 100 MiB$/,
      /^Files 0 B of /,
    ])
    await checkBothThemes(page, 'data-table')
    await checkBothWidths(page, 'data-table', 'dark')

    await data.filter('spentOn', 'is on', '2027-01-31')
    await expect(data.column(0)).toHaveText(['Train', 'Hotel in Lyon'])

    await data.panel.getByLabel('Field').selectOption('status')
    await data.panel.getByLabel('Value').selectOption('approved')
    await data.press('Apply')
    await expect(data.column(0)).toHaveText(['Train'])
    await checkBothWidths(page, 'data-filter')
  })
})

test('pages are turned and sorted, and the place is kept while other tabs are open', async ({
  kiln,
  page,
}) => {
  const tasks = Array.from({ length: 101 }, (_, index) => ({ rank: index + 1 }))
  const data = await DataTab.open(kiln, page, {}, { answers: [{ for: 'Pears' }], tasks })
  const pages = data.panel.getByRole('navigation', { name: 'Pages' })

  await expect(data.rows).toHaveText([/Pears/])
  await data.press('tasks 101')
  await expect(data.count).toHaveText('101 rows')
  await expect(data.rows).toHaveCount(50)
  await expect(data.cell(0, 0)).toHaveText('101')

  await data.press('Next page')
  await expect(data.cell(0, 0)).toHaveText('51')
  await data.press('rank')
  await expect(data.cell(0, 0)).toHaveText('1')
  await expect(pages).toHaveText('1–50')

  await data.press('Next page')
  await expect(data.cell(0, 0)).toHaveText('51')
  await data.press('Next page')
  await controls(page).tab('Preview')
  await controls(page).tab('Data')
  await expect(data.column(0)).toHaveText(['101'])
  await expect(pages).toHaveText('101–101')

  await data.press('Delete')
  await expect(data.dialog).toContainText('{"rank":101}')
  await controls(page).press('Delete row')
  await expect(pages).toHaveText('51–100')

  // The focus goes to the row that takes a deleted one's place.
  const deleteFirst = data.rows.first().getByRole('button', { name: 'Delete' })
  await deleteFirst.click()
  await controls(page).press('Delete row')
  await expect(data.cell(0, 0)).toHaveText('52')
  await expect(deleteFirst).toBeFocused()

  await data.press('rank')
  await expect(data.cell(0, 0)).toHaveText('100')
  await expect(data.panel.getByRole('columnheader', { name: 'rank' })).toHaveAttribute(
    'aria-sort',
    'descending',
  )
})

test('"milk" finds "Buy milk", in the search and in the filter', async ({ kiln, page }) => {
  const data = await DataTab.open(kiln, page, {}, { tasks: SHOPPING })
  const search = data.panel.getByRole('searchbox')
  await expect(data.cell(0, 0)).toHaveText('=1+1 <b>bold</b>')

  await search.fill('milk')
  await expect(data.column(0)).toHaveText(['Buy milk'])
  await expect(data.count).toHaveText('1 of 9 rows')
  await search.fill('BRULEE creme')
  await expect(data.column(0)).toHaveText(['Crème brûlée'])
  await search.fill('pears')
  await expect(data.panel).toContainText('No row matches')
  await data.press('Show all')
  await expect(data.rows).toHaveCount(9)

  // Nothing is chosen, so this is the filter's own first field and operator.
  await data.press('Filter')
  await data.panel.getByLabel('Value').fill('milk')
  await page.keyboard.press('Enter')
  await expect(data.column(0)).toHaveText(['Buy milk'])
})

test('"is 7" finds a 7 that is stored as text, and "is not 7" leaves it out', async ({
  kiln,
  page,
}) => {
  const data = await DataTab.open(kiln, page, {}, { tasks: SHOPPING })
  await expect(data.rows).toHaveCount(9)

  await data.filter('size', 'is', '7')
  await expect(data.column(0)).toHaveText(['Bake bread', 'Buy milk'])
  await data.press('Remove “size is 7”')

  await data.filter('size', 'is not', '7')
  await expect(data.count).toHaveText('7 of 9 rows')
  await expect(data.rows).toHaveCount(7)
  await expect(data.rows.filter({ hasText: /Bake bread|Buy milk/ })).toHaveCount(0)

  await data.filter('size', 'is at least', '5')
  await expect(data.column(0)).toHaveText(['Errand 5', 'Crème brûlée'])
})

test('while one row of nine is shown, an export offers that row or all nine', async ({
  kiln,
  page,
}) => {
  const data = await DataTab.open(kiln, page, {}, { tasks: SHOPPING })
  const titles = async (group: string) => {
    const { bytes } = await data.export(group, 'JSON')
    return JSON.parse(bytes.toString()).map(({ title }: { title: string }) => title)
  }

  await expect(data.rows).toHaveCount(9)
  await data.filter('size', 'is', '7')
  await data.panel.getByRole('searchbox').fill('milk')
  await expect(data.count).toHaveText('1 of 9 rows')

  await data.press('Export')
  await expect(page.getByRole('menuitem').first()).toContainText('.xlsx')
  await checkScreen(page, 'data-export')
  await page.keyboard.press('Escape')

  expect(await titles('1 matching row')).toEqual(['Buy milk'])
  expect(await titles('All 9 rows')).toEqual(SHOPPING.map(({ title }) => title))

  const csv = await data.export('1 matching row', 'CSV')
  expect(csv.name).toBe('tasks.csv')
  expect(csv.bytes.toString().trim().split('\n')).toHaveLength(2)
})
