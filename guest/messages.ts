// What the editor and the bridge in a preview say to each other.

export interface PickedElement {
  tag: string
  text: string
  /** `path:line`, where the build could mark it. */
  source: string | null
  /** Which of the page's `count` elements with this tag it is, from 0. */
  index: number
  count: number
}

/** `page` names the document that an address was visited in. */
export type FromPreview =
  | { type: 'location'; path: string; page: string; replaced: boolean }
  | { type: 'error'; message: string; stack: string }
  | { type: 'picked'; element: PickedElement | null }

export type ToPreview = { type: 'go'; path: string } | { type: 'pick'; on: boolean }
