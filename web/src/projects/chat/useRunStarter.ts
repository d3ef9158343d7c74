// Starts runs from a project's screen.
import { useMutation } from '@tanstack/react-query'
import type { Project, Run } from '../../api/client'
import { fetchRunFiles, fetchRunImages, type Message, sendMessage } from '../../api/runs'
import { readBudget } from '../../billing/BudgetField'
import type { RunView } from '../../live/view'
import { type ModelChoice, useModelChoice } from '../prompt/ModelChoice'

/** The ways in which a project's screen starts runs. They share one pending state and one error. */
interface RunStarter {
  /** Calls `start`, and then `onAccepted` once the server has created the run. */
  startRun(start: () => Promise<Run>, onAccepted?: () => void): void
  send(message: Message, onAccepted?: () => void): void
  resend(run: Run, view: RunView): void
  model: ModelChoice
  isPending: boolean
  error: Error | null
}

/**
 * Starts runs with the chosen model and budget. `onRequest` and `onStarted` come before and after.
 */
export function useRunStarter(
  project: Project,
  { onRequest, onStarted }: { onRequest: () => void; onStarted: () => void },
): RunStarter {
  const model = useModelChoice()
  const mutation = useMutation({
    mutationFn: (start: () => Promise<void>) => start(),
    onSuccess: onStarted,
  })

  function startRun(start: () => Promise<Run>, onAccepted?: () => void): void {
    onRequest()
    // Not a callback of the mutation, which would be dropped if the user left the screen meanwhile.
    mutation.mutate(async () => {
      await start()
      onAccepted?.()
    })
  }

  function messageOptions(): Partial<Message> {
    // A builder has a model of its own in the settings, which a message's would replace.
    const choice = project.builder ? {} : { model: model.id, effort: model.effort }
    return { ...choice, budgetUsd: readBudget(project.id) }
  }

  function send(message: Message, onAccepted?: () => void): void {
    startRun(() => sendMessage(project.id, { ...message, ...messageOptions() }), onAccepted)
  }

  function resend(run: Run, view: RunView): void {
    const content = view.message ?? run.name
    startRun(async () => {
      const options = messageOptions()
      const images = await fetchRunImages(run.id, view.images.length)
      const files = await fetchRunFiles(run.id, view.attachedFiles)
      return sendMessage(project.id, { content, images, files, ...options })
    })
  }

  return { startRun, send, resend, model, isPending: mutation.isPending, error: mutation.error }
}
