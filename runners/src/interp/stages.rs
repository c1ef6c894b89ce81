//! The instructions that only the stages of a draw have.

use tepui_core::body::Tables;
use tepui_core::op::eval;
use tepui_core::shader::{ExecutionFlags, Interpolation, IoKind, Modes, Sampling, ShaderView, Stage};
use tepui_core::{Class, Inst, Op, View};

use super::interface::{Cell, Position, Slot};
use super::memory::Memories;
use super::subgroup::{Subgroup, lanes};
use super::{Error, GARBAGE, Step};

pub(super) fn check_support(shader: &ShaderView) -> Result<(), Error> {
    let stage = shader.info.stage;
    if !stage.writes_vertices() && stage != Stage::Fragment {
        return Err(Error::Unsupported(format!("{} shaders as a stage of a draw", <&str>::from(stage))));
    }
    let is_beyond = |code: &Tables| {
        code.classes().intersects(Class::RAY)
            || code.insts().iter().any(|&inst| matches!(code.op(inst), Op::HeapResource | Op::HeapSampler))
    };
    match shader.variables.modes().intersects(Modes::TASK_PAYLOAD | Modes::RAY_QUERY)
        || shader.functions.iter().any(is_beyond)
    {
        true => Err(Error::Unsupported("heaps, task payloads and ray queries in a draw".into())),
        false => Ok(()),
    }
}

impl Subgroup<'_> {
    pub fn invocation(&self, lane: usize) -> usize {
        self.id as usize * self.width + lane
    }

    pub fn execute_in_stage(&mut self, inst: Inst, memories: &mut Memories) -> Step {
        let (code, interface) = (self.code, &mut memories.interface);
        let (op, bits, stage) = (code.op(inst), code.bits(inst), self.program.shader.info.stage);
        match op {
            Op::StoreOutput | Op::StorePerVertexOutput => {
                let (value, bits) = (code.operand(inst, 1), code.bits(code.operand(inst, 1)));
                for lane in lanes(self.active) {
                    for component in 0..code.shape(value).components.into() {
                        if let Some(cell) = self.cell(inst, component, bits, lane) {
                            interface.store(cell, bits, self.get(value, component, lane), self.invocation(lane));
                        }
                    }
                }
            }
            _ if op.is(Class::IO) => self.define_all(inst, |this, component, lane| {
                let load = |cell| interface.load(op.io_mode(), cell, bits, this.invocation(lane));
                this.cell(inst, component, bits, lane).map_or(GARBAGE & eval::mask(bits), load)
            }),
            Op::InterpDerefAtCentroid | Op::InterpDerefAtSample | Op::InterpDerefAtOffset => {
                self.define_all(inst, |this, component, lane| {
                    let vector = this.pointer(Modes::INPUT, this.scalar(inst, 0, lane), lane);
                    let scalar = vector.plus(component as u64 * u64::from(bits / 8));
                    interface.load_variable(scalar, bits, this.position(inst, lane))
                })
            }
            Op::Terminate | Op::Demote if stage == Stage::Fragment => {
                let discarded = self.holds(code.operand(inst, 0));
                lanes(discarded).for_each(|lane| interface.discard(self.invocation(lane)));
                self.active &= !if op == Op::Terminate { discarded } else { 0 };
            }
            Op::IsHelper => self.define_all(inst, |this, _, lane| interface.is_discarded(this.invocation(lane)).into()),
            Op::EmitVertex if stage == Stage::Geometry => {
                lanes(self.active).for_each(|lane| interface.emit_vertex(self.invocation(lane)))
            }
            // These only print, say how outputs are grouped, or order fragments that are not here.
            Op::DebugPrint | Op::EndPrimitive | Op::SetMeshOutputs | Op::BeginInterlock | Op::EndInterlock => {}
            _ => return Err(format!("a {} shader cannot run it", <&str>::from(stage))),
        }
        Ok(())
    }

    pub fn require_quads(&self) -> Step {
        let (info, grouped) = (
            self.program.shader.info,
            ExecutionFlags::DERIVATIVE_GROUP_QUADS | ExecutionFlags::DERIVATIVE_GROUP_LINEAR,
        );
        let has_quads = info.stage == Stage::Fragment || info.execution.flags.intersects(grouped);
        let is_partial = |lane: usize| self.active >> (lane & !3) & 15 != 15;
        if self.program.options.needs_whole_quads && lanes(self.active).any(is_partial) {
            return Err("the quad has diverged".to_owned());
        }
        if has_quads { Ok(()) } else { Err("the invocations are not in quads".to_owned()) }
    }

    /// The two lanes whose difference is a derivative: in x if `step` is 1, and in y if it is 2. The result is not
    /// defined if one is inactive, and then it is 0, so that it does not depend on what the lane held before.
    pub fn neighbours(&self, lane: usize, step: usize, is_fine: bool) -> [usize; 2] {
        let first = lane & !if is_fine { step } else { 3 };
        let both = [first, first + step];
        if both.iter().all(|lane| self.active >> lane & 1 != 0) { both } else { [lane; 2] }
    }

    pub fn differentiate(&mut self, inst: Inst) -> Step {
        self.require_quads()?;
        let (op, bits, operand) = (self.code.op(inst), self.code.bits(inst), self.code.operand(inst, 0));
        let step = if matches!(op, Op::DdxCoarse | Op::DdxFine) { 1 } else { 2 };
        self.define(inst, |this, component, lane| {
            let lanes = this.neighbours(lane, step, matches!(op, Op::DdxFine | Op::DdyFine));
            let [first, second] = lanes.map(|lane| eval::decode_float(this.get(operand, component, lane), bits));
            Ok(eval::encode_float(second - first, bits))
        })
    }

    /// Where an instruction asks for its input to be interpolated.
    fn position(&self, inst: Inst, lane: usize) -> Option<Position> {
        let second = |component| self.get(self.code.operand(inst, 1), component, lane);
        match self.code.op(inst) {
            Op::InterpDerefAtCentroid => Some(Position::Fixed(Sampling::Centroid)),
            Op::InterpDerefAtSample | Op::InterpInputAtSample => Some(Position::Sample(second(0))),
            Op::InterpDerefAtOffset | Op::InterpInputAtOffset => {
                let single = |at| {
                    eval::encode_float(eval::decode_float(second(at), self.code.bits(self.code.operand(inst, 1))), 32)
                };
                Some(Position::Offset(single(0), single(1)))
            }
            _ => None,
        }
    }

    /// The cell of one component of an IO instruction, unless that is past the slots that the instruction names.
    fn cell(&self, inst: Inst, component: usize, bits: u8, lane: usize) -> Option<Cell> {
        let (op, slots) = (self.code.op(inst), self.program.shader.io.0[self.code.attr(inst)]);
        let within = u64::from(slots.component) + component as u64 * u64::from(bits.div_ceil(32));
        let word = 4 * self.scalar(inst, 0, lane) + within;
        let is_color = slots.kind == IoKind::Color;
        let is_interpolated = op == Op::LoadInterpolatedInput || is_color && slots.interpolation != Interpolation::Flat;
        let declared = if is_interpolated { Position::Fixed(slots.sampling) } else { Position::Flat };
        let first = Slot {
            location: slots.location,
            kind: if is_color { IoKind::Plain } else { slots.kind },
            blend_index: slots.blend_index,
            vertex: op.operand_position("vertex").map(|position| self.scalar(inst, position, lane) as u32),
            per_view: slots.per_view,
            further: 0,
        };
        let (position, interpolation) = (self.position(inst, lane).unwrap_or(declared), slots.interpolation);
        (word / 4 < slots.count.into()).then_some(Cell {
            first,
            word: word as u32,
            position,
            interpolation,
            extension: slots.extension,
        })
    }
}
