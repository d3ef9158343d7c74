//! Splits and shortens text to fit a size.

use crate::protocol::text::clip;

/// Splits `text` into chunks of at most `max_len` bytes, at character boundaries.
pub fn chunks(mut text: &str, max_len: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (chunk, rest) = text.split_at(text.floor_char_boundary(max_len));
        text = rest;
        if chunk.is_empty() { None } else { Some(chunk) }
    })
}

/// Shortens `texts` to fit in `room` bytes together. Short ones stay whole, and the long ones share
/// what is left equally.
pub fn clip_fairly(mut texts: Vec<String>, mut room: usize) -> Vec<String> {
    let mut shortest_first: Vec<_> = texts.iter_mut().collect();
    shortest_first.sort_by_key(|text| text.len());

    let count = shortest_first.len();
    for (index, text) in shortest_first.into_iter().enumerate() {
        *text = clip(text, room / (count - index));
        room = room.saturating_sub(text.len());
    }

    texts
}

/// Returns how many of the first `sizes` fit in `room` together.
pub fn count_fitting(sizes: impl IntoIterator<Item = usize>, room: usize) -> usize {
    let mut total = 0;
    let mut count = 0;

    for size in sizes {
        total += size;
        if total > room {
            break;
        }
        count += 1;
    }

    count
}
