// Where a request is typed: on the home screen and under a conversation.
import { ArrowUp, Square } from 'lucide-react'
import type { KeyboardEvent, ReactNode, Ref } from 'react'
import { useModels } from '../api/queries'
import { usePreference } from './preferences'

export interface ModelChoice {
  id: string | undefined
  select: ReactNode
}

/** The model that this browser last chose, while the server still has it; else the default one. */
export function useModelChoice(): ModelChoice {
  const models = useModels().data ?? []
  const [chosen, choose] = usePreference('model')
  const id = (models.find((model) => model.id === chosen) ?? models.find((model) => model.default) ?? models[0])?.id
  const select = id !== undefined && (
    <select className="quiet" aria-label="Model" value={id} onChange={(event) => choose(event.target.value)}>
      {models.map((model) => (
        <option key={model.id}>{model.id}</option>
      ))}
    </select>
  )
  return { id, select }
}

interface Props {
  label: string
  placeholder: string
  value: string
  onChange: (value: string) => void
  onSend: () => void
  sending: boolean
  /** Given while a run is active: the button then stops it. */
  onStop?: () => void
  above?: ReactNode
  input?: Ref<HTMLTextAreaElement>
  children: ReactNode
}

export function PromptBox({
  label,
  placeholder,
  value,
  onChange,
  onSend,
  sending,
  onStop,
  above,
  input,
  children,
}: Props): ReactNode {
  const ready = value.trim() !== '' && !sending && !onStop

  // On a touch keyboard Enter is the only way to make a new line, and in an input method it picks a word.
  function onKeyDown(event: KeyboardEvent): void {
    if (
      event.key !== 'Enter' ||
      event.shiftKey ||
      event.nativeEvent.isComposing ||
      matchMedia('(pointer: coarse)').matches
    )
      return
    event.preventDefault()
    if (ready) onSend()
  }

  return (
    <div className="prompt-box">
      {above}
      <textarea
        ref={input}
        aria-label={label}
        placeholder={placeholder}
        rows={2}
        value={value}
        onChange={(event) => onChange(event.target.value)}
        onKeyDown={onKeyDown}
      />
      <div className="row">
        {children}
        <button
          type="button"
          className="send"
          aria-label={onStop ? 'Stop' : 'Send'}
          title={onStop ? 'Stop' : 'Send'}
          disabled={!onStop && !ready}
          // The second click of a double one would stop the run that the first started.
          onClick={({ detail }) => detail < 2 && (onStop ?? onSend)()}
        >
          {onStop ? <Square size={12} fill="currentColor" aria-hidden /> : <ArrowUp size={18} aria-hidden />}
        </button>
      </div>
    </div>
  )
}
