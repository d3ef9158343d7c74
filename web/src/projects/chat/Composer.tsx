// The prompt box under a project's conversation.
import { useMutation } from '@tanstack/react-query'
import { MessageSquarePlus, MousePointerClick, X } from 'lucide-react'
import { type ReactNode, useEffect, useRef } from 'react'
import type { Run } from '../../api/client'
import { setBuilder } from '../../api/projects'
import { type Message, stopRun } from '../../api/runs'
import { useStoreValue } from '../../lib/store'
import { IconButton } from '../../ui/controls'
import { ErrorNotice } from '../../ui/States'
import { describeElement, withAttachment } from '../preview/attachment'
import { BuilderSelect, BUILT_IN } from '../prompt/BuilderSelect'
import { messageFiles } from '../prompt/files'
import type { ModelChoice } from '../prompt/ModelChoice'
import { PromptBox } from '../prompt/PromptBox'
import { attachments, clearSent, newConversations, promptFiles, prompts } from '../unsent'

interface Props {
  active: Run | undefined
  project: string
  builder: string | null | undefined
  /** `onAccepted` is called once the server has taken the message, so a refused one is not lost. */
  onSend: (message: Message, onAccepted: () => void) => void
  sending: boolean
  model: ModelChoice
  children: ReactNode
}

/** Takes the next message, with the preview element that it is about. */
export function Composer({
  project,
  builder,
  active,
  onSend,
  sending,
  model,
  children,
}: Props): ReactNode {
  const newConversation = useStoreValue(newConversations, project)
  const attachment = useStoreValue(attachments, project)
  const onDetach = (): void => attachments.clear(project)
  const input = useRef<HTMLTextAreaElement>(null)
  const stop = useMutation({ mutationFn: stopRun })
  const switchBuilder = useMutation({ mutationFn: (id: string) => setBuilder(project, id) })
  useEffect(() => {
    if (attachment) input.current?.focus()
  }, [attachment])

  function send(): void {
    const text = prompts.get(project)
    const files = promptFiles.get(project)
    onSend(
      { content: withAttachment(text.trim(), attachment), ...messageFiles(files), newConversation },
      () => {
        clearSent(project, text, files)
        newConversations.clear(project)
        onDetach()
      },
    )
  }

  function placeholder(): string {
    if (attachment) return 'What should change about it?'
    return newConversation ? 'Start afresh on the same files…' : 'Ask for a change…'
  }

  const chip = attachment && (
    <div className="attachment">
      <MousePointerClick size={14} aria-hidden />
      <span className="clip">{describeElement(attachment)}</span>
      <code className="clip">{attachment.source}</code>
      <IconButton icon={X} label="Remove the element" onClick={onDetach} />
    </div>
  )

  return (
    <div className="composer stack">
      {children}
      <ErrorNotice error={stop.error ?? switchBuilder.error} />
      <PromptBox
        label="Message"
        placeholder={placeholder()}
        input={input}
        above={chip}
        storeKey={project}
        model={model.id}
        onSend={send}
        sending={sending || switchBuilder.isPending}
        onStop={active && (() => stop.mutate(active.id))}
      >
        <IconButton
          icon={MessageSquarePlus}
          label="Start a new conversation"
          aria-pressed={newConversation}
          onClick={() => newConversations.set(project, !newConversation)}
        />
        <BuilderSelect
          value={switchBuilder.isPending ? switchBuilder.variables : (builder ?? BUILT_IN)}
          onChange={switchBuilder.mutate}
        />
        {!builder && model.select}
      </PromptBox>
    </div>
  )
}
