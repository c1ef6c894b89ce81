//! Tests fragments against depth and stencil, and writes them to the colour targets.

use super::{Draw, Fragment, Primitive, State, StencilOp, Target, Viewport, blend, sample_position};

pub struct Output<'a> {
    pub state: &'a State,
    pub draw: &'a Draw,
    pub viewport: Viewport,
}

fn samples(mask: u32) -> impl Iterator<Item = u32> {
    (0..32 - mask.leading_zeros()).filter(move |sample| mask >> sample & 1 != 0)
}

impl Target {
    fn texel(self, memory: &mut [u8], [x, y]: [u32; 2], sample: u32) -> &mut [u8] {
        let offset = self.grid.offset([x, y, 0], sample).expect("a valid draw stays within its targets");
        &mut memory[self.start + offset..][..self.grid.format.bytes()]
    }
}

impl StencilOp {
    fn apply(self, old: u8, reference: u8) -> u8 {
        match self {
            StencilOp::Keep => old,
            StencilOp::Zero => 0,
            StencilOp::Replace => reference,
            StencilOp::IncrementAndClamp => old.saturating_add(1),
            StencilOp::DecrementAndClamp => old.saturating_sub(1),
            StencilOp::Invert => !old,
            StencilOp::IncrementAndWrap => old.wrapping_add(1),
            StencilOp::DecrementAndWrap => old.wrapping_sub(1),
        }
    }
}

impl Output<'_> {
    /// Updates depth and stencil, and returns the samples that pass.
    pub fn test(&self, memory: &mut [u8], primitive: &Primitive, pixel: [u32; 2], mask: u32, shaded: &Fragment) -> u32 {
        if self.draw.depth.is_none() && self.draw.stencil.is_none() {
            return mask;
        }
        let passed = samples(mask).filter(|&sample| self.test_sample(memory, primitive, pixel, sample, shaded));
        passed.fold(0, |mask, sample| mask | 1 << sample)
    }

    fn test_sample(
        &self,
        memory: &mut [u8],
        primitive: &Primitive,
        at: [u32; 2],
        sample: u32,
        shaded: &Fragment,
    ) -> bool {
        let State { depth, stencil, .. } = self.state;
        let mut depths = None;
        if let Some(target @ Target { grid, .. }) = self.draw.depth {
            let stored = f32::from_bits(grid.format.read(target.texel(memory, at, sample))[0]);
            if depth.bounds.is_some_and(|[least, most]| !(least..=most).contains(&stored)) {
                return false;
            }
            let within = sample_position(self.state.samples, sample);
            let position = [0, 1].map(|axis| f64::from(at[axis]) + f64::from(within[axis]));
            let mut new = shaded.depth.unwrap_or_else(|| primitive.depth.at(position) as f32);
            if let (true, [near, far]) = (depth.clamp, self.viewport.depths) {
                new = new.max(near.min(far)).min(near.max(far));
            }
            let new = grid.format.decode(grid.format.encode([new.clamp(0.0, 1.0).to_bits(); 4]));
            depths = depth.test.then_some((target, new, stored));
        }
        let mut passes = depths.is_none_or(|(_, new, stored)| depth.compare.holds(f32::from_bits(new[0]), stored));
        if let Some(target) = self.draw.stencil.filter(|_| stencil.test) {
            let (face, stored) =
                (stencil.faces[usize::from(!primitive.front_facing)], &mut target.texel(memory, at, sample)[0]);
            let reference = shaded.stencil_reference.unwrap_or(face.reference);
            let holds = face.compare.holds(reference & face.compare_mask, *stored & face.compare_mask);
            let op = match (holds, passes) {
                (false, _) => face.fail,
                (true, false) => face.depth_fail,
                (true, true) => face.pass,
            };
            *stored ^= (*stored ^ op.apply(*stored, reference)) & face.write_mask;
            passes &= holds;
        }
        if let Some((target, new, _)) = depths.filter(|_| passes && depth.write) {
            target.grid.format.write(new, target.texel(memory, at, sample));
        }
        passes
    }

    pub fn write(&self, memory: &mut [u8], pixel: [u32; 2], mask: u32, fragment: &Fragment) {
        for ((target, color), channels) in self.draw.colors.iter().zip(&self.state.colors).zip(fragment.colors) {
            let (Some(target), Some(color)) = (target, color) else { continue };
            for sample in samples(mask) {
                blend(self.state, color, [channels, fragment.second_color], target.texel(memory, pixel, sample));
            }
        }
    }
}
