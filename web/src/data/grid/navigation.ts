// Moves through the table with the keyboard. Whatever can hold the focus has `data-cell`.

const PAGE_ROWS = 10

interface Key {
  key: string
  ctrlKey?: boolean
  metaKey?: boolean
}

/** Returns the cell that a key leads to from `cell`, or undefined if the key moves nowhere. */
export function findNeighbour(cell: HTMLElement, key: Key): HTMLElement | undefined {
  const rows = [...cell.closest('table')!.rows]
  const ownRow = cell.closest('tr')!
  const move = findMove(key)
  if (!move) return undefined

  const row = clampedItem(rows, rows.indexOf(ownRow) + move.down)
  return clampedItem(cellsOf(row), cellsOf(ownRow).indexOf(cell) + move.right)
}

function findMove({ key, ctrlKey, metaKey }: Key): { down: number; right: number } | undefined {
  const toTheEdge = ctrlKey || metaKey
  const step = toTheEdge ? Infinity : 1

  switch (key) {
    case 'ArrowUp':
      return { down: -step, right: 0 }
    case 'ArrowDown':
      return { down: step, right: 0 }
    case 'ArrowLeft':
      return { down: 0, right: -step }
    case 'ArrowRight':
      return { down: 0, right: step }
    case 'PageUp':
      return { down: -PAGE_ROWS, right: 0 }
    case 'PageDown':
      return { down: PAGE_ROWS, right: 0 }
    case 'Home':
      return { down: toTheEdge ? -Infinity : 0, right: -Infinity }
    case 'End':
      return { down: toTheEdge ? Infinity : 0, right: Infinity }
    default:
      return undefined
  }
}

function cellsOf(row: HTMLElement): HTMLElement[] {
  return [...row.querySelectorAll<HTMLElement>('[data-cell]')]
}

function clampedItem<T>(items: T[], index: number): T {
  return items[Math.max(0, Math.min(index, items.length - 1))]!
}
