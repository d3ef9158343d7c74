// Opens the Data tab on a project with given rules, and finds its parts.
import fs from 'node:fs'
import { expect, type Locator, type Page } from '@playwright/test'
import type { Kiln } from './kiln'
import { file, html } from './model'
import { controls, projectApi } from './page'

/** A collection with a field of every type. */
export const CLAIMS = {
  read: ['creator', 'role:finance'],
  create: 'members',
  update: 'role:finance',
  delete: 'nobody',
  fields: {
    what: 'text',
    amount: 'number',
    paid: 'boolean',
    spentOn: 'date?',
    status: { type: ['open', 'approved', 'refused'], default: 'open' },
    receipt: 'file?',
    tags: 'json?',
  },
  unique: ['what'],
}

/** The Data tab of the open project, and the owner's routes for its preview's data. */
export class DataTab {
  readonly panel: Locator
  readonly rows: Locator
  readonly dialog: Locator
  /** The line that counts the rows. */
  readonly count: Locator
  private readonly kiln: Kiln
  private readonly page: Page

  constructor(kiln: Kiln, page: Page) {
    this.kiln = kiln
    this.page = page
    this.panel = page.getByRole('tabpanel', { name: 'Data' })
    this.rows = page.locator('.data-grid tbody tr')
    this.dialog = page.getByRole('dialog')
    this.count = page.getByRole('status', { name: 'Rows' })
  }

  /** Starts a server and a project that has these rules and documents, and opens its Data tab. */
  static async open(
    kiln: Kiln,
    page: Page,
    rules: object,
    documents: Record<string, object[]> = {},
  ) {
    await kiln.startSignedIn()
    const app = html('<h1>An app</h1>') + file('data.json', JSON.stringify(rules))
    await kiln.createProject('An app', app)
    await expect(controls(page).app.getByRole('heading')).toHaveText('An app')

    const tab = new DataTab(kiln, page)
    for (const [collection, list] of Object.entries(documents)) {
      for (const fields of list) await tab.send('POST', collection, fields)
    }

    await controls(page).tab('Data')
    return tab
  }

  /** Sends a request as another tab of the owner's would. */
  send(method: string, route: string, data?: object | string) {
    const options = { method, data, headers: { origin: this.kiln.url }, failOnStatusCode: true }
    return this.page.request.fetch(`${projectApi(this.page)}/data/preview/${route}`, options)
  }

  /** Returns a collection's first documents as the server writes them, newest first. */
  async storedText(collection: string) {
    return (await this.send('GET', collection)).text()
  }

  async stored(collection: string) {
    return JSON.parse(await this.storedText(collection)).items
  }

  /** Returns the cell in a row and a column, both counted from 0. */
  cell(row: number, column: number) {
    return this.rows.nth(row).locator('td').nth(column)
  }

  /** Returns the cells of a column. */
  column(index: number) {
    return this.rows.locator(`td:nth-child(${index + 1})`)
  }

  press(name: string) {
    return this.panel.getByRole('button', { name, exact: true }).click()
  }

  /** Adds a condition to the filter. */
  async filter(field: string, operator: string, value?: string) {
    const form = this.panel.getByRole('form', { name: 'Filter' })
    if (!(await form.isVisible())) await this.press('Filter')

    await form.getByLabel('Field').selectOption(field)
    await form.getByLabel('Operator').selectOption({ label: operator })
    if (value !== undefined) await form.getByLabel('Value').fill(value)
    await this.press('Apply')
  }

  /** Downloads one format from a group of the Export menu. */
  async export(group: string, format: string) {
    const downloading = this.page.waitForEvent('download')
    await this.press('Export')
    await this.page
      .getByRole('group', { name: group })
      .getByRole('menuitem', { name: format })
      .click()

    const download = await downloading
    return { name: download.suggestedFilename(), bytes: fs.readFileSync(await download.path()) }
  }
}

/** Presses a button that opens the system's file dialog, and chooses a file there. */
export async function chooseFile(button: Locator, name: string, content: string | Buffer) {
  const chooser = button.page().waitForEvent('filechooser')
  await button.click()
  await (await chooser).setFiles({ name, mimeType: '', buffer: Buffer.from(content) })
}
