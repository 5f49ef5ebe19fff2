use std::ops::{Deref, DerefMut};

const CACHE_LINE: usize = 64;

/// A fixed-length buffer that starts on a cache line, so that no vector load straddles two.
#[derive(Debug)]
pub struct Aligned<T> {
    storage: Vec<T>,
    first: usize,
}

impl<T: Copy> Aligned<T> {
    pub fn filled(len: usize, value: T) -> Self {
        let slack = CACHE_LINE / size_of::<T>();
        let mut storage = vec![value; len + slack];
        let first = storage.as_ptr().align_offset(CACHE_LINE).min(slack);
        storage.truncate(first + len);
        Self { storage, first }
    }
}

impl<T: Copy + Default> From<&[T]> for Aligned<T> {
    fn from(values: &[T]) -> Self {
        let mut buffer = Self::filled(values.len(), T::default());
        buffer.copy_from_slice(values);
        buffer
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.first..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.first..]
    }
}
