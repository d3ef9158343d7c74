import type { ReactNode } from 'react'

/** A ring that is filled to `share`, from 0 to 1, around its children. */
export function Ring({ share, children }: { share: number; children: ReactNode }): ReactNode {
  return (
    <div className="relative size-72">
      <svg viewBox="0 0 100 100" className="-rotate-90" fill="none" strokeWidth="3" aria-hidden="true">
        <circle cx="50" cy="50" r="47" className="stroke-stone-200" />
        <circle
          cx="50"
          cy="50"
          r="47"
          pathLength="1"
          strokeDasharray="1"
          strokeDashoffset={1 - share}
          strokeLinecap="round"
          className="stroke-(--accent) transition-all duration-300"
        />
      </svg>
      <div className="absolute inset-0 grid place-content-center gap-2 text-center">{children}</div>
    </div>
  )
}
