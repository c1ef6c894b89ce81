//! Reaches buffers by their global addresses, late.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::shader::{Info, Modes};
use tepui_core::{Builder, Class, Def, Edit, Flags, Op, Progress, Rewriter, Shape, View};

use super::access::Access;
use super::formats::bounded;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// A constant part of an offset, up to this, is added to the address last, where an instruction can hold it.
    /// Buffers must then be shorter than 4 GiB by twice as much, unless they are robust.
    reach: u32,
}

/// Turns accesses to buffers into those to 64-bit addresses, with checks if the shader is robust. Unlike the global
/// formats of `lower_explicit_io`, it can come after the systems that join and split accesses by their offsets.
pub fn lower_buffers_to_global(options: InMut<Options>, info: Single<&Info>, mut rewriter: Rewriter) -> Progress {
    rewriter.edit(Class::MEMORY, |b, inst| {
        let access = Access::of(b, inst);
        let Some(resource) = access.resource else { return Ok(Edit::Keep) };
        let varies = access.flags & Flags::NON_UNIFORM;
        let base = b.emit(Op::BufferAddress, Shape::B64, &[resource], (), varies);
        let result = if info.robust {
            let size = b.emit(Op::BufferSize, Shape::B32, &[resource], (), varies);
            bounded(b, base, size, &access)?
        } else {
            let offset = address(b, base, access.offset, options.reach);
            Access { resource: None, offset, flags: access.flags - varies, ..access }.emit(b, Modes::GLOBAL)?
        };
        Ok(if b.shape(inst).is_void() { Edit::Remove } else { Edit::Replace(result) })
    })
}

/// Without its constant part an offset may be negative. A bias keeps it from wrapping, and is the same for all the
/// accesses that share the rest.
fn address(b: &mut Builder, base: Def, offset: Def, reach: u32) -> Def {
    let split = b.matches(offset, Op::IAdd).and_then(|[rest, last]| Some((rest, b.as_signed(last)?)));
    let (rest, distance) = split.filter(|(_, distance)| distance.abs() <= reach.into()).unwrap_or((offset, 0));
    let bias = if b.possible_ones(rest) >> 31 == 0 { 0 } else { reach };
    let biased = b.iadd(rest, bias);
    let wide = b.u2u64(biased);
    let start = b.iadd(base, wide);
    b.iadd(start, (distance - i64::from(bias)) as u64)
}
