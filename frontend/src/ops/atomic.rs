//! Atomics and barriers.

use rspirv::spirv::{MemorySemantics as Mask, Op as Spv, Scope as SpvScope};
use tepui_core::op::{AtomicOp, Barrier, Memory, Scope, Semantics};
use tepui_core::shader::{Modes, Stage};
use tepui_core::{Flags, Op, Shape};

use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::Kind;
use crate::reader::Reader;

#[inline]
pub fn is_atomic(op: Spv) -> bool {
    (Spv::AtomicLoad as u32..=Spv::AtomicXor as u32).contains(&(op as u32))
        || matches!(op, Spv::AtomicFAddEXT | Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT)
}

impl Reader<'_> {
    pub(super) fn read_atomic(&mut self, op: Spv, i: Instruction) -> Result {
        let first = if op == Spv::AtomicStore { 1 } else { 3 };
        let [mut pointer, scope, semantics] = i.words(first)?;
        if self.m.has_rare_types {
            let ty = if op == Spv::AtomicStore { self.m.type_of(i.word(4)?)? } else { self.m.ty(i.word(1)?)? };
            pointer = self.typed(pointer, ty)?;
        }
        let mut operands = arrayvec::ArrayVec::<_, 4>::new();
        let ([load, store, atomic], access) = if self.m.entry(pointer).kind == Kind::Texel {
            let (image, coordinate) = self.texel_pointer(pointer)?;
            operands.extend([image.deref, coordinate]);
            ([Op::LoadImageDeref, Op::StoreImageDeref, Op::AtomicImageDeref], image.flags)
        } else {
            operands.push(self.pointer(pointer)?);
            ([Op::LoadDeref, Op::StoreDeref, Op::AtomicDeref], self.derefs.of(self.b, operands[0]).access)
        };
        let (modes, shape) = (self.derefs.of(self.b, operands[0]).modes, self.m[self.pointee_of(pointer)?].shape);
        ensure!(shape.components == 1 && shape.bits > 1, "an atomic needs a scalar number");
        if !modes.intersects(Modes::STORAGE | Modes::SHARED | Modes::GLOBAL | Modes::IMAGE | Modes::TASK_PAYLOAD)
            && op != Spv::AtomicLoad
        {
            unsupported!("atomics outside storage buffers, images and workgroup memory");
        }
        let mut fence = self.memory_barrier([scope, semantics])?;
        // The order applies to the memory of the atomic itself, whether it is named or not.
        fence.modes |= if modes.intersects(Modes::SHARED | Modes::IMAGE | Modes::TASK_PAYLOAD) {
            modes
        } else {
            Modes::STORAGE | Modes::GLOBAL
        };
        let flags = access | Flags::COHERENT;
        if op != Spv::AtomicLoad {
            self.emit_barrier(Barrier { semantics: fence.semantics & Semantics::RELEASE, ..fence });
        }
        let result = match op {
            Spv::AtomicStore => {
                operands.push(self.shaped(i.word(4)?, shape)?);
                self.b.emit(store, Shape::VOID, &operands, (), flags | Flags::VOLATILE);
                return Ok(());
            }
            Spv::AtomicLoad => self.b.emit(load, shape, &operands, (), flags | Flags::VOLATILE),
            _ => {
                match op {
                    Spv::AtomicIIncrement => operands.push(self.b.constant(shape.bits, 1)),
                    Spv::AtomicIDecrement => operands.push(self.b.constant(shape.bits, u64::MAX)),
                    Spv::AtomicISub => operands.push(self.shaped(i.word(6)?, shape).map(|value| self.b.ineg(value))?),
                    Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => {
                        operands.extend([self.shaped(i.word(7)?, shape)?, self.shaped(i.word(8)?, shape)?]);
                    }
                    _ => operands.push(self.shaped(i.word(6)?, shape)?),
                }
                let memory = Memory { atomic: Some(atomic_op(op)), ..Memory::default() };
                self.b.emit(atomic, shape, &operands, memory, access)
            }
        };
        self.emit_barrier(Barrier { semantics: fence.semantics & Semantics::ACQUIRE, ..fence });
        self.define(i, result)
    }

    pub(super) fn read_barrier(&mut self, execution: Option<Id>, memory: [Id; 2]) -> Result {
        let mut barrier = self.memory_barrier(memory)?;
        if let Some(scope) = execution {
            // Old versions of glslang gave `barrier()` the scope of the device, and no semantics.
            let stage = self.m.stage;
            let has_groups = stage.has_workgroups() || stage == Stage::TessControl;
            barrier.execution = self.scope(scope)?.min(if has_groups { Scope::Workgroup } else { Scope::Subgroup });
            // Whatever its semantics, it orders the outputs that the invocations share.
            let mut implied = match stage {
                Stage::TessControl | Stage::Mesh => Modes::OUTPUT,
                Stage::Task => Modes::TASK_PAYLOAD,
                _ => Modes::empty(),
            };
            implied
                .set(Modes::SHARED, stage.has_workgroups() && barrier.modes.is_empty() && !self.m.vulkan_memory_model);
            if barrier.execution == Scope::Workgroup && !implied.is_empty() {
                let memory =
                    if barrier.modes.is_empty() { Scope::Workgroup } else { barrier.memory.max(Scope::Workgroup) };
                barrier = Barrier { memory, semantics: Semantics::all(), modes: barrier.modes | implied, ..barrier };
            }
        }
        if barrier.semantics.is_empty() && !self.m.vulkan_memory_model {
            barrier.semantics = Semantics::all();
        }
        self.emit_barrier(barrier);
        Ok(())
    }

    fn memory_barrier(&self, [scope, semantics]: [Id; 2]) -> Result<Barrier> {
        let mask = Mask::from_bits_retain(self.m.known(semantics)?);
        let both = Mask::ACQUIRE_RELEASE | Mask::SEQUENTIALLY_CONSISTENT;
        let mut barrier = Barrier { memory: self.scope(scope)?, ..Barrier::default() };
        barrier.semantics.set(Semantics::ACQUIRE, mask.intersects(both | Mask::ACQUIRE));
        barrier.semantics.set(Semantics::RELEASE, mask.intersects(both | Mask::RELEASE));
        barrier.modes.set(Modes::STORAGE | Modes::GLOBAL, mask.contains(Mask::UNIFORM_MEMORY));
        barrier.modes.set(Modes::SHARED, mask.contains(Mask::WORKGROUP_MEMORY));
        let shares_outputs = matches!(self.m.stage, Stage::TessControl | Stage::Mesh);
        barrier.modes.set(Modes::OUTPUT, shares_outputs && mask.contains(Mask::OUTPUT_MEMORY));
        let is_task = self.m.stage == Stage::Task;
        barrier
            .modes
            .set(Modes::TASK_PAYLOAD, is_task && mask.intersects(Mask::OUTPUT_MEMORY | Mask::WORKGROUP_MEMORY));
        barrier.modes.set(Modes::IMAGE, mask.contains(Mask::IMAGE_MEMORY));
        Ok(barrier)
    }

    /// Builds what is left of a barrier without the parts that order nothing.
    fn emit_barrier(&mut self, mut barrier: Barrier) {
        if barrier.semantics.is_empty() || barrier.modes.is_empty() || barrier.memory == Scope::Invocation {
            barrier = Barrier { execution: barrier.execution, ..Barrier::default() };
        }
        if barrier != Barrier::default() {
            self.b.emit(Op::Barrier, Shape::VOID, &[], barrier, Flags::empty());
        }
    }

    pub fn scope(&self, id: Id) -> Result<Scope> {
        Ok(match enumerant!(Scope, self.m.known(id)?) {
            SpvScope::Invocation => Scope::Invocation,
            SpvScope::Subgroup => Scope::Subgroup,
            SpvScope::Workgroup => Scope::Workgroup,
            _ => Scope::Device,
        })
    }
}

fn atomic_op(op: Spv) -> AtomicOp {
    match op {
        Spv::AtomicExchange => AtomicOp::Exchange,
        Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
        Spv::AtomicIIncrement | Spv::AtomicIDecrement | Spv::AtomicIAdd | Spv::AtomicISub => AtomicOp::IAdd,
        Spv::AtomicSMin => AtomicOp::IMin,
        Spv::AtomicUMin => AtomicOp::UMin,
        Spv::AtomicSMax => AtomicOp::IMax,
        Spv::AtomicUMax => AtomicOp::UMax,
        Spv::AtomicAnd => AtomicOp::And,
        Spv::AtomicOr => AtomicOp::Or,
        Spv::AtomicXor => AtomicOp::Xor,
        Spv::AtomicFAddEXT => AtomicOp::FAdd,
        Spv::AtomicFMinEXT => AtomicOp::FMin,
        Spv::AtomicFMaxEXT => AtomicOp::FMax,
        _ => unreachable!("Op{op:?} does not both read and write"),
    }
}
