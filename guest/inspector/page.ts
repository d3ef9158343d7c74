// Checks an HTML page: the files that it loads, its title and its description.
import { type DefaultTreeAdapterMap, parse } from 'parse5'
import { SCRIPT } from './parse'
import type { Project, Script } from './project'
import { findFile, isUrl, missingCause, target } from './resolve'

type Element = DefaultTreeAdapterMap['element']

const JAVASCRIPT = /^(|module|(text|application)\/(java|ecma)script)$/

/** Gives the scripts that it runs. */
export function checkPage(project: Project, path: string): Script[] {
  const elements = [...descendants(parse(project.read(path), { sourceCodeLocationInfo: true }))]
  const all = (name: string): Element[] => elements.filter((element) => element.tagName === name)
  const find = (element: Element, address: string, bundled: boolean): string | undefined =>
    all('base').length > 0 ? undefined : findLinked(project, path, element, address, bundled)

  const scripts: Script[] = []
  for (const element of all('script')) {
    const kind = attribute(element, 'type').toLowerCase()
    project.hasImportMap ||= kind === 'importmap'
    if (!JAVASCRIPT.test(kind)) continue
    const type = kind === 'module' ? 'module' : 'script'
    const source = attribute(element, 'src')
    const file = source && find(element, source, type === 'module')
    const line = element.sourceCodeLocation?.startTag?.endLine ?? 1
    if (!source) scripts.push({ path, type, inline: { code: textOf(element), line } })
    else if (file && SCRIPT.test(file)) scripts.push({ path: file, type })
  }
  for (const element of all('link')) {
    const [rel, href] = [attribute(element, 'rel').toLowerCase(), attribute(element, 'href')]
    if (rel === 'stylesheet' && href) find(element, href, true)
    if (rel === 'canonical' && element.sourceCodeLocation?.attrs?.href && !isUrl(href))
      dropCanonical(project, path, element)
  }

  if (path !== 'index.html') {
    project.routes.push('/' + encodeURI(path).replace(/(^|\/)index\.html$/, '$1'))
    return scripts
  }
  if (
    all('script').length === 0 &&
    elements.some(
      (element) => attribute(element, 'id') === 'root' && element.childNodes.length === 0,
    )
  ) {
    const cause =
      project.job.kind === 'vite'
        ? 'It needs <script type="module" src="/src/main.tsx"></script>.'
        : undefined
    project.report({
      severity: 'error',
      code: 'missing_entry',
      message: 'The page loads no script to fill its #root.',
      path,
      cause,
    })
  }
  const title = all('title').find((element) => element.parentNode?.nodeName !== 'svg')
  const description = all('meta').find(
    (element) => attribute(element, 'name').toLowerCase() === 'description',
  )
  checkMetadata(
    project,
    path,
    title && textOf(title),
    description && attribute(description, 'content'),
  )
  return scripts
}

export function checkMetadata(
  project: Project,
  path: string,
  title?: string,
  description?: string,
): void {
  if (!title?.trim() || title === 'New app') {
    project.report({
      severity: 'warning',
      code: 'missing_title',
      message: 'The app has no title of its own.',
      path,
    })
  }
  if (!description?.trim()) {
    project.report({
      severity: 'info',
      code: 'missing_description',
      message: 'The app has no description for links and search.',
      path,
    })
  }
}

function findLinked(
  project: Project,
  path: string,
  element: Element,
  address: string,
  bundled: boolean,
): string | undefined {
  if (isUrl(address)) return undefined
  const url = new URL(address, `http://app/${encodeURI(path)}`)
  const wanted = target(
    '',
    url.pathname.replace(/(%[\da-f]{2})+/gi, (run) =>
      Buffer.from(run.replaceAll('%', ''), 'hex').toString(),
    ),
  )
  const vite = project.job.kind === 'vite'
  const file =
    vite && bundled
      ? findFile((file) => project.has(file), wanted)
      : [vite ? `public/${wanted}` : wanted].find((file) => project.has(file))
  if (file || (vite && (project.has(`public/${wanted}`) || wanted.startsWith('node_modules/'))))
    return file
  const cause = project.has(wanted)
    ? 'Only scripts with type="module" are built.'
    : missingCause(project, wanted)
  const line = element.sourceCodeLocation?.startLine
  project.report({
    severity: 'error',
    code: 'missing_file',
    message: `The page loads "${address}", which cannot be found.`,
    path,
    line,
    cause,
  })
  return undefined
}

/** Search engines want a whole address, which is not known yet, and Vite fails on one that names a folder. */
function dropCanonical(project: Project, path: string, element: Element): void {
  // A script may fill it in, and would throw if it were gone.
  const place = attribute(element, 'id')
    ? element.sourceCodeLocation?.attrs?.href
    : element.sourceCodeLocation
  if (!place) return
  const finding = {
    severity: 'warning',
    code: 'relative_canonical',
    message: 'The canonical link is relative.',
    path,
    line: place.startLine,
  } as const
  project.mend(
    finding,
    { start: place.startOffset, end: place.endOffset, text: '' },
    'It was removed.',
  )
}

function* descendants(root: DefaultTreeAdapterMap['parentNode']): Generator<Element> {
  const stack = root.childNodes.toReversed()
  for (let node = stack.pop(); node; node = stack.pop()) {
    if (!('tagName' in node)) continue
    yield node
    for (const child of node.childNodes.toReversed()) stack.push(child)
  }
}

function attribute(element: Element, name: string): string {
  return element.attrs.find((known) => known.name === name)?.value.trim() ?? ''
}

function textOf(element: Element): string {
  return element.childNodes.map((node) => ('value' in node ? node.value : '')).join('')
}
