//! An image as the bytes that a programmer writes to a chip.

use crate::{Error, Result};
use object::Endianness;
use object::elf::{FileHeader32, FileHeader64, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};
use std::fmt::Write;

/// A flat file fills the gaps between segments, so a wide gap would make it enormous.
const WIDEST_GAP: u64 = 64 << 20;

const DATA: u8 = 0;
const END: u8 = 1;
const UPPER_ADDRESS: u8 = 4;
const START_ADDRESS: u8 = 5;

struct Loadable<'a> {
    entry: u64,
    /// By load address, in order.
    segments: Vec<(u64, &'a [u8])>,
}

fn loadable(elf: &[u8]) -> Result<Loadable<'_>> {
    fn read<Header: FileHeader<Endian = Endianness>>(elf: &[u8]) -> Option<Loadable<'_>> {
        let header = Header::parse(elf).ok()?;
        let endian = header.endian().ok()?;
        let mut segments = vec![];
        for segment in header.program_headers(endian, elf).ok()? {
            let bytes = segment.data(endian, elf).ok()?;
            if segment.p_type(endian) == PT_LOAD && !bytes.is_empty() {
                segments.push((segment.p_paddr(endian).into(), bytes));
            }
        }
        segments.sort_unstable();
        Some(Loadable { entry: header.e_entry(endian).into(), segments })
    }
    read::<FileHeader32<Endianness>>(elf)
        .or_else(|| read::<FileHeader64<Endianness>>(elf))
        .ok_or_else(|| Error::Internal("the linker's output is not an ELF file".into()))
}

/// The bytes from the lowest load address to the highest, with zeros in the gaps.
pub fn flat_binary(elf: &[u8]) -> Result<Vec<u8>> {
    let segments = loadable(elf)?.segments;
    let mut flat = vec![];
    for &(address, bytes) in &segments {
        let offset = address - segments[0].0;
        if offset.saturating_sub(flat.len() as u64) > WIDEST_GAP {
            return Err(Error::Failed(format!(
                "the part at {address:#x} lies too far from the rest for a flat file; use `--emit hex`"
            )));
        }
        flat.resize(offset as usize, 0);
        flat.extend(bytes);
    }
    Ok(flat)
}

pub fn intel_hex(elf: &[u8]) -> Result<Vec<u8>> {
    let Loadable { entry, segments } = loadable(elf)?;
    let narrow = |address: u64| {
        u32::try_from(address).map_err(|_| {
            Error::Failed(format!("Intel HEX has 32-bit addresses, and can't hold {address:#x}"))
        })
    };
    let mut text = String::new();
    let mut upper = 0;
    for (mut address, mut bytes) in segments {
        while !bytes.is_empty() {
            let (high, low) = ((narrow(address)? >> 16) as u16, address as u16);
            if high != upper {
                upper = high;
                record(&mut text, UPPER_ADDRESS, 0, &high.to_be_bytes());
            }
            // Aligned lines never cross into the next 64 KiB.
            let (line, rest) = bytes.split_at(bytes.len().min(16 - usize::from(low % 16)));
            record(&mut text, DATA, low, line);
            (address, bytes) = (address + line.len() as u64, rest);
        }
    }
    record(&mut text, START_ADDRESS, 0, &narrow(entry)?.to_be_bytes());
    record(&mut text, END, 0, &[]);
    Ok(text.into_bytes())
}

fn record(text: &mut String, kind: u8, address: u16, data: &[u8]) {
    let mut bytes = [&[data.len() as u8][..], &address.to_be_bytes(), &[kind], data].concat();
    bytes.push(bytes.iter().fold(0, |sum: u8, &byte| sum.wrapping_sub(byte)));
    text.push(':');
    for byte in bytes {
        write!(text, "{byte:02X}").expect("writing to a string can't fail");
    }
    text.push('\n');
}
