//! Notices a reply that repeats one block without end, so that the rest of it need not be paid for.

/// A loop is a block that is repeated at least this often, over at least [`MIN_SPAN`] bytes. Real
/// files repeat too, but not byte for byte for that long.
const MIN_REPEATS: usize = 16;
const MIN_SPAN: usize = 8 * 1024;
const MAX_BLOCK_LEN: usize = 4 * 1024;

/// The text is examined once for every so many new bytes, which keeps the work linear.
const CHECK_INTERVAL: usize = 1024;

/// Returns whether `text`, which has just grown by `added` bytes, ends in a loop.
pub fn ends_in_loop(text: &str, added: usize) -> bool {
    let bytes = text.as_bytes();
    let previous_len = bytes.len().saturating_sub(added);
    if bytes.len() / CHECK_INTERVAL == previous_len / CHECK_INTERVAL {
        return false;
    }

    (1..=MAX_BLOCK_LEN).any(|block_len| {
        let span = MIN_SPAN.max(block_len * MIN_REPEATS);
        let Some(start) = bytes.len().checked_sub(span) else {
            return false;
        };

        // A text that repeats every `block_len` bytes equals itself shifted by that many.
        let shifted = &bytes[start + block_len..];
        let unshifted = &bytes[start..bytes.len() - block_len];
        shifted.iter().rev().eq(unshifted.iter().rev())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stops_at(text: &str) -> Option<usize> {
        (50..text.len())
            .step_by(50)
            .find(|&end| ends_in_loop(&text[..end], 50))
    }

    #[test]
    fn a_loop_is_stopped_early_and_a_long_file_is_not() {
        let rule = ".card:hover { color: red; }\n";
        assert!(
            stops_at(&format!("body {{}}\n{}", rule.repeat(10_000)))
                .is_some_and(|end| end < 10_000)
        );
        assert_eq!(
            stops_at(
                &(0..5000)
                    .map(|n| format!(".card-{n} {{ color: red; }}\n"))
                    .collect::<String>()
            ),
            None
        );
        assert_eq!(
            stops_at(
                &(0..40)
                    .map(|n| format!("{n}{}", "<li class=\"skeleton\"></li>\n".repeat(60)))
                    .collect::<String>()
            ),
            None
        );
    }
}
