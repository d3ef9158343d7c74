// The messages between the editor and the bridge in a preview.

/** An element that the user has picked in the preview. */
export interface PickedElement {
  tag: string
  text: string
  /** Its place in the source as `path:line`, if the build could mark that. */
  source: string | null
  /** Which of the page's `count` elements with this tag it is, from 0. */
  index: number
  count: number
}

/** A message to the editor. `page` identifies the document in which an address was visited. */
export type FromPreview =
  | { type: 'location'; path: string; page: string; replaced: boolean }
  | { type: 'error'; message: string; stack: string }
  | { type: 'picked'; element: PickedElement | null }

/** A message to the bridge: go to an address of this document, or start or stop picking. */
export type ToPreview = { type: 'go'; path: string } | { type: 'pick'; on: boolean }
