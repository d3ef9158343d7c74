// CodeMirror, as an editor and as a diff.
import { defaultKeymap, history, historyKeymap, isolateHistory } from '@codemirror/commands'
import { css } from '@codemirror/lang-css'
import { html } from '@codemirror/lang-html'
import { javascript } from '@codemirror/lang-javascript'
import { json } from '@codemirror/lang-json'
import { markdown } from '@codemirror/lang-markdown'
import { bracketMatching, indentOnInput, syntaxHighlighting } from '@codemirror/language'
import { unifiedMergeView } from '@codemirror/merge'
import { searchKeymap } from '@codemirror/search'
import { Compartment, EditorState, type Extension, Transaction } from '@codemirror/state'
import { EditorView, highlightActiveLine, keymap, lineNumbers } from '@codemirror/view'
import { classHighlighter } from '@lezer/highlight'
import { type ReactNode, useEffect, useEffectEvent, useLayoutEffect, useRef } from 'react'
import type { CodeLocation } from '../workspace'

const LANGUAGES = new Map<string, () => Extension>(
  Object.entries({ css, html, svg: html, json, md: markdown }),
)
const readOnlyCompartment = new Compartment()

function languageFor(path: string): Extension {
  const extension = path.split('.').pop() ?? ''
  if (/^[mc]?[jt]sx?$/.test(extension)) {
    return javascript({ jsx: extension !== 'ts', typescript: extension.includes('t') })
  }

  return LANGUAGES.get(extension)?.() ?? []
}

function baseExtensions(path: string, label: string): Extension {
  return [
    lineNumbers(),
    languageFor(path),
    syntaxHighlighting(classHighlighter),
    EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' }),
  ]
}

interface Props {
  path: string
  text: string
  readOnly: boolean
  /** The file is being written: keep its end in view. */
  streaming: boolean
  place: CodeLocation | undefined
  onChange: (text: string) => void
  onSave: () => void
}

/** Edits a file's text. Tab is not captured, so that the keyboard can always leave the editor. */
export function Editor({
  path,
  text,
  readOnly,
  streaming,
  place,
  onChange,
  onSave,
}: Props): ReactNode {
  const host = useRef<HTMLDivElement>(null)
  const editor = useRef<EditorView>(undefined)

  // CodeMirror converts line ends to LF, so CRLF is restored in a file that had it.
  const emitChange = useEffectEvent((typed: string) =>
    onChange(/^[^\n]*\r\n/.test(text) ? typed.replaceAll('\n', '\r\n') : typed),
  )
  const save = useEffectEvent(() => {
    onSave()
    // This tells CodeMirror that the key was handled.
    return true
  })

  useLayoutEffect(() => {
    const view = new EditorView({
      parent: host.current!,
      extensions: [
        baseExtensions(path, `Code of ${path}`),
        history(),
        indentOnInput(),
        bracketMatching(),
        highlightActiveLine(),
        readOnlyCompartment.of([]),
        keymap.of([
          { key: 'Mod-s', preventDefault: true, run: () => save() },
          ...defaultKeymap,
          ...historyKeymap,
          ...searchKeymap,
        ]),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((change) => change.annotation(Transaction.remote))) {
            emitChange(state.sliceDoc())
          }
        }),
      ],
    })

    editor.current = view
    return () => view.destroy()
  }, [path])

  useLayoutEffect(() => {
    const view = editor.current!
    const shown = view.state.sliceDoc()
    view.dispatch({ effects: readOnlyCompartment.reconfigure(EditorState.readOnly.of(readOnly)) })
    const plain = text.replace(/\r\n?/g, '\n')
    if (shown === plain) return

    const to = view.state.doc.length
    const changes = plain.startsWith(shown)
      ? { from: to, insert: plain.slice(shown.length) }
      : { from: 0, to, insert: plain }

    // A discard can be undone; loading and streaming cannot.
    const undoable = Transaction.addToHistory.of(!readOnly && shown !== '')
    view.dispatch({
      changes,
      annotations: [Transaction.remote.of(true), undoable, isolateHistory.of('full')],
    })

    if (streaming) {
      view.dispatch({
        effects: EditorView.scrollIntoView(view.state.doc.line(view.state.doc.lines).from),
      })
    }
  }, [path, text, readOnly, streaming])

  useEffect(() => {
    const view = editor.current!
    if (!place?.line) return

    const { from } = view.state.doc.line(Math.min(Math.max(1, place.line), view.state.doc.lines))
    view.dispatch({
      selection: { anchor: from },
      effects: EditorView.scrollIntoView(from, { y: 'center' }),
    })
  }, [place])

  return <div ref={host} className="editor" />
}

/** Shows two texts as a read-only unified diff. */
export function Diff({
  path,
  before,
  after,
}: {
  path: string
  before: string
  after: string
}): ReactNode {
  const host = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => {
    const merge = unifiedMergeView({
      original: before,
      mergeControls: false,
      syntaxHighlightDeletions: false,
      collapseUnchanged: {},
    })

    const extensions = [
      baseExtensions(path, `Changes to ${path}`),
      merge,
      EditorState.readOnly.of(true),
      EditorView.lineWrapping,
    ]

    const view = new EditorView({ parent: host.current!, doc: after, extensions })
    return () => view.destroy()
  }, [path, before, after])

  return <div ref={host} className="diff" />
}
