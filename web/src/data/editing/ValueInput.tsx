// The control that edits one value, chosen by its field's type.
import { Calendar } from 'lucide-react'
import { type AriaAttributes, type ReactNode, useRef } from 'react'
import type { CollectionRef } from '../../api/data'
import { IconButton } from '../../ui/controls'
import type { Column } from '../columns'
import { type Draft, unquote } from '../values'
import { FileInput } from './FileInput'

const MAX_LISTED_CHOICES = 8
const DAY = /^\d{4}-\d\d-\d\d/

export interface ValueInputProps {
  source: CollectionRef
  column: Column
  draft: Draft
  /** Names and describes the control. */
  aria: AriaAttributes
  onChange: (draft: Draft) => void
  /** Called after a choice or a file is picked. If it is given, choices are an open list. */
  onPick?: () => void
}

/** Edits a value of any type. */
export function ValueInput(props: ValueInputProps): ReactNode {
  const { column, draft, aria, onChange } = props
  const typing = {
    ...aria,
    value: draft.text,
    autoComplete: 'off',
    onChange: (event: { target: { value: string } }) => onChange({ text: event.target.value }),
  }

  switch (column.type) {
    case 'text':
      return <textarea {...typing} rows={1} />
    case 'json':
      return <textarea {...typing} className="json-input" spellCheck={false} autoCapitalize="off" />
    case 'number':
      // A number input would round long numbers.
      return <input {...typing} spellCheck={false} />
    case 'date':
      return (
        <div className="date-input">
          <input {...typing} placeholder="YYYY-MM-DD" spellCheck={false} />
          <DayPicker draft={draft} onChange={onChange} />
        </div>
      )
    case 'file':
      return <FileInput {...props} />
    case 'boolean':
    case 'choice':
      return <ChoiceInput {...props} />
  }
}

/** Opens the browser's calendar. Picking a day keeps the time and the zone as they are written. */
function DayPicker({ draft, onChange }: Pick<ValueInputProps, 'draft' | 'onChange'>): ReactNode {
  const picker = useRef<HTMLInputElement>(null)
  const day = DAY.exec(draft.text)?.[0] ?? ''
  const time = day ? draft.text.slice(day.length) : ''

  return (
    <>
      <IconButton icon={Calendar} label="Pick a day" onClick={() => picker.current?.showPicker()} />
      <input
        ref={picker}
        type="date"
        value={day}
        tabIndex={-1}
        aria-hidden
        onChange={({ target }) => onChange({ text: target.value && target.value + time })}
      />
    </>
  )
}

function ChoiceInput({ column, draft, aria, onChange, onPick }: ValueInputProps): ReactNode {
  const options = new Map<string, string>()
  if (column.optional) options.set('', 'No value')

  if (column.type === 'boolean') options.set('true', 'Yes').set('false', 'No')
  for (const json of column.choices) options.set(json, unquote(json))

  // Otherwise the list would claim that its first option is chosen.
  const unlisted = options.has(draft.text) ? undefined : draft.text
  const rows = options.size + (unlisted === undefined ? 0 : 1)

  return (
    <select
      {...aria}
      value={draft.text}
      size={onPick && Math.max(2, Math.min(rows, MAX_LISTED_CHOICES))}
      onChange={(event) => onChange({ text: event.target.value })}
      onClick={(event) => event.target instanceof HTMLOptionElement && onPick?.()}
    >
      {unlisted !== undefined && (
        <option value={unlisted} disabled>
          {unquote(unlisted) || 'Choose…'}
        </option>
      )}
      {[...options].map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  )
}
