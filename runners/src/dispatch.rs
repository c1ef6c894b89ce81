//! A compute dispatch, as any runner takes it.

use std::ops::Range;

/// The inputs of a dispatch. A runner leaves its results in `memory`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dispatch {
    pub memory: Vec<u8>,
    pub buffers: Vec<Buffer>,
    pub push_constants: Vec<u8>,
    pub workgroups: [u32; 3],
}

/// A storage or uniform buffer. Its range of the memory may overlap those of others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub set: u32,
    pub binding: u32,
    /// The index within an array of descriptors.
    pub element: u32,
    pub range: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("set {}, binding {} covers bytes {:?} of a memory of {memory}", .buffer.set, .buffer.binding, .buffer.range)]
pub struct BufferOutsideMemory {
    pub buffer: Buffer,
    pub memory: usize,
}

impl Dispatch {
    /// The device address of the first byte. It lies just below a multiple of 2^32, so that a dropped carry shows.
    pub const ADDRESS: u64 = 0x12_ffff_ff00;

    /// The device address of a byte of the memory.
    pub fn address_of(offset: usize) -> u64 {
        Dispatch::ADDRESS + offset as u64
    }

    /// Appends `bytes` to the memory, and binds them.
    pub fn add_buffer(&mut self, set: u32, binding: u32, element: u32, bytes: &[u8]) -> Range<usize> {
        let range = self.append(bytes);
        self.buffers.push(Buffer { set, binding, element, range: range.clone() });
        range
    }

    /// Appends `bytes` to the memory at a multiple of 256. Descriptors count whole words, so it ends with one.
    pub fn append(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.memory.len().next_multiple_of(256);
        self.memory.resize(start, 0);
        self.memory.extend_from_slice(bytes);
        self.memory.resize(self.memory.len().next_multiple_of(4), 0);
        start..start + bytes.len()
    }

    pub fn buffer(&self, set: u32, binding: u32, element: u32) -> Option<&Buffer> {
        self.buffers.iter().find(|buffer| (buffer.set, buffer.binding, buffer.element) == (set, binding, element))
    }

    pub fn validate(&self) -> Result<(), BufferOutsideMemory> {
        match self.buffers.iter().find(|buffer| self.memory.get(buffer.range.clone()).is_none()) {
            Some(buffer) => Err(BufferOutsideMemory { buffer: buffer.clone(), memory: self.memory.len() }),
            None => Ok(()),
        }
    }
}
