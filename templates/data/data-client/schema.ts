// Generated from data.json, and written again whenever that changes. Edit data.json instead.

/** The collections that data.json names, with the fields of those that declare any. */
export type Collections = Record<never, never>
