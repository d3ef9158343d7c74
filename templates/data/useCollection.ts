// React hooks over ./collections.
import { useEffect, useMemo, useState } from 'react'
import {
  collection,
  type Collection,
  type Doc,
  getVisitor,
  type Query,
  type Visitor,
} from './collections'

export interface Live<T> extends Pick<Collection<T>, 'create' | 'update' | 'remove'> {
  items: Doc<T>[]
  loading: boolean
  /** Why the list could not be loaded. A write that fails throws. */
  error?: Error
}

interface Loaded<T> {
  name: string
  asked: string
  items: Doc<T>[]
  error?: Error
}

const NONE: never[] = []

/** A list that follows everybody's changes. While another query loads, the last one's items stay. */
export function useCollection<T extends object = Record<string, unknown>>(
  name: string,
  query: Query<T> = {},
): Live<T> {
  const source = useMemo(() => collection<T>(name), [name])
  const asked = JSON.stringify(query)
  const [loaded, setLoaded] = useState<Loaded<T>>()
  useEffect(
    () =>
      source.watch(
        JSON.parse(asked),
        (items) => setLoaded({ name, asked, items }),
        (error) =>
          setLoaded((last) => ({
            name,
            asked,
            items: last?.name === name ? last.items : NONE,
            error,
          })),
      ),
    [source, name, asked],
  )
  const own = loaded?.name === name ? loaded : undefined
  const { create, update, remove } = source
  return {
    items: own?.items ?? NONE,
    loading: own?.asked !== asked,
    error: own?.error,
    create,
    update,
    remove,
  }
}

/** Null if they have not signed in to this app, and undefined until that is known. */
export function useVisitor(): Visitor | null | undefined {
  const [visitor, setVisitor] = useState<Visitor | null>()
  useEffect(() => {
    getVisitor().then(setVisitor, () => setVisitor(null))
  }, [])
  return visitor
}
