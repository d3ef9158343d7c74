// Lets an element take a file that is dropped on it.
import { type DragEvent, type HTMLAttributes, useState } from 'react'

/** Returns the props that make an element a drop target. It has `data-dropping` under a file. */
export function useFileDrop(
  onFile: (file: File) => void,
): HTMLAttributes<HTMLElement> & { 'data-dropping': true | undefined } {
  const [isOver, setIsOver] = useState(false)

  // React also passes up the events of dialogs, which are elsewhere in the document.
  const isOwnFile = (event: DragEvent): boolean =>
    event.dataTransfer.types.includes('Files') && event.currentTarget.contains(event.target as Node)

  return {
    'data-dropping': isOver || undefined,
    onDragOver(event) {
      if (!isOwnFile(event)) return
      event.preventDefault()
      setIsOver(true)
    },
    onDragLeave: () => setIsOver(false),
    onDrop(event) {
      if (!isOwnFile(event)) return
      event.preventDefault()
      setIsOver(false)

      const file = event.dataTransfer.files[0]
      if (file) onFile(file)
    },
  }
}
