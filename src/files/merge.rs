//! Three-way merges of a file, line by line.

/// What came of merging two changed copies of a text file.
pub enum Merge {
    Clean(Vec<u8>),
    /// Both sides changed the same lines. The text holds both, between conflict markers.
    Conflict(Vec<u8>),
}

/// Merges the changes that `ours` and `theirs` each made to `base`. Gives `None` if any of them is not text.
pub fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Merge> {
    if [base, ours, theirs].iter().any(|bytes| bytes.contains(&0)) {
        return None;
    }

    match diffy::merge_bytes(base, ours, theirs) {
        Ok(merged) => Some(Merge::Clean(merged)),
        Err(marked) => Some(Merge::Conflict(marked)),
    }
}
