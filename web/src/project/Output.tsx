// What the newest run's installs, commands and builds print, as they print it.
import { SquareTerminal } from 'lucide-react'
import type { ReactNode } from 'react'
import type { RunView } from '../live/fold'
import { Following } from '../ui/Following'
import { Log } from '../ui/Log'
import { Mark } from '../ui/Mark'
import { Empty } from '../ui/States'

export function Output({ view }: { view: RunView }): ReactNode {
  const printed = view.attempts.filter(({ log }) => log !== '')
  if (printed.length === 0)
    return (
      <Empty
        icon={<SquareTerminal size={28} aria-hidden />}
        title="Installs, commands and builds print here."
      />
    )
  return (
    <Following label="Output">
      {printed.map(({ key, step, log, omitted }) => (
        <section key={key} className="output">
          <h2 className="row">
            <Mark state={step.state} /> {step.name}
          </h2>
          <Log text={log} omitted={omitted.log} />
        </section>
      ))}
    </Following>
  )
}
