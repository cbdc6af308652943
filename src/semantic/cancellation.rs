//! A flag by which another thread abandons an analysis.
//!
//! [`super::Project::isolate_panic`] skips every step once it is set, so the analysis ends early
//! with an incomplete result, which the caller must discard. The [`super::UnitCache`] stays valid.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn request_cancellation(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
