// Writes the smallest xlsx file that has given sheets of text.
import zlib from 'node:zlib'

const MAIN = 'http://schemas.openxmlformats.org/spreadsheetml/2006/main'
const RELATIONS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships'

/** Returns a workbook. Names and texts must need no escaping in XML. */
export function workbook(sheets: Record<string, string[][]>): Buffer {
  const names = Object.keys(sheets)
  const entries = names.map(
    (name, index) => `<sheet name="${name}" sheetId="${index + 1}" r:id="r${index}"/>`,
  )
  const targets = names.map((_, index) => ['worksheet', `worksheets/sheet${index}.xml`])

  return zip([
    ['_rels/.rels', relationships([['officeDocument', 'xl/workbook.xml']])],
    [
      'xl/workbook.xml',
      `<workbook xmlns="${MAIN}" xmlns:r="${RELATIONS}"><sheets>${entries.join('')}</sheets></workbook>`,
    ],
    ['xl/_rels/workbook.xml.rels', relationships(targets)],
    ...names.map((name, index) => [`xl/worksheets/sheet${index}.xml`, worksheet(sheets[name])]),
  ])
}

function relationships(targets: string[][]): string {
  const entries = targets.map(
    ([type, target], index) =>
      `<Relationship Id="r${index}" Type="${RELATIONS}/${type}" Target="${target}"/>`,
  )
  return `<Relationships>${entries.join('')}</Relationships>`
}

function worksheet(rows: string[][]): string {
  const cell = (text: string) => `<c t="inlineStr"><is><t>${text}</t></is></c>`
  const data = rows.map((row) => `<row>${row.map(cell).join('')}</row>`).join('')
  return `<worksheet xmlns="${MAIN}"><sheetData>${data}</sheetData></worksheet>`
}

/** Packs files, each a name and a text, into a zip archive with no compression. */
function zip(files: string[][]): Buffer {
  let body = Buffer.alloc(0)
  let directory = Buffer.alloc(0)

  for (const [name, text] of files) {
    const content = Buffer.from(text)
    const facts = Buffer.alloc(26)
    facts.writeUInt16LE(20, 0)
    facts.writeUInt32LE(zlib.crc32(content), 10)
    facts.writeUInt32LE(content.length, 14)
    facts.writeUInt32LE(content.length, 18)
    facts.writeUInt16LE(name.length, 22)

    const place = Buffer.alloc(14)
    place.writeUInt32LE(body.length, 10)
    const path = Buffer.from(name)
    directory = Buffer.concat([directory, Buffer.from('PK\x01\x02\x14\0'), facts, place, path])
    body = Buffer.concat([body, Buffer.from('PK\x03\x04'), facts, path, content])
  }

  const end = Buffer.alloc(22)
  end.write('PK\x05\x06')
  end.writeUInt16LE(files.length, 8)
  end.writeUInt16LE(files.length, 10)
  end.writeUInt32LE(directory.length, 12)
  end.writeUInt32LE(body.length, 16)
  return Buffer.concat([body, directory, end])
}
