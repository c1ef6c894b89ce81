//! Fetches a vertex shader's inputs from its vertex buffers.

use tepui_core::shader::Location;
use tepui_core::texel::{Channels as Order, Format, Numeric};
use tepui_core::{Error, Op, Result, set_bits, unsupported};

use super::Selector;
use super::emit::ZERO;
use super::memory::Access;
use super::outputs::{Channels, UNWRITTEN};
use super::tables::Place;
use super::values::Form;
use crate::isa::Opcode::{self, *};
use crate::isa::{MemoryFlags, Reg};
use crate::kernel::UserSgpr;
use crate::machine::{Bank, Freedom, Kind, Operand, Source};
use crate::state::Attribute;

const PLAIN_LOADS: [Opcode; 4] = [buffer_load_b32, buffer_load_b64, buffer_load_b96, buffer_load_b128];
const TYPED_LOADS: [Opcode; 4] =
    [tbuffer_load_format_x, tbuffer_load_format_xy, tbuffer_load_format_xyz, tbuffer_load_format_xyzw];

impl Selector<'_> {
    fn attribute(&self, location: Location) -> Option<Attribute> {
        self.pipeline.attributes.iter().copied().find(|attribute| Location::User(attribute.location) == location)
    }

    /// Its bit in the mask of the descriptors.
    fn descriptor_number(&self, attribute: Attribute) -> u32 {
        if self.robust { attribute.location } else { attribute.binding }
    }

    /// Returns whether any attribute in use is for a vertex, and whether any is for an instance.
    pub(super) fn choose_vertex_buffers(&mut self) -> Result<[bool; 2]> {
        let mut rates = [false; 2];
        self.launch.vertex.descriptor_per_attribute = self.robust;
        for location in self.survey.needs.inputs.iter() {
            let Some(attribute) = self.attribute(location) else { continue };
            if attribute.location.max(attribute.binding) >= 32 {
                return Err(Error::Limit("the location or the binding of an attribute is over 31".into()));
            }
            self.launch.vertex.vertex_buffers |= 1 << self.descriptor_number(attribute);
            rates[usize::from(attribute.divisor.is_some())] = true;
        }
        Ok(rates)
    }

    /// The `wanted` channels of an input. One that the format lacks is 0, or 1 if it is the fourth.
    pub(super) fn fetch_attribute(&mut self, location: Location, wanted: u8) -> Result<Channels> {
        let Some(attribute) = self.attribute(location) else { return Ok([self.in_vgprs(ZERO).into(); 4]) };
        let format = attribute.format;
        let field = |channel: u32| if format.channels == Order::Bgra && channel != 3 { 2 - channel } else { channel };
        let fields = set_bits(wanted).map(|channel| 1u8 << field(channel)).sum::<u8>();
        let loaded = self.load_fields(attribute, fields & ((1 << format.widths.len()) - 1))?;
        let mut channels = UNWRITTEN;
        for channel in set_bits(wanted) {
            channels[channel as usize] = match loaded[field(channel) as usize] {
                Source::NONE => self.in_vgprs(Source::constant(if channel == 3 { format.one() } else { 0 })).into(),
                value => value,
            };
        }
        Ok(channels)
    }

    fn load_fields(&mut self, attribute: Attribute, fields: u8) -> Result<Channels> {
        let Attribute { format: format @ Format { widths, numeric, .. }, offset, stride, .. } = attribute;
        let (mut loaded, chip) = (UNWRITTEN, self.launch.chip);
        if fields == 0 {
            return Ok(loaded);
        }
        let (first, end) = (fields.trailing_zeros(), 8 - fields.leading_zeros());
        let number = |widths| chip.format_number(widths, numeric).filter(|_| numeric != Numeric::Srgb);
        let is_aligned = format.is_packed() || (offset | stride).is_multiple_of(format.bytes() as u32);
        let mut load = |this: &mut Self, opcodes: [Opcode; 4], number: u8, fields: std::ops::Range<u32>| {
            let bytes = fields.start * u32::from(widths[0] / 8);
            let Access { mut row, mut immediate } = this.attribute_address(attribute, offset.saturating_add(bytes));
            (row.kind, row.op, immediate.literal) = (Kind::Pure, opcodes[fields.len() - 1], number.into());
            immediate.freedom = Freedom::Stores;
            row.dst[0] = this.registers.tuple(Bank::Vector, fields.len() as u32);
            this.push(row, immediate);
            (0..).zip(fields).for_each(|(position, field)| loaded[field as usize] = row.dst[0].dword(position).into());
        };
        match (number(widths).filter(|_| is_aligned), number(&widths[..1])) {
            _ if widths[0] == 32 => load(self, PLAIN_LOADS, 0, first..end),
            (Some(whole), _) => load(self, TYPED_LOADS, whole, 0..end),
            (None, Some(single)) if !format.is_packed() => {
                set_bits(fields).for_each(|field| load(self, TYPED_LOADS, single, field..field + 1));
            }
            _ => return Err(unsupported!("vertex attributes of the format {format} on RDNA")),
        }
        Ok(loaded)
    }

    fn attribute_address(&mut self, attribute: Attribute, offset: u32) -> Access {
        let earlier = self.launch.vertex.vertex_buffers & ((1 << self.descriptor_number(attribute)) - 1);
        let place = Place { table: UserSgpr::VertexBuffers, offset: 16 * earlier.count_ones() };
        let descriptor = self
            .converted(Form::VertexBuffer, Source::constant(earlier.count_ones()), |this| this.load_table(place, 4));
        let base = self.user_sgpr(UserSgpr::BaseInstance).unwrap_or(ZERO);
        let index = match attribute.divisor {
            None => self.vertex.vertex_index,
            Some(0) => base,
            Some(1) => self.vertex.instance_index,
            Some(divisor) => {
                let quotient = self.divide(self.inputs.vgprs.dword(1).into(), divisor);
                self.dword_op(Op::IAdd, base, quotient)
            }
        };
        let far =
            if offset < 4096 { Operand::fixed(Reg::ZERO, 0) } else { self.in_sgpr(Source::constant(offset & !4095)) };
        Access::new([descriptor, self.in_vgprs(index), far], offset as i32 & 4095, MemoryFlags::IDXEN)
    }

    /// Multiplies by a reciprocal of 33 bits, which is exact for every dividend.
    fn divide(&mut self, dividend: Source, divisor: u32) -> Source {
        let log = (divisor - 1).ilog2() + 1;
        let reciprocal = (1u128 << (32 + log)) / u128::from(divisor) + 1;
        let high = self.dword_op(Op::UMulHigh, dividend, Source::constant(reciprocal as u32));
        let rest = self.dword_op(Op::ISub, dividend, high);
        let half = self.dword_op(Op::UShr, rest, Source::constant(1));
        let sum = self.dword_op(Op::IAdd, half, high);
        self.dword_op(Op::UShr, sum, Source::constant(log - 1))
    }
}
