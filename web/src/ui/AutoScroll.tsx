// A scrolling area for content that streams in.
import { type ReactNode, useEffect, useRef } from 'react'

const NEAR_END_PX = 48

/**
 * Stays scrolled to its end as content arrives, until the reader scrolls away. A new `anchor`
 * scrolls back to the end.
 */
export function AutoScroll({
  label,
  anchor,
  children,
}: {
  label: string
  anchor?: string
  children: ReactNode
}): ReactNode {
  const area = useRef<HTMLDivElement>(null)
  useEffect(() => {
    const element = area.current
    if (!element?.firstElementChild) return

    let following = true
    let lastTop = 0
    const onScroll = (): void => {
      const nearEnd = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END_PX
      following = nearEnd || (following && element.scrollTop >= lastTop)
      lastTop = element.scrollTop
      // Anchoring scrolls up when earlier content goes, which would look like the reader leaving.
      element.style.overflowAnchor = following ? 'none' : ''
    }

    const observer = new ResizeObserver(() => {
      if (!following) return

      element.scrollTop = element.scrollHeight
      // The end moves up if the content shrank, and more may arrive before the scroll event.
      lastTop = element.scrollTop
    })
    observer.observe(element)
    observer.observe(element.firstElementChild)
    element.addEventListener('scroll', onScroll)

    return () => {
      observer.disconnect()
      element.removeEventListener('scroll', onScroll)
    }
  }, [anchor])

  return (
    <div ref={area} className="following" role="region" aria-label={label} tabIndex={0}>
      <div>{children}</div>
    </div>
  )
}
