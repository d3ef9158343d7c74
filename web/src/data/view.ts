// What the owner has chosen to look at. It is kept while they visit other tabs and collections.
import type { CollectionRef, DocumentQuery } from '../api/data'
import type { AppKind } from '../api/sites'
import { UserStore } from '../lib/userStore'
import { buildWhere, type Condition } from './filter/conditions'

export const NEWEST_FIRST = '-_createdAt'

/** The search, filter, order and page of one collection's table. */
export interface TableView {
  search: string
  conditions: Condition[]
  /** A field, with `-` before it for descending. */
  order: string
  /** The cursors of the pages from the second up to the one that is shown. */
  cursors: string[]
}

export const WHOLE_TABLE: TableView = {
  search: '',
  conditions: [],
  order: NEWEST_FIRST,
  cursors: [],
}

/** The data set and the collection that are open, by project. */
export const places = new UserStore<{ app: AppKind; collection?: string }>('dataPlace', {
  app: 'preview',
})

/** Each collection's view, by `collectionKey`. */
export const tableViews = new UserStore('tableView', WHOLE_TABLE)

/** Returns the key under which a collection's state is stored. */
export function collectionKey({ id, app, collection }: CollectionRef): string {
  return `${id}/${app}/${collection}`
}

/** Returns the query for the documents of a view. */
export function toQuery({ search, conditions, order }: TableView): DocumentQuery {
  return { where: buildWhere(conditions), search: search.trim() || undefined, order }
}
