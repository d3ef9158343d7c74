// The box where a request is typed, on the home screen and under a conversation.
import { useMutation } from '@tanstack/react-query'
import { ArrowUp, CircleDollarSign, Paperclip, Square, Undo2, WandSparkles } from 'lucide-react'
import {
  type ChangeEvent,
  type ClipboardEvent,
  type KeyboardEvent,
  type ReactNode,
  type Ref,
  useRef,
  useState,
} from 'react'
import { enhancePrompt } from '../../api/runs'
import { BudgetField } from '../../billing/BudgetField'
import { useStoreValue } from '../../lib/store'
import { IconButton } from '../../ui/controls'
import { ErrorNotice } from '../../ui/States'
import { StatusIcon } from '../../ui/Status'
import { budgets, type Improvement, improvements, promptFiles, prompts } from '../unsent'
import { type PromptFile, PromptFiles, PICKED_TYPES, readFiles } from './files'

/** Puts the user's own words back, and keeps whatever they have typed since. */
function undoImprovement({ original, improved }: Improvement, text: string): string {
  if (text.includes(improved)) return text.replace(improved, () => original)
  // They typed inside the improved prompt, so their words cannot be told from the model's.
  return `${original}\n\n${text}`
}

interface Props {
  label: string
  placeholder: string
  /** The key that its text and files are stored under: the project's id, or NEW_PROJECT. */
  storeKey: string
  model: string | undefined
  onSend: () => void
  sending: boolean
  /** Given while a run is active: the button then stops it. */
  onStop?: () => void
  above?: ReactNode
  input?: Ref<HTMLTextAreaElement>
  children: ReactNode
}

/** Takes a prompt with its files and budget. They are stored until they are sent. */
export function PromptBox({
  label,
  placeholder,
  storeKey,
  model,
  onSend,
  sending,
  onStop,
  above,
  input,
  children,
}: Props): ReactNode {
  const value = useStoreValue(prompts, storeKey)
  const improvement = useStoreValue(improvements, storeKey)
  const attached = useStoreValue(promptFiles, storeKey)
  const hasBudget = useStoreValue(budgets, storeKey) !== undefined
  const [focusBudget, setFocusBudget] = useState(false)
  const fileInput = useRef<HTMLInputElement>(null)
  const sendButton = useRef<HTMLButtonElement>(null)
  const attach = useMutation({
    mutationFn: (files: File[]) => readFiles(files, attached),
    onSuccess: (more) => promptFiles.set(storeKey, [...promptFiles.get(storeKey), ...more]),
  })
  const improve = useMutation({
    mutationFn: (draft: string) => enhancePrompt(draft, model),
    onSuccess(improved, original) {
      // If the user has typed meanwhile, their text is kept and the improvement is dropped.
      if (prompts.get(storeKey) !== original) return
      improvements.set(storeKey, { original, improved })
      prompts.set(storeKey, improved)
    },
  })

  const ready =
    value.trim() !== '' && !sending && !onStop && !attach.isPending && !improve.isPending

  function onChange(text: string): void {
    prompts.set(storeKey, text)
    if (text === '') improvements.clear(storeKey)
  }

  function attachFiles(event: { preventDefault(): void }, files: FileList | null): void {
    if (!files?.length) return
    event.preventDefault()
    attach.mutate([...files])
  }

  function send(): void {
    attach.reset()
    improve.reset()
    onSend()
  }

  // On a touch keyboard Enter is the only way to make a new line, and in an input method it picks a
  // word.
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== 'Enter' || event.shiftKey) return
    if (event.nativeEvent.isComposing || matchMedia('(pointer: coarse)').matches) return

    event.preventDefault()

    // Going through the button makes a second Enter count as a double click.
    if (ready) sendButton.current?.click()
  }

  function onPaste(event: ClipboardEvent): void {
    // An office program puts an image of the copied text beside the text.
    if (!event.clipboardData.getData('text/plain')) attachFiles(event, event.clipboardData.files)
  }

  function onFilesChosen(event: ChangeEvent<HTMLInputElement>): void {
    attachFiles(event, event.target.files)
    // Otherwise choosing the same file again would not be a change.
    event.target.value = ''
  }

  function onFilesChange(remaining: PromptFile[]): void {
    attach.reset()
    promptFiles.set(storeKey, remaining)
  }

  function toggleBudget(): void {
    setFocusBudget(true)
    budgets.set(storeKey, hasBudget ? undefined : '')
  }

  function improveButton(): ReactNode {
    if (improve.isPending) {
      return (
        <span className="icon-button" role="status" aria-label="Improving the prompt">
          <StatusIcon state="running" />
        </span>
      )
    }

    if (improvement) {
      const restore = (): void => {
        onChange(undoImprovement(improvement, value))
        improvements.clear(storeKey)
      }
      return <IconButton icon={Undo2} label="Undo the improvement" onClick={restore} />
    }

    return (
      <IconButton
        icon={WandSparkles}
        label="Improve the prompt"
        disabled={value.trim() === ''}
        onClick={() => improve.mutate(value)}
      />
    )
  }

  return (
    <div
      className="prompt-box"
      onDragOver={(event) => event.dataTransfer.types.includes('Files') && event.preventDefault()}
      onDrop={(event) => attachFiles(event, event.dataTransfer.files)}
    >
      {above}
      <ErrorNotice error={attach.error ?? improve.error} />
      <PromptFiles files={attached} onChange={onFilesChange} />
      <textarea
        ref={input}
        aria-label={label}
        placeholder={placeholder}
        rows={2}
        value={value}
        onChange={(event) => onChange(event.target.value)}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
      />
      {hasBudget && <BudgetField storeKey={storeKey} focus={focusBudget} />}
      <div className="row prompt-tools">
        <input
          ref={fileInput}
          type="file"
          accept={PICKED_TYPES}
          multiple
          hidden
          onChange={onFilesChosen}
        />
        <IconButton
          icon={Paperclip}
          label="Attach files"
          onClick={() => fileInput.current?.click()}
        />
        {improveButton()}
        <IconButton
          icon={CircleDollarSign}
          label="Set a budget"
          aria-pressed={hasBudget}
          onClick={toggleBudget}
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
