//! Reads the instructions inside a block.

mod aggregate;
mod alu;
mod atomic;
mod composite;
mod cooperative;
pub mod debug;
mod glsl;
mod image;
mod indirect;
mod integer;
mod math;
mod matrix;
mod memory;
mod narrow_floats;
mod pointer;
mod stage;
mod subgroup;
mod texture;
pub mod verbatim;

pub use aggregate::MOST_LEAVES;
use rspirv::spirv::Op as Spv;
use tepui_core::shader::Stage;
use tepui_core::{Flags, Op, Shape};

use crate::error::Result;
use crate::instruction::Instruction;
use crate::module::Kind;
use crate::reader::Reader;

impl Reader<'_> {
    pub fn read_instructions(&mut self, mut position: usize, end: usize) -> Result {
        // A line lasts no longer than its block.
        if self.m.reads_lines {
            self.set_line(None);
        }
        if self.m.is_verbatim {
            return self.read_verbatim_instructions(position, end);
        }
        while position < end {
            let i = self.fetch(position)?;
            match Spv::from_u32(i.opcode()) {
                Some(op) => self.read_instruction(op, i)?,
                None => self.read_newer(i)?,
            }
            position += i.len();
        }
        Ok(())
    }

    #[inline]
    fn read_instruction(&mut self, op: Spv, i: Instruction) -> Result {
        match op {
            Spv::Nop | Spv::AssumeTrueKHR | Spv::UntypedPrefetchKHR => Ok(()),
            Spv::Line | Spv::NoLine => self.read_line(i),
            Spv::Variable => self.read_local_variable(i),
            Spv::Undef => self.define_filled(i, Kind::Undef),
            Spv::FunctionCall => self.read_call(i),
            Spv::Load => self.read_load(i),
            Spv::Store => self.store(i.word(1)?, i.word(2)?, i.rest(3)),
            Spv::CopyMemory => self.copy_memory(i.operands()?, i.rest(3)),
            Spv::CopyMemorySized => self.read_sized_copy(i),
            Spv::AccessChain | Spv::InBoundsAccessChain => self.read_access_chain(i, false),
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => self.read_access_chain(i, true),
            Spv::ArrayLength | Spv::UntypedArrayLengthKHR => self.read_array_length(i),
            Spv::PtrEqual | Spv::PtrNotEqual | Spv::PtrDiff => self.read_pointer_comparison(op, i),
            Spv::ControlBarrier => self.read_barrier(Some(i.word(1)?), i.words(2)?),
            Spv::MemoryBarrier => self.read_barrier(None, i.words(1)?),
            Spv::DemoteToHelperInvocation => self.end_invocation(Op::Demote),
            Spv::IsHelperInvocationEXT => {
                self.need_fragment()?;
                let is_helper = self.b.intrinsic(Op::IsHelper, Shape::BOOL, &[]);
                self.define(i, is_helper)
            }
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR if self.is_non_semantic(i) => self.read_non_semantic(i),
            Spv::Image => self.read_image_alias(i),

            Spv::ImageWrite => self.read_image_store(i),
            Spv::ImageTexelPointer => self.read_texel_pointer(i),
            Spv::SampledImage => self.read_sampled_image(i),
            Spv::ImageSparseTexelsResident => self.read_residency(i),
            Spv::UntypedAccessChainKHR | Spv::UntypedInBoundsAccessChainKHR => self.read_untyped_chain(i, false),
            Spv::UntypedPtrAccessChainKHR | Spv::UntypedInBoundsPtrAccessChainKHR => self.read_untyped_chain(i, true),
            Spv::BufferPointerEXT => self.read_buffer_pointer(i),
            Spv::CooperativeMatrixLoadKHR => self.read_matrix_transfer(false, i),
            Spv::CooperativeMatrixStoreKHR => self.read_matrix_transfer(true, i),
            Spv::CooperativeMatrixLengthKHR => self.read_matrix_length(i),
            Spv::CompositeConstructReplicateEXT => {
                let mut buffer = Vec::new();
                let construct = self.replicated(Spv::CompositeConstruct, i, &mut buffer)?;
                self.read_pure(Spv::CompositeConstruct, construct)
            }
            Spv::BeginInvocationInterlockEXT => self.read_stage_op(Stage::Fragment, Op::BeginInterlock, i),
            Spv::EndInvocationInterlockEXT => self.read_stage_op(Stage::Fragment, Op::EndInterlock, i),
            Spv::EmitVertex | Spv::EmitStreamVertex => self.read_emission(Op::EmitVertex, i.rest(1).first().copied()),
            Spv::EndPrimitive | Spv::EndStreamPrimitive => {
                self.read_emission(Op::EndPrimitive, i.rest(1).first().copied())
            }
            Spv::SetMeshOutputsEXT => self.read_stage_op(Stage::Mesh, Op::SetMeshOutputs, i),
            Spv::TraceRayKHR => self.read_shader_call(Op::TraceRay, i),
            Spv::ExecuteCallableKHR => self.read_shader_call(Op::ExecuteCallable, i),
            Spv::ReportIntersectionKHR => self.read_report(i),
            Spv::ConvertUToAccelerationStructureKHR => self.read_structure_address(i),
            Spv::RayQueryInitializeKHR => self.read_query_step(Op::RayQueryInitialize, i),
            Spv::RayQueryProceedKHR => self.read_query_step(Op::RayQueryProceed, i),
            Spv::RayQueryTerminateKHR => self.read_query_step(Op::RayQueryTerminate, i),
            Spv::RayQueryConfirmIntersectionKHR | Spv::RayQueryGenerateIntersectionKHR => {
                self.read_query_step(Op::RayQueryCommit, i)
            }
            _ if let Some(form) = texture::Form::of(op) => self.read_texture(op, form, i),
            _ if let Some(value) = stage::ray_value(op) => self.read_query_value(value, i),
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
        if self.m.has_rare_types
            && let Some(result) = self.rare_result(op, i)?
        {
            return self.define(i, result);
        }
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

    /// The value of an instruction, if it computes with cooperative matrices or bfloat16.
    fn rare_result(&mut self, op: Spv, i: Instruction) -> Result<Option<tepui_core::Def>> {
        match i.rest(1).first().map(|&ty| self.m.ty(ty)) {
            Some(Ok(ty)) if self.is_cooperative(ty) => self.cooperative_result(op, ty, i),
            Some(Ok(ty)) => self.bfloat_result(op, ty, i),
            _ => Ok(None),
        }
    }

    pub fn is_non_semantic(&self, i: Instruction) -> bool {
        let is_extended = i.is(Spv::ExtInst) || i.is(Spv::ExtInstWithForwardRefsKHR);
        is_extended && i.rest(3).first().is_some_and(|&set| self.m.entry(set).kind == Kind::IgnoredSet)
    }

    fn need_quads(&self) -> Result {
        ensure!(self.m.has_quads, "derivatives need a fragment shader, or workgroups that are divided into quads");
        Ok(())
    }

    fn need_fragment(&self) -> Result {
        if self.m.stage != Stage::Fragment {
            unsupported!("interpolation or helper lanes outside a fragment shader");
        }
        Ok(())
    }
}
