//! Values as bytes, which `postcard::from_bytes` reads.

use postcard::ser_flavors::Flavor;
use serde::Serialize;

/// Most numbers take one byte, and postcard's own vector calls `memcpy` for each.
struct Output(Vec<u8>);

impl Flavor for Output {
    type Output = Vec<u8>;

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match *bytes {
            [byte] => self.0.push(byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Vec<u8>> {
        Ok(self.0)
    }
}

fn encode_into(value: &impl Serialize, capacity: usize) -> Vec<u8> {
    let output = Output(Vec::with_capacity(capacity));
    postcard::serialize_with_flavor(value, output).expect("plain data can be serialised")
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    encode_into(value, 128)
}

/// With no room to spare, for one of the thousands that a build holds.
pub fn encode_tightly(value: &impl Serialize) -> Vec<u8> {
    encode_into(value, 8 << 10).as_slice().into()
}
