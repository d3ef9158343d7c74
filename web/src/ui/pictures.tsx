// The images that go with a message: reading them, and showing them until it is sent.
import { X } from 'lucide-react'
import type { ReactNode } from 'react'
import { IconButton } from './controls'

export const PICTURE_TYPES = 'image/png,image/jpeg,image/webp'
const MOST = 3
const LARGEST = 5 << 20

export interface Picture {
  name: string
  /** A `data:` URL. */
  data: string
}

export function dataUrl(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(reader.result as string)
    reader.onerror = () => reject(new Error('The image cannot be read.'))
    reader.readAsDataURL(file)
  })
}

/** The server checks again, by content. This only says so before anything is sent. */
export async function readPictures(files: File[], attached: number): Promise<Picture[]> {
  if (attached + files.length > MOST) throw new Error(`A message takes ${MOST} images at most.`)
  for (const { name, type, size } of files) {
    if (!PICTURE_TYPES.split(',').includes(type))
      throw new Error(`${name} is no PNG, JPEG or WebP image.`)
    if (size > LARGEST) throw new Error(`${name} is larger than 5 MiB.`)
  }
  return Promise.all(files.map(async (file) => ({ name: file.name, data: await dataUrl(file) })))
}

export function Pictures({
  pictures,
  onChange,
}: {
  pictures: Picture[]
  onChange: (left: Picture[]) => void
}): ReactNode {
  if (pictures.length === 0) return null
  return (
    <ul className="pictures" aria-label="Attached images">
      {pictures.map(({ name, data }, index) => (
        <li key={index}>
          <img src={data} alt={name} title={name} />
          <IconButton
            icon={X}
            label={`Remove ${name}`}
            onClick={() => onChange(pictures.toSpliced(index, 1))}
          />
        </li>
      ))}
    </ul>
  )
}
