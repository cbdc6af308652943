//! The results of the searches in one file's text.
//!
//! Each analysis of a long-lived session repeats nearly all the searches of the one before. The
//! memo belongs to an immutable text, so it is never stale, and its size is linear in that text's.

use std::sync::{Arc, Mutex};

use compact_str::CompactString;
use rustc_hash::FxHashMap;

/// A text of this many bytes may have one entry. Typing can produce any number of new searches.
const BYTES_PER_ENTRY: usize = 32;

#[derive(Default)]
pub(super) struct SearchMemo(Mutex<FxHashMap<CompactString, Arc<[u32]>>>);

impl SearchMemo {
    /// The offsets of `needle` in `text`, which must be the same in every call.
    pub fn find_offsets(&self, text: &str, needle: &str) -> impl Iterator<Item = usize> + use<> {
        let mut entries = self.0.lock().expect("no holder panics");
        let offsets = entries.get(needle).cloned().unwrap_or_else(|| {
            if entries.len() > text.len() / BYTES_PER_ENTRY {
                entries.clear();
            }
            let matches = memchr::memmem::find_iter(text.as_bytes(), needle);
            let offsets: Arc<[u32]> = matches.map(|offset| offset as u32).collect();
            entries.insert(needle.into(), offsets.clone());
            offsets
        });
        (0..offsets.len()).map(move |index| offsets[index] as usize)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::source::SourceFile;

    proptest! {
        #![proptest_config(crate::create_proptest_config(64))]

        #[test]
        fn a_memo_changes_no_result(
            text in "[abé .]{0,150}",
            needles in prop::collection::vec("[abé]{0,2}", 0..30),
        ) {
            let [plain, memoized] = [(); 2].map(|()| SourceFile::new(String::new(), text.clone()));
            memoized.enable_search_memo();
            for needle in &needles {
                prop_assert!(memoized.find_occurrences(needle).eq(plain.find_occurrences(needle)));
            }
        }
    }
}
