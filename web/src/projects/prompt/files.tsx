// The images and other files that go with a message: reading them, and showing them until it is sent.
import { FileText, X } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Message } from '../../api/runs'
import { readAsDataUrl } from '../../lib/files'
import { formatBytes } from '../../lib/format'
import { IconButton } from '../../ui/controls'

const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/webp']
/** What the file picker offers. Any other text file can be dropped or pasted. */
export const PICKED_TYPES = `${IMAGE_TYPES},.csv,.tsv,.xlsx,.json,.pdf,.txt,.md,text/*`
/** The formats that are known to be refused. The server judges the rest by their content. */
const REFUSED_TYPE = /^(image\/(?!svg)|audio\/|video\/(?!mp2t))/

const MAX_IMAGES = 3
const MAX_IMAGE_MIB = 5
const MAX_FILES = 5
const MAX_FILE_MIB = 10
const MAX_TOTAL_MIB = 16

export interface PromptFile {
  name: string
  size: number
  isImage: boolean
  /** A `data:` URL. */
  data: string
}

/** Reads files, and throws if the server would refuse them beside those that are attached. */
export async function readFiles(files: File[], attached: PromptFile[]): Promise<PromptFile[]> {
  const added = files.map((file) => ({ file, size: file.size, isImage: isImage(file) }))
  for (const { file } of added) checkFile(file)

  const all = [...attached, ...added]
  const images = all.filter((file) => file.isImage).length
  if (images > MAX_IMAGES) throw new Error(`A message takes ${MAX_IMAGES} images at most.`)
  if (all.length - images > MAX_FILES) {
    throw new Error(`A message takes ${MAX_FILES} files at most, beside its images.`)
  }
  if (all.reduce((sum, file) => sum + file.size, 0) > MAX_TOTAL_MIB << 20) {
    throw new Error(`A message’s files may have ${MAX_TOTAL_MIB} MiB in all.`)
  }

  return Promise.all(
    added.map(async ({ file, ...rest }) => ({
      name: file.name,
      data: await readAsDataUrl(file),
      ...rest,
    })),
  )
}

function isImage(file: File): boolean {
  return IMAGE_TYPES.includes(file.type)
}

function checkFile(file: File): void {
  if (!isImage(file) && REFUSED_TYPE.test(file.type)) {
    throw new Error(`${file.name} is no PNG, JPEG or WebP image, spreadsheet, PDF or text file.`)
  }

  const mebibytes = isImage(file) ? MAX_IMAGE_MIB : MAX_FILE_MIB
  if (file.size > mebibytes << 20) throw new Error(`${file.name} is larger than ${mebibytes} MiB.`)
  if (file.size === 0) throw new Error(`${file.name} is empty.`)
}

/** Returns the parts of a message that carry these files. */
export function messageFiles(attached: PromptFile[]): Pick<Message, 'images' | 'files'> {
  const part = (isImage: boolean): { name: string; data: string }[] =>
    attached.filter((file) => file.isImage === isImage).map(({ name, data }) => ({ name, data }))

  return { images: part(true), files: part(false) }
}

/** Shows a message's images and other files, each with a button that removes it. */
export function PromptFiles({
  files,
  onChange,
}: {
  files: PromptFile[]
  onChange: (remaining: PromptFile[]) => void
}): ReactNode {
  const images = files.filter((file) => file.isImage)
  const others = files.filter((file) => !file.isImage)
  const removeButton = (removed: PromptFile): ReactNode => (
    <IconButton
      icon={X}
      label={`Remove ${removed.name}`}
      onClick={() => onChange(files.filter((file) => file !== removed))}
    />
  )

  return (
    <>
      {images.length > 0 && (
        <ul className="pictures" aria-label="Attached images">
          {images.map((image, index) => (
            <li key={index}>
              <img src={image.data} alt={image.name} title={image.name} />
              {removeButton(image)}
            </li>
          ))}
        </ul>
      )}
      {others.length > 0 && (
        <ul className="file-chips" aria-label="Attached files">
          {others.map((file, index) => (
            <li key={index}>
              <FileText size={15} aria-hidden />
              <span className="name" title={file.name}>
                {file.name}
              </span>
              <span className="muted">{formatBytes(file.size)}</span>
              {removeButton(file)}
            </li>
          ))}
        </ul>
      )}
    </>
  )
}
