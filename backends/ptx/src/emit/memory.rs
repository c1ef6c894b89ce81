//! Loads, stores, atomics and barriers.

use arrayvec::ArrayVec;
use tepui_core::op::{AtomicOp, Barrier, Memory, Scope, Semantics};
use tepui_core::shader::Modes;
use tepui_core::{Def, Flags, Inst, Op, Result, Shape, View, unsupported};

use super::text::{Address, Value, Vector, digits, emit};
use super::{ARGUMENTS, CONSTANTS, Emitter, LOCAL, SHARED};
use crate::Binding;
use crate::survey::{REACH, split_address};

impl Emitter<'_> {
    pub(super) fn access(&mut self, inst: Inst, op: Op) -> Result<()> {
        let (code, flags) = (self.code, self.code.flags(inst));
        let (space, symbol, start) = match op {
            Op::LoadGlobal | Op::StoreGlobal | Op::AtomicGlobal if code.bits(code.operand(inst, 0)) == 64 => {
                (".global", None, 0)
            }
            Op::LoadShared | Op::StoreShared | Op::AtomicShared => (".shared", Some(SHARED), 0),
            Op::LoadScratch | Op::StoreScratch => (".local", Some(LOCAL), 0),
            Op::LoadPushConstant => (".param", Some(ARGUMENTS), self.launch.push_constant_offset),
            Op::LoadConstant => (".global.nc", Some(CONSTANTS), 0),
            _ => return Err(self.unlowered(inst)),
        };
        let (memory, data) = (code.attr::<Memory>(inst), code.operands(inst).get(1).copied().unwrap_or(inst.def()));
        let shape = code.shape(data);
        let is_whole = shape.components == 1 || (shape.bits == 32 && matches!(shape.components, 2 | 4));
        // A misaligned access traps.
        if !is_whole || memory.alignment() < shape.total_bits() / 8 {
            return Err(self.unlowered(inst));
        }
        let address = self.address(symbol, split_address(&code, code.operand(inst, 0)), start);
        let scope = if symbol.is_none() { ".relaxed.gpu" } else { ".relaxed.cta" };
        if let Some(atomic) = memory.atomic {
            return self.atomic(inst, atomic, [scope, space], address);
        }
        let qualifiers = match symbol {
            None | Some(SHARED) if flags.contains(Flags::VOLATILE) => [".volatile", space],
            None | Some(SHARED) if flags.contains(Flags::COHERENT) => [scope, space],
            None if flags.contains(Flags::REORDERABLE) && op == Op::LoadGlobal => [space, ".nc"],
            None if flags.contains(Flags::NON_TEMPORAL) => [space, ".cs"],
            _ => [space, ""],
        };
        self.transfer(inst, data, qualifiers, address);
        Ok(())
    }

    fn transfer(&mut self, inst: Inst, data: Def, [first, second]: [&str; 2], address: Address) {
        let (shape, is_load) = (self.code.shape(data), data == inst.def());
        if is_load {
            self.define(inst);
        }
        let scalars = (0..shape.components.into()).map(|index| self.component(data, index));
        let scalars: ArrayVec<Value, 4> = scalars.collect();
        let (scalars, size) = (Vector(&scalars), digits(shape.bits));
        let ty = ["", ".b", ".v2.b", "", ".v4.b"][usize::from(shape.components)];
        // The two dwords may be one atomic value, and the parts of a vector are separate accesses.
        if shape == Shape::new(32, 2) && self.code.flags(inst).contains(Flags::VOLATILE) {
            let whole = self.text.register(64);
            if is_load {
                emit!(self.text, ["ld", first, second, ".b64"], whole, address);
                emit!(self.text, ["mov.b64"], scalars, whole);
            } else {
                emit!(self.text, ["mov.b64"], whole, scalars);
                emit!(self.text, ["st", first, second, ".b64"], address, whole);
            }
        } else if is_load {
            emit!(self.text, ["ld", first, second, ty, size], scalars, address);
        } else {
            emit!(self.text, ["st", first, second, ty, size], address, scalars);
        }
    }

    fn atomic(&mut self, inst: Inst, atomic: AtomicOp, [scope, space]: [&str; 2], address: Address) -> Result<()> {
        let bits = self.code.bits(inst);
        let operation = match (atomic, bits) {
            (_, 8) => return Err(unsupported!("8-bit atomics on PTX")),
            (AtomicOp::CompareExchange, _) => ".cas.b",
            (AtomicOp::FAdd, 16) => ".add.noftz.f",
            (AtomicOp::FMin | AtomicOp::FMax, _) | (_, 16) => return Err(self.unlowered(inst)),
            (AtomicOp::FAdd, _) => ".add.f",
            (AtomicOp::IAdd, _) => ".add.u",
            (AtomicOp::IMin, _) => ".min.s",
            (AtomicOp::UMin, _) => ".min.u",
            (AtomicOp::IMax, _) => ".max.s",
            (AtomicOp::UMax, _) => ".max.u",
            (AtomicOp::And, _) => ".and.b",
            (AtomicOp::Or, _) => ".or.b",
            (AtomicOp::Xor, _) => ".xor.b",
            (AtomicOp::Exchange, _) => ".exch.b",
        };
        let (value, size, old) = (self.operand_in_register(inst, 1), digits(bits), self.define(inst));
        if atomic == AtomicOp::CompareExchange {
            let expected = self.operand(inst, 2);
            emit!(self.text, ["atom", scope, space, operation, size], old, address, expected, value);
        } else {
            emit!(self.text, ["atom", scope, space, operation, size], old, address, value);
        }
        Ok(())
    }

    /// A descriptor is its offset among the arguments.
    pub(super) fn read_descriptor(&mut self, inst: Inst, op: Op) {
        let (ty, start) = match (op, self.code.bits(inst)) {
            (Op::BufferAddress, 64) => (".b64", 0),
            (Op::BufferAddress, _) => (".b32", 0),
            _ => (".b32", Binding::SIZE_OFFSET),
        };
        let (address, result) =
            (self.address(Some(ARGUMENTS), (self.code.operand(inst, 0), 0), start), self.define(inst));
        emit!(self.text, ["ld.param", ty], result, address);
    }

    /// An offset from `start` bytes into a symbol, or else a global address.
    fn address(&mut self, symbol: Option<&'static str>, (offset, distance): (Def, i64), start: u32) -> Address {
        let (offset, distance) = (self.component(offset, 0), distance + i64::from(start));
        let Some(symbol) = symbol else { return Address(Ok(self.text.in_register(offset)), distance) };
        if !self.text.symbols.contains(&symbol) {
            self.text.symbols.push(symbol);
        }
        if let Value::Integer { value: value @ 0..REACH, .. } = offset {
            return Address(Err(symbol), distance + value as i64);
        }
        // Without its constant part an offset may be negative, so it is extended with its sign.
        let bits = if symbol == SHARED { 32 } else { 64 };
        let (base, sum) = (self.text.register(bits), self.text.register(bits));
        emit!(self.text, ["mov.u", digits(bits)], base, symbol);
        match bits {
            32 => emit!(self.text, ["add.s32"], sum, base, offset),
            _ => emit!(self.text, ["mad.wide.s32"], sum, offset, 1, base),
        }
        Address(Ok(sum), distance)
    }

    /// Waiting orders memory among those who wait. Any wider scope takes a fence.
    pub(super) fn barrier(&mut self, Barrier { execution, memory, semantics, modes }: Barrier) {
        let memory = if Modes::SHARED.contains(modes) { memory.min(Scope::Workgroup) } else { memory };
        let fence = if memory == Scope::Device { "fence.acq_rel.gpu" } else { "fence.acq_rel.cta" };
        let needs = |side| memory > execution && semantics.intersects(side);
        if execution == Scope::Invocation {
            if needs(Semantics::all()) {
                emit!(self.text, [fence]);
            }
            return;
        }
        if needs(Semantics::RELEASE) {
            emit!(self.text, [fence]);
        }
        let lanes = self.mask();
        match execution {
            Scope::Subgroup => emit!(self.text, ["bar.warp.sync"], lanes),
            _ => emit!(self.text, ["bar.sync 0"]),
        }
        if needs(Semantics::ACQUIRE) {
            emit!(self.text, [fence]);
        }
    }
}
