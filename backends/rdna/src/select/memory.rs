//! Loads, stores, atomics and barriers.

use tepui_core::op::{AtomicOp, Barrier, Memory, Scope, Semantics};
use tepui_core::shader::Modes;
use tepui_core::{Class, Def, Flags, Inst, Op, Result, Shape, View, unsupported};

use super::Selector;
use super::emit::{NULL, ZERO};
use super::values::{Form, Parts};
use crate::isa::Opcode::{self, *};
use crate::isa::{Chip, MemoryFlags, Reg, Wait};
use crate::machine::{Bank, Freedom, Immediate, Kind, Operand, Row, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    Buffer,
    Global,
    Scratch,
    Shared,
}

/// For each [`Space`]: a byte, two bytes, and one to four dwords.
const LOADS: [[Opcode; 6]; 4] = [
    [buffer_load_u8, buffer_load_u16, buffer_load_b32, buffer_load_b64, buffer_load_b96, buffer_load_b128],
    [global_load_u8, global_load_u16, global_load_b32, global_load_b64, global_load_b96, global_load_b128],
    [scratch_load_u8, scratch_load_u16, scratch_load_b32, scratch_load_b64, scratch_load_b96, scratch_load_b128],
    [ds_load_u8, ds_load_u16, ds_load_b32, ds_load_b64, ds_load_b96, ds_load_b128],
];
const STORES: [[Opcode; 6]; 4] = [
    [buffer_store_b8, buffer_store_b16, buffer_store_b32, buffer_store_b64, buffer_store_b96, buffer_store_b128],
    [global_store_b8, global_store_b16, global_store_b32, global_store_b64, global_store_b96, global_store_b128],
    [scratch_store_b8, scratch_store_b16, scratch_store_b32, scratch_store_b64, scratch_store_b96, scratch_store_b128],
    [ds_store_b8, ds_store_b16, ds_store_b32, ds_store_b64, ds_store_b96, ds_store_b128],
];

fn size_index(shape: Shape) -> Option<usize> {
    match (shape.bits, shape.components) {
        (8, 1) => Some(0),
        (16, 1) => Some(1),
        (32, dwords @ 1..=4) => Some(usize::from(dwords) + 1),
        _ => None,
    }
}

/// For buffers, global memory and shared memory.
pub(super) fn atomic_opcodes(op: AtomicOp, bits: u8) -> Option<[Opcode; 3]> {
    use AtomicOp::*;
    Some(match (op, bits) {
        (IAdd, 32) => [buffer_atomic_add_u32, global_atomic_add_u32, ds_add_rtn_u32],
        (IMin, 32) => [buffer_atomic_min_i32, global_atomic_min_i32, ds_min_rtn_i32],
        (UMin, 32) => [buffer_atomic_min_u32, global_atomic_min_u32, ds_min_rtn_u32],
        (IMax, 32) => [buffer_atomic_max_i32, global_atomic_max_i32, ds_max_rtn_i32],
        (UMax, 32) => [buffer_atomic_max_u32, global_atomic_max_u32, ds_max_rtn_u32],
        (And, 32) => [buffer_atomic_and_b32, global_atomic_and_b32, ds_and_rtn_b32],
        (Or, 32) => [buffer_atomic_or_b32, global_atomic_or_b32, ds_or_rtn_b32],
        (Xor, 32) => [buffer_atomic_xor_b32, global_atomic_xor_b32, ds_xor_rtn_b32],
        (Exchange, 32) => [buffer_atomic_swap_b32, global_atomic_swap_b32, ds_storexchg_rtn_b32],
        (CompareExchange, 32) => [buffer_atomic_cmpswap_b32, global_atomic_cmpswap_b32, ds_cmpstore_rtn_b32],
        (FAdd, 32) => [buffer_atomic_add_f32, global_atomic_add_f32, ds_add_rtn_f32],
        (FMin, 32) => [buffer_atomic_min_f32, global_atomic_min_f32, ds_min_rtn_f32],
        (FMax, 32) => [buffer_atomic_max_f32, global_atomic_max_f32, ds_max_rtn_f32],
        (IAdd, 64) => [buffer_atomic_add_u64, global_atomic_add_u64, ds_add_rtn_u64],
        (IMin, 64) => [buffer_atomic_min_i64, global_atomic_min_i64, ds_min_rtn_i64],
        (UMin, 64) => [buffer_atomic_min_u64, global_atomic_min_u64, ds_min_rtn_u64],
        (IMax, 64) => [buffer_atomic_max_i64, global_atomic_max_i64, ds_max_rtn_i64],
        (UMax, 64) => [buffer_atomic_max_u64, global_atomic_max_u64, ds_max_rtn_u64],
        (And, 64) => [buffer_atomic_and_b64, global_atomic_and_b64, ds_and_rtn_b64],
        (Or, 64) => [buffer_atomic_or_b64, global_atomic_or_b64, ds_or_rtn_b64],
        (Xor, 64) => [buffer_atomic_xor_b64, global_atomic_xor_b64, ds_xor_rtn_b64],
        (Exchange, 64) => [buffer_atomic_swap_b64, global_atomic_swap_b64, ds_storexchg_rtn_b64],
        (CompareExchange, 64) => [buffer_atomic_cmpswap_b64, global_atomic_cmpswap_b64, ds_cmpstore_rtn_b64],
        _ => return None,
    })
}

/// An access that has its address, and still lacks its opcode and data.
pub(super) struct Access {
    pub row: Row,
    pub immediate: Immediate,
}

impl Access {
    pub fn new(src: [Operand; 3], offset: i32, memory: MemoryFlags) -> Access {
        let row = Row { src: [src[0], src[1], src[2], Operand::NONE], ..Row::new(Kind::Kept, s_nop) };
        Access { row, immediate: Immediate { imm: offset, memory, ..Immediate::default() } }
    }
}

impl Selector<'_> {
    pub(super) fn memory(&mut self, inst: Inst, op: Op) -> Result<Source> {
        let ir = self.ir;
        let space = match op {
            Op::Resource => return self.resource(inst),
            Op::BufferSize => return Ok(self.descriptor(ir.operand(inst, 0)).dword(2).into()),
            Op::BufferAddress if ir.bits(inst) == 32 => {
                return Ok(self.descriptor(ir.operand(inst, 0)).dword(0).into());
            }
            Op::LoadGlobal | Op::StoreGlobal | Op::AtomicGlobal if ir.bits(ir.operand(inst, 0)) == 64 => Space::Global,
            Op::LoadScratch | Op::StoreScratch => Space::Scratch,
            Op::LoadShared | Op::StoreShared | Op::AtomicShared => Space::Shared,
            Op::LoadBuffer | Op::StoreBuffer | Op::AtomicBuffer | Op::LoadPushConstant | Op::LoadConstant => {
                Space::Buffer
            }
            _ => return Err(self.refuse(inst)),
        };
        let (&offset, data) =
            ir.operands(inst)[usize::from(op.is(Class::RESOURCE))..].split_first().expect("an offset");
        if let Some(atomic) = ir.attr::<Memory>(inst).atomic {
            return self.atomic(inst, space, atomic, offset, data);
        }
        let mut shape = ir.shape(data.first().map_or(inst.def(), |&value| value));
        if data.is_empty() && shape.components > 1 && !ir.flags(inst).contains(Flags::VOLATILE) {
            let read = 16 - self.survey.components_read[inst.index()].leading_zeros() as u8;
            // Three dwords of shared memory need more alignment than four.
            shape.components =
                if space == Space::Shared && read == 3 { shape.components } else { read.clamp(1, shape.components) };
        }
        let dwords = u32::from(shape.components);
        if data.is_empty() && self.is_scalar(inst) {
            return Ok(self.scalar_load(inst, offset, dwords));
        }
        let size = size_index(shape).ok_or_else(|| self.refuse(inst))?;
        let flags = ir.flags(inst);
        let is_split =
            space == Space::Shared && matches!(dwords, 2 | 4) && ir.attr::<Memory>(inst).alignment() < 4 * dwords;
        let mut access =
            if is_split { self.split_address(offset, 2 * dwords) } else { self.address(inst, space, offset) };
        let Access { row, immediate } = &mut access;
        if space != Space::Shared {
            immediate.memory |= self.cache_policy(flags, data.is_empty());
        }
        if let &[value] = data {
            let parts = self.parts(value);
            if is_split {
                row.op = if dwords == 2 { ds_store_2addr_b32 } else { ds_store_2addr_b64 };
                let (first, second) = parts.split_at(parts.len() / 2);
                (row.src[2], row.src[3]) = (self.tuple(Bank::Vector, first), self.tuple(Bank::Vector, second));
            } else {
                row.op = STORES[space as usize][size];
                row.src[if space == Space::Shared { 2 } else { 3 }] = self.tuple(Bank::Vector, &parts);
            }
        } else {
            row.op = match dwords {
                _ if !is_split => LOADS[space as usize][size],
                2 => ds_load_2addr_b32,
                _ => ds_load_2addr_b64,
            };
            row.dst[0] = self.registers.tuple(Bank::Vector, dwords);
            // Shared memory has no cache to get round.
            let pinning = if space == Space::Shared { Flags::VOLATILE } else { Flags::VOLATILE | Flags::COHERENT };
            row.kind = if flags.intersects(pinning) { Kind::Kept } else { Kind::Pure };
            immediate.freedom = self.freedom(inst);
        }
        self.push(*row, *immediate);
        Ok(row.dst[0].dword(0).into())
    }

    pub(super) fn cache_policy(&self, flags: Flags, is_load: bool) -> MemoryFlags {
        let is_coherent = is_load && flags.intersects(Flags::COHERENT | Flags::VOLATILE);
        let mut policy = MemoryFlags::empty();
        policy.set(MemoryFlags::GLC, is_coherent);
        policy.set(MemoryFlags::DLC, is_coherent && self.launch.chip == Chip::Gfx1030);
        policy.set(MemoryFlags::SLC, flags.contains(Flags::NON_TEMPORAL));
        policy
    }

    pub(super) fn freedom(&self, load: Inst) -> Freedom {
        match self.ir.flags(load) {
            flags if flags.contains(Flags::REORDERABLE) || !self.ir.op(load).is(Class::READS) => Freedom::Stores,
            flags if flags.contains(Flags::READ_ONLY) => Freedom::Barriers,
            _ => Freedom::None,
        }
    }

    fn buffer(&mut self, inst: Inst) -> Operand {
        match self.ir.op(inst) {
            op @ (Op::LoadPushConstant | Op::LoadConstant) => self.own_descriptor(op),
            _ => self.descriptor(self.ir.operand(inst, 0)),
        }
    }

    /// Takes from a 32-bit offset a constant that `fits` accepts, with the rest if there is any.
    fn split_offset(&self, offset: Def, fits: impl Fn(Option<Def>, u64) -> bool) -> (Option<Source>, i32) {
        let ir = &self.ir;
        let (rest, constant) = ir.matches(offset, Op::IAdd).map_or((None, offset), |[rest, last]| (Some(rest), last));
        match ir.as_const(constant) {
            Some(constant) if fits(rest, constant) => (rest.map(|rest| self.value(rest)), constant as i32),
            _ => (Some(self.value(offset)), 0),
        }
    }

    /// Some units add an immediate without wrapping at 32 bits, so the rest must not be negative.
    fn is_non_negative(&self, rest: Option<Def>) -> bool {
        rest.is_none_or(|rest| self.ir.possible_ones(rest) >> 31 == 0)
    }

    fn scalar_load(&mut self, inst: Inst, offset: Def, dwords: u32) -> Source {
        if self.ir.op(inst) == Op::LoadPushConstant
            && let Some(loaded) = self.ir.as_const(offset).and_then(|offset| self.push_constants(offset, dwords))
        {
            return loaded;
        }
        let fits = |rest, constant: u64| constant < 1 << 20 && constant.is_multiple_of(4) && self.is_non_negative(rest);
        let (rest, constant) = self.split_offset(offset, fits);
        let (buffer, dynamic) = (self.buffer(inst), rest.map_or(NULL, |rest| self.in_sgpr(rest)));
        let loaded = self.load_buffer_scalars(buffer, dynamic, constant as u32, dwords);
        self.last().freedom = self.freedom(inst);
        loaded.dword(0).into()
    }

    fn address(&mut self, inst: Inst, space: Space, offset: Def) -> Access {
        let (none, no_flags) = (Operand::NONE, MemoryFlags::empty());
        match space {
            Space::Buffer => {
                let (buffer, zero) = (self.buffer(inst), Operand::fixed(Reg::ZERO, 0));
                // The range check does not cover the scalar offset.
                let is_checked = self.robust || !self.ir.op(inst).is(Class::RESOURCE);
                let uses_sgpr = self.is_scalar(offset) && !is_checked;
                let fits = |rest: Option<Def>, constant| match rest {
                    Some(_) if !uses_sgpr => constant < 1 << 31,
                    _ => constant < 4096 && self.is_non_negative(rest),
                };
                match self.split_offset(offset, fits) {
                    (None, constant) => Access::new([buffer, none, zero], constant, no_flags),
                    (Some(rest), constant) if uses_sgpr => {
                        Access::new([buffer, none, self.in_sgpr(rest)], constant, no_flags)
                    }
                    (Some(rest), constant) => {
                        // Neighbours share the sum with what the immediate cannot hold.
                        let far = Source { bits: constant as u32 & !4095, ..rest };
                        let add = |this: &mut Self| {
                            let sum = this.add_constant(rest, far.bits);
                            this.in_vgprs(sum)
                        };
                        let base =
                            if far.bits == 0 { self.in_vgprs(rest) } else { self.converted(Form::Sum, far, add) };
                        Access::new([buffer, base, zero], constant & 4095, MemoryFlags::OFFEN)
                    }
                }
            }
            Space::Shared => {
                let (rest, constant) = self.split_offset(offset, |_, constant| constant < 1 << 16);
                Access::new([none, self.in_vgprs(rest.unwrap_or(ZERO)), none], constant, no_flags)
            }
            Space::Scratch => {
                let reach = self.launch.chip.flat_offsets().end as u64;
                let fits = |rest, constant| constant < reach && self.is_non_negative(rest);
                let (rest, constant) = self.split_offset(offset, fits);
                let src = match rest {
                    None => [NULL, none, none],
                    Some(rest) if self.is_vgpr(rest) => [NULL, rest.operand, none],
                    Some(rest) => [self.in_sgpr(rest), none, none],
                };
                Access::new(src, constant, no_flags)
            }
            Space::Global => self.global_address(offset),
        }
    }

    fn global_address(&mut self, mut address: Def) -> Access {
        let ir = self.ir;
        let mut constant = 0;
        if let Some([rest, last]) = ir.matches(address, Op::IAdd)
            && let Some(Ok(offset)) = ir.as_signed(last).map(i32::try_from)
            && self.launch.chip.flat_offsets().contains(&offset)
        {
            (address, constant) = (rest, offset);
        }
        let base_and_offset = |[base, offset]: [Def; 2]| {
            let [low, high] = ir.matches(offset, Op::Pack64)?;
            (self.is_scalar(base) && ir.as_const(high) == Some(0)).then(|| (base, self.value(low)))
        };
        let sum = ir.matches(address, Op::IAdd);
        let split = sum.and_then(|[x, y]| base_and_offset([x, y]).or_else(|| base_and_offset([y, x])));
        let src = match split.or(self.is_scalar(address).then_some((address, ZERO))) {
            Some((base, offset)) => [self.tuple(Bank::Scalar, &self.parts(base)), self.in_vgprs(offset)],
            None => [NULL, self.tuple(Bank::Vector, &self.parts(address))],
        };
        Access::new([src[0], src[1], Operand::NONE], constant, MemoryFlags::empty())
    }

    /// The address of two neighbouring elements in shared memory.
    fn split_address(&mut self, offset: Def, element_bytes: u32) -> Access {
        let bytes = u64::from(element_bytes);
        let (rest, constant) = self.split_offset(offset, |_, constant| constant % bytes == 0 && constant / bytes < 255);
        let first = constant / element_bytes as i32;
        let src = [Operand::NONE, self.in_vgprs(rest.unwrap_or(ZERO)), Operand::NONE];
        Access::new(src, first | (first + 1) << 8, MemoryFlags::empty())
    }

    fn atomic(&mut self, inst: Inst, space: Space, op: AtomicOp, offset: Def, data: &[Def]) -> Result<Source> {
        let bits = self.ir.bits(inst);
        let (chip, column) = (self.launch.chip, (space as usize).min(2));
        let opcode = atomic_opcodes(op, bits).map(|opcodes| opcodes[column]).filter(|&opcode| chip.has(opcode));
        let opcode =
            opcode.ok_or_else(|| unsupported!("{bits}-bit atomic `{}` on {}", <&str>::from(op), chip.name()))?;
        let mut access = self.address(inst, space, offset);
        access.row.op = opcode;
        if space != Space::Shared {
            return Ok(self.finish_atomic(inst, access, data));
        }
        let Access { mut row, immediate } = access;
        for (index, &value) in (2..).zip(data) {
            row.src[index] = self.tuple(Bank::Vector, &self.parts(value));
        }
        row.dst[0] = self.registers.tuple(Bank::Vector, u32::from(bits / 32));
        self.push(row, immediate);
        Ok(row.dst[0].dword(0).into())
    }

    /// Adds its data to an atomic outside shared memory.
    pub(super) fn finish_atomic(&mut self, inst: Inst, access: Access, data: &[Def]) -> Source {
        let Access { mut row, mut immediate } = access;
        let parts: Parts = data.iter().flat_map(|&value| self.parts(value)).collect();
        let returns = self.survey.uses[inst.index()] > 0;
        immediate.memory.set(MemoryFlags::GLC, returns);
        // With a descriptor, an atomic returns into its data, which must therefore be a copy.
        row.src[3] = if returns { self.copy(Bank::Vector, &parts) } else { self.tuple(Bank::Vector, &parts) };
        if returns {
            row.dst[0] = Operand::new(row.src[3].index(), u32::from(self.ir.bits(inst) / 32));
        }
        self.push(row, immediate);
        row.dst[0].dword(0).into()
    }

    /// A wave sees its own accesses in order, so a workgroup of one wave needs nothing.
    pub(super) fn barrier(&mut self, barrier: Barrier) {
        let narrowest = if self.launch.waves_per_workgroup() > 1 { Scope::Workgroup } else { Scope::Device };
        let orders =
            |modes| barrier.memory >= narrowest && !barrier.semantics.is_empty() && barrier.modes.intersects(modes);
        let orders_buffers = orders(Modes::STORAGE | Modes::GLOBAL | Modes::IMAGE);
        if orders_buffers || orders(Modes::SHARED) {
            self.keep(s_waitcnt, &[], &[]);
            self.last().imm = Wait { vm: if orders_buffers { 0 } else { Wait::NONE.vm }, lgkm: 0, ..Wait::NONE }.pack();
        }
        if orders_buffers {
            self.keep(s_waitcnt_vscnt, &[], &[NULL.into()]);
        }
        if barrier.execution >= Scope::Workgroup && narrowest == Scope::Workgroup {
            self.keep(s_barrier, &[], &[]);
        }
        if orders_buffers && barrier.semantics.contains(Semantics::ACQUIRE) {
            if barrier.memory == Scope::Device {
                self.keep(buffer_gl1_inv, &[], &[]);
            }
            // The waves of a workgroup may sit behind two first-level caches.
            self.keep(buffer_gl0_inv, &[], &[]);
        }
    }
}
