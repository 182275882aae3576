//! Numbers to and from buffers, and a seeded source of them.

pub trait Number: Copy {
    fn put(self, bytes: &mut Vec<u8>);
    fn get(bytes: &[u8]) -> Self;
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Number for $ty {
            fn put(self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }

            fn get(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().unwrap())
            }
        }
    )*};
}

numbers!(i8 i16 i32 i64 u8 u16 u32 u64 f32 f64);

pub fn bytes<T: Number>(values: impl IntoIterator<Item = T>) -> Vec<u8> {
    let mut bytes = vec![];
    values.into_iter().for_each(|value| value.put(&mut bytes));
    bytes
}

pub fn values<T: Number>(bytes: &[u8]) -> Vec<T> {
    bytes.chunks(size_of::<T>()).map(T::get).collect()
}

pub fn zeros<T>(count: usize) -> Vec<u8> {
    vec![0; count * size_of::<T>()]
}

/// Marsaglia's xorshift.
pub fn seeded() -> impl Iterator<Item = u64> {
    let step = |&x: &u64| {
        let x = x ^ (x << 13);
        let x = x ^ (x >> 7);
        Some(x ^ (x << 17))
    };
    std::iter::successors(Some(0x9E37_79B9_7F4A_7C15), step)
}
