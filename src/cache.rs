//! A memo table that threads share.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::RwLock;

use rustc_hash::FxHashMap;

pub struct Cache<K, V>(RwLock<FxHashMap<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    /// `compute` runs with no lock held, so two threads may both run it: it must be pure.
    pub fn get_or_compute(&self, key: K, compute: impl FnOnce() -> V) -> V
    where
        K: Clone,
    {
        self.get_or_compute_borrowed(&key, compute)
    }

    pub fn get_or_compute_borrowed<Q>(&self, key: &Q, compute: impl FnOnce() -> V) -> V
    where
        K: Borrow<Q>,
        Q: Eq + Hash + ToOwned<Owned = K> + ?Sized,
    {
        if let Some(value) = self.0.read().expect("no writer panics").get(key) {
            return value.clone();
        }
        let value = compute();
        self.0.write().expect("no writer panics").insert(key.to_owned(), value.clone());
        value
    }
}
