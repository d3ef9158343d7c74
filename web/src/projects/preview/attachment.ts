// An element that was picked in the preview, and where in the source it comes from.
import type { PickedElement } from '../../../../guest/messages'
import { queryClient } from '../../api/cache'
import type { Project } from '../../api/client'
import { fetchFileText, filesQuery } from '../../api/versions'

/** An element of the preview that the next message is about. */
export interface Attachment {
  tag: string
  text: string
  /** `path:line`, a path alone, or empty. */
  source: string
  /** The preview's address when it was picked. */
  route: string
}

/** Makes a value one short line, since the app could have sent anything. */
function toShortLine(value: unknown, length: number): string {
  return String(value ?? '')
    .replace(/\s+/g, ' ')
    .slice(0, length)
}

/** Describes a picked element, and finds its line in the source if the build did not mark it. */
export async function locateElement(
  project: Project,
  element: PickedElement,
  route: string,
): Promise<Attachment> {
  const attachment = {
    tag: toShortLine(element.tag, 40),
    text: toShortLine(element.text, 60),
    source: toShortLine(element.source, 200),
    route: toShortLine(route, 200),
  }

  if (attachment.source || !/^[a-z][\w-]*$/i.test(attachment.tag)) return attachment

  // It is in a page's own HTML, or a script made it. If the file has as many such tags as the page,
  // the tag at the same index is the element.
  const { version, entries } = await queryClient.fetchQuery(
    filesQuery({ ...project, version: project.previewVersion }),
  )
  const name = route.replace(/[?#].*/, '').replace(/^\/+|\/+$/g, '')
  const pages = entries.map((entry) => entry.path).filter((path) => path.endsWith('.html'))
  const candidates = [name, `${name}/index.html`, `${name}.html`]
  const matches = candidates.flatMap((candidate) =>
    pages.filter((page) => encodeURI(page) === candidate),
  )
  const path = matches[0] ?? 'index.html'

  const html = (await fetchFileText(project.id, path, version).catch(() => null)) ?? ''
  const tags = [...html.matchAll(new RegExp(`<${attachment.tag}[\\s/>]`, 'gi'))]
  const found = tags.length === element.count ? tags[element.index] : undefined

  return {
    ...attachment,
    source: found ? `${path}:${html.slice(0, found.index).split('\n').length}` : '',
  }
}

/** Returns an element's tag and text, such as `<button> “Save”`. */
export function describeElement({ tag, text }: Attachment): string {
  return text ? `<${tag}> “${text}”` : `<${tag}>`
}

/** Appends to a message which element it is about. */
export function withAttachment(message: string, attachment: Attachment | undefined): string {
  if (!attachment) return message
  const where = attachment.source ? `at ${attachment.source}` : `on the page ${attachment.route}`
  return `${message}\n\nThis is about the element ${describeElement(attachment)} ${where}.`
}
