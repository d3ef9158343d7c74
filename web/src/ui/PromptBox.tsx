// Where a request is typed: on the home screen and under a conversation.
import { useMutation } from '@tanstack/react-query'
import { ArrowUp, CircleDollarSign, ImagePlus, Square, Undo2, WandSparkles } from 'lucide-react'
import { type KeyboardEvent, type ReactNode, type Ref, useRef, useState } from 'react'
import { enhance } from '../api/actions'
import { useModels } from '../api/queries'
import { BudgetField } from '../money/Budget'
import { budgets, type Improvement, improvements, pictures, prompts } from '../project/unsent'
import { IconButton } from './controls'
import { useKept } from './kept'
import { Mark } from './Mark'
import { PICTURE_TYPES, Pictures, readPictures } from './pictures'
import { usePreference } from './preferences'
import { Failure } from './States'

export interface ModelChoice {
  id: string | undefined
  select: ReactNode
}

/** The model that this browser last chose, while the server still has it; else the default one. */
export function useModelChoice(): ModelChoice {
  const models = useModels().data ?? []
  const [chosen, choose] = usePreference('model')
  const id = (
    models.find((model) => model.id === chosen) ??
    models.find((model) => model.default) ??
    models[0]
  )?.id
  const select = id !== undefined && (
    <select
      className="quiet"
      aria-label="Model"
      value={id}
      onChange={(event) => choose(event.target.value)}
    >
      {models.map((model) => (
        <option key={model.id} value={model.id}>
          {model.needsKey ? `${model.id} (needs your key)` : model.id}
        </option>
      ))}
    </select>
  )
  return { id, select }
}

/** Puts the user's own words back, and keeps whatever they have typed since. */
function undo({ original, improved }: Improvement, text: string): string {
  if (text.includes(improved)) return text.replace(improved, () => original)
  // They typed inside the improved prompt, so their words cannot be told from the model's.
  return `${original}\n\n${text}`
}

interface Props {
  label: string
  placeholder: string
  /** What its text and images are kept under until they are sent. */
  keptAs: string
  model: string | undefined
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
  keptAs,
  model,
  onSend,
  sending,
  onStop,
  above,
  input,
  children,
}: Props): ReactNode {
  const value = useKept(prompts, keptAs)
  const improvement = useKept(improvements, keptAs)
  const attached = useKept(pictures, keptAs)
  const budgeted = useKept(budgets, keptAs) !== undefined
  const [budgetAsked, setBudgetAsked] = useState(false)
  const chooser = useRef<HTMLInputElement>(null)
  const sendButton = useRef<HTMLButtonElement>(null)
  const attach = useMutation({
    mutationFn: (files: File[]) => readPictures(files, attached.length),
    onSuccess: (more) => pictures.set(keptAs, [...pictures.get(keptAs), ...more]),
  })
  const improve = useMutation({
    mutationFn: (draft: string) => enhance(draft, model),
    onSuccess(improved, original) {
      // What was typed meanwhile is worth more.
      if (prompts.get(keptAs) !== original) return
      improvements.set(keptAs, { original, improved })
      prompts.set(keptAs, improved)
    },
  })
  const ready =
    value.trim() !== '' && !sending && !onStop && !attach.isPending && !improve.isPending

  function onChange(text: string): void {
    prompts.set(keptAs, text)
    if (text === '') improvements.forget(keptAs)
  }

  function take(event: { preventDefault(): void }, files: FileList | null): void {
    if (!files?.length) return
    event.preventDefault()
    attach.mutate([...files])
  }

  function send(): void {
    attach.reset()
    improve.reset()
    onSend()
  }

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
    // Going through the button makes a second Enter count as a double click.
    if (ready) sendButton.current?.click()
  }

  return (
    <div
      className="prompt-box"
      onDragOver={(event) => event.dataTransfer.types.includes('Files') && event.preventDefault()}
      onDrop={(event) => take(event, event.dataTransfer.files)}
    >
      {above}
      <Failure error={attach.error ?? improve.error} />
      <Pictures
        pictures={attached}
        onChange={(left) => (attach.reset(), pictures.set(keptAs, left))}
      />
      <textarea
        ref={input}
        aria-label={label}
        placeholder={placeholder}
        rows={2}
        value={value}
        onChange={(event) => onChange(event.target.value)}
        onKeyDown={onKeyDown}
        // An office program puts a picture of the copied text beside the text.
        onPaste={(event) =>
          event.clipboardData.getData('text/plain') || take(event, event.clipboardData.files)
        }
      />
      {budgeted && <BudgetField keptAs={keptAs} focus={budgetAsked} />}
      <div className="row prompt-tools">
        <input
          ref={chooser}
          type="file"
          accept={PICTURE_TYPES}
          multiple
          hidden
          onChange={(event) => (take(event, event.target.files), (event.target.value = ''))}
        />
        <IconButton
          icon={ImagePlus}
          label="Attach images"
          onClick={() => chooser.current?.click()}
        />
        {improve.isPending ? (
          <span className="icon-button" role="status" aria-label="Improving the prompt">
            <Mark state="running" />
          </span>
        ) : improvement ? (
          <IconButton
            icon={Undo2}
            label="Back to my words"
            onClick={() => (onChange(undo(improvement, value)), improvements.forget(keptAs))}
          />
        ) : (
          <IconButton
            icon={WandSparkles}
            label="Improve the prompt"
            disabled={value.trim() === ''}
            onClick={() => improve.mutate(value)}
          />
        )}
        <IconButton
          icon={CircleDollarSign}
          label="Set a budget"
          aria-pressed={budgeted}
          onClick={() => (setBudgetAsked(true), budgets.set(keptAs, budgeted ? undefined : ''))}
        />
        {children}
        <button
          ref={sendButton}
          type="button"
          className="send"
          aria-label={onStop ? 'Stop' : 'Send'}
          title={onStop ? 'Stop' : 'Send'}
          disabled={!onStop && !ready}
          onClick={onStop ?? send}
        >
          {onStop ? (
            <Square size={12} fill="currentColor" aria-hidden />
          ) : (
            <ArrowUp size={18} aria-hidden />
          )}
        </button>
      </div>
    </div>
  )
}
