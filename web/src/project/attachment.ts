// An element that was picked in the preview, and where in the source it comes from.
import type { PickedElement } from '../../../guest/messages'
import type { Project } from '../api/client'
import { filesQuery, queries, readFile } from '../api/queries'

export interface Attachment {
  tag: string
  text: string
  /** `path:line`, a path alone, or empty. */
  source: string
  /** The preview's address when it was picked. */
  route: string
}

/** The app could have sent anything, so each part is made one short line. */
function line(value: unknown, length: number): string {
  return String(value ?? '')
    .replace(/\s+/g, ' ')
    .slice(0, length)
}

export async function locate(
  project: Project,
  element: PickedElement,
  route: string,
): Promise<Attachment> {
  const attachment = {
    tag: line(element.tag, 40),
    text: line(element.text, 60),
    source: line(element.source, 200),
    route: line(route, 200),
  }
  if (attachment.source || !/^[a-z][\w-]*$/i.test(attachment.tag)) return attachment

  // No build marked it, so it is in a page's own HTML, or a script made it. The nth such tag there is the element, if the counts agree.
  const { version, entries } = await queries.fetchQuery(
    filesQuery({ ...project, version: project.previewVersion }),
  )
  const name = route.replace(/[?#].*/, '').replace(/^\/+|\/+$/g, '')
  const pages = entries.map((entry) => entry.path).filter((path) => path.endsWith('.html'))
  const path =
    [name, `${name}/index.html`, `${name}.html`].flatMap((wanted) =>
      pages.filter((page) => encodeURI(page) === wanted),
    )[0] ?? 'index.html'
  const html = (await readFile(project.id, path, version).catch(() => null)) ?? ''
  const tags = [...html.matchAll(new RegExp(`<${attachment.tag}[\\s/>]`, 'gi'))]
  const found = tags.length === element.count ? tags[element.index] : undefined
  return {
    ...attachment,
    source: found ? `${path}:${html.slice(0, found.index).split('\n').length}` : '',
  }
}

export function describe({ tag, text }: Attachment): string {
  return text ? `<${tag}> “${text}”` : `<${tag}>`
}

export function withAttachment(message: string, attachment: Attachment | undefined): string {
  if (!attachment) return message
  const where = attachment.source ? `at ${attachment.source}` : `on the page ${attachment.route}`
  return `${message}\n\nThis is about the element ${describe(attachment)} ${where}.`
}
