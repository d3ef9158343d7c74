// The link under a run that failed for lack of money or of a price.
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { useSession } from '../api/session'
import { billingHelpLink } from '../lib/advice'

/** Links to the page that can fix a run's billing failure, if `reason` is one. */
export function BillingLink({ reason }: { reason: string | null | undefined }): ReactNode {
  const remedy = billingHelpLink(reason ?? '', useSession().data?.user?.admin ?? false)
  if (!remedy) return null

  return (
    <Link href={remedy.href} className="button small">
      {remedy.label}
    </Link>
  )
}
