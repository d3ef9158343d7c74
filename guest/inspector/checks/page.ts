// Checks an HTML page: the files that it loads, its title and its description.
import { type DefaultTreeAdapterMap, parse } from 'parse5'
import { SCRIPT_FILE } from '../parse'
import type { Project, Script } from '../project'
import { findProjectFile, isUrl, missingFileCause, resolvePath } from '../resolve'

type Element = DefaultTreeAdapterMap['element']

/** The values of a script's `type` for which a browser runs it. */
const JAVASCRIPT_TYPE = /^(|module|(text|application)\/(java|ecma)script)$/

interface Page {
  path: string
  /** Every element, in source order. */
  elements: Element[]
}

/** A file that an element of a page loads. */
interface Link {
  element: Element
  address: string
  /** Whether Vite builds it, as it does modules and stylesheets, or serves it from `public/`. */
  isBundled: boolean
}

/** Checks a page, and returns the scripts that it runs. */
export function checkPage(project: Project, path: string): Script[] {
  const document = parse(project.read(path), { sourceCodeLocationInfo: true })
  const page = { path, elements: [...descendants(document)] }

  const scripts = checkScripts(project, page)
  checkLinks(project, page)

  if (path === 'index.html') checkFrontPage(project, page)
  else project.routes.push('/' + encodeURI(path).replace(/(^|\/)index\.html$/, '$1'))
  return scripts
}

/** Reports an app that has no title of its own, or no description. */
export function checkMetadata(
  project: Project,
  path: string,
  title?: string,
  description?: string,
): void {
  if (!title?.trim() || title === 'New app') {
    const message = 'The app has no title of its own.'
    project.report({ severity: 'warning', code: 'missing_title', message, path })
  }
  if (!description?.trim()) {
    const message = 'The app has no description for links and search.'
    project.report({ severity: 'info', code: 'missing_description', message, path })
  }
}

function checkScripts(project: Project, page: Page): Script[] {
  const scripts: Script[] = []
  for (const element of elementsNamed(page, 'script')) {
    const typeAttribute = attribute(element, 'type').toLowerCase()
    if (typeAttribute === 'importmap') project.hasImportMap = true
    if (!JAVASCRIPT_TYPE.test(typeAttribute)) continue

    const type = typeAttribute === 'module' ? 'module' : 'script'
    const address = attribute(element, 'src')
    if (address) {
      const file = locate(project, page, { element, address, isBundled: type === 'module' })
      if (file && SCRIPT_FILE.test(file)) scripts.push({ path: file, type })
    } else {
      const line = element.sourceCodeLocation?.startTag?.endLine ?? 1
      scripts.push({ path: page.path, type, inline: { code: textOf(element), line } })
    }
  }
  return scripts
}

function checkLinks(project: Project, page: Page): void {
  for (const element of elementsNamed(page, 'link')) {
    const rel = attribute(element, 'rel').toLowerCase()
    const address = attribute(element, 'href')

    if (rel === 'stylesheet' && address) {
      locate(project, page, { element, address, isBundled: true })
    }
    if (rel === 'canonical' && !isUrl(address)) removeRelativeCanonical(project, page, element)
  }
}

function checkFrontPage(project: Project, page: Page): void {
  const hasEmptyRoot = page.elements.some(
    (element) => attribute(element, 'id') === 'root' && element.childNodes.length === 0,
  )
  if (hasEmptyRoot && elementsNamed(page, 'script').length === 0) {
    const viteHint = 'It needs <script type="module" src="/src/main.tsx"></script>.'
    project.report({
      severity: 'error',
      code: 'missing_entry',
      message: 'The page loads no script to fill its #root.',
      path: page.path,
      cause: project.job.kind === 'vite' ? viteHint : undefined,
    })
  }

  const title = elementsNamed(page, 'title').find(
    ({ parentNode }) => parentNode?.nodeName !== 'svg',
  )
  const meta = elementsNamed(page, 'meta').find(
    (element) => attribute(element, 'name').toLowerCase() === 'description',
  )
  checkMetadata(project, page.path, title && textOf(title), meta && attribute(meta, 'content'))
}

/** Returns the project's file that a link loads, if that is known. Reports a link to nothing. */
function locate(project: Project, page: Page, link: Link): string | undefined {
  // A <base> element can give an address any meaning.
  if (isUrl(link.address) || elementsNamed(page, 'base').length > 0) return undefined

  const path = linkedPath(page, link.address)
  if (project.job.kind === 'vite') {
    const file = link.isBundled ? findProjectFile(project, path) : undefined
    if (file) return file
    if (project.has(`public/${path}`)) return link.isBundled ? undefined : `public/${path}`
    if (path.startsWith('node_modules/')) return undefined
  } else if (project.has(path)) {
    return path
  }

  project.report({
    severity: 'error',
    code: 'missing_file',
    message: `The page loads "${link.address}", which cannot be found.`,
    path: page.path,
    line: link.element.sourceCodeLocation?.startLine,
    cause: project.has(path)
      ? 'Only scripts with type="module" are built.'
      : missingFileCause(project, path),
  })
  return undefined
}

/** Returns the path in the project that a browser would ask for. */
function linkedPath(page: Page, address: string): string {
  const { pathname } = new URL(address, `http://app/${encodeURI(page.path)}`)

  // Unlike `decodeURIComponent`, this does not throw on a stray percent sign.
  const decoded = pathname.replace(/(%[\da-f]{2})+/gi, (escapes) =>
    Buffer.from(escapes.replaceAll('%', ''), 'hex').toString(),
  )
  return resolvePath('', decoded)
}

/**
 * Removes a canonical link that is relative. Search engines want a whole address, which is not
 * known yet, and Vite fails on one that names a folder.
 */
function removeRelativeCanonical(project: Project, page: Page, element: Element): void {
  const location = element.sourceCodeLocation
  if (!location?.attrs?.href) return

  // A link with an id loses only its address, since a script may fill that in.
  const removed = attribute(element, 'id') ? location.attrs.href : location
  const finding = {
    severity: 'warning',
    code: 'relative_canonical',
    message: 'The canonical link is relative.',
    path: page.path,
    line: removed.startLine,
  } as const
  const edit = { start: removed.startOffset, end: removed.endOffset, text: '' }
  project.fix(finding, edit, 'It was removed.')
}

/** Yields every element in source order, without recursion, which deep nesting could overflow. */
function* descendants(root: DefaultTreeAdapterMap['parentNode']): Generator<Element> {
  const stack = root.childNodes.toReversed()
  for (let node = stack.pop(); node; node = stack.pop()) {
    if (!('tagName' in node)) continue
    yield node
    for (const child of node.childNodes.toReversed()) stack.push(child)
  }
}

function elementsNamed(page: Page, tagName: string): Element[] {
  return page.elements.filter((element) => element.tagName === tagName)
}

/** Returns an attribute's trimmed value, which is empty if the element lacks it. */
function attribute(element: Element, name: string): string {
  return element.attrs.find((item) => item.name === name)?.value.trim() ?? ''
}

function textOf(element: Element): string {
  return element.childNodes.map((node) => ('value' in node ? node.value : '')).join('')
}
