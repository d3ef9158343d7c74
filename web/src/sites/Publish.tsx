// The Publish button and its dialog.
import { ExternalLink, Globe } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import type { Project } from '../api/client'
import { type Site, unpublish, useAudiences, useSite } from '../api/sites'
import { Confirm } from '../ui/Confirm'
import { Dialog, type DialogControl, DoneButtonRow } from '../ui/Dialog'
import { APP_LINK_PROPS, AppLink } from '../ui/links'
import { Loading } from '../ui/States'
import { Domains } from './Domains'
import { PublishForm } from './PublishForm'

/** Opens the Publish dialog for the owner. Everyone else gets a link to the site. */
export function PublishButton({ project }: { project: Project }): ReactNode {
  const [open, setOpen] = useState(false)
  const button = useRef<HTMLButtonElement>(null)
  const { access, siteUrl, version } = project
  if (access !== 'owner') {
    return (
      siteUrl && (
        <a href={siteUrl} {...APP_LINK_PROPS} className="button small" aria-label="Open the site">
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

/** Shows a project's site, and offers to publish `version`. */
export function PublishDialog({
  project,
  version,
  ...dialog
}: { project: Project; version: number } & DialogControl): ReactNode {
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
      {!(site && audiences.data) && <Loading query={site ? audiences : query} />}
      {site && audiences.data && (
        <div className="stack scrolling">
          <SiteStatus site={site} head={project.version ?? version} />
          <PublishForm
            project={project.id}
            site={site}
            audiences={audiences.data}
            version={version}
          />
          {site.name && <Domains project={project.id} domains={site.domains} />}
        </div>
      )}
      <DoneButtonRow onClose={dialog.onClose}>
        {site?.url && <Unpublish project={project.id} />}
      </DoneButtonRow>
    </Dialog>
  )
}

function SiteStatus({ site: { url, version }, head }: { site: Site; head: number }): ReactNode {
  const state =
    version === head ? 'is live, and is the latest' : `is live. Version ${head} is newer`
  return (
    <div className={url ? 'notice good' : 'notice quiet'}>
      <Globe size={18} aria-hidden />
      <div>
        <p className="strong">{url ? <AppLink url={url} /> : 'Not published'}</p>
        <p className="small-text">
          {url ? `Version ${version} ${state}.` : 'Nobody can open the site until it is.'}
        </p>
      </div>
    </div>
  )
}

function Unpublish({ project }: { project: string }): ReactNode {
  const [confirming, setConfirming] = useState(false)
  const button = useRef<HTMLButtonElement>(null)

  return (
    <>
      <button
        ref={button}
        type="button"
        className="button apart"
        onClick={() => setConfirming(true)}
      >
        Unpublish
      </button>
      {confirming && (
        <Confirm
          title="Unpublish the site?"
          description="Visitors can no longer open it, at any of its addresses. It keeps its name, its domains and its builds."
          confirmLabel="Take it down"
          onConfirm={() => unpublish(project)}
          opener={button}
          onClose={() => setConfirming(false)}
        />
      )}
    </>
  )
}
