// The spreadsheets, PDFs and text files that were sent with a run's message.
import { FileText } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Schemas } from '../../api/client'
import { formatBytes } from '../../lib/format'
import { IS_SHARE_LINK } from '../../lib/shareLink'

interface Props {
  run: string
  files: Schemas['AttachedFile'][]
}

/** Lists the files as links that download them. A share link shows only their names. */
export function SentFiles({ run, files }: Props): ReactNode {
  if (files.length === 0) return null

  return (
    <ul className="file-chips sent" aria-label="Files">
      {files.map(({ name, size }, index) => (
        <li key={index}>
          <FileText size={15} aria-hidden />
          <a
            className="name"
            title={name}
            href={IS_SHARE_LINK ? undefined : `/api/v1/runs/${run}/attachments/${index + 1}`}
            download={IS_SHARE_LINK ? undefined : name}
          >
            {name}
          </a>
          <span className="muted">{formatBytes(size)}</span>
        </li>
      ))}
    </ul>
  )
}
