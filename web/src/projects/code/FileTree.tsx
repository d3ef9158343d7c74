// The list of files beside the editor.
import { keepPreviousData, useQuery } from '@tanstack/react-query'
import { File, Lock } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { api, type Project, unwrap } from '../../api/client'
import { useDebounced } from '../../lib/hooks'
import { SearchBox } from '../../ui/controls'
import { Loading } from '../../ui/States'
import { StatusIcon } from '../../ui/Status'
import type { CodeLocation } from '../workspace'

export interface TreeFile {
  path: string
  mark?: 'writing' | 'unsaved' | 'protected'
}

interface Props {
  files: TreeFile[]
  current: string | undefined
  onOpen: (place: CodeLocation) => void
}

/** Shows the project's files as a tree, or the results of a search in them. */
export function FileTree({ project, ...props }: Props & { project: Project }): ReactNode {
  const [search, setSearch] = useState('')
  const q = useDebounced(search.trim())

  return (
    <div className="files">
      <SearchBox label="Search files" value={search} onChange={setSearch} />
      <nav aria-label="Files">
        {q ? <SearchResults project={project} q={q} {...props} /> : <Folder prefix="" {...props} />}
      </nav>
    </div>
  )
}

function Folder({ prefix, files, ...rest }: Props & { prefix: string }): ReactNode {
  // The files that are directly in this folder are grouped under ''.
  const folders = new Map<string, TreeFile[]>()
  for (const file of files) {
    const slash = file.path.indexOf('/', prefix.length)
    const name = slash < 0 ? '' : file.path.slice(prefix.length, slash)
    const group = folders.get(name) ?? []
    group.push(file)
    folders.set(name, group)
  }

  return (
    <>
      {[...folders].map(
        ([name, children]) =>
          name && (
            <details key={name} open>
              <summary>{name}</summary>
              <Folder prefix={`${prefix}${name}/`} files={children} {...rest} />
            </details>
          ),
      )}
      {folders.get('')?.map((file) => (
        <FileRow key={file.path} file={file} label={file.path.slice(prefix.length)} {...rest} />
      ))}
    </>
  )
}

function FileRow({
  file: { path, mark },
  label,
  current,
  onOpen,
}: Omit<Props, 'files'> & { file: TreeFile; label: string }): ReactNode {
  return (
    <button
      type="button"
      className="row"
      aria-current={path === current}
      onClick={() => onOpen({ path })}
    >
      <FileIcon mark={mark} />
      <span className="clip">{label}</span>
      {mark === 'unsaved' && <span className="unsaved push" role="img" aria-label="unsaved" />}
    </button>
  )
}

function FileIcon({ mark }: Pick<TreeFile, 'mark'>): ReactNode {
  if (mark === 'writing') return <StatusIcon state="running" />
  if (mark === 'protected') return <Lock size={14} aria-hidden />
  return <File size={14} aria-hidden />
}

function SearchResults({
  project: { id, version },
  q,
  files,
  ...rest
}: Props & { project: Project; q: string }): ReactNode {
  const results = useQuery({
    queryKey: ['search', id, version, q],
    queryFn: () =>
      unwrap(api.GET('/api/v1/projects/{id}/search', { params: { path: { id }, query: { q } } })),
    placeholderData: keepPreviousData,
  })

  if (!results.data) return <Loading query={results} />

  const nameMatches = files.filter(({ path }) => path.toLowerCase().includes(q.toLowerCase()))

  return (
    <>
      {nameMatches.map((file) => (
        <FileRow key={file.path} file={file} label={file.path} {...rest} />
      ))}
      {results.data.items.map(({ path, line, text }) => (
        <button
          key={`${path}:${line}`}
          type="button"
          className="match"
          onClick={() => rest.onOpen({ path, line })}
        >
          <span className="muted clip">
            {path}:{line}
          </span>
          <code className="clip">{text}</code>
        </button>
      ))}
      {results.data.omitted > 0 && (
        <p className="muted">{results.data.omitted} more lines match.</p>
      )}
      {results.data.items.length + nameMatches.length === 0 && (
        <p className="muted">No file holds that text.</p>
      )}
    </>
  )
}
