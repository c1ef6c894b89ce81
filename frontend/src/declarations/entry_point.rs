//! Chooses the entry point, and reads its execution modes.

use rspirv::spirv::{ExecutionMode as Mode, ExecutionModel};
use tepui_core::shader::{Count, ExecutionFlags, Primitive, Stage};
use tepui_core::{Flags, invalid};

use super::Declarations;
use super::decorations::fast_math_flags;
use crate::error::Result;
use crate::instruction::Instruction;
use crate::module::{Kind, Literal};

pub(super) const NAME: usize = 3;

pub(super) fn stage_of(entry_point: Instruction) -> Result<Stage> {
    Ok(match enumerant!(ExecutionModel, entry_point.word(1)?) {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::Fragment => Stage::Fragment,
        ExecutionModel::GLCompute => Stage::Compute,
        ExecutionModel::TessellationControl => Stage::TessControl,
        ExecutionModel::TessellationEvaluation => Stage::TessEval,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::TaskEXT => Stage::Task,
        ExecutionModel::MeshEXT => Stage::Mesh,
        ExecutionModel::RayGenerationKHR => Stage::RayGeneration,
        ExecutionModel::IntersectionKHR => Stage::Intersection,
        ExecutionModel::AnyHitKHR => Stage::AnyHit,
        ExecutionModel::ClosestHitKHR => Stage::ClosestHit,
        ExecutionModel::MissKHR => Stage::Miss,
        ExecutionModel::CallableKHR => Stage::Callable,
        model => unsupported!("{model:?} shaders"),
    })
}

impl Declarations<'_> {
    pub(super) fn choose_entry_point(&mut self) -> tepui_core::Result<()> {
        let (words, source) = (self.r.words, self.source);
        let all = self.lists.entry_points.iter().filter_map(|&position| Instruction::at(words, position).ok());
        let of_stage = all.clone().filter(|&i| source.stage.is_none() || stage_of(i).ok() == source.stage);
        let name = source.entry.as_deref().or((of_stage.clone().count() > 1).then_some("main"));
        let mut named = of_stage.filter(|i| name.is_none_or(|name| i.string(NAME).eq(name.bytes())));
        let choices = || all.clone().map(|i| format!("{:?}", i.text(NAME))).collect::<Vec<_>>().join(", ");
        let chosen = match (named.next(), named.next(), &source.entry) {
            (Some(only), None, _) => only,
            _ if self.lists.entry_points.is_empty() => return Err(invalid!("the module has no entry point")),
            (Some(i), Some(_), _) => {
                return Err(invalid!("several entry points are called {:?}, so a stage must be chosen", i.text(NAME)));
            }
            (None, _, Some(name)) => return Err(invalid!("no entry point {name:?} among {}", choices())),
            (None, _, None) => return Err(invalid!("an entry point of the right stage must be chosen: {}", choices())),
        };
        self.info.stage = stage_of(chosen).map_err(|error| *error)?;
        self.info.entry_name.clear();
        match chosen.string(NAME).all(|byte| byte.is_ascii()) {
            true => self.info.entry_name.extend(chosen.string(NAME).map(char::from)),
            false => self.info.entry_name = chosen.text(NAME),
        }
        self.r.m.stage = self.info.stage;
        self.r.m.entry_point = chosen.rest(2)[0];
        self.lists.interface.clear();
        self.lists.interface.extend(chosen.after_string(NAME));
        self.lists.interface.sort_unstable();
        Ok(())
    }

    /// This comes last, because a mode may name constants.
    pub(super) fn read_execution_modes(&mut self) -> Result {
        let mut has_size = false;
        for place in 0..self.lists.modes.len() {
            let i = self.r.fetch(self.lists.modes[place])?;
            let [entry_point, mode] = i.operands()?;
            if entry_point == self.r.m.entry_point {
                let mode = enumerant!(ExecutionMode, mode);
                has_size |= matches!(mode, Mode::LocalSize | Mode::LocalSizeId);
                self.read_execution_mode(mode, i)?;
            }
        }
        self.r.position = self.r.words.len();
        let in_quads = ExecutionFlags::DERIVATIVE_GROUP_QUADS | ExecutionFlags::DERIVATIVE_GROUP_LINEAR;
        self.r.m.has_quads = self.info.stage == Stage::Fragment || self.info.execution.flags.intersects(in_quads);
        if !self.info.stage.has_workgroups() {
            self.info.workgroup_size = Default::default();
            return Ok(());
        }
        let constant = self.workgroup_size.map(|id| *self.r.m.entry(id)).filter(|entry| entry.kind == Kind::Constant);
        if let Some(constant) = constant {
            let &[x, y, z] = &self.r.m.literals[self.r.m.literals_of(&constant)] else {
                bail!("the workgroup size does not have three components");
            };
            self.info.workgroup_size = [count(x)?, count(y)?, count(z)?];
        }
        ensure!(has_size || constant.is_some(), "the shader has no workgroup size");
        Ok(crate::specialize::check_workgroup_size(self.info)?)
    }

    pub(super) fn read_execution_mode(&mut self, mode: Mode, i: Instruction) -> Result {
        let width = || match i.word(3)? {
            width @ (16 | 32 | 64) => Result::<u8>::Ok(width as u8),
            width => bail!("no float has {width} bits"),
        };
        match mode {
            Mode::LocalSize => self.info.workgroup_size = i.words(3)?.map(Count::Known),
            Mode::LocalSizeId => {
                for (size, id) in self.info.workgroup_size.iter_mut().zip(i.words::<3>(3)?) {
                    *size = count(self.r.m.scalar_literal(id)?)?;
                }
            }
            Mode::DenormPreserve => self.controls.keep_denormals |= width()?,
            Mode::DenormFlushToZero => self.controls.flush_denormals |= width()?,
            Mode::RoundingModeRTZ => self.controls.round_towards_zero |= width()?,
            // What one width asks for does the others no harm.
            Mode::SignedZeroInfNanPreserve => self.r.m.float_flags |= Flags::PRESERVE,
            Mode::FPFastMathDefault => self.r.m.float_flags |= fast_math_flags(self.r.m.known(i.word(4)?)?),
            Mode::ContractionOff => self.r.m.float_flags |= Flags::EXACT,
            // These are what the IR means anyway.
            Mode::RoundingModeRTE | Mode::SubgroupUniformControlFlowKHR | Mode::MaximallyReconvergesKHR => {}
            // Vulkan has no other origin.
            Mode::OriginUpperLeft => {}
            Mode::OutputVertices => self.info.execution.vertices = i.word(3)?,
            Mode::OutputPrimitivesEXT => self.info.execution.primitives = i.word(3)?,
            Mode::Invocations => self.info.execution.invocations = i.word(3)?,
            Mode::InputPoints => self.info.execution.input = Primitive::Points,
            Mode::InputLines => self.info.execution.input = Primitive::Lines,
            Mode::InputLinesAdjacency => self.info.execution.input = Primitive::LinesAdjacency,
            Mode::Triangles => self.info.execution.input = Primitive::Triangles,
            Mode::InputTrianglesAdjacency => self.info.execution.input = Primitive::TrianglesAdjacency,
            Mode::Quads => self.info.execution.input = Primitive::Quads,
            Mode::Isolines => self.info.execution.input = Primitive::Isolines,
            Mode::OutputPoints => self.info.execution.output = Primitive::Points,
            Mode::OutputLinesEXT => self.info.execution.output = Primitive::Lines,
            Mode::OutputLineStrip => self.info.execution.output = Primitive::LineStrip,
            Mode::OutputTrianglesEXT => self.info.execution.output = Primitive::Triangles,
            Mode::OutputTriangleStrip => self.info.execution.output = Primitive::TriangleStrip,
            _ => self.info.execution.flags |= flags_of(mode)?,
        }
        Ok(())
    }
}

fn flags_of(mode: Mode) -> Result<ExecutionFlags> {
    type F = ExecutionFlags;
    Ok(match mode {
        Mode::SpacingEqual => F::SPACING_EQUAL,
        Mode::SpacingFractionalEven => F::SPACING_FRACTIONAL_EVEN,
        Mode::SpacingFractionalOdd => F::SPACING_FRACTIONAL_ODD,
        Mode::VertexOrderCw => F::VERTEX_ORDER_CW,
        Mode::VertexOrderCcw => F::VERTEX_ORDER_CCW,
        Mode::PointMode => F::POINT_MODE,
        Mode::EarlyFragmentTests => F::EARLY_FRAGMENT_TESTS,
        Mode::PostDepthCoverage => F::POST_DEPTH_COVERAGE,
        Mode::DepthReplacing => F::DEPTH_REPLACING,
        Mode::DepthGreater => F::DEPTH_GREATER,
        Mode::DepthLess => F::DEPTH_LESS,
        Mode::DepthUnchanged => F::DEPTH_UNCHANGED,
        Mode::StencilRefReplacingEXT => F::STENCIL_REF_REPLACING,
        Mode::DerivativeGroupQuadsKHR => F::DERIVATIVE_GROUP_QUADS,
        Mode::DerivativeGroupLinearKHR => F::DERIVATIVE_GROUP_LINEAR,
        Mode::QuadDerivativesKHR => F::QUAD_DERIVATIVES,
        Mode::RequireFullQuadsKHR => F::REQUIRE_FULL_QUADS,
        Mode::PixelInterlockUnorderedEXT => F::PIXEL_INTERLOCK,
        Mode::PixelInterlockOrderedEXT => F::PIXEL_INTERLOCK | F::ORDERED_INTERLOCK,
        Mode::SampleInterlockUnorderedEXT => F::SAMPLE_INTERLOCK,
        Mode::SampleInterlockOrderedEXT => F::SAMPLE_INTERLOCK | F::ORDERED_INTERLOCK,
        Mode::ShadingRateInterlockUnorderedEXT => F::SHADING_RATE_INTERLOCK,
        Mode::ShadingRateInterlockOrderedEXT => F::SHADING_RATE_INTERLOCK | F::ORDERED_INTERLOCK,
        _ => unsupported!("the execution mode {mode:?}"),
    })
}

/// An array length or a workgroup size.
pub(super) fn count(literal: Literal) -> Result<Count> {
    match literal {
        Literal::Known(value) => Ok(Count::Known(crate::specialize::known_count(value)?)),
        Literal::Spec(spec) => Ok(Count::Spec(spec)),
        Literal::Undef => bail!("a size is undefined"),
    }
}
