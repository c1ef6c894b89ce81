//! The memories that a workgroup reaches.

use std::ops::Range;

use tepui_core::op::{AtomicOp, Binding, eval};
use tepui_core::shader::{DescriptorRange, Initializer, Modes};
use tepui_core::{Op, limits};

use super::interface::Interface;
use super::{Error, GARBAGE, Program, Step};
use crate::dispatch::{Dispatch, Grid};
use crate::sampler::{Sampler, Texture};

/// A resource is the number of its binding, above this many bits for its element.
const ELEMENT_BITS: u32 = 20;

/// The other memories can be reached by global addresses too, through windows this far past the dispatch's.
const FIRST_WINDOW: u64 = 3 << 30;
const WINDOW_BITS: u8 = 27;
const WINDOWS: [Modes; 5] = [Modes::SHARED, Modes::LOCAL, Modes::CONSTANT, Modes::PUSH_CONSTANT, Modes::TASK_PAYLOAD];

/// The global address at which a kind of memory starts.
pub(super) fn base_address(modes: Modes) -> Step<u64> {
    let window = WINDOWS.iter().position(|window| window.contains(modes)).ok_or("its memory has no address")?;
    Ok(Dispatch::ADDRESS + FIRST_WINDOW + ((window as u64) << WINDOW_BITS))
}

/// What a 32-bit address stands for. All of global memory lies within 4 GiB.
pub(super) fn widen_address(low: u64) -> u64 {
    Dispatch::ADDRESS + (low.wrapping_sub(Dispatch::ADDRESS) & eval::mask(32))
}

/// A place in the memory of some mode. A buffer's holds the resource above the offset.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub modes: Modes,
    pub address: u64,
    /// The index of the invocation in its workgroup.
    pub invocation: usize,
}

impl Pointer {
    /// Where an index past the end of a variable leads, outside buffers. Loads are undefined and stores vanish.
    pub const NOWHERE: u64 = u64::MAX;

    /// What the value of a deref of these modes points at.
    pub fn new(modes: Modes, address: u64, invocation: usize) -> Pointer {
        let (modes, address) = match address >> 62 {
            _ if !modes.is_generic() => (modes, address),
            _ if address == Pointer::NOWHERE => (Modes::LOCAL, address),
            1 => (Modes::SHARED, address & eval::mask(32)),
            2 => (Modes::LOCAL, address & eval::mask(32)),
            _ => (Modes::GLOBAL, address),
        };
        Pointer { modes, address, invocation }
    }

    /// The value of a deref of these modes that points here.
    pub fn value(self, modes: Modes) -> u64 {
        match self.modes {
            _ if !modes.is_generic() => self.address,
            Modes::GLOBAL => self.address,
            Modes::SHARED => self.address | 1 << 62,
            _ => self.address | 2 << 62,
        }
    }

    fn through_window(self) -> Pointer {
        let past_first = self.address.wrapping_sub(Dispatch::ADDRESS + FIRST_WINDOW);
        match WINDOWS.get((past_first >> WINDOW_BITS) as usize) {
            Some(&modes) if self.modes == Modes::GLOBAL => {
                Pointer { modes, address: past_first & eval::mask(WINDOW_BITS), ..self }
            }
            _ => self,
        }
    }

    pub fn plus(self, bytes: u64) -> Pointer {
        let sum = self.address.wrapping_add(bytes);
        let address = match self.address {
            _ if self.modes == Modes::GLOBAL => sum,
            Pointer::NOWHERE => Pointer::NOWHERE,
            _ => self.address >> 32 << 32 | sum & eval::mask(32),
        };
        Pointer { address, ..self }
    }
}

/// One element of a binding.
struct Element {
    index: u32,
    /// Of the dispatch's memory. A sampler on its own has none.
    range: Option<Range<usize>>,
    grid: Option<Grid>,
    sampler: Option<Sampler>,
}

pub(super) struct Memories<'d> {
    dispatch: &'d mut Dispatch,
    bindings: Vec<(Binding, Vec<Element>)>,
    pub interface: Interface<'d>,
    robust: bool,
    shared: Vec<u8>,
    scratch: Vec<Vec<u8>>,
    constant: Vec<u8>,
    task_payload: Vec<u8>,
}

impl<'d> Memories<'d> {
    pub fn new(program: &Program<'d>, dispatch: &'d mut Dispatch) -> Result<Memories<'d>, Error> {
        let Program { shader, layout, .. } = program;
        let sizes =
            [layout.shared, layout.scratch.saturating_mul(program.invocations()), layout.constant, layout.task_payload];
        if sizes.iter().any(|&size| size as usize > 4 * limits::MODULE_BYTES) {
            return Err(Error::Unsupported("variables as large as these".into()));
        }
        let mut bindings: Vec<(Binding, Vec<_>)> = Vec::new();
        let buffers = dispatch.buffers.iter().map(|buffer| (buffer.slot(), Some(buffer), None));
        let images = dispatch.images.iter().map(|image| (image.buffer.slot(), Some(&image.buffer), Some(image.grid)));
        let samplers = dispatch.samplers.iter().map(|&(slot, _)| (slot, None, None));
        for ([set, binding, index], buffer, grid) in buffers.chain(images).chain(samplers) {
            let (range, sampler) = (buffer.map(|it| it.range.clone()), dispatch.sampler(set, binding, index).copied());
            let (binding, element) = (Binding { set, binding }, Element { index, range, grid, sampler });
            match bindings.iter_mut().find(|(known, _)| *known == binding) {
                Some((_, elements)) => elements.push(element),
                None => bindings.push((binding, vec![element])),
            }
        }
        let mut constant = shader.constant_data.0.clone();
        constant.resize(layout.constant as usize, 0);
        for (var, variable) in shader.variables.iter() {
            if let (Initializer::Scalars { first, .. }, None) = (variable.initializer, variable.offset) {
                let mut scalars = Vec::new();
                layout.scalars(shader.types, variable.ty, layout.offsets[&var], &mut scalars);
                for ((scalar, offset), value) in scalars.into_iter().zip(&shader.variables.scalars[first as usize..]) {
                    let size = scalar.bytes() as usize;
                    constant[offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
                }
            }
        }
        let task_payload = vec![0; layout.task_payload as usize];
        let shared = vec![0; layout.shared as usize];
        let scratch = vec![vec![0; layout.scratch as usize]; program.invocations() as usize];
        Ok(Memories {
            interface: Interface::new(program)?,
            dispatch,
            bindings,
            robust: shader.info.robust,
            shared,
            scratch,
            constant,
            task_payload,
        })
    }

    pub fn start_workgroup(&mut self, Program { shader, layout, .. }: &Program) {
        self.scratch
            .iter_mut()
            .chain([&mut self.shared, &mut self.task_payload])
            .for_each(|memory| memory.fill(GARBAGE as u8));
        for (var, variable) in shader.variables.iter() {
            if variable.mode == Modes::SHARED && variable.initializer == Initializer::Zero {
                let bytes = self.shared.iter_mut().skip(layout.offsets[&var] as usize);
                bytes.take(layout.size(variable.ty) as usize).for_each(|byte| *byte = 0);
            }
        }
    }

    /// The resource of a binding's first element. Those of the others follow it.
    pub fn resource(&self, binding: Binding) -> u64 {
        let number = self.bindings.iter().position(|(known, _)| *known == binding).unwrap_or(self.bindings.len());
        (number as u64) << ELEMENT_BITS
    }

    fn element(&self, resource: u64) -> Option<&Element> {
        let (_, elements) = self.bindings.get((resource >> ELEMENT_BITS) as usize)?;
        elements.iter().find(|element| u64::from(element.index) == resource & eval::mask(ELEMENT_BITS as u8))
    }

    /// The resource that lies at an offset in one of the driver's tables.
    pub fn descriptor(&self, ranges: &[DescriptorRange], table: u32, offset: u32) -> Step<u64> {
        let found = ranges.iter().filter(|range| range.table == table).find_map(|range| {
            let distance = offset.checked_sub(range.offset)?;
            let element = distance.checked_div(range.stride)?;
            let is_there = distance % range.stride == 0 && range.count.is_none_or(|count| element < count);
            is_there.then(|| self.resource(Binding { set: range.set, binding: range.binding }) + u64::from(element))
        });
        found.ok_or_else(|| format!("table {table} has no descriptor at {offset}"))
    }

    pub fn buffer(&self, resource: u64) -> Step<Range<usize>> {
        let found = self.element(resource).filter(|element| element.grid.is_none());
        found.and_then(|element| element.range.clone()).ok_or_else(|| "its buffer is not bound".to_owned())
    }

    fn texels(&self, resource: u64) -> Step<(Grid, Range<usize>)> {
        let found = self.element(resource).and_then(|element| element.grid.zip(element.range.clone()));
        found.ok_or_else(|| "its image is not bound".to_owned())
    }

    pub fn image(&mut self, resource: u64) -> Step<(Grid, &mut [u8])> {
        self.texels(resource).map(|(grid, range)| (grid, &mut self.dispatch.memory[range]))
    }

    pub fn texture(&self, resource: u64) -> Step<Texture<'_>> {
        self.texels(resource).map(|(grid, range)| Texture { grid, bytes: &self.dispatch.memory[range] })
    }

    pub fn sampler(&self, resource: u64) -> Step<&Sampler> {
        let found = self.element(resource).and_then(|element| element.sampler.as_ref());
        found.ok_or_else(|| "its sampler is not bound".to_owned())
    }

    /// The bytes of a scalar, if they are all in range.
    fn bytes(&mut self, pointer: Pointer, bits: u8) -> Step<Option<&mut [u8]>> {
        let Pointer { modes, address, invocation } = pointer.through_window();
        let (memory, offset): (&mut [u8], u64) = match modes {
            Modes::GLOBAL => (&mut self.dispatch.memory, address.wrapping_sub(Dispatch::ADDRESS)),
            Modes::SHARED => (&mut self.shared, address),
            Modes::TASK_PAYLOAD => (&mut self.task_payload, address),
            Modes::CONSTANT => (&mut self.constant, address),
            Modes::PUSH_CONSTANT => (&mut self.dispatch.push_constants, address),
            _ if Modes::LOCAL.contains(modes) => (&mut self.scratch[invocation], address),
            _ if Modes::BUFFER.contains(modes) => {
                let range = self.buffer(address >> 32)?;
                (&mut self.dispatch.memory[range], address & eval::mask(32))
            }
            _ => return Err(format!("a compute shader has no memory of {modes:?}")),
        };
        let size = if bits == 1 { 4 } else { usize::from(bits / 8) };
        let rest = memory.get_mut(usize::try_from(offset).unwrap_or(usize::MAX)..);
        // Push constants are read by dwords, and need not end on one.
        Ok(rest
            .and_then(|rest| rest.get_mut(..if modes == Modes::PUSH_CONSTANT { size.min(rest.len()) } else { size })))
    }

    /// A load out of range is no fault, because shaders make such loads and then discard them.
    pub fn load(&mut self, pointer: Pointer, bits: u8) -> Step<u64> {
        if pointer.modes.intersects(Modes::INPUT | Modes::OUTPUT) {
            return Ok(self.interface.load_variable(pointer, bits, None));
        }
        let value = match self.bytes(pointer, bits)? {
            Some(bytes) => bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)),
            None if pointer.modes.intersects(Modes::BUFFER) => 0,
            None => GARBAGE & eval::mask(bits),
        };
        Ok(if bits == 1 { (value != 0).into() } else { value })
    }

    pub fn store(&mut self, pointer: Pointer, bits: u8, value: u64) -> Step {
        if pointer.modes == Modes::OUTPUT {
            self.interface.store_variable(pointer, bits, value);
            return Ok(());
        }
        if !Modes::LOCAL.contains(pointer.modes) && self.interface.is_discarded(pointer.invocation) {
            return Ok(());
        }
        let vanishes = pointer.address == Pointer::NOWHERE || self.robust && pointer.modes.intersects(Modes::BUFFER);
        match self.bytes(pointer, bits)? {
            Some(bytes) => bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]),
            None if vanishes => {}
            None => {
                return Err(format!(
                    "invocation {} stores out of range, at {:#x}",
                    pointer.invocation, pointer.address
                ));
            }
        }
        Ok(())
    }

    /// Returns the value that was there.
    pub fn atomic(&mut self, pointer: Pointer, bits: u8, op: AtomicOp, value: u64, expected: u64) -> Step<u64> {
        let old = self.load(pointer, bits)?;
        self.store(pointer, bits, after_atomic(op, bits, [old, value, expected])).map(|()| old)
    }
}

/// What an atomic leaves in memory.
pub(super) fn after_atomic(op: AtomicOp, bits: u8, [old, value, expected]: [u64; 3]) -> u64 {
    let combine = |op| eval::evaluate(op, bits, [old, value, 0]);
    match op {
        AtomicOp::IAdd => combine(Op::IAdd),
        AtomicOp::IMin => combine(Op::IMin),
        AtomicOp::UMin => combine(Op::UMin),
        AtomicOp::IMax => combine(Op::IMax),
        AtomicOp::UMax => combine(Op::UMax),
        AtomicOp::And => combine(Op::And),
        AtomicOp::Or => combine(Op::Or),
        AtomicOp::Xor => combine(Op::Xor),
        AtomicOp::FAdd => combine(Op::FAdd),
        AtomicOp::FMin => combine(Op::FMin),
        AtomicOp::FMax => combine(Op::FMax),
        AtomicOp::CompareExchange if old != expected => old,
        AtomicOp::Exchange | AtomicOp::CompareExchange => value,
    }
}
