// Generated from Rust types. To update it, run: UPDATE_GUEST_TYPES=1 cargo test --lib guest_types

export type PdfJob = { path: string, maxChars: number, };

/**
 * The text of a PDF's first pages.
 */
export type PdfText = { pages: Array<string>, pageCount: number, };
