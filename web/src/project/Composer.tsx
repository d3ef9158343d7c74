// The next message, with the element that it is about.
import { useMutation } from '@tanstack/react-query'
import { MessageSquarePlus, MousePointerClick, X } from 'lucide-react'
import { type ReactNode, useEffect, useRef } from 'react'
import { type Message, setBuilder, stopRun } from '../api/actions'
import type { Run } from '../api/client'
import { IconButton } from '../ui/controls'
import { useKept } from '../ui/kept'
import { type ModelChoice, PromptBox } from '../ui/PromptBox'
import { Failure } from '../ui/States'
import { describe, withAttachment } from './attachment'
import { BUILT_IN, BuilderSelect } from './Builder'
import { attachments, forgetSent, freshStarts, pictures, prompts } from './unsent'

interface Props {
  active: Run | undefined
  project: string
  builder: string | null | undefined
  /** `then` is called once the server has taken the message, so a refused one is not lost. */
  onSend: (message: Message, then: () => void) => void
  sending: boolean
  model: ModelChoice
  children: ReactNode
}

export function Composer({
  project,
  builder,
  active,
  onSend,
  sending,
  model,
  children,
}: Props): ReactNode {
  const newConversation = useKept(freshStarts, project)
  const attachment = useKept(attachments, project)
  const onDetach = (): void => attachments.forget(project)
  const input = useRef<HTMLTextAreaElement>(null)
  const stop = useMutation({ mutationFn: stopRun })
  const choose = useMutation({ mutationFn: (id: string) => setBuilder(project, id) })
  useEffect(() => {
    if (attachment) input.current?.focus()
  }, [attachment])

  function send(): void {
    const [text, images] = [prompts.get(project), pictures.get(project)]
    onSend({ content: withAttachment(text.trim(), attachment), images, newConversation }, () => {
      forgetSent(project, text, images)
      freshStarts.forget(project)
      onDetach()
    })
  }

  const chip = attachment && (
    <div className="attachment">
      <MousePointerClick size={14} aria-hidden />
      <span className="clip">{describe(attachment)}</span>
      <code className="clip">{attachment.source}</code>
      <IconButton icon={X} label="Remove the element" onClick={onDetach} />
    </div>
  )
  return (
    <div className="composer stack">
      {children}
      <Failure error={stop.error ?? choose.error} />
      <PromptBox
        label="Message"
        placeholder={
          attachment
            ? 'What should change about it?'
            : newConversation
              ? 'Start afresh on the same files…'
              : 'Ask for a change…'
        }
        input={input}
        above={chip}
        keptAs={project}
        model={model.id}
        onSend={send}
        sending={sending || choose.isPending}
        onStop={active && (() => stop.mutate(active.id))}
      >
        <IconButton
          icon={MessageSquarePlus}
          label="Start a new conversation"
          aria-pressed={newConversation}
          onClick={() => freshStarts.set(project, !newConversation)}
        />
        <BuilderSelect
          value={choose.isPending ? choose.variables : (builder ?? BUILT_IN)}
          onChange={choose.mutate}
        />
        {!builder && model.select}
      </PromptBox>
    </div>
  )
}
