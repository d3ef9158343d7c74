// Where to go when money, or a price, is lacking.
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { useSession } from '../api/queries'
import { moneyRemedy } from '../ui/advice'

export function MoneyRemedy({ reason }: { reason: string | null | undefined }): ReactNode {
  const remedy = moneyRemedy(reason ?? '', useSession().data?.user?.admin ?? false)
  return (
    remedy && (
      <Link href={remedy[1]} className="button small">
        {remedy[0]}
      </Link>
    )
  )
}
