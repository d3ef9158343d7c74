// A column's heading, which sorts the table.
import {
  ArrowDown,
  ArrowUp,
  Braces,
  Calendar,
  CircleChevronDown,
  Hash,
  type LucideIcon,
  Paperclip,
  SquareCheck,
  Type,
} from 'lucide-react'
import type { ReactNode } from 'react'
import { type FieldType, TYPE_LABELS } from '../columns'

const TYPE_ICONS: Record<FieldType, LucideIcon> = {
  text: Type,
  number: Hash,
  boolean: SquareCheck,
  date: Calendar,
  choice: CircleChevronDown,
  file: Paperclip,
  json: Braces,
}

interface Props {
  field: string
  label?: string
  type?: FieldType
  /** The table's order: a field, with `-` before it for descending. */
  order: string
  tabIndex: number
  onOrder: (order: string) => void
}

/** Names a column. A click sorts by it, and another reverses the order. */
export function Heading({
  field,
  label = field,
  type,
  order,
  tabIndex,
  onOrder,
}: Props): ReactNode {
  const sort = sortDirection(order, field)
  const Arrow = sort === 'descending' ? ArrowDown : ArrowUp
  const Icon = type && TYPE_ICONS[type]

  // A field whose name starts with `-` sorts only downwards: the server reads that as the order.
  const next = sort === 'ascending' || field.startsWith('-') ? `-${field}` : field

  return (
    <th aria-sort={sort}>
      <button
        type="button"
        data-cell
        className="row"
        title={type && TYPE_LABELS[type]}
        tabIndex={tabIndex}
        onClick={() => onOrder(next)}
      >
        {Icon && <Icon size={13} aria-hidden />}
        <span className="clip">{label}</span>
        <Arrow size={13} className="sort" aria-hidden />
      </button>
    </th>
  )
}

function sortDirection(order: string, field: string): 'ascending' | 'descending' | undefined {
  if (order === `-${field}`) return 'descending'
  return order === field ? 'ascending' : undefined
}
