//! Answers that are worked out once.

use std::sync::OnceLock;

/// Never blocks while an answer is computed, so threads that need each other's answers can't
/// deadlock. They may both compute one; the first to finish wins.
pub(crate) struct Memo<T>(OnceLock<Box<T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo(OnceLock::new())
    }
}

impl<T> Memo<T> {
    pub fn get(&self) -> Option<&T> {
        self.0.get().map(Box::as_ref)
    }

    pub fn get_or_compute(&self, compute: impl FnOnce() -> T) -> &T {
        if let Some(known) = self.get() {
            return known;
        }
        let value = Box::new(compute());
        self.0.get_or_init(|| value)
    }
}
