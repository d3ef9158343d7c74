// The next message, with the element that it is about.
import { useMutation } from '@tanstack/react-query'
import { MousePointerClick, X } from 'lucide-react'
import { type ReactNode, useEffect, useRef } from 'react'
import { stopRun } from '../api/actions'
import type { Run } from '../api/client'
import { IconButton } from '../ui/controls'
import { useKept } from '../ui/kept'
import { PromptBox } from '../ui/PromptBox'
import { Failure } from '../ui/States'
import { describe, withAttachment } from './attachment'
import { attachments, prompts } from './unsent'

interface Props {
  active: Run | undefined
  project: string
  /** `then` is called once the server has taken the message, so a refused one is not lost. */
  onSend: (content: string, then: () => void) => void
  sending: boolean
  modelSelect: ReactNode
  children: ReactNode
}

export function Composer({ project, active, onSend, sending, modelSelect, children }: Props): ReactNode {
  const text = useKept(prompts, project)
  const attachment = useKept(attachments, project)
  const onDetach = (): void => attachments.forget(project)
  const input = useRef<HTMLTextAreaElement>(null)
  const stop = useMutation({ mutationFn: stopRun })
  useEffect(() => {
    if (attachment) input.current?.focus()
  }, [attachment])

  function send(): void {
    onSend(withAttachment(text.trim(), attachment), () => {
      if (prompts.get(project) === text) prompts.forget(project)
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
      <Failure error={stop.error} />
      <PromptBox
        label="Message"
        placeholder={attachment ? 'What should change about it?' : 'Ask for a change…'}
        input={input}
        above={chip}
        value={text}
        onChange={(typed) => prompts.set(project, typed)}
        onSend={send}
        sending={sending}
        onStop={active && (() => stop.mutate(active.id))}
      >
        {modelSelect}
      </PromptBox>
    </div>
  )
}
