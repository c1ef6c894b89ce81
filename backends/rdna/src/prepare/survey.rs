//! One walk that finds what later ones would have to look ahead for.

use bevy_ecs::prelude::*;
use tepui_core::body::{BodyRef, Tables, entry_point};
use tepui_core::divergence::Construct;
use tepui_core::op::{Binding, Memory, Reduction, SystemValue, SystemValueRead, Tex};
use tepui_core::shader::{
    BuiltinSlot, Dim, ExecutionFlags, Functions, Info, Interpolation, IoKind, IoSlots, IoTable, Location, Sampling,
    SlotSet, Stage, SystemValueSet,
};
use tepui_core::{Class, Flags, Inst, Op, Progress, Result, View, invalid, unsupported};

use crate::kernel::PixelValues;

#[derive(Component, Debug, Default)]
pub struct Survey {
    /// How often each value is read, up to 255.
    pub uses: Vec<u8>,
    /// A bit for each component that is read, of a vector that is loaded.
    pub components_read: Vec<u16>,
    /// In the order in which they open.
    pub constructs: Vec<Construct>,
    /// The bindings and elements of the descriptors that constant indices name, in the order of their first use.
    pub descriptors: Vec<(Binding, u32)>,
    /// Every binding in use, perhaps several times.
    pub bindings: Vec<Binding>,
    pub needs: Needs,
    pub fragment: Fragment,
    open: Vec<usize>,
}

/// What a shader must be given, and what it gives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// The push constant dwords that are read at constant offsets, a bit each.
    pub push_dwords: u64,
    /// Whether they are read in any other way.
    pub push_address: bool,
    pub workgroup_ids: [bool; 3],
    pub system_values: SystemValueSet,
    pub inputs: SlotSet,
    pub outputs: SlotSet,
    pub writes_memory: bool,
}

/// What only a fragment shader has. A position is that of the first instruction after the last of its kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fragment {
    pub pixel_values: PixelValues,
    pub flat: SlotSet,
    pub per_vertex: SlotSet,
    pub interpolates_at_sample: bool,
    /// Whole quads are needed up to here, which is outside all constructs.
    pub quads_end: usize,
    pub loops_end: usize,
    /// From here on, code does no harm if it runs with no lane.
    pub needs_lanes_until: usize,
    pub discards: bool,
    pub asks_for_helpers: bool,
}

/// More descriptors than this are not worth remembering, as they will not stay in registers.
const DESCRIPTORS: usize = 8;

/// Counts uses, pairs markers and lists the inputs that the kernel reads.
pub fn rdna_survey(
    shader: Single<(&Info, &IoTable, &Functions)>,
    bodies: Query<BodyRef>,
    mut survey: Single<&mut Survey>,
) -> Progress {
    let (info, table, functions) = *shader;
    if !matches!(info.stage, Stage::Compute | Stage::Vertex | Stage::Fragment) {
        return Err(unsupported!("{} shaders on RDNA", <&str>::from(info.stage)));
    }
    if !matches!(info.subgroup_size, 0 | 32 | 64) {
        return Err(unsupported!("subgroup size {}; RDNA has 32 and 64", info.subgroup_size));
    }
    if info.execution.flags.contains(ExecutionFlags::DERIVATIVE_GROUP_QUADS) {
        return Err(unsupported!("derivatives in quads of a workgroup on RDNA"));
    }
    let code = entry_point(functions, &bodies);
    for (class, feature) in [(Class::RAY, "ray queries"), (Class::COOPERATIVE, "cooperative matrices")] {
        if code.classes().contains(class)
            && let Some(&inst) = code.insts().iter().find(|&&inst| code.op(inst).is(class))
        {
            return Err(code.blame(inst, unsupported!("{feature} on RDNA")));
        }
    }
    survey.run(&code.tables(), info, table)?;
    Ok(false)
}

/// The slots of an IO instruction, with the location that it reaches.
pub fn slots_of(code: &impl View, table: &IoTable, inst: Inst) -> Result<IoSlots> {
    let slots = table.0[code.attr(inst)];
    let offset = code.as_const(code.operand(inst, 0)).and_then(|offset| slots.location.offset_by(offset as u32));
    let location =
        offset.ok_or_else(|| invalid!("the schedule must make every offset into inputs and outputs constant"))?;
    if slots.kind != IoKind::Plain || slots.per_view {
        return Err(unsupported!("inputs and outputs for a primitive or a view, or of a special kind, on RDNA"));
    }
    Ok(IoSlots { location, ..slots })
}

/// The barycentric that an input is interpolated by.
pub fn barycentric(interpolation: Interpolation, sampling: Sampling) -> PixelValues {
    let perspective = match sampling {
        Sampling::Center => PixelValues::PERSPECTIVE_CENTER,
        Sampling::Centroid => PixelValues::PERSPECTIVE_CENTROID,
        Sampling::Sample => PixelValues::PERSPECTIVE_SAMPLE,
    };
    let is_linear = interpolation == Interpolation::NoPerspective;
    PixelValues::from_bits_retain(perspective.bits() << if is_linear { 4 } else { 0 })
}

/// What a fragment's system value is made from.
pub fn pixel_values(SystemValueRead { value, component, .. }: SystemValueRead) -> PixelValues {
    use SystemValue::*;
    match value {
        FragCoord | SamplePosition => PixelValues::from_bits_retain(PixelValues::X.bits() << component.min(3)),
        FrontFacing => PixelValues::FRONT_FACE,
        SampleId | ShadingRate => PixelValues::ANCILLARY,
        SampleMaskIn => PixelValues::COVERAGE | PixelValues::ANCILLARY,
        PointCoord | BaryCoord => PixelValues::PERSPECTIVE_CENTER,
        BaryCoordNoPerspective => PixelValues::LINEAR_CENTER,
        _ => PixelValues::empty(),
    }
}

impl Survey {
    pub fn reads(&self, value: SystemValue) -> bool {
        self.needs.system_values.contains(value)
    }

    fn run(&mut self, code: &Tables, info: &Info, table: &IoTable) -> Result<()> {
        self.uses.clear();
        self.uses.resize(code.rows(), 0);
        self.components_read.clear();
        self.components_read.resize(code.rows(), 0);
        self.constructs.clear();
        self.descriptors.clear();
        self.bindings.clear();
        self.open.clear();
        (self.needs, self.fragment) = Default::default();
        for (position, &inst) in code.insts().iter().enumerate() {
            let op = code.op(inst);
            let components = if op == Op::Extract { 1 << code.attr::<u32>(inst).min(15) } else { u16::MAX };
            for operand in code.operands(inst) {
                let uses = &mut self.uses[operand.index()];
                *uses = uses.saturating_add(1);
                self.components_read[operand.index()] |= components;
            }
            if op.is(Class::ALU) {
                continue;
            }
            self.note(code, position, inst, op);
            if op.is(Class::IO) {
                self.note_io(slots_of(code, table, inst)?, op)?;
            }
            if info.stage == Stage::Fragment {
                self.note_for_fragment(code, position + 1, inst, op);
            }
        }
        let fragment = &mut self.fragment;
        if info.stage == Stage::Fragment && info.execution.flags.contains(ExecutionFlags::REQUIRE_FULL_QUADS) {
            fragment.quads_end = code.insts().len();
        }
        let around =
            self.constructs.iter().find(|construct| (construct.start..=construct.end).contains(&fragment.quads_end));
        if let Some(construct) = around.filter(|construct| construct.start < fragment.quads_end) {
            fragment.quads_end = construct.end + 1;
        }
        Ok(())
    }

    fn note(&mut self, code: &Tables, position: usize, inst: Inst, op: Op) {
        match op {
            Op::Block | Op::If | Op::Loop => {
                self.open.push(self.constructs.len());
                self.constructs.push(Construct { opener: inst, start: position, end: 0 });
            }
            Op::EndBlock | Op::EndIf | Op::EndLoop => {
                self.constructs[self.open.pop().expect("markers are balanced")].end = position;
            }
            Op::Resource => {
                let binding = code.attr(inst);
                self.bindings.push(binding);
                if let Some(element) = code.as_const(code.operand(inst, 0))
                    && self.descriptors.len() < DESCRIPTORS
                    && !self.descriptors.contains(&(binding, element as u32))
                {
                    self.descriptors.push((binding, element as u32));
                }
            }
            Op::LoadPushConstant => {
                let is_dwords = code.bits(inst) == 32 && code.attr::<Memory>(inst).alignment() >= 4;
                let dwords = u64::from(code.shape(inst).components);
                match code.as_const(code.operand(inst, 0)) {
                    Some(offset)
                        if is_dwords
                            && offset + 4 * dwords <= 256
                            && !code.flags(inst).intersects(Flags::VOLATILE | Flags::COHERENT) =>
                    {
                        self.needs.push_dwords |= ((1 << dwords) - 1) << (offset / 4);
                    }
                    _ => self.needs.push_address = true,
                }
            }
            Op::SystemValue => {
                let read: SystemValueRead = code.attr(inst);
                self.needs.system_values.insert(read.value);
                self.needs.workgroup_ids[usize::from(read.component.min(2))] |= read.value == SystemValue::WorkgroupId;
                self.fragment.pixel_values |= pixel_values(read);
            }
            _ => self.needs.writes_memory |= is_visible_write(op),
        }
    }

    fn note_io(&mut self, slots: IoSlots, op: Op) -> Result<()> {
        let fragment = &mut self.fragment;
        match op {
            Op::StoreOutput => return self.needs.outputs.insert(slots.location),
            Op::LoadInput if slots.location == Location::Builtin(BuiltinSlot::Layer) => {
                fragment.pixel_values |= PixelValues::ANCILLARY;
                return Ok(());
            }
            Op::LoadInput => fragment.flat.insert(slots.location)?,
            Op::LoadPerVertexInput => fragment.per_vertex.insert(slots.location)?,
            Op::LoadInterpolatedInput => fragment.pixel_values |= barycentric(slots.interpolation, slots.sampling),
            Op::InterpInputAtOffset | Op::InterpInputAtSample => {
                fragment.pixel_values |= barycentric(slots.interpolation, Sampling::Center);
                fragment.interpolates_at_sample |= op == Op::InterpInputAtSample;
            }
            _ => return Err(invalid!("the schedule must run `lower_io_to_temporaries`")),
        }
        self.needs.inputs.insert(slots.location)
    }

    fn note_for_fragment(&mut self, code: &Tables, after: usize, inst: Inst, op: Op) {
        let fragment = &mut self.fragment;
        if op.is(Class::CONTROL | Class::MEMORY | Class::RESOURCE | Class::TEXTURE | Class::SUBGROUP) {
            fragment.needs_lanes_until = after;
        }
        match op {
            Op::EndLoop => fragment.loops_end = after,
            Op::Terminate | Op::Demote => fragment.discards = true,
            Op::IsHelper => fragment.asks_for_helpers = true,
            Op::Tex if code.attr::<Tex>(inst).image.dim == Dim::Subpass => {
                fragment.pixel_values |= PixelValues::PIXEL | PixelValues::ANCILLARY;
            }
            // Operations on quads have become shuffles and clustered reductions.
            Op::ImplicitTex | Op::InterpInputAtOffset | Op::InterpInputAtSample | Op::Shuffle | Op::ShuffleXor => {
                fragment.quads_end = after;
            }
            Op::DdxCoarse | Op::DdyCoarse | Op::DdxFine | Op::DdyFine => fragment.quads_end = after,
            Op::Reduce if code.attr::<Reduction>(inst).cluster == 4 => fragment.quads_end = after,
            _ => {}
        }
    }
}

/// Whether an op writes memory that a helper lane must leave alone.
#[inline]
pub fn is_visible_write(op: Op) -> bool {
    op.is(Class::EFFECT) && op.is(Class::MEMORY | Class::IMAGE) && op != Op::StoreScratch
}
