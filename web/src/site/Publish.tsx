// The owner's say over a project's site, and everyone else's link to it.
import { ExternalLink, Globe } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import { useAudiences } from '../api/audience'
import type { Project } from '../api/client'
import { type Site, unpublish, useSite } from '../api/sites'
import { Confirm } from '../ui/Confirm'
import { AppLink, Dialog, DoneRow, type Opened, TO_APP } from '../ui/controls'
import { Pending } from '../ui/States'
import { Domains } from './Domains'
import { PublishForm } from './PublishForm'

export function Publish({ project }: { project: Project }): ReactNode {
  const [open, setOpen] = useState(false)
  const button = useRef<HTMLButtonElement>(null)
  const { access, siteUrl, version } = project
  if (access !== 'owner') {
    return (
      siteUrl && (
        <a href={siteUrl} {...TO_APP} className="button small" aria-label="Open the site">
          <ExternalLink size={14} aria-hidden /> <span className="wide-only">Open the site</span>
        </a>
      )
    )
  }
  return (
    <>
      <button
        ref={button}
        type="button"
        className="button small primary"
        aria-label="Publish"
        disabled={version == null}
        title={version == null ? 'There is no version to publish yet' : undefined}
        onClick={() => setOpen(true)}
      >
        <Globe size={14} aria-hidden /> <span className="wide-only">Publish</span>
      </button>
      {open && version != null && (
        <PublishDialog
          project={project}
          version={version}
          opener={button}
          onClose={() => setOpen(false)}
        />
      )}
    </>
  )
}

/** `version` is the one that it offers to publish. */
export function PublishDialog({
  project,
  version,
  ...dialog
}: { project: Project; version: number } & Opened): ReactNode {
  const query = useSite(project.id)
  const site = query.data
  const audiences = useAudiences(project.id)
  return (
    <Dialog
      title="Publish"
      description="The preview follows your work. The site changes only when you publish a version that passes its checks."
      width="medium"
      {...dialog}
    >
      {!(site && audiences.data) && <Pending query={site ? audiences : query} />}
      {site && audiences.data && (
        <div className="stack scrolling">
          <Live site={site} head={project.version ?? version} />
          <PublishForm
            project={project.id}
            site={site}
            audiences={audiences.data}
            version={version}
          />
          {site.name && <Domains project={project.id} domains={site.domains} />}
        </div>
      )}
      <DoneRow onClose={dialog.onClose}>{site?.url && <Unpublish project={project.id} />}</DoneRow>
    </Dialog>
  )
}

function Live({ site: { url, version }, head }: { site: Site; head: number }): ReactNode {
  const standing =
    version === head ? 'is live, and is the latest' : `is live. Version ${head} is newer`
  return (
    <div className={url ? 'notice good' : 'notice quiet'}>
      <Globe size={18} aria-hidden />
      <div>
        <p className="strong">{url ? <AppLink url={url} /> : 'Not published'}</p>
        <p className="small-text">
          {url ? `Version ${version} ${standing}.` : 'Nobody can open the site until it is.'}
        </p>
      </div>
    </div>
  )
}

function Unpublish({ project }: { project: string }): ReactNode {
  const [asking, setAsking] = useState(false)
  const button = useRef<HTMLButtonElement>(null)
  return (
    <>
      <button ref={button} type="button" className="button apart" onClick={() => setAsking(true)}>
        Unpublish
      </button>
      {asking && (
        <Confirm
          title="Unpublish the site?"
          description="Visitors can no longer open it, at any of its addresses. It keeps its name, its domains and its builds."
          action="Take it down"
          act={() => unpublish(project)}
          opener={button}
          onClose={() => setAsking(false)}
        />
      )}
    </>
  )
}
