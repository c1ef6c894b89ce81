//! Links a vertex shader to a fragment shader. Each is in a world of its own, and [`Varyings`] travels between them.

use bevy_ecs::prelude::*;
use tepui_core::builder::Components;
use tepui_core::schedule::SystemInfo;
use tepui_core::shader::{IoSlots, IoTable, Location, Modes};
use tepui_core::{Builder, Class, Edit, Error, FunctionId, Inst, Op, Progress, Result, Rewriter, View, unsupported};

/// The systems that [`STAGES`] names beside the ordinary ones.
pub const SYSTEMS: &[SystemInfo] = tepui_core::systems! {
    self::link_constant_outputs [IO] "Finds the varyings that a vertex shader sets to constants";
    self::link_constant_inputs [IO] "Puts those constants in the fragment shader";
    self::link_pack_inputs [IO] "Packs the varyings that the fragment shader still reads";
    self::link_pack_outputs [IO] "Moves the vertex shader's stores to those places, and drops the rest";
};

/// In TOML: a stage for the vertex shader, one for the fragment shader, and another for the vertex shader.
pub const STAGES: [&str; 3] = [
    "[[stage]]\nname = 'link'\nsystems = [{ name = 'lower_io_to_scalar', modes = ['output'] }, 'link_constant_outputs']",
    "[[stage]]\nname = 'link'\nsystems = [{ name = 'lower_io_to_scalar', modes = ['input'] }, 'link_constant_inputs', \
     'lower_alu_to_scalar', 'lower_alu', 'opt_dce', 'link_pack_inputs']",
    "[[stage]]\nname = 'link'\nsystems = ['link_pack_outputs', 'opt_dce']",
];

const LOCATIONS: u32 = 32;
const COMPONENTS: usize = 4 * LOCATIONS as usize;

/// What is known of each component of each numbered location.
#[derive(Resource, Clone, Copy, Debug)]
pub struct Varyings {
    /// The bit size and the bits.
    constants: [Option<(u8, u64)>; COMPONENTS],
    /// The component that it moves to, if it is read.
    places: [Option<u8>; COMPONENTS],
}

impl Default for Varyings {
    fn default() -> Varyings {
        Varyings { constants: [None; COMPONENTS], places: [None; COMPONENTS] }
    }
}

/// The component that an instruction reaches, if that is a varying of this mode.
fn component(code: &impl View, table: &IoTable, inst: Inst, mode: Modes) -> Result<Option<usize>> {
    let op = code.op(inst);
    if !op.is(Class::IO) || op.io_mode() != mode {
        return Ok(None);
    }
    let slots = table.0[code.attr(inst)];
    let Location::User(first) = slots.location else { return Ok(None) };
    let offset = code.as_const(code.operand(inst, 0)).filter(|_| op != Op::LoadOutput);
    let offset = offset.ok_or_else(|| unsupported!("linking varyings that are indexed or read back"))?;
    match u64::from(first) + offset {
        location if location < LOCATIONS.into() => Ok(Some(4 * location as usize + usize::from(slots.component))),
        location => Err(Error::Limit(format!("location {location} is over {}", LOCATIONS - 1))),
    }
}

fn link_constant_outputs(table: Single<&IoTable>, rewriter: Rewriter, mut varyings: ResMut<Varyings>) -> Progress {
    let (code, mut is_stored) = (rewriter.body(FunctionId::ENTRY), [false; COMPONENTS]);
    for &inst in code.insts() {
        let Some(component) = component(&code, &table, inst, Modes::OUTPUT)? else { continue };
        let value = code.operand(inst, 1);
        let constant = code.as_const(value).map(|bits| (code.bits(value), bits));
        let agrees = !std::mem::replace(&mut is_stored[component], true) || varyings.constants[component] == constant;
        varyings.constants[component] = constant.filter(|_| agrees);
    }
    Ok(false)
}

fn link_constant_inputs(table: Single<&IoTable>, mut rewriter: Rewriter, varyings: Res<Varyings>) -> Progress {
    rewriter.edit(Class::IO, |b, inst| {
        Ok(match component(b, &table, inst, Modes::INPUT)?.and_then(|component| varyings.constants[component]) {
            Some((size, bits)) if size == b.bits(inst) => Edit::Replace(b.constant(size, bits)),
            _ => Edit::Keep,
        })
    })
}

/// Hardware sets a whole slot up for one way of reading, so each way starts a new slot.
fn link_pack_inputs(
    mut table: Single<&mut IoTable>,
    mut rewriter: Rewriter,
    mut varyings: ResMut<Varyings>,
) -> Progress {
    let (code, mut ways) = (rewriter.body(FunctionId::ENTRY), [None; COMPONENTS]);
    for &inst in code.insts() {
        if let Some(component) = component(&code, &table, inst, Modes::INPUT)? {
            let is_interpolated = !matches!(code.op(inst), Op::LoadInput | Op::LoadPerVertexInput);
            ways[component] = Some(if is_interpolated { Op::LoadInterpolatedInput } else { code.op(inst) });
        }
    }
    let mut next = 0usize;
    for way in [Op::LoadInterpolatedInput, Op::LoadInput, Op::LoadPerVertexInput] {
        next = next.next_multiple_of(4);
        for (place, _) in varyings.places.iter_mut().zip(ways).filter(|&(_, used)| used == Some(way)) {
            (*place, next) = (Some(next as u8), next + 1);
        }
    }
    move_accesses(&mut table, &mut rewriter, &varyings, Modes::INPUT)
}

fn link_pack_outputs(mut table: Single<&mut IoTable>, mut rewriter: Rewriter, varyings: Res<Varyings>) -> Progress {
    move_accesses(&mut table, &mut rewriter, &varyings, Modes::OUTPUT)
}

fn move_accesses(table: &mut IoTable, rewriter: &mut Rewriter, varyings: &Varyings, mode: Modes) -> Progress {
    rewriter.edit(Class::IO, |b: &mut Builder, inst| {
        let Some(component) = component(b, table, inst, mode)? else { return Ok(Edit::Keep) };
        let Some(place) = varyings.places[component] else { return Ok(Edit::Remove) };
        let (slot, old) = (u32::from(place / 4), table.0[b.attr(inst)]);
        let new = IoSlots { base: slot, location: Location::User(slot), count: 1, component: place % 4, ..old };
        let mut operands: Components = b.operands(inst).iter().copied().collect();
        operands[0] = b.u32(0);
        Ok(Edit::Replace(b.emit(b.op(inst), b.shape(inst), &operands, table.0.intern(new), b.flags(inst))))
    })
}
