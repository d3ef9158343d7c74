// The project's files as a tree, or the lines in them that hold a text.
import { keepPreviousData, useQuery } from '@tanstack/react-query'
import { File, Lock } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { api, must, type Project } from '../api/client'
import { SearchBox } from '../ui/controls'
import { useSettled } from '../ui/hooks'
import { Mark } from '../ui/Mark'
import { Pending } from '../ui/States'
import type { Place } from './workspace'

export interface TreeFile {
  path: string
  mark?: 'writing' | 'unsaved' | 'protected'
}

interface Props {
  files: TreeFile[]
  current: string | undefined
  onOpen: (place: Place) => void
}

export function FileTree({ project, ...props }: Props & { project: Project }): ReactNode {
  const [search, setSearch] = useState('')
  const q = useSettled(search.trim())
  return (
    <div className="files">
      <SearchBox label="Search files" value={search} onChange={setSearch} />
      <nav aria-label="Files">
        {q ? <Found project={project} q={q} {...props} /> : <Folder prefix="" {...props} />}
      </nav>
    </div>
  )
}

function Folder({ prefix, files, ...rest }: Props & { prefix: string }): ReactNode {
  const folders = new Map<string, TreeFile[]>()
  for (const file of files) {
    const slash = file.path.indexOf('/', prefix.length)
    const name = slash < 0 ? '' : file.path.slice(prefix.length, slash)
    if (!folders.get(name)?.push(file)) folders.set(name, [file])
  }
  return (
    <>
      {[...folders].map(
        ([name, inside]) =>
          name && (
            <details key={name} open>
              <summary>{name}</summary>
              <Folder prefix={`${prefix}${name}/`} files={inside} {...rest} />
            </details>
          ),
      )}
      {folders.get('')?.map((file) => (
        <Leaf key={file.path} file={file} label={file.path.slice(prefix.length)} {...rest} />
      ))}
    </>
  )
}

function Leaf({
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
      {mark === 'writing' ? (
        <Mark state="running" />
      ) : mark === 'protected' ? (
        <Lock size={14} aria-hidden />
      ) : (
        <File size={14} aria-hidden />
      )}
      <span className="clip">{label}</span>
      {mark === 'unsaved' && <span className="unsaved push" role="img" aria-label="unsaved" />}
    </button>
  )
}

function Found({
  project: { id, version },
  q,
  files,
  ...rest
}: Props & { project: Project; q: string }): ReactNode {
  const found = useQuery({
    queryKey: ['search', id, version, q],
    queryFn: () =>
      must(api.GET('/api/v1/projects/{id}/search', { params: { path: { id }, query: { q } } })),
    placeholderData: keepPreviousData,
  })
  if (!found.data) return <Pending query={found} />
  const named = files.filter(({ path }) => path.toLowerCase().includes(q.toLowerCase()))
  return (
    <>
      {named.map((file) => (
        <Leaf key={file.path} file={file} label={file.path} {...rest} />
      ))}
      {found.data.items.map(({ path, line, text }) => (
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
      {found.data.omitted > 0 && <p className="muted">{found.data.omitted} more lines match.</p>}
      {found.data.items.length + named.length === 0 && (
        <p className="muted">No file holds that text.</p>
      )}
    </>
  )
}
