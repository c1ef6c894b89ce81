//! A whole shader, borrowed for reading.

use bevy_ecs::prelude::*;

use super::{ConstantData, Derefs, FloatControls, Functions, Info, IoTable, MemorySizes, Specs, Types, Variables};
use crate::body::{Attrs, InstFlags, Operands, Ops, Order, Shapes, Tables};

/// Every table of a shader and of its functions, for tools such as the printer. Systems query only what they need.
#[derive(Clone)]
pub struct ShaderView<'w> {
    pub info: &'w Info,
    pub float_controls: &'w FloatControls,
    pub types: &'w Types,
    pub variables: &'w Variables,
    pub derefs: &'w Derefs,
    pub io: &'w IoTable,
    pub usage: &'w super::Usage,
    pub specs: &'w Specs,
    pub sizes: &'w MemorySizes,
    pub constant_data: &'w ConstantData,
    /// Indexed by [`FunctionId`](crate::FunctionId).
    pub functions: Vec<Tables<'w>>,
}

impl<'w> ShaderView<'w> {
    /// Borrows the entity that [`Shader::spawn`](super::Shader::spawn) returned.
    pub fn new(world: &'w World, shader: Entity) -> ShaderView<'w> {
        let tables = |&function: &Entity| Tables {
            ops: table(world, function),
            shapes: table(world, function),
            operands: table(world, function),
            attrs: table(world, function),
            flags: table(world, function),
            order: table(world, function),
        };
        ShaderView {
            info: table(world, shader),
            float_controls: table(world, shader),
            types: table(world, shader),
            variables: table(world, shader),
            derefs: table(world, shader),
            io: table(world, shader),
            usage: table(world, shader),
            specs: table(world, shader),
            sizes: table(world, shader),
            constant_data: table(world, shader),
            functions: table::<Functions>(world, shader).entities().iter().map(tables).collect(),
        }
    }
}

fn table<C: Component>(world: &World, entity: Entity) -> &C {
    world.get(entity).expect("a shader or a function entity")
}

/// A copy of a shader, for a tool that needs it after the compiler has gone on.
pub struct Snapshot {
    world: World,
    shader: Entity,
}

impl Snapshot {
    pub fn new(view: &ShaderView) -> Snapshot {
        let mut world = World::new();
        let copy = |code: &Tables| {
            let rows = (code.ops.clone(), code.shapes.clone(), code.operands.clone(), code.attrs.clone());
            world.spawn((rows, code.flags.clone(), code.order.clone())).id()
        };
        let functions = Functions { entities: view.functions.iter().map(copy).collect(), live: view.functions.len() };
        let settings = (view.info.clone(), *view.float_controls, view.sizes.clone(), *view.usage, view.specs.clone());
        let tables = (view.types.clone(), view.variables.clone(), view.derefs.clone(), view.io.clone());
        let shader = world.spawn((settings, tables, view.constant_data.clone(), functions)).id();
        Snapshot { world, shader }
    }

    pub fn info(&self) -> &Info {
        table(&self.world, self.shader)
    }

    /// Makes a world's shader a copy of this one, in the allocations that it has.
    pub fn restore(&self, world: &mut World, shader: Entity) {
        macro_rules! copy {
            ($from:expr, $to:expr, $($table:ty),*) => {{
                let (from, mut to) = (self.world.entity($from), world.entity_mut($to));
                $(<$table>::clone_from(&mut to.get_mut::<$table>().expect("a table"), from.get().expect("a table"));)*
            }};
        }
        copy!(self.shader, shader, Info, FloatControls, MemorySizes, super::Usage, Specs, ConstantData);
        copy!(self.shader, shader, Types, Variables, Derefs, IoTable);
        let sources = table::<Functions>(&self.world, self.shader).entities();
        let mut functions = std::mem::take(&mut *world.get_mut::<Functions>(shader).expect("a shader entity"));
        functions.resize(sources.len(), |body| world.spawn(body).id());
        for (&from, &to) in sources.iter().zip(functions.entities()) {
            copy!(from, to, Ops, Shapes, Operands, Attrs, InstFlags, Order);
        }
        *world.get_mut(shader).expect("a shader entity") = functions;
    }

    pub fn view(&self) -> ShaderView<'_> {
        ShaderView::new(&self.world, self.shader)
    }
}
