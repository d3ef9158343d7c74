// A project's Output tab.
import { SquareTerminal } from 'lucide-react'
import type { ReactNode } from 'react'
import type { RunView } from '../../live/view'
import { AutoScroll } from '../../ui/AutoScroll'
import { Log } from '../../ui/Log'
import { EmptyState } from '../../ui/States'
import { StatusIcon } from '../../ui/Status'

/** Shows what the newest run's installs, commands and builds print, as they print it. */
export function OutputPanel({ view }: { view: RunView }): ReactNode {
  const printed = view.attempts.filter(({ log }) => log !== '')
  if (printed.length === 0) {
    return (
      <EmptyState
        icon={<SquareTerminal size={28} aria-hidden />}
        title="Installs, commands and builds print here."
      />
    )
  }

  return (
    <AutoScroll label="Output">
      {printed.map(({ key, step, log, omitted }) => (
        <section key={key} className="output">
          <h2 className="row">
            <StatusIcon state={step.state} /> {step.name}
          </h2>
          <Log text={log} omitted={omitted.log} />
        </section>
      ))}
    </AutoScroll>
  )
}
