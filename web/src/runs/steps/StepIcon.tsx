// The icon and the name of an attempt at a step.
import { CircleDashed } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Attempt } from '../../live/view'
import { StatusIcon } from '../../ui/Status'

/** Shows a step's state, which is unknown if a resumed run never declared the step. */
export function StepIcon({ attempt }: { attempt: Attempt }): ReactNode {
  if (attempt.declared) return <StatusIcon state={attempt.step.state} />
  return <CircleDashed size={15} className="mark" role="img" aria-label="state unknown" />
}

/** Returns the step's name, with the attempt's number after the first. */
export function attemptName({ step }: Attempt): string {
  return step.attempt > 1 ? `${step.name}, attempt ${step.attempt}` : step.name
}
