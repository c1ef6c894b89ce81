//! A kernel, and what a host must know to launch it.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    /// A PTX module with one entry, [`Kernel::ENTRY`]. Its first lines are comments that state the launch.
    pub text: String,
    pub instructions: u32,
    pub launch: Launch,
}

impl Kernel {
    pub const ENTRY: &str = "main";
}

/// The entry has one parameter: a block of bytes that holds the buffers, and then the push constants.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// The size of a block of threads. The grid is the number of workgroups.
    pub workgroup_size: [u32; 3],
    pub argument_bytes: u32,
    /// In the order of sets and bindings.
    pub bindings: Vec<Binding>,
    pub push_constant_offset: u32,
    pub push_constant_bytes: u32,
    pub shared_bytes: u32,
    /// For each thread, besides what the driver spills.
    pub local_bytes: u32,
}

/// Buffers that follow each other among the arguments. Each is a 64-bit address, which is a multiple of 16, then a
/// 32-bit size, then four unused bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    pub count: u32,
    pub offset: u32,
}

impl Binding {
    pub const STRIDE: u32 = 16;
    pub const SIZE_OFFSET: u32 = 8;
    /// The count of an array of buffers that has no length.
    pub const UNSIZED_COUNT: u32 = 64;
}

impl Launch {
    pub const SUBGROUP_SIZE: u32 = 32;

    /// The shared memory to ask for at the launch. A module can declare only 48 KiB by itself.
    pub fn dynamic_shared_bytes(&self) -> u32 {
        if self.shared_bytes > 48 << 10 { self.shared_bytes } else { 0 }
    }

    /// The parameter, given the address and the size of the buffer at each set, binding and element. A buffer that is
    /// missing is empty, and push constants that are missing are zeros.
    pub fn arguments(&self, buffer: impl Fn([u32; 3]) -> Option<(u64, u32)>, push_constants: &[u8]) -> Vec<u8> {
        let mut bytes = vec![0; self.argument_bytes as usize];
        for &Binding { set, binding, count, offset } in &self.bindings {
            for (element, slot) in (0..count).zip(bytes[offset as usize..].chunks_mut(Binding::STRIDE as usize)) {
                let (address, size) = buffer([set, binding, element]).unwrap_or_default();
                slot.copy_from_slice(&(u128::from(address) | u128::from(size) << 64).to_le_bytes());
            }
        }
        let pushed = &push_constants[..push_constants.len().min(self.push_constant_bytes as usize)];
        bytes[self.push_constant_offset as usize..][..pushed.len()].copy_from_slice(pushed);
        bytes
    }
}

/// The comments at the top of a module.
impl fmt::Display for Launch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ([x, y, z], shared, bytes) = (self.workgroup_size, self.dynamic_shared_bytes(), self.argument_bytes);
        writeln!(f, "// launch x={x} y={y} z={z} dynamic_shared={shared} arguments={bytes}")?;
        for Binding { set, binding, count, offset } in &self.bindings {
            writeln!(f, "// buffers set={set} binding={binding} count={count} offset={offset}")?;
        }
        writeln!(f, "// push_constants offset={} bytes={}", self.push_constant_offset, self.push_constant_bytes)
    }
}
