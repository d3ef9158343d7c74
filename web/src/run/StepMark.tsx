// The mark for a step's state, which a resumed run may never have been told.
import { CircleDashed } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Attempt } from '../live/fold'
import { Mark } from '../ui/Mark'

export function StepMark({ attempt }: { attempt: Attempt }): ReactNode {
  if (attempt.declared) return <Mark state={attempt.step.state} />
  return <CircleDashed size={15} className="mark" role="img" aria-label="state unknown" />
}

export function attemptName({ step }: Attempt): string {
  return step.attempt > 1 ? `${step.name}, attempt ${step.attempt}` : step.name
}
