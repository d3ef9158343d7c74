//! Notices a reply that repeats one block without end, so that the rest of it need not be paid for.

/// Real files repeat too, but not this often and this long, byte for byte.
const REPEATS: usize = 16;
const SPAN: usize = 8 * 1024;
const LONGEST_BLOCK: usize = 4 * 1024;
/// The text is looked at once for every so many new bytes, which keeps the work linear.
const STRIDE: usize = 1024;

/// Whether `text`, which has just grown by `added` bytes, ends in a loop.
pub fn loops(text: &str, added: usize) -> bool {
    let bytes = text.as_bytes();
    if bytes.len() / STRIDE == bytes.len().saturating_sub(added) / STRIDE {
        return false;
    }

    (1..=LONGEST_BLOCK).any(|block| {
        let Some(start) = bytes.len().checked_sub(SPAN.max(block * REPEATS)) else {
            return false;
        };
        bytes[start + block..]
            .iter()
            .rev()
            .eq(bytes[start..bytes.len() - block].iter().rev())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stops_at(text: &str) -> Option<usize> {
        (50..text.len())
            .step_by(50)
            .find(|&end| loops(&text[..end], 50))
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
