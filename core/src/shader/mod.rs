//! The shader entity, and the tables that its functions share.

mod deref;
mod image;
mod io;
mod opaque;
pub mod slots;
mod spec;
mod stage;
mod types;
mod usage;
mod variable;
pub mod verbatim;
mod view;

use bevy_ecs::prelude::*;
pub use deref::{Deref, Derefs, Step};
pub use image::{Dim, Image, ImageFormat};
pub use io::{Extension, IoKind, IoSlots, IoTable, Sampling};
pub use opaque::{CooperativeMatrix, MatrixUse, Opaque};
pub use spec::{Count, SpecExpr, Specs};
pub use stage::{BakedState, Execution, ExecutionFlags, Primitive, Stage};
pub use types::{Member, Scalar, ScalarKind, Type, Types};
pub use usage::{SlotSet, SystemValueSet, Usage, UsageFlags};
pub use variable::{
    BuiltinSlot, Initializer, Interpolation, Io, Location, Modes, Var, Variable, VariableFlags, Variables,
};
pub use view::{ShaderView, Snapshot};

use crate::body::BodyMut;
use crate::builder::Builder;
use crate::{Body, FunctionId};

/// What the entry point declares.
#[derive(Component, Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Info {
    pub stage: Stage,
    pub entry_name: String,
    pub execution: Execution,
    pub baked: BakedState,
    pub workgroup_size: [Count; 3],
    /// Lanes in a subgroup; 0 until it is chosen.
    pub subgroup_size: u32,
    /// Whether buffer accesses out of range must read zero and write nothing.
    pub robust: bool,
    /// The formats that are printed by, and the names of source files.
    pub strings: Vec<String>,
    /// Where `descriptor` finds each binding, in the order of sets and bindings.
    pub descriptors: Vec<DescriptorRange>,
}

/// The place of a binding in a driver's tables. The unit of offsets and strides is the driver's: bytes, or slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DescriptorRange {
    pub set: u32,
    pub binding: u32,
    pub table: u32,
    /// Of the first element.
    pub offset: u32,
    /// From one element to the next.
    pub stride: u32,
    /// How many elements there are. Without it, they run to the end of the table.
    pub count: Option<u32>,
}

impl Info {
    /// The workgroup size, once it is specialised.
    pub fn known_workgroup_size(&self) -> Option<[u32; 3]> {
        let [x, y, z] = self.workgroup_size.map(Count::known);
        Some([x?, y?, z?])
    }
}

/// Float modes that the shader demands. Each is the sum of the bit sizes that it applies to.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct FloatControls {
    pub keep_denormals: u8,
    pub flush_denormals: u8,
    pub round_towards_zero: u8,
}

/// The memory that variables have been laid out in.
#[derive(Component, Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct MemorySizes {
    pub shared: u32,
    /// For each invocation.
    pub scratch: u32,
    pub push_constants: u32,
    pub task_payload: u32,
}

/// What `load_constant` reads.
#[derive(Component, Clone, Debug, Default)]
pub struct ConstantData(pub Vec<u8>);

/// The entities of the shader's functions. Spare ones are kept, so that their tables are reused.
#[derive(Component, Debug, Default)]
pub struct Functions {
    entities: Vec<Entity>,
    live: usize,
}

impl Functions {
    pub fn len(&self) -> usize {
        self.live
    }

    pub fn is_empty(&self) -> bool {
        self.live == 0
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = FunctionId> + use<> {
        (0..self.live).map(FunctionId::from)
    }

    pub fn entities(&self) -> &[Entity] {
        &self.entities[..self.live]
    }

    pub fn entity(&self, function: FunctionId) -> Entity {
        self.entities()[function.index()]
    }

    /// Makes the shader have `count` functions. The tables of an added one hold anything until it is built.
    pub fn resize(&mut self, count: usize, mut spawn: impl FnMut(Body) -> Entity) {
        while self.entities.len() < count {
            self.entities.push(spawn(Body::default()));
        }
        self.live = count;
    }

    /// Drops every function after the first `count`.
    pub fn truncate(&mut self, count: usize) {
        self.live = self.live.min(count);
    }

    /// Drops every function but the entry point.
    pub fn keep_entry(&mut self) {
        self.truncate(1);
    }
}

/// The components of the shader entity.
#[derive(Bundle, Default)]
pub struct Shader {
    pub info: Info,
    pub float_controls: FloatControls,
    pub types: Types,
    pub variables: Variables,
    pub derefs: Derefs,
    pub io: IoTable,
    pub usage: Usage,
    pub specs: Specs,
    pub sizes: MemorySizes,
    pub constant_data: ConstantData,
    pub functions: Functions,
}

impl Shader {
    /// Sets a world up to hold one shader at a time, and returns the shader's entity.
    pub fn spawn(world: &mut World) -> Entity {
        world.init_resource::<Builder>();
        world.query::<BodyMut>();
        world.spawn(Shader::default()).id()
    }

    /// Takes the place of the world's shader, with these functions.
    pub(crate) fn replace(mut self, world: &mut World, shader: Entity, bodies: Vec<Body>) {
        self.functions = std::mem::take(&mut world.get_mut::<Functions>(shader).expect("a shader entity"));
        self.functions.resize(bodies.len(), |body| world.spawn(body).id());
        for (&function, body) in self.functions.entities().iter().zip(bodies) {
            world.entity_mut(function).insert(body);
        }
        world.entity_mut(shader).insert(self);
    }

    /// Empties the shader, and keeps its allocations.
    pub fn reset(world: &mut World, shader: Entity) {
        fn with<C: Component<Mutability = bevy_ecs::component::Mutable>>(
            shader: &mut EntityWorldMut,
            reset: impl FnOnce(&mut C),
        ) {
            reset(&mut shader.get_mut::<C>().expect("a shader entity"));
        }
        let shader = &mut world.entity_mut(shader);
        with(shader, |info: &mut Info| {
            info.entry_name.clear();
            *info = Info { entry_name: std::mem::take(&mut info.entry_name), ..Info::default() };
        });
        with(shader, |controls: &mut FloatControls| *controls = FloatControls::default());
        with(shader, Types::clear);
        with(shader, Variables::clear);
        with(shader, |derefs: &mut Derefs| derefs.table.clear());
        with(shader, |io: &mut IoTable| io.0.clear());
        with(shader, |usage: &mut Usage| *usage = Usage::default());
        with(shader, |specs: &mut Specs| specs.0.clear());
        with(shader, |sizes: &mut MemorySizes| *sizes = MemorySizes::default());
        with(shader, |data: &mut ConstantData| data.0.clear());
        with(shader, |functions: &mut Functions| functions.live = 0);
    }
}
