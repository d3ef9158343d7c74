// The types of documents and queries. Those of a collection with `fields` follow from data.json.
import type { Collections } from './schema'

/** What the host adds to every document. Times are in milliseconds. */
export interface Stored {
  id: string
  _version: number
  _createdAt: number
  _updatedAt: number
  _creator: string | null
  /** Only members are shown it. */
  _creatorEmail?: string
  /** The document's files, by field. */
  _files?: Partial<Record<string, StoredFile>>
}

export interface StoredFile {
  /** The value for a `file` field. */
  id: string
  name: string
  size: number
  type: string
}

export type Doc<T> = T & Stored

/** The fields of a collection that declares none. */
export type Untyped = Record<string, unknown>

/** The collections that declare their fields. */
type TypedName = {
  [Name in keyof Collections]: Collections[Name] extends { fields: object } ? Name : never
}[keyof Collections]

type Declared<Name, Part extends string> = Name extends keyof Collections
  ? Collections[Name] extends Record<Part, infer Shape>
    ? Shape
    : Untyped
  : Untyped

/** A stored document of a collection, such as `DocOf<'claims'>`. */
export type DocOf<Name extends keyof Collections> = Doc<Declared<Name, 'fields'>>

/** What `create` takes for a collection. Fields with a default may be left out. */
export type InputOf<Name extends keyof Collections> = Declared<Name, 'input'>

/** The fields of `T` that `Shape` lacks, or has with an unrelated type. */
type Mismatches<T, Shape> = {
  [Name in keyof T]-?: Name extends keyof Shape
    ? [NonNullable<T[Name]> & NonNullable<Shape[Name]>] extends [never]
      ? Name
      : never
    : Name
}[keyof T]

/**
 * The collections that a hand-written type `T` can describe. Once any declares its fields, these are
 * only those that data.json names and does not contradict.
 */
export type NameFor<T> = [TypedName] extends [never]
  ? string
  : string extends keyof T
    ? keyof Collections
    : {
        [Name in keyof Collections]: Name extends TypedName
          ? [Mismatches<T, DocOf<Name>>] extends [never]
            ? Name
            : never
          : Name
      }[keyof Collections]

/** The hand-written type `T` if there is one, and otherwise what data.json declares. */
type Resolved<T, Name, Part extends string> = [TypedName] extends [never]
  ? T
  : string extends keyof T
    ? Declared<Name, Part>
    : T

export type FieldsFor<T, Name> = Resolved<T, Name, 'fields'>
export type InputFor<T, Name> = Resolved<T, Name, 'input'>

type Queryable<T> = T & Pick<Stored, 'id' | '_createdAt' | '_updatedAt' | '_creator'>
export type Field<T> = keyof Queryable<T> & string

type NumberField<T> = {
  [Name in keyof T]-?: [NonNullable<T[Name]> & number] extends [never] ? never : Name
}[keyof T] &
  string

interface Operators<V> {
  eq?: V | null
  ne?: V | null
  lt?: V
  lte?: V
  gt?: V
  gte?: V
  in?: (V | null)[]
  nin?: (V | null)[]
  /** A part of a text, whatever its case and accents, or one item of a list. */
  contains?: string | number | boolean
}

export interface Filter<T> {
  where?: {
    [Name in keyof Queryable<T>]?: Queryable<T>[Name] | null | Operators<Queryable<T>[Name]>
  }
  /** Words that must all be in the document's texts, whatever their case and accents. */
  search?: string
}

export interface Query<T> extends Filter<T> {
  /** A field, with `-` before it for descending. Newest first if left out. */
  order?: Field<T> | `-${Field<T>}`
  /** 200 if left out. */
  limit?: number
}

export interface SummaryQuery<T, By = Field<T>> extends Filter<T> {
  groupBy?: By
  sum?: NumberField<T>
  avg?: NumberField<T>
}

/** The totals of one group. With no `groupBy` there is one, whose `group` is null. */
export interface Group<T, By = never> {
  group: (By extends keyof Doc<T> ? Exclude<Doc<T>[By], undefined> : never) | null
  count: number
  /** Null unless the query names a field for it. */
  sum: number | null
  avg: number | null
}

type WriteTo<Name, Fields, Input> =
  | { op: 'create'; collection: Name; fields: Input }
  | { op: 'update'; collection: Name; id: string; fields: Partial<Fields>; version?: number }
  | { op: 'delete'; collection: Name; id: string; version?: number }

/** One write of a batch. */
export type Write = [TypedName] extends [never]
  ? WriteTo<string, object, object>
  : {
      [Name in keyof Collections]: Name extends TypedName
        ? WriteTo<Name, Declared<Name, 'fields'>, InputOf<Name>>
        : WriteTo<Name, object, object>
    }[keyof Collections]
