//! Rules that repair or refuse the mistakes which models often make in files. They cost no tokens.

pub mod binary;
pub mod completeness;
pub mod content;
pub mod entities;
mod indentation;
pub mod patch;
pub mod splice;
pub mod stub;

/// Returns whether files with this extension hold JavaScript, TypeScript or CSS.
fn is_code(extension: &str) -> bool {
    matches!(
        extension,
        "css" | "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts"
    )
}
