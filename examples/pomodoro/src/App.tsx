import { Pause, Play, RotateCcw, SkipForward } from 'lucide-react'
import { type ReactNode, useEffect } from 'react'
import { Ring } from '@/Ring'
import { PERIODS, type Period, ROUNDS, useTimer } from '@/useTimer'

const QUIET_BUTTON = 'cursor-pointer rounded-full p-3 text-stone-600 transition hover:bg-stone-200'

function clockFace(milliseconds: number): string {
  const seconds = Math.ceil(milliseconds / 1000)
  return [Math.floor(seconds / 60), seconds % 60].map((part) => String(part).padStart(2, '0')).join(':')
}

export default function App(): ReactNode {
  const timer = useTimer()
  const running = timer.endsAt !== null
  const time = clockFace(timer.left)
  const accent = timer.period === 'focus' ? '[--accent:var(--color-orange-700)]' : '[--accent:var(--color-teal-700)]'

  useEffect(() => {
    document.title = running ? `${time} · ${PERIODS[timer.period].label}` : 'Pomodoro'
  }, [running, time, timer.period])

  return (
    <main className={`flex min-h-screen flex-col items-center justify-center gap-9 bg-stone-50 p-4 text-stone-900 ${accent}`}>
      <h1 className="text-2xl font-semibold tracking-tight">Pomodoro</h1>

      <div role="group" aria-label="Period" className="flex rounded-full bg-stone-200/70 p-1 text-sm font-medium">
        {(Object.keys(PERIODS) as Period[]).map((period) => (
          <button
            key={period}
            aria-pressed={period === timer.period}
            onClick={() => timer.choose(period)}
            className="cursor-pointer rounded-full px-4 py-2 text-stone-600 transition aria-pressed:bg-white aria-pressed:text-stone-900 aria-pressed:shadow-sm"
          >
            {PERIODS[period].label}
          </button>
        ))}
      </div>

      <Ring share={timer.left / timer.total}>
        <p role="timer" className="text-6xl font-light tabular-nums">
          {time}
        </p>
        <p className="text-sm text-stone-600">
          {Math.min(timer.finished, ROUNDS)} of {ROUNDS} rounds done
        </p>
      </Ring>

      <div className="flex items-center gap-4">
        <button aria-label="Start over" onClick={() => timer.choose(timer.period)} className={QUIET_BUTTON}>
          <RotateCcw size={20} />
        </button>
        <button
          onClick={timer.toggle}
          className="flex w-36 cursor-pointer items-center justify-center gap-2 rounded-full bg-(--accent) py-3 font-medium text-white transition hover:brightness-110"
        >
          {running ? <Pause size={18} /> : <Play size={18} />}
          {running ? 'Pause' : 'Start'}
        </button>
        <button aria-label="Skip to the next period" onClick={timer.skip} className={QUIET_BUTTON}>
          <SkipForward size={20} />
        </button>
      </div>
    </main>
  )
}
