// The images that go with a message: reading them, and showing them until it is sent.
import { X } from 'lucide-react'
import type { ReactNode } from 'react'
import { readAsDataUrl } from '../../lib/files'
import { IconButton } from '../../ui/controls'

/** The image formats that a message accepts. */
export const IMAGE_TYPES = 'image/png,image/jpeg,image/webp'
const MAX_IMAGES = 3
const MAX_IMAGE_BYTES = 5 << 20

export interface AttachedImage {
  name: string
  /** A `data:` URL. */
  data: string
}

/** Reads image files, and throws if the server would refuse them. It checks again, by content. */
export async function readImages(files: File[], attached: number): Promise<AttachedImage[]> {
  if (attached + files.length > MAX_IMAGES) {
    throw new Error(`A message takes ${MAX_IMAGES} images at most.`)
  }

  for (const { name, type, size } of files) {
    if (!IMAGE_TYPES.split(',').includes(type)) {
      throw new Error(`${name} is no PNG, JPEG or WebP image.`)
    }
    if (size > MAX_IMAGE_BYTES) throw new Error(`${name} is larger than 5 MiB.`)
  }

  return Promise.all(
    files.map(async (file) => ({ name: file.name, data: await readAsDataUrl(file) })),
  )
}

/** Shows a message's images, each with a button that removes it. */
export function AttachedImages({
  images,
  onChange,
}: {
  images: AttachedImage[]
  onChange: (remaining: AttachedImage[]) => void
}): ReactNode {
  if (images.length === 0) return null
  return (
    <ul className="pictures" aria-label="Attached images">
      {images.map(({ name, data }, index) => (
        <li key={index}>
          <img src={data} alt={name} title={name} />
          <IconButton
            icon={X}
            label={`Remove ${name}`}
            onClick={() => onChange(images.toSpliced(index, 1))}
          />
        </li>
      ))}
    </ul>
  )
}
