//! Bytes with a twin in a nameless file, which a socket can send with no copy.
//!
//! The HTTP library hands a socket nothing but slices, so the twin is found by a slice's address. That is sound
//! because the bytes never change, and their entry is removed before their memory is freed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;

/// Fewer are copied faster than a second system call is made. More might not stay in the cache, and be twinned for each request.
const WORTH_IT: RangeInclusive<usize> = 32 << 10..=1 << 20;

/// By the address of the first byte: the length and the twin.
static TWINS: RwLock<BTreeMap<usize, (usize, Arc<File>)>> = RwLock::new(BTreeMap::new());

struct Twinned(Vec<u8>);

impl AsRef<[u8]> for Twinned {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Twinned {
    fn drop(&mut self) {
        TWINS.write().remove(&self.0.as_ptr().addr());
    }
}

/// The same bytes. With no twin, as when the temporary folder is full, they are only slower to send.
pub(super) async fn twinned(bytes: Bytes) -> Bytes {
    if !WORTH_IT.contains(&bytes.len()) {
        return bytes;
    }

    let own = Twinned(bytes.to_vec());
    let twin = move || {
        let mut file = tempfile::tempfile()?;
        file.write_all(&own.0)?;
        TWINS
            .write()
            .insert(own.0.as_ptr().addr(), (own.0.len(), file.into()));
        io::Result::Ok(Bytes::from_owner(own))
    };

    tokio::task::spawn_blocking(twin)
        .await
        .ok()
        .and_then(Result::ok)
        .unwrap_or(bytes)
}

/// A file that holds what `slice` does, and where.
pub fn twin_of(slice: &[u8]) -> Option<(Arc<File>, u64)> {
    if slice.len() < *WORTH_IT.start() {
        return None;
    }
    let twins = TWINS.read();
    let address = slice.as_ptr().addr();
    let (start, (length, file)) = twins.range(..=address).next_back()?;
    (address + slice.len() <= start + length).then(|| (file.clone(), (address - start) as u64))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;

    #[tokio::test]
    async fn a_twin_holds_the_same_bytes_and_lasts_as_long_as_they_do() {
        let plain = Bytes::from_iter((0..100_000u32).map(|n| (n % 251) as u8));
        let part = twinned(plain.clone()).await.slice(1001..90_000);
        let (file, offset) = twin_of(&part).unwrap();
        let mut read = vec![0; part.len()];
        file.read_exact_at(&mut read, offset).unwrap();
        assert_eq!(read, plain[1001..90_000]);
        assert!(twin_of(&plain).is_none());

        drop(part);
        assert_eq!(Arc::strong_count(&file), 1);
    }
}
