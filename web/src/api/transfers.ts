// Requests that import and export projects.
import { withShareToken } from '../lib/shareLink'
import { withProjectRefresh } from './cache'
import { api, type Project, type Run, type Schemas, unwrap } from './client'
import { withRunRefresh } from './runs'

export type ExportFormat = 'source' | 'git' | 'site'

/** The largest archive that the server accepts. */
export const MAX_ARCHIVE_MIB = 200
const ARCHIVE_EXTENSION = /\.(zip|tar\.gz|tgz)$/i
const MAX_NAME_CHARS = 100

/** Creates a project from an archive. A file that the server would refuse is not uploaded. */
export async function importArchive(file: File): Promise<Project> {
  if (!ARCHIVE_EXTENSION.test(file.name)) {
    throw new Error(`${file.name} is not a .zip or a .tar.gz. Pack the app’s folder into one.`)
  }

  if (file.size > MAX_ARCHIVE_MIB * 2 ** 20) {
    throw new Error(
      `${file.name} is over ${MAX_ARCHIVE_MIB} MiB. Pack it again without node_modules and build output.`,
    )
  }

  const stem = file.name.replace(ARCHIVE_EXTENSION, '').trim()
  const name = [...stem].slice(0, MAX_NAME_CHARS).join('') || undefined
  const request = api.POST('/api/v1/projects/import', {
    params: { query: { name } },
    headers: { 'Content-Type': 'application/octet-stream' },
    // The schema types a binary body as a string, so the file goes through the serializer.
    body: '',
    bodySerializer: () => file,
  })

  return (await withProjectRefresh(unwrap(request))).project
}

/** Creates a project from a git repository. */
export async function importRepository(body: Schemas['NewImport']): Promise<Project> {
  return (await withProjectRefresh(unwrap(api.POST('/api/v1/projects/import', { body })))).project
}

export function exportUrl(id: string, version: number, format: ExportFormat): string {
  return withShareToken(`/api/v1/projects/${id}/export?format=${format}&version=${version}`)
}

/** Starts a run that makes a production build of a version for download. */
export async function buildForExport(id: string, number: number): Promise<Run> {
  const params = { path: { id, number } }
  const request = api.POST('/api/v1/projects/{id}/versions/{number}/package', { params })
  return withRunRefresh(await unwrap(request))
}

/** Downloads a version's built site. A plain link could not show the error if it has no build. */
export async function downloadSite(id: string, version: number): Promise<void> {
  const params = { path: { id }, query: { version, format: 'site' as const } }
  const request = api.GET('/api/v1/projects/{id}/export', { params, parseAs: 'blob' })
  const href = URL.createObjectURL(await unwrap(request))
  const disposition = (await request).response.headers.get('Content-Disposition') ?? ''

  const link = document.createElement('a')
  link.href = href
  link.download = /filename="(.+)"/.exec(disposition)?.[1] ?? 'site.zip'
  link.click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}
