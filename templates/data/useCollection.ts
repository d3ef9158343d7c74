// React hooks over ./collections.
import { useEffect, useMemo, useState } from 'react'
import { collection, type Collection, getVisitor, type Visitor } from './collections'
import type {
  Doc,
  Field,
  FieldsFor,
  Group,
  InputFor,
  NameFor,
  Query,
  SummaryQuery,
  Untyped,
} from './data-client/types'

export interface Watched<Item> {
  items: Item[]
  loading: boolean
  /** Why the items could not be loaded. A write that fails throws. */
  error?: Error
}

export interface Live<T, Input = T>
  extends Watched<Doc<T>>, Pick<Collection<T, Input>, 'create' | 'update' | 'remove' | 'fileUrl'> {}

/** The latest answer, with the collection and the query that it is for. */
interface Loaded {
  source: Collection<Untyped>
  asked: string
  items: unknown[]
  error?: Error
}

const NONE: never[] = []

/**
 * A list that follows everybody's changes. While another query loads, the last one's items stay.
 * Give it a type argument only if data.json declares no fields for the collection.
 */
export function useCollection<T extends object = Untyped, Name extends NameFor<T> = NameFor<T>>(
  name: Name,
  query?: NoInfer<Query<FieldsFor<T, Name>>>,
): Live<FieldsFor<T, Name>, InputFor<T, Name>>
export function useCollection(name: string, query: object = {}): unknown {
  const source = useSource(name)
  const { create, update, remove, fileUrl } = source
  return { ...useWatched(source, 'watch', query), create, update, remove, fileUrl }
}

/** Counts and totals over all the documents that match, which follow everybody's changes. */
export function useSummary<
  T extends object = Untyped,
  Name extends NameFor<T> = NameFor<T>,
  By extends Field<FieldsFor<T, Name>> = Field<FieldsFor<T, Name>>,
>(
  name: Name,
  query?: NoInfer<SummaryQuery<FieldsFor<T, Name>>> & { groupBy?: By },
): Watched<Group<FieldsFor<T, Name>, By>>
export function useSummary(name: string, query: object = {}): unknown {
  return useWatched(useSource(name), 'watchSummary', query)
}

/** Null if they have not signed in to this app, and undefined until that is known. */
export function useVisitor(): Visitor | null | undefined {
  const [visitor, setVisitor] = useState<Visitor | null>()
  useEffect(() => {
    getVisitor().then(setVisitor, () => setVisitor(null))
  }, [])
  return visitor
}

/** Opens a collection whose name the calling hook's signature has checked. */
function useSource(name: string): Collection<Untyped> {
  return useMemo(() => collection(name as never) as unknown as Collection<Untyped>, [name])
}

function useWatched(
  source: Collection<Untyped>,
  method: 'watch' | 'watchSummary',
  query: object,
): Watched<unknown> {
  const asked = JSON.stringify(query)
  const [loaded, setLoaded] = useState<Loaded>()

  useEffect(() => {
    const onItems = (items: unknown[]) => setLoaded({ source, asked, items })
    const onError = (error: Error) =>
      setLoaded((last) => {
        const items = last?.source === source ? last.items : NONE
        return { source, asked, items, error }
      })
    return source[method](JSON.parse(asked), onItems, onError)
  }, [source, method, asked])

  const own = loaded?.source === source ? loaded : undefined
  return { items: own?.items ?? NONE, loading: own?.asked !== asked, error: own?.error }
}
