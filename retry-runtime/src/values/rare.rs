//! A box that most calls never fill.

use std::ops::{Deref, DerefMut};

/// An `Option<Box<T>>` whose drop costs one test while it is empty, however large `T`'s own is.
pub(crate) struct Rare<T>(Option<Box<T>>);

impl<T> Default for Rare<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Deref for Rare<T> {
    type Target = Option<Box<T>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Rare<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<T> Drop for Rare<T> {
    #[inline]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn drop_content<T>(content: Box<T>) {
            drop(content);
        }
        if let Some(content) = self.0.take() {
            drop_content(content);
        }
    }
}
