// Extracts the text of a PDF. The file is untrusted, so its parser runs only in a sandbox.
import { readFile } from 'node:fs/promises'
import { getDocumentProxy } from 'unpdf'
import type { PdfJob, PdfText } from '../generated/pdf'

/** Reads pages until there are none left, or the text is as long as the job allows. */
export default async function extract({ path, maxChars }: PdfJob): Promise<PdfText> {
  const bytes = new Uint8Array(await readFile(path))
  const pdf = await getDocumentProxy(bytes, { verbosity: 0 })

  const pages: string[] = []
  let left = maxChars
  while (left > 0 && pages.length < pdf.numPages) {
    const page = await pdf.getPage(pages.length + 1)
    const { items } = await page.getTextContent()
    const pieces = items.map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : ''))

    // Half of a surrogate pair is not valid in the JSON that the server reads.
    const text = pieces.join('').slice(0, left)
    pages.push(Buffer.from(text).toString())
    left -= text.length + 1
  }

  return { pages, pageCount: pdf.numPages }
}
