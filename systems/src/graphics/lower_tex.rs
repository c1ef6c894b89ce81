//! Builds what a texture unit lacks out of what it has.

use bevy_ecs::prelude::*;
use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::op::{Binding, TexInst, TexOp, TexSources as Source};
use tepui_core::shader::{BakedState, Derefs, Dim, Info, Variables};
use tepui_core::{Builder, Class, Def, Edit, Op, Progress, Rewriter, Shape, View};

use super::texture_view::TextureView;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Divides by the projector before sampling.
    projection: bool,
    /// Turns gradients into a level of detail, which gives up anisotropic filtering.
    gradients: bool,
    /// Does so only for cubes.
    cube_gradients: bool,
    /// Turns a gather that has an offset for each texel into four gathers.
    gather_offsets: bool,
    /// Adds the offset of a fetch to its coordinate.
    fetch_offsets: bool,
    /// Adds the offset of a sample or a gather to its coordinate, in texels of the nearest level. Where two levels are
    /// mixed, the other moves by the same distance instead of the same number of texels.
    sample_offsets: bool,
    /// The bindings whose texels the shader must convert.
    views: Vec<TextureView>,
}

/// Rewrites texture instructions, before `lower_image_derefs` or after it. Each option is off by default.
pub fn lower_tex(
    options: InMut<Options>,
    shader: Single<(&mut Info, &Variables, &Derefs)>,
    mut rewriter: Rewriter,
) -> Progress {
    let (mut info, variables, derefs) = shader.into_inner();
    let converts = !options.views.is_empty() && !info.baked.contains(BakedState::TEXTURE_VIEWS);
    if converts {
        info.baked |= BakedState::TEXTURE_VIEWS;
    }
    let edited = rewriter.edit(Class::TEXTURE, |b, inst| {
        let Some(original) = TexInst::read(b, inst) else { return Ok(Edit::Keep) };
        let binding = match b.op(original.handle) {
            Op::Resource => Some(b.attr::<Binding>(original.handle)),
            op if op.is(Class::DEREF) => derefs.root(b, original.handle).and_then(|var| variables[var].binding),
            _ => None,
        };
        let view =
            options.views.iter().find(|view| converts && Some(view.binding()) == binding && view.applies_to(&original));
        if let Some(view) = view {
            return view
                .read(b, original, |b, tex| options.lower(b, tex).unwrap_or_else(|| tex.emit(b)))
                .map(Edit::Replace);
        }
        Ok(options.lower(b, original).map_or(Edit::Keep, Edit::Replace))
    })?;
    Ok(converts | edited)
}

impl Options {
    /// Builds the instruction's replacement, if it needs one.
    fn lower(&self, b: &mut Builder, original: TexInst) -> Option<Def> {
        let mut tex = original;
        if let Some(offsets) = tex[Source::OFFSETS].take_if(|_| self.gather_offsets || self.sample_offsets) {
            return Some(self.gather_each(b, tex, offsets));
        }
        let moves = tex[Source::OFFSET].is_some()
            && if tex.op == TexOp::Fetch { self.fetch_offsets } else { self.sample_offsets };
        if let Some(projector) = tex[Source::PROJECTOR].take_if(|_| self.projection || moves) {
            let inverse = b.frcp(projector);
            change_position(b, &mut tex, |b, _, coordinate| b.fmul(coordinate, inverse));
            tex[Source::COMPARATOR] = tex[Source::COMPARATOR].map(|comparator| b.fmul(comparator, inverse));
        }
        if (self.gradients || self.cube_gradients && tex.image.dim == Dim::Cube)
            && let Some(lod) = lod_of_gradients(b, &tex)
        {
            let least = tex[Source::MIN_LOD].take();
            (tex[Source::DDX], tex[Source::DDY]) = (None, None);
            tex[Source::LOD] = Some(least.map_or(lod, |least| b.fmax(lod, least)));
        }
        if let Some(offset) = tex[Source::OFFSET].take_if(|_| moves) {
            add_offset(b, &mut tex, offset);
        }
        (tex != original).then(|| tex.emit(b))
    }

    /// Each offset names the texel that a gather gives last.
    fn gather_each(&self, b: &mut Builder, mut tex: TexInst, offsets: Def) -> Def {
        let (mut texels, mut residency) = (Components::new(), None);
        for offset in b.components(offsets).chunks(2) {
            tex[Source::OFFSET] = Some(b.vec(offset));
            let four = self.lower(b, tex).unwrap_or_else(|| tex.emit(b));
            texels.push(b.extract(four, 3));
            if tex.sparse {
                let code = b.extract(four, 4);
                residency = Some(residency.map_or(code, |earlier| least_resident(b, earlier, code)));
            }
        }
        texels.extend(residency);
        b.vec(&texels)
    }
}

/// The code that says whether two reads were both resident.
pub(super) fn least_resident(b: &mut Builder, first: Def, second: Def) -> Def {
    let is_resident = b.intrinsic(Op::IsResident, Shape::BOOL, &[first]);
    b.select(is_resident, second, first)
}

/// Changes each axis of the coordinate, but not its layer.
fn change_position(b: &mut Builder, tex: &mut TexInst, mut change: impl FnMut(&mut Builder, u8, Def) -> Def) {
    let Some(coordinate) = tex[Source::COORDINATE] else { return };
    let mut scalars = b.components(coordinate);
    for (axis, scalar) in (0..tex.tex().components(Source::OFFSET)).zip(&mut scalars) {
        *scalar = change(b, axis, *scalar);
    }
    tex[Source::COORDINATE] = Some(b.vec(&scalars));
}

/// The size of a level, as floats.
fn size(b: &mut Builder, tex: &TexInst, level: Def) -> Def {
    let mut query = TexInst::new(TexOp::Size, tex.image, tex.handle, tex.flags);
    query[Source::LOD] = Some(level);
    let size = query.emit(b);
    b.u2f32(size)
}

fn add_offset(b: &mut Builder, tex: &mut TexInst, offset: Def) {
    if tex.op == TexOp::Fetch {
        return change_position(b, tex, |b, axis, coordinate| {
            let offset = b.extract(offset, axis);
            b.iadd(coordinate, offset)
        });
    }
    let level = nearest_level(b, tex);
    let (size, offset) = (size(b, tex, level), b.i2f32(offset));
    change_position(b, tex, |b, axis, coordinate| {
        let (size, offset) = (b.extract(size, axis), b.extract(offset, axis));
        let distance = b.fdiv(offset, size);
        b.fadd(coordinate, distance)
    });
}

fn nearest_level(b: &mut Builder, tex: &TexInst) -> Def {
    let mut lod = match tex[Source::LOD].or_else(|| lod_of_gradients(b, tex)) {
        Some(lod) => lod,
        None if !tex.tex().takes_derivatives() => return b.u32(0),
        None => {
            let mut query = TexInst::new(TexOp::QueryLod, tex.image, tex.handle, tex.flags);
            let axes = tex.tex().components(Source::OFFSET).into();
            let position = tex[Source::COORDINATE].map(|coordinate| b.components(coordinate));
            (query[Source::SAMPLER], query[Source::COORDINATE]) =
                (tex[Source::SAMPLER], position.map(|all| b.vec(&all[..axes])));
            let levels = query.emit(b);
            // A bias applies before the sampler's clamp.
            let lod = b.extract(levels, tex[Source::BIAS].is_some().into());
            tex[Source::BIAS].map_or(lod, |bias| b.fadd(lod, bias))
        }
    };
    lod = tex[Source::MIN_LOD].map_or(lod, |least| b.fmax(lod, least));
    lod = b.fmax(lod, 0.0);
    lod = b.fround_even(lod);
    let (level, levels) = (b.f2u32(lod), TexInst::new(TexOp::Levels, tex.image, tex.handle, tex.flags).emit(b));
    let last = b.isub(levels, 1);
    b.umin(level, last)
}

/// The logarithm of the longer gradient, in texels of the first level.
fn lod_of_gradients(b: &mut Builder, tex: &TexInst) -> Option<Def> {
    let (gradients, direction, first) = ([tex[Source::DDX]?, tex[Source::DDY]?], tex[Source::COORDINATE]?, b.u32(0));
    let size = size(b, tex, first);
    let [across, down] = gradients.map(|gradient| {
        let gradient =
            if tex.image.dim == Dim::Cube { on_face(b, direction, gradient) } else { b.components(gradient) };
        (0..).zip(gradient).fold(b.u32(0), |sum, (axis, step)| {
            let size = b.extract(size, axis);
            let texels = b.fmul(step, size);
            b.ffma(texels, texels, sum)
        })
    });
    let square = b.fmax(across, down);
    let doubled = b.flog2(square);
    Some(b.fmul(doubled, 0.5))
}

/// The gradient of a cube's direction, as that of the coordinates on the face that it points at, but for their signs.
fn on_face(b: &mut Builder, direction: Def, gradient: Def) -> Components {
    let [x, y, z] = [0, 1, 2].map(|axis| {
        let component = b.extract(direction, axis);
        b.fabs(component)
    });
    let larger = b.fmax(x, y);
    let (is_z, is_y) = (b.fge(z, larger), b.fge(y, x));
    // The two axes within the face, then the major one.
    let [point, step] = [direction, gradient].map(|vector| {
        let axes = b.components(vector);
        [0, 1, 2].map(|axis| {
            let otherwise = b.select(is_y, axes[(axis + 2) % 3], axes[(axis + 1) % 3]);
            b.select(is_z, axes[axis], otherwise)
        })
    });
    let inverse = b.frcp(point[2]);
    let (growth, scale) = (b.fmul(step[2], inverse), b.fmul(inverse, 0.5));
    let by_quotient_rule = |axis: usize| {
        let shrinking = b.fmul(point[axis], growth);
        let difference = b.fsub(step[axis], shrinking);
        b.fmul(difference, scale)
    };
    (0..2).map(by_quotient_rule).collect()
}
