//! The end of a fragment shader: its exports of depth and colours.

use arrayvec::ArrayVec;
use tepui_core::shader::{BuiltinSlot, Location};
use tepui_core::texel::{Format, Numeric};
use tepui_core::{Error, Op, Result, invalid};

use super::Selector;
use super::emit::{MASK_MOV, ZERO};
use super::helpers::WHOLE_QUADS;
use super::outputs::{Channels, UNWRITTEN, written};
use crate::isa::Opcode::*;
use crate::isa::{Chip, ExportFields, ExportTarget};
use crate::kernel::{ExportFormat, TARGETS};
use crate::machine::{Bank, Operand, Source};

impl Selector<'_> {
    pub(super) fn finish_fragment(&mut self) -> Result<()> {
        let mut exports = ArrayVec::<(ExportTarget, ExportFormat, Channels), { TARGETS as usize + 1 }>::new();
        exports.extend(self.depth_export());
        let first_color = exports.len();
        let is_dual = self.outputs.iter().any(|&(_, blend_index, _)| blend_index > 0);
        let last = if is_dual { 0 } else { TARGETS - 1 };
        match self.outputs.iter().find(|output| matches!(output.0, Location::User(location) if location > last)) {
            Some(_) if is_dual => {
                return Err(invalid!("only location 0 is written beside a second source of blending"));
            }
            Some(_) => return Err(Error::Limit(format!("a colour is written past location {last}"))),
            None => self.launch.fragment.dual_source = is_dual,
        }
        for index in 0..if is_dual { 2 } else { TARGETS } {
            let (location, blend_index) = if is_dual { (0, index as u8) } else { (index, 0) };
            let mut channels = self.output(Location::User(location), blend_index);
            if is_dual {
                channels = channels.map(|channel| if channel == Source::NONE { ZERO } else { channel });
            }
            let target = self.pipeline.state.targets.as_ref().map(|all| all.iter().find(|it| it.location == location));
            if written(&channels) != 0 && target != Some(None) {
                let (format, channels) = self.convert(channels, target.flatten().map(|target| target.format));
                self.launch.fragment.color_formats[index as usize] = format;
                exports.push((ExportTarget::color((exports.len() - first_color) as u8), format, channels));
            }
        }
        if let ([first, second], true, Chip::Gfx1100) = (&mut exports[first_color..], is_dual, self.launch.chip) {
            (first.0, second.0) = (ExportTarget::dual_source(0), ExportTarget::dual_source(1));
            self.interleave(&mut first.2, &mut second.2);
        }

        let is_gfx1030 = self.launch.chip == Chip::Gfx1030;
        let fields = |target, done| ExportFields { done, valid_mask: done && is_gfx1030, ..ExportFields::to(target) };
        let only_depth = exports.len() == 1 && first_color == 1;
        let nowhere = match self.launch.chip {
            Chip::Gfx1030 => ExportTarget::NULL,
            Chip::Gfx1100 if only_depth => ExportTarget::DEPTH,
            Chip::Gfx1100 => ExportTarget::color(0),
        };
        if exports.is_empty() {
            exports.push((nowhere, ExportFormat::None, UNWRITTEN));
        }
        let sources: ArrayVec<_, { TARGETS as usize + 1 }> = exports.iter().map(|it| self.for_export(it.2)).collect();
        for (position, (&(target, format, _), sources)) in exports.iter().zip(sources).enumerate() {
            let compressed = is_gfx1030 && format.is_packed();
            self.export(ExportFields { compressed, ..fields(target, position + 1 == exports.len()) }, sources);
        }
        if let Some(exit) = self.control.exit {
            self.keep(s_endpgm, &[], &[]);
            self.place_label(exit);
            self.export(fields(nowhere, true), [Operand::NONE; 4]);
        }
        Ok(())
    }

    fn depth_export(&mut self) -> Option<(ExportTarget, ExportFormat, Channels)> {
        use BuiltinSlot::*;
        let values @ [_, stencil, mask] = [FragDepth, FragStencil, SampleMask].map(|slot| self.builtin_output(slot));
        let fragment = &mut self.launch.fragment;
        [fragment.writes_depth, fragment.writes_stencil, fragment.writes_sample_mask] = values.map(|it| it.is_some());
        let format = fragment.depth_format();
        let [x, y, z] = match format {
            ExportFormat::None => return None,
            ExportFormat::Uint16 => [stencil.map(|it| self.dword_op(Op::Shl, it, Source::constant(16))), mask, None],
            _ => values,
        };
        Some((ExportTarget::DEPTH, format, [x, y, z, None].map(|value| value.unwrap_or(Source::NONE))))
    }

    /// Takes the narrowest export that loses nothing. Alpha stays even if the target lacks it, as blending may read it.
    fn convert(&mut self, mut channels: Channels, target: Option<Format>) -> (ExportFormat, Channels) {
        let stored = target.map_or(4, |format| format.widths.len());
        channels[stored.min(3)..3].fill(Source::NONE);
        let widths = target.map_or(&[32u8][..], |format| format.widths);
        let (format, pack) = match target.map(|format| format.numeric) {
            Some(Numeric::Uint) if widths[0] <= 16 => (ExportFormat::Uint16, v_cvt_pk_u16_u32),
            Some(Numeric::Sint) if widths[0] <= 16 => (ExportFormat::Sint16, v_cvt_pk_i16_i32),
            Some(Numeric::Float) if widths[0] <= 16 => (ExportFormat::Float16, v_cvt_pk_rtz_f16_f32),
            _ if widths[0] < 16 => (ExportFormat::Float16, v_cvt_pk_rtz_f16_f32),
            _ => {
                let formats = [ExportFormat::R32, ExportFormat::Rg32];
                let narrowest = formats.into_iter().find(|format| written(&channels) & !format.channels() == 0);
                return (narrowest.unwrap_or(ExportFormat::Rgba32), channels);
            }
        };
        // The hardware saturates integers to 16 bits, and would wrap them from there.
        for (channel, &width) in
            channels.iter_mut().zip(widths).filter(|(it, width)| **it != Source::NONE && **width < 16)
        {
            let most = (1 << (width - u8::from(format == ExportFormat::Sint16))) - 1;
            *channel = match format {
                ExportFormat::Uint16 => self.dword_op(Op::UMin, *channel, Source::constant(most)),
                ExportFormat::Sint16 => {
                    self.alu(v_med3_i32, &[*channel, Source::constant(!most), Source::constant(most)])
                }
                _ => *channel,
            };
        }
        let [low, high] = [0, 2].map(|first| match [channels[first], channels[first + 1]] {
            [Source::NONE, Source::NONE] => Source::NONE,
            pair => self.alu(pack, &pair.map(|channel| if channel == Source::NONE { ZERO } else { channel })),
        });
        (format, [low, high, Source::NONE, Source::NONE])
    }

    /// Gives both sources of each even lane to the first export, and those of each odd lane to the second.
    fn interleave(&mut self, first: &mut Channels, second: &mut Channels) {
        let saved = self.mask_alu(MASK_MOV, &[self.exec().into()]);
        let even = self.copy(Bank::Scalar, &[Source::constant(0x5555_5555); 2][..self.mask_dwords as usize]).into();
        let pairs = [self.for_export(*first), self.for_export(*second)];
        self.keep(self.for_wave(WHOLE_QUADS), &[self.exec()], &[saved]);
        for channel in (0..4).filter(|&channel| pairs[0][channel] != Operand::NONE) {
            let [a, b] = pairs.map(|sources| Source::of(sources[channel]));
            let [other_a, other_b] = [a, b].map(|source| self.in_quad(v_mov_b32, &[source], [1, 0, 3, 2]));
            first[channel] = self.alu(v_cndmask_b32, &[other_b, a, even]);
            second[channel] = self.alu(v_cndmask_b32, &[b, other_a, even]);
            // The exports read lanes that are off again, which a reload would not fill.
            [first[channel], second[channel]]
                .iter()
                .for_each(|it| self.registers.rows[it.operand.index()].is_transient = true);
        }
        self.keep(self.for_wave(MASK_MOV), &[self.exec()], &[saved]);
    }
}
