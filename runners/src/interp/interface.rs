//! The inputs and outputs of a stage. Variables and IO instructions reach the same cells, each in their own way.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use tepui_core::TypeId;
use tepui_core::op::{SystemValue, eval};
use tepui_core::shader::{
    Extension, Info, Interpolation, IoKind, Location, Modes, Primitive, Sampling, ScalarKind, Stage, Type, Variable,
    VariableFlags,
};

use super::feed::Feed;
use super::memory::Pointer;
use super::{Error, GARBAGE, Program};

const LARGEST_INTERFACE: u32 = 1 << 20;

/// The components of inputs, for all invocations, by the name of their slot or their system value. Any other input is
/// an arbitrary float that depends on its name, its invocation and where it is interpolated.
///
/// A slot's name is its location, then any of `patch`, `primitive`, `framebuffer`, `source=1`, `slot=N` where no
/// location follows on, and `vertex=N`.
#[derive(Clone, Debug, Default)]
pub struct Inputs(pub BTreeMap<String, Vec<u32>>);

/// The defined components of each slot, by its name. A fragment that is discarded has none.
pub type Outputs = BTreeMap<String, [Option<u32>; 4]>;

/// Both the word and its lower half are floats between 1/8 and 2.
fn arbitrary(seed: impl Hash) -> u32 {
    0x3e00_3000 | (FxBuildHasher.hash_one(seed).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32 & 0x01ff_0fff
}

impl Inputs {
    fn given(&self, name: &str, component: usize) -> Option<u32> {
        self.0.get(name)?.get(component).copied()
    }

    pub(super) fn slot(&self, slot: Slot, component: usize, how: (Position, Interpolation), invocation: usize) -> u32 {
        let how = (how.0 != Position::Flat).then_some(how);
        self.given(&slot.to_string(), component).unwrap_or_else(|| arbitrary((slot, component, invocation, how)))
    }

    /// Values that are not given agree with each other, and integers among them are fit to index short arrays.
    pub(super) fn system_value(&self, info: &Info, value: SystemValue, component: usize, invocation: u32) -> u32 {
        use SystemValue::*;
        let other = |value, component| self.system_value(info, value, component, invocation);
        let float = |value, component| f32::from_bits(other(value, component));
        self.given(value.into(), component).unwrap_or_else(|| match value {
            InvocationId => invocation,
            HelperInvocation => 0,
            BaseVertex | BaseInstance => 7,
            RelativeVertex => other(VertexIndex, 0).wrapping_sub(other(BaseVertex, 0)),
            RelativeInstance => other(InstanceIndex, 0).wrapping_sub(other(BaseInstance, 0)),
            SamplePosition => float(FragCoord, component).fract().to_bits(),
            TessCoord if component == 2 => match info.execution.input {
                Primitive::Quads | Primitive::Isolines => 0,
                _ => (1.0 - (float(TessCoord, 0) + float(TessCoord, 1))).to_bits(),
            },
            FragCoord | PointCoord | TessCoord | BaryCoord | BaryCoordNoPerspective | ClipPlanes | BlendConstant => {
                arbitrary((value, component, invocation))
            }
            _ => invocation % 2,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub location: Location,
    pub kind: IoKind,
    pub blend_index: u8,
    pub vertex: Option<u32>,
    /// Whether later slots keep this location.
    pub per_view: bool,
    /// Counts the slots that have the same location.
    pub further: u32,
}

impl Display for Slot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", self.location)?;
        if self.kind != IoKind::Plain {
            write!(f, " {}", <&str>::from(self.kind))?;
        }
        let numbers = [("source", self.blend_index.into()), ("slot", self.further)];
        numbers.iter().filter(|(_, number)| *number > 0).try_for_each(|(key, number)| write!(f, " {key}={number}"))?;
        self.vertex.iter().try_for_each(|vertex| write!(f, " vertex={vertex}"))
    }
}

/// Where in its pixel an input is read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Position {
    Flat,
    Fixed(Sampling),
    Sample(u64),
    Offset(u64, u64),
}

/// One scalar of the interface.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub first: Slot,
    /// In words from the start of the first slot.
    pub word: u32,
    pub position: Position,
    pub interpolation: Interpolation,
    /// In a draw, each word between the stages and around them is a 32-bit value.
    pub extension: Extension,
}

impl Cell {
    /// The slot and the component of its first or its second word.
    fn place(self, half: u32) -> (Slot, usize) {
        let (first, word) = (self.first, self.word.wrapping_add(half));
        let slot = match first.location.offset_by(word / 4).filter(|_| !first.per_view) {
            Some(location) => Slot { location, ..first },
            None => Slot { further: word / 4, ..first },
        };
        (slot, word as usize % 4)
    }
}

type Slots = FxHashMap<Slot, [Option<u32>; 4]>;

#[derive(Default)]
pub(super) struct Invocation {
    pub outputs: Slots,
    /// The outputs of the vertices that a geometry shader has emitted, and how many those are.
    emitted: Slots,
    vertices: u32,
    /// It is a helper, has been demoted, or has ended without a result.
    pub is_discarded: bool,
}

impl Invocation {
    pub fn by_name(&self) -> Outputs {
        let slots = if self.vertices > 0 { &self.emitted } else { &self.outputs };
        let defined = slots.iter().filter(|(_, words)| !self.is_discarded && **words != [None; 4]);
        defined.map(|(slot, &words)| (slot.to_string(), words)).collect()
    }
}

pub(super) struct Interface<'a> {
    feed: Feed<'a>,
    /// The part of the batch that is running.
    part: Range<usize>,
    /// The scalars of variables, by address.
    cells: FxHashMap<u64, Cell>,
    /// Only one, if the invocations share their inputs and outputs.
    invocations: Vec<Invocation>,
}

impl<'a> Interface<'a> {
    pub fn new(program: &Program<'a>) -> Result<Interface<'a>, Error> {
        if program.layout.interface > LARGEST_INTERFACE {
            return Err(Error::Unsupported("inputs and outputs as large as these".into()));
        }
        let stage = program.shader.info.stage;
        let count = match stage {
            Stage::Compute => 0,
            Stage::TessControl | Stage::Mesh => 1,
            _ => program.invocations(),
        };
        let invocations = (0..count).map(|_| Invocation::default()).collect();
        let mut interface = Interface { feed: program.feed, part: 0..0, cells: FxHashMap::default(), invocations };
        for (var, variable) in program.shader.variables.iter() {
            let (Some(io), flags) = (variable.io, variable.flags) else { continue };
            let (kind, per_view) = (variable.io_kind(), flags.contains(VariableFlags::PER_VIEW));
            let first =
                Slot { location: io.location, kind, blend_index: io.blend_index, vertex: None, per_view, further: 0 };
            let is_flat = io.interpolation == Interpolation::Flat || kind != IoKind::Plain;
            let position = match flags {
                _ if stage != Stage::Fragment || is_flat || flags.contains(VariableFlags::PER_VERTEX) => Position::Flat,
                _ if flags.contains(VariableFlags::SAMPLE) => Position::Fixed(Sampling::Sample),
                _ if flags.contains(VariableFlags::CENTROID) => Position::Fixed(Sampling::Centroid),
                _ => Position::Fixed(Sampling::Center),
            };
            let (word, interpolation) = (io.component.into(), io.interpolation);
            let cell = Cell { first, word, position, interpolation, extension: Extension::Zeros };
            let (address, layout) = (program.layout.offsets[&var], &program.layout);
            match program.shader.types[variable.ty] {
                array @ Type::Array { element, .. } if flags.contains(VariableFlags::PER_VERTEX) => {
                    for vertex in 0..layout.length(program.shader.types, variable.ty).unwrap_or(0) {
                        let cell = Cell { first: Slot { vertex: Some(vertex), ..first }, ..cell };
                        interface.map(program, variable, element, address + vertex * layout.stride(array), cell);
                    }
                }
                _ => _ = interface.map(program, variable, variable.ty, address, cell),
            }
        }
        Ok(interface)
    }

    /// Gives a cell to each scalar of a part of a variable, and returns how many slots that takes.
    fn map(&mut self, program: &Program, variable: &Variable, ty: TypeId, address: u32, cell: Cell) -> u32 {
        let (types, layout) = (program.shader.types, &program.layout);
        let (length, stride) = (layout.length(types, ty).unwrap_or(1), layout.stride(types[ty]));
        let after = |slots: u32| Cell { word: cell.word + 4 * slots, ..cell };
        let is_compact =
            |element| variable.flags.contains(VariableFlags::COMPACT) && matches!(types[element], Type::Scalar(_));
        let (columns, rows) = match types[ty] {
            Type::Struct { .. } => {
                return (0..).zip(types.members(ty)).fold(0, |slots, (index, member)| {
                    slots
                        + self.map(
                            program,
                            variable,
                            member.ty,
                            address + layout.member_offset(ty, index),
                            after(slots),
                        )
                });
            }
            Type::Array { element, .. } if !is_compact(element) => {
                return (0..length).fold(0, |slots, index| {
                    slots + self.map(program, variable, element, address + index * stride, after(slots))
                });
            }
            Type::Matrix { rows, .. } => (length, rows.into()),
            _ => (1, length),
        };
        let mut scalars = Vec::new();
        layout.scalars(types, ty, address, &mut scalars);
        let width = if scalars.first().is_some_and(|(scalar, _)| scalar.bits == 64) { 2 } else { 1 };
        let column_slots = (rows * width).div_ceil(4);
        for (index, (scalar, address)) in (0u32..).zip(scalars) {
            let word = after(index / rows * column_slots).word + index % rows * width;
            let position = if scalar.kind == ScalarKind::Float && width == 1 { cell.position } else { Position::Flat };
            let extension = match scalar.kind {
                ScalarKind::Float => Extension::Float,
                ScalarKind::Signed => Extension::Sign,
                _ => Extension::Zeros,
            };
            self.cells.insert(address.into(), Cell { word, position, extension, ..cell });
        }
        columns * column_slots
    }

    pub fn start(&mut self, part: Range<usize>) {
        for (index, invocation) in (part.start..).zip(&mut self.invocations) {
            invocation.outputs.clear();
            invocation.is_discarded = self.feed.is_helper(index);
        }
        self.part = part;
    }

    pub fn invocations(&self) -> impl Iterator<Item = &Invocation> {
        self.invocations.iter().take(self.part.len())
    }

    fn is_widened(&self, bits: u8) -> bool {
        bits == 16 && self.feed.invocations().is_some()
    }

    fn owner(&self, invocation: usize) -> usize {
        if self.invocations.len() == 1 { 0 } else { invocation }
    }

    pub fn load(&self, mode: Modes, cell: Cell, bits: u8, invocation: usize) -> u64 {
        let owner = self.owner(invocation);
        let word = |half| {
            let (slot, component) = cell.place(half);
            if mode == Modes::OUTPUT {
                return self.invocations[owner]
                    .outputs
                    .get(&slot)
                    .and_then(|slot| slot[component])
                    .unwrap_or(GARBAGE as u32);
            }
            self.feed.input(slot, component, (cell.position, cell.interpolation), self.part.start + owner)
        };
        match bits {
            1 => (word(0) != 0).into(),
            64 => u64::from(word(0)) | u64::from(word(1)) << 32,
            _ if self.is_widened(bits) && cell.extension == Extension::Float => {
                eval::encode_float(eval::decode_float(word(0).into(), 32), 16)
            }
            _ => u64::from(word(0)) & eval::mask(bits),
        }
    }

    pub fn store(&mut self, cell: Cell, bits: u8, value: u64, invocation: usize) {
        let (owner, is_defined) = (self.owner(invocation), bits == 1 || value != GARBAGE & eval::mask(bits));
        let value = match cell.extension {
            Extension::Float if self.is_widened(bits) => eval::encode_float(eval::decode_float(value, 16), 32),
            Extension::Sign if self.is_widened(bits) => eval::sign_extend(value, 16) as u64,
            _ => value,
        };
        for half in 0..u32::from(bits).div_ceil(32) {
            let (slot, component) = cell.place(half);
            let word = is_defined.then_some((value >> (32 * half)) as u32);
            self.invocations[owner].outputs.entry(slot).or_default()[component] = word;
        }
    }

    /// `at` overrides where the variable is interpolated, if it is.
    pub fn load_variable(&self, pointer: Pointer, bits: u8, at: Option<Position>) -> u64 {
        let Some(&cell) = self.cells.get(&pointer.address) else { return GARBAGE & eval::mask(bits) };
        let position = at.filter(|_| cell.position != Position::Flat).unwrap_or(cell.position);
        self.load(pointer.modes, Cell { position, ..cell }, bits, pointer.invocation)
    }

    pub fn store_variable(&mut self, pointer: Pointer, bits: u8, value: u64) {
        if let Some(&cell) = self.cells.get(&pointer.address) {
            self.store(cell, bits, value, pointer.invocation);
        }
    }

    pub fn emit_vertex(&mut self, invocation: usize) {
        let Invocation { outputs, emitted, vertices, .. } = &mut self.invocations[invocation];
        emitted.extend(outputs.drain().map(|(slot, words)| (Slot { vertex: Some(*vertices), ..slot }, words)));
        *vertices += 1;
    }

    pub fn discard(&mut self, invocation: usize) {
        self.invocations[invocation].is_discarded = true;
    }

    pub fn is_discarded(&self, invocation: usize) -> bool {
        self.invocations.get(invocation).is_some_and(|invocation| invocation.is_discarded)
    }
}
