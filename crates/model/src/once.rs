//! Remembers what has been read.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;

/// A value for each key, made when it is first asked for.
pub struct OncePer<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for OncePer<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> OncePer<K, V> {
    pub fn get<E>(&self, key: &K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        if let Some(known) = self.0.borrow().get(key) {
            return Ok(known.clone());
        }
        make().inspect(|made| self.set(key.clone(), made.clone()))
    }

    pub fn set(&self, key: K, value: V) {
        self.0.borrow_mut().insert(key, value);
    }
}
