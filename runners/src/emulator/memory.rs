//! The address space of a dispatch.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tepui_rdna::kernel::ADDRESS32_HIGH;

use super::Fault;
use crate::dispatch::Dispatch;

/// Where descriptor sets, push constants and arguments lie.
pub const CONSTANTS_ADDRESS: u64 = (ADDRESS32_HIGH as u64) << 32 | 0x8000_0000;
pub const CODE_ADDRESS: u64 = 0x7e00_4000_0000;
/// The attribute ring, which shaders only write.
pub const RING_ADDRESS: u64 = 0x7c00_0000_0000;
/// Scratch memory is kept in the waves, but gfx1030's code must find its way to it. A dropped carry shows.
pub const SCRATCH_ADDRESS: u64 = 0x7a00_ffff_f000;

/// What a wave adds to [`SCRATCH_ADDRESS`].
pub fn scratch_offset(wave: usize) -> u32 {
    (wave as u32 + 1) << 23
}

/// The hardware ignores the rest of an address.
pub const ADDRESS_BITS: u64 = (1 << 48) - 1;
/// Shaders load a little past their buffers and discard the value, so such a load gives garbage and no fault.
const READABLE_MARGIN: u64 = 1 << 16;

/// The bytes whose stores had not been waited for at the last barrier, each with the wave that stored it. LDS
/// addresses are below every other, so the two share the map.
pub type UnfinishedStores = FxHashMap<u64, usize>;

pub fn check_finished(unfinished: &UnfinishedStores, mut addresses: Range<u64>, reader: usize) -> Result<(), Fault> {
    if unfinished.is_empty() {
        return Ok(());
    }
    let writer = addresses.find_map(|address| unfinished.get(&address).filter(|&&writer| writer != reader));
    writer.map_or(Ok(()), |&writer| Err(Fault::UnfinishedStore(writer)))
}

pub fn read_bytes(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

pub fn write_bytes(bytes: &mut [u8], value: u64) {
    bytes.iter_mut().zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new);
}

pub struct Memory<'a> {
    data: &'a mut [u8],
    /// The data as the scalar cache may still hold it.
    scalar_cache: Vec<u8>,
    constants: &'a [u8],
    code: Vec<u8>,
    pub ring: Vec<u8>,
    pub unfinished: UnfinishedStores,
}

fn offsets(base: u64, address: u64, size: usize) -> Option<Range<usize>> {
    let start = usize::try_from((address & ADDRESS_BITS).checked_sub(base & ADDRESS_BITS)?).ok()?;
    Some(start..start + size)
}

impl<'a> Memory<'a> {
    pub fn new(data: &'a mut [u8], constants: &'a [u8], words: &[u32]) -> Memory<'a> {
        // A wide scalar load may run on past the constant data.
        let code = words.iter().chain(&[u32::MAX; 16]).flat_map(|word| word.to_le_bytes()).collect();
        Memory {
            scalar_cache: data.to_vec(),
            data,
            constants,
            code,
            ring: Vec::new(),
            unfinished: UnfinishedStores::default(),
        }
    }

    /// Loads up to eight bytes.
    pub fn load(&self, address: u64, size: usize) -> Result<u64, Fault> {
        self.load_from(self.data, address, size)
    }

    /// The bytes of the dispatch's memory from an address on, if there are that many.
    pub fn slice(&self, address: u64, size: usize) -> Result<&[u8], Fault> {
        offsets(Dispatch::ADDRESS, address, size).and_then(|range| self.data.get(range)).ok_or(Fault::BadLoad(address))
    }

    pub fn load_through_scalar_cache(&self, address: u64) -> Result<u64, Fault> {
        self.load_from(&self.scalar_cache, address, 4)
    }

    pub fn invalidate_scalar_cache(&mut self) {
        self.scalar_cache.copy_from_slice(self.data);
    }

    fn load_from(&self, data: &[u8], address: u64, size: usize) -> Result<u64, Fault> {
        for (base, region) in
            [(Dispatch::ADDRESS, data), (CONSTANTS_ADDRESS, self.constants), (CODE_ADDRESS, &self.code)]
        {
            if let Some(bytes) = offsets(base, address, size).and_then(|range| region.get(range)) {
                return Ok(read_bytes(bytes));
            }
        }
        let range = offsets(Dispatch::ADDRESS, address, size);
        let range = range.filter(|range| (range.end as u64) < data.len() as u64 + READABLE_MARGIN);
        let bytes = range.ok_or(Fault::BadLoad(address))?.map(|offset| data.get(offset).copied().unwrap_or(0xff));
        Ok(bytes.rev().fold(0, |value, byte| value << 8 | u64::from(byte)))
    }

    pub fn store(&mut self, address: u64, size: usize, value: u64) -> Result<(), Fault> {
        let (base, region) = if address & ADDRESS_BITS < RING_ADDRESS {
            (Dispatch::ADDRESS, &mut *self.data)
        } else {
            (RING_ADDRESS, &mut *self.ring)
        };
        let bytes = offsets(base, address, size).and_then(|range| region.get_mut(range));
        write_bytes(bytes.ok_or(Fault::BadStore(address))?, value);
        Ok(())
    }
}
