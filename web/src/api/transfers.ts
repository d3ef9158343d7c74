// Bringing a project in, and taking one away.
import { changed, started } from './actions'
import { api, must, type Project, type Run, type Schemas } from './client'
import { withShare } from './guest'

export type ExportFormat = 'source' | 'git' | 'site'

export const ARCHIVE_MIB = 200
const ARCHIVE_ENDING = /\.(zip|tar\.gz|tgz)$/i
const NAME_CHARS = 100

/** What the server would refuse is refused here, before it is uploaded. */
export async function importArchive(file: File): Promise<Project> {
  if (!ARCHIVE_ENDING.test(file.name))
    throw new Error(`${file.name} is not a .zip or a .tar.gz. Pack the app’s folder into one.`)
  if (file.size > ARCHIVE_MIB * 2 ** 20)
    throw new Error(
      `${file.name} is over ${ARCHIVE_MIB} MiB. Pack it again without node_modules and build output.`,
    )
  const name =
    [...file.name.replace(ARCHIVE_ENDING, '').trim()].slice(0, NAME_CHARS).join('') || undefined
  const request = api.POST('/api/v1/projects/import', {
    params: { query: { name } },
    headers: { 'Content-Type': 'application/octet-stream' },
    // The schema calls bytes a string.
    body: '',
    bodySerializer: () => file,
  })
  return (await changed(must(request))).project
}

export async function importRepository(body: Schemas['NewImport']): Promise<Project> {
  return (await changed(must(api.POST('/api/v1/projects/import', { body })))).project
}

export function exportUrl(id: string, version: number, format: ExportFormat): string {
  return withShare(`/api/v1/projects/${id}/export?format=${format}&version=${version}`)
}

export async function packageVersion(id: string, number: number): Promise<Run> {
  return started(
    await must(
      api.POST('/api/v1/projects/{id}/versions/{number}/package', {
        params: { path: { id, number } },
      }),
    ),
  )
}

/** Not by a link, which could not show that the version has no build. */
export async function downloadSite(id: string, version: number): Promise<void> {
  const params = { path: { id }, query: { version, format: 'site' as const } }
  const request = api.GET('/api/v1/projects/{id}/export', { params, parseAs: 'blob' })
  const href = URL.createObjectURL(await must(request))
  const download = /filename="(.+)"/.exec(
    (await request).response.headers.get('Content-Disposition') ?? '',
  )?.[1]
  Object.assign(document.createElement('a'), { href, download: download ?? 'site.zip' }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}
