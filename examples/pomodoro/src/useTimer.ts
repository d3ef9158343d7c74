import { useEffect, useState } from 'react'

export const PERIODS = {
  focus: { label: 'Focus', minutes: 25 },
  short: { label: 'Short break', minutes: 5 },
  long: { label: 'Long break', minutes: 15 },
} as const

export const ROUNDS = 4

export type Period = keyof typeof PERIODS

interface Clock {
  period: Period
  left: number
  /** Set while it runs. Counting to a moment stays right when a background tab is slowed down. */
  endsAt: number | null
  finished: number
}

export interface Timer extends Clock {
  total: number
  choose: (period: Period) => void
  toggle: () => void
  skip: () => void
}

const length = (period: Period): number => PERIODS[period].minutes * 60_000

const fresh = (period: Period, finished: number): Clock => ({ period, left: length(period), endsAt: null, finished })

function advance({ period, finished }: Clock): Clock {
  if (period !== 'focus') return fresh('focus', period === 'long' ? 0 : finished)
  return fresh(finished + 1 >= ROUNDS ? 'long' : 'short', finished + 1)
}

export function useTimer(): Timer {
  const [clock, setClock] = useState(() => fresh('focus', 0))
  const { endsAt } = clock

  useEffect(() => {
    if (endsAt === null) return
    const tick = setInterval(() => {
      const left = endsAt - Date.now()
      setClock((now) => (now.endsAt !== endsAt ? now : left > 0 ? { ...now, left } : advance(now)))
    }, 250)
    return () => clearInterval(tick)
  }, [endsAt])

  return {
    ...clock,
    total: length(clock.period),
    choose: (period) => setClock(fresh(period, clock.finished)),
    toggle: () => setClock({ ...clock, endsAt: endsAt === null ? Date.now() + clock.left : null }),
    skip: () => setClock(advance),
  }
}
