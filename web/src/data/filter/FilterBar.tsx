// The form that adds a condition to the table's filter, and the list of those in force.
import { X } from 'lucide-react'
import { type FormEvent, type ReactNode, useState } from 'react'
import { takeFormData } from '../../lib/forms'
import { type Column, undeclaredColumn } from '../columns'
import { unquote } from '../values'
import {
  buildCondition,
  type Condition,
  needsValue,
  type Operator,
  OPERATOR_LABELS,
  operatorsFor,
} from './conditions'

const ID_COLUMN = undeclaredColumn('id', 'text')

/** Asks for one condition on one field. */
export function FilterForm({
  columns,
  onAdd,
}: {
  columns: Column[]
  onAdd: (condition: Condition) => void
}): ReactNode {
  const [field, setField] = useState<string>()
  const offered = [...columns, ID_COLUMN]
  const column = offered.find(({ name }) => name === field) ?? offered[0]!

  const [chosenOperator, setOperator] = useState<Operator>()
  const operators: Operator[] = column === ID_COLUMN ? ['is', 'isNot'] : operatorsFor(column)
  const operator = operators.find((other) => other === chosenOperator) ?? operators[0]!

  function add(event: FormEvent<HTMLFormElement>): void {
    const value = String(takeFormData(event).get('value') ?? '')
    onAdd(buildCondition(column, operator, value))
  }

  return (
    <form className="filter row wrap" aria-label="Filter" onSubmit={add}>
      <select
        aria-label="Field"
        value={column.name}
        autoFocus
        onChange={(event) => {
          setField(event.target.value)
          setOperator(undefined)
        }}
      >
        {offered.map(({ name }) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
      <select
        aria-label="Operator"
        value={operator}
        onChange={(event) => setOperator(event.target.value as Operator)}
      >
        {operators.map((name) => (
          <option key={name} value={name}>
            {OPERATOR_LABELS[name]}
          </option>
        ))}
      </select>
      {needsValue(operator) && <Operand key={column.name} column={column} />}
      <button className="button small">Apply</button>
    </form>
  )
}

function Operand({ column }: { column: Column }): ReactNode {
  const shared = { name: 'value', 'aria-label': 'Value', required: true }

  if (column.type === 'date') return <input {...shared} type="date" max="9999-12-30" />

  if (column.type === 'choice' || (column.type === 'boolean' && column.declared)) {
    const choices = column.type === 'choice' ? column.choices : ['true', 'false']
    return (
      <select {...shared}>
        {choices.map((json) => (
          <option key={json} value={json}>
            {unquote(json)}
          </option>
        ))}
      </select>
    )
  }

  return <input {...shared} placeholder="Value" autoCapitalize="off" autoComplete="off" />
}

/** Lists the conditions in force, each with a button that removes it. */
export function ConditionList({
  conditions,
  onChange,
}: {
  conditions: Condition[]
  onChange: (conditions: Condition[]) => void
}): ReactNode {
  if (conditions.length === 0) return null

  return (
    <ul className="conditions row wrap" aria-label="Conditions">
      {conditions.map((condition) => (
        <li key={condition.label} className="row">
          <span className="clip">{condition.label}</span>
          <button
            type="button"
            aria-label={`Remove “${condition.label}”`}
            onClick={() => onChange(conditions.filter((other) => other !== condition))}
          >
            <X size={13} aria-hidden />
          </button>
        </li>
      ))}
    </ul>
  )
}
