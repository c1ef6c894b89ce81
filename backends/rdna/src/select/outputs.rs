//! Collects the outputs, and makes the exports that take them.

use tepui_core::shader::{BuiltinSlot, Extension, Location, Stage};
use tepui_core::{Inst, Op, Result, View, invalid};

use super::Selector;
use super::values::Parts;
use crate::isa::ExportFields;
use crate::isa::Opcode::*;
use crate::machine::{Immediate, Kind, Operand, Row, Source};
use crate::prepare::survey::slots_of;

/// The four components of a slot. One that is not written is [`Source::NONE`].
pub(super) type Channels = [Source; 4];
pub(super) const UNWRITTEN: Channels = [Source::NONE; 4];

/// The latest values of a location, for one source of blending.
pub(super) type Output = (Location, u8, Channels);

impl Selector<'_> {
    pub(super) fn io(&mut self, inst: Inst, op: Op) -> Result<Source> {
        let (slots, is_store) = (slots_of(&self.ir, self.io_table, inst)?, op == Op::StoreOutput);
        let data = if is_store { self.ir.operand(inst, 1) } else { inst.def() };
        let shape = self.ir.shape(data);
        if !matches!(shape.bits, 16 | 32) || slots.component + shape.components > 4 {
            return Err(self.refuse(inst));
        }
        let is_half = shape.bits == 16 && slots.extension == Extension::Float;
        if !is_store {
            let read = if shape.components == 1 { 1 } else { self.survey.components_read[inst.index()] as u8 };
            let wanted = (read & ((1 << shape.components) - 1)) << slots.component;
            let channels = match self.stage {
                Stage::Vertex if op == Op::LoadInput => self.fetch_attribute(slots.location, wanted)?,
                Stage::Fragment => self.fragment_input(inst, op, slots, wanted),
                _ => return Err(self.refuse(inst)),
            };
            let mut parts: Parts =
                channels[slots.component.into()..][..shape.components.into()].iter().copied().collect();
            for part in parts.iter_mut().filter(|part| is_half && **part != Source::NONE) {
                *part = self.alu(v_cvt_f16_f32, &[*part]);
            }
            return Ok(self.list(&parts));
        }
        if self.is_nested() {
            return Err(invalid!("the schedule must run `lower_io_to_temporaries`"));
        }
        let known = self
            .outputs
            .iter()
            .position(|&(location, index, _)| (location, index) == (slots.location, slots.blend_index));
        let output = known.unwrap_or_else(|| {
            self.outputs.push((slots.location, slots.blend_index, UNWRITTEN));
            self.outputs.len() - 1
        });
        for component in 0..shape.components {
            let ir = self.ir;
            let scalar =
                if matches!(ir.op(data), Op::Vec | Op::ConstVec) { ir.operand(data, component.into()) } else { data };
            if ir.op(scalar) == Op::Undef {
                continue;
            }
            let value = self.part(data, component.into());
            self.outputs[output].2[usize::from(slots.component + component)] = match shape.bits {
                32 => value,
                _ if is_half => self.alu(v_cvt_f32_f16, &[value]),
                _ => self.bit_field(value, 0, 16, slots.extension == Extension::Sign),
            };
        }
        Ok(Source::NONE)
    }

    pub(super) fn output(&self, location: Location, blend_index: u8) -> Channels {
        let output = self.outputs.iter().find(|&&(at, index, _)| (at, index) == (location, blend_index));
        output.map_or(UNWRITTEN, |&(.., channels)| channels)
    }

    pub(super) fn builtin_output(&self, slot: BuiltinSlot) -> Option<Source> {
        Some(self.output(Location::Builtin(slot), 0)[0]).filter(|&value| value != Source::NONE)
    }

    /// Moves the channels to VGPRs. Doing so for all exports first keeps them together.
    pub(super) fn for_export(&mut self, channels: Channels) -> [Operand; 4] {
        channels.map(|channel| if channel == Source::NONE { Operand::NONE } else { self.in_vgprs(channel) })
    }

    pub(super) fn export(&mut self, fields: ExportFields, src: [Operand; 4]) {
        self.push(Row { src, ..Row::new(Kind::Kept, exp) }, Immediate { imm: fields.pack(), ..Immediate::default() });
    }
}

/// A bit for each channel that is written.
pub(super) fn written(channels: &[Source]) -> u8 {
    channels.iter().rfold(0, |mask, &channel| mask << 1 | u8::from(channel != Source::NONE))
}
