//! Reads the instructions inside a block.

mod aggregate;
mod alu;
mod atomic;
mod composite;
mod glsl;
mod image;
mod integer;
mod math;
mod matrix;
mod memory;
mod pointer;
mod subgroup;

pub use aggregate::MOST_LEAVES;
use rspirv::spirv::Op as Spv;
use tepui_core::{Flags, Op, Shape};

use crate::error::Result;
use crate::instruction::Instruction;
use crate::module::Kind;
use crate::reader::Reader;

impl Reader<'_> {
    pub fn read_instructions(&mut self, mut position: usize, end: usize) -> Result {
        while position < end {
            let i = self.fetch(position)?;
            self.read_instruction(i.op()?, i)?;
            position += i.len();
        }
        Ok(())
    }

    #[inline]
    fn read_instruction(&mut self, op: Spv, i: Instruction) -> Result {
        match op {
            Spv::Nop | Spv::Line | Spv::NoLine | Spv::AssumeTrueKHR => Ok(()),
            Spv::Variable => self.read_local_variable(i),
            Spv::Undef => self.define_filled(i, Kind::Undef),
            Spv::FunctionCall => self.read_call(i),
            Spv::Load => self.read_load(i),
            Spv::Store => self.store(i.word(1)?, i.word(2)?, i.rest(3)),
            Spv::CopyMemory => self.read_copy_memory(i),
            Spv::AccessChain | Spv::InBoundsAccessChain => self.read_access_chain(i, false),
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => self.read_access_chain(i, true),
            Spv::ArrayLength => self.read_array_length(i),
            Spv::PtrEqual | Spv::PtrNotEqual | Spv::PtrDiff => self.read_pointer_comparison(op, i),
            Spv::ControlBarrier => self.read_barrier(Some(i.word(1)?), i.words(2)?),
            Spv::MemoryBarrier => self.read_barrier(None, i.words(1)?),
            Spv::DemoteToHelperInvocation => self.end_invocation(Op::Demote),
            Spv::IsHelperInvocationEXT => {
                self.need_fragment()?;
                let is_helper = self.b.intrinsic(Op::IsHelper, Shape::BOOL, &[]);
                self.define(i, is_helper)
            }
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR if self.is_non_semantic(i) => Ok(()),
            Spv::Image => self.read_image_alias(i),
            Spv::ImageRead | Spv::ImageFetch => self.read_image_load(i),
            Spv::ImageWrite => self.read_image_store(i),
            Spv::ImageTexelPointer => self.read_texel_pointer(i),
            Spv::ImageQuerySize | Spv::ImageQuerySamples => self.read_image_query(op, i),
            _ if atomic::is_atomic(op) => self.read_atomic(op, i),
            _ if subgroup::is_subgroup(op) => self.read_subgroup(op, i),
            _ => self.read_pure(op, i),
        }
    }

    /// Reads an instruction that computes a value from values.
    #[inline]
    pub fn read_pure(&mut self, op: Spv, i: Instruction) -> Result {
        let decorated = i.rest(2).first().map_or(Flags::empty(), |&id| self.m.entry(id).flags);
        self.b.float_flags = self.m.float_flags | decorated & (Flags::EXACT | Flags::PRESERVE);
        match op {
            Spv::CompositeExtract => self.read_extract(i),
            Spv::CompositeInsert => self.read_insert(i),
            Spv::CompositeConstruct => self.read_construct(i),
            Spv::VectorShuffle => self.read_shuffle(i),
            Spv::VectorExtractDynamic | Spv::VectorInsertDynamic => self.read_dynamic_component(op, i),
            Spv::CopyObject | Spv::CopyLogical | Spv::ExpectKHR => self.read_copy(i),
            Spv::Select => self.read_select(i),
            Spv::IAddCarry | Spv::ISubBorrow | Spv::UMulExtended | Spv::SMulExtended => self.read_extended(op, i),
            Spv::Transpose
            | Spv::MatrixTimesScalar
            | Spv::VectorTimesMatrix
            | Spv::MatrixTimesVector
            | Spv::MatrixTimesMatrix
            | Spv::OuterProduct => self.read_matrix_op(op, i),
            Spv::ExtInst => self.read_glsl(i),
            _ => {
                let result = self.alu_result(op, i)?;
                self.define(i, result)
            }
        }
    }

    pub fn is_non_semantic(&self, i: Instruction) -> bool {
        let is_extended = i.is(Spv::ExtInst) || i.is(Spv::ExtInstWithForwardRefsKHR);
        is_extended && i.rest(3).first().is_some_and(|&set| self.m.entry(set).kind == Kind::IgnoredSet)
    }

    fn need_fragment(&self) -> Result {
        if self.m.stage != tepui_core::shader::Stage::Fragment {
            unsupported!("derivatives, interpolation or helper lanes outside a fragment shader");
        }
        Ok(())
    }
}
