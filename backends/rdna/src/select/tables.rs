//! Descriptors and push constants, and the tables in memory that hold them.
//!
//! Either one pointer leads to arguments that hold everything, or each table has a 32-bit pointer of its own.

use arrayvec::ArrayVec;
use tepui_core::op::Binding;
use tepui_core::{Def, Inst, Op, Result, View, invalid};

use super::Selector;
use super::emit::{NULL, ZERO};
use super::values::{Form, Parts};
use crate::isa::Chip;
use crate::isa::Opcode::{self, *};
use crate::kernel::{self, ADDRESS32_HIGH, ArgumentKind, DescriptorKind, UserSgpr};
use crate::machine::{Bank, Freedom, Immediate, Kind, Operand, Row, Source};

/// At most this many SGPRs are filled from tables at the start. The rest is loaded where it is used.
const PRELOADED_DWORDS: u32 = 56;
/// Descriptors of images leave this many of those for push constants and uniforms.
const LEFT_BY_IMAGES: u32 = 12;

/// A byte of the table that a user SGPR points to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub table: UserSgpr,
    pub offset: u32,
}

pub(super) const ARGUMENTS: UserSgpr = UserSgpr::Arguments { high: false };

impl Place {
    pub fn plus(self, bytes: u32) -> Place {
        Place { offset: self.offset + bytes, ..self }
    }
}

pub(super) struct Tables {
    pub push_constants: Place,
    pub push_bytes: u32,
    /// Runs of dwords that are in registers from the start.
    pub preloaded: ArrayVec<(Place, Operand), 48>,
    /// The addresses that are worth keeping.
    addresses: ArrayVec<(UserSgpr, Operand), 4>,
}

impl Default for Tables {
    fn default() -> Tables {
        let push_constants = Place { table: UserSgpr::PushConstants, offset: 0 };
        Tables { push_constants, push_bytes: 0, preloaded: ArrayVec::new(), addresses: ArrayVec::new() }
    }
}

/// The scalar load of at least this many dwords, from the list for 1, 2, 4, 8 and 16.
fn at_least(opcodes: [Opcode; 5], dwords: u32) -> Opcode {
    opcodes[dwords.next_power_of_two().ilog2() as usize]
}

impl kernel::Binding {
    /// An element past the end of the array is taken as the last one.
    fn offset_of(self, element: u32) -> u32 {
        element.min(self.count.saturating_sub(1)) * self.stride
    }
}

impl Selector<'_> {
    /// Loads neighbouring descriptors and push constants together, and never past their end.
    pub(super) fn preload(&mut self) -> Result<()> {
        let mut buffers = ArrayVec::<Place, 16>::new();
        let mut descriptors: ArrayVec<_, 16> = self.survey.descriptors.iter().copied().collect();
        descriptors.sort_unstable();
        for (at, element) in descriptors {
            let (binding, first) = self.binding(at)?;
            self.keep_address(first.table);
            if binding.kind <= DescriptorKind::TexelBuffer {
                buffers.push(first.plus(binding.offset_of(element)));
            }
        }
        let mut room = PRELOADED_DWORDS - 4 * buffers.len() as u32;
        for &(at, element) in &self.survey.descriptors {
            let (binding, first) = self.binding(at)?;
            let parts: &[(u32, u32)] = match binding.kind {
                DescriptorKind::Sampler => &[(0, 4)],
                DescriptorKind::Image | DescriptorKind::Texture => &[(0, 8)],
                DescriptorKind::Combined => &[(0, 8), (DescriptorKind::SAMPLER_OFFSET, 4)],
                _ => &[],
            };
            let dwords: u32 = parts.iter().map(|&(_, dwords)| dwords).sum();
            if room < LEFT_BY_IMAGES + dwords {
                break;
            }
            room -= dwords;
            for &(within, dwords) in parts {
                self.preload_dwords(first.plus(binding.offset_of(element) + within), (1 << dwords) - 1, dwords);
            }
        }
        for run in buffers.chunk_by(|&a, &b| a.plus(DescriptorKind::Buffer.bytes()) == b) {
            self.preload_dwords(run[0], (1 << (4 * run.len())) - 1, 4 * run.len() as u32);
        }
        let mut wanted = self.survey.needs.push_dwords;
        if wanted == 0 || self.user_sgpr(self.tables.push_constants.table).is_none() {
            return Ok(());
        }
        while wanted.count_ones() > room {
            wanted ^= 1 << wanted.ilog2();
        }
        self.preload_dwords(self.tables.push_constants, wanted, self.tables.push_bytes / 4);
        Ok(())
    }

    /// Makes a table's address once, before all control flow.
    pub(super) fn keep_address(&mut self, table: UserSgpr) {
        if !self.tables.addresses.is_full() && self.tables.addresses.iter().all(|&(kept, _)| kept != table) {
            let address = self.table_address(table);
            self.tables.addresses.push((table, address));
        }
    }

    fn preload_dwords(&mut self, base: Place, mut wanted: u64, available: u32) {
        while wanted != 0 && !self.tables.preloaded.is_full() {
            let first = wanted.trailing_zeros();
            // Three dwords at the very end come with the one before them.
            if wanted >> first == 7 && first + 3 == available && base.offset + 4 * first >= 4 {
                let place = Place { offset: base.offset + 4 * first - 4, ..base };
                let loaded = self.load_table(place, 4);
                return self.tables.preloaded.push((place, loaded));
            }
            // The widest load of which over half is wanted.
            let is_worthwhile = |&dwords: &u32| {
                first + dwords <= available && 2 * (wanted >> first & ((1 << dwords) - 1)).count_ones() > dwords
            };
            let dwords = [16, 8, 4, 2].into_iter().find(is_worthwhile).unwrap_or(1);
            let loaded = self.load_table(base.plus(4 * first), dwords);
            self.tables.preloaded.push((base.plus(4 * first), loaded));
            wanted &= !(((1 << dwords) - 1) << first);
        }
    }

    /// The low half of a table's address.
    fn table_pointer(&mut self, table: UserSgpr) -> Source {
        match (self.user_sgpr(table), table) {
            (Some(pointer), _) => pointer,
            (None, UserSgpr::DescriptorSet(set)) => {
                self.load_table(Place { table: UserSgpr::DescriptorSetTable, offset: 4 * set }, 1).into()
            }
            (None, _) => unreachable!("the survey lists every table in use"),
        }
    }

    pub(super) fn table_address(&mut self, table: UserSgpr) -> Operand {
        if let Some(&(_, address)) = self.tables.addresses.iter().find(|&&(kept, _)| kept == table) {
            return address;
        }
        let low = self.table_pointer(table);
        let high = match table {
            ARGUMENTS | UserSgpr::Rings { .. } => low.operand.dword(1).into(),
            _ => Source::constant(ADDRESS32_HIGH),
        };
        self.converted(Form::Pointer, low, |this| this.copy(Bank::Scalar, &[low, high]))
    }

    pub(super) fn load_table(&mut self, place: Place, dwords: u32) -> Operand {
        let address = self.table_address(place.table);
        self.load_at(address, NULL, place.offset, dwords)
    }

    pub(super) fn load_at(&mut self, address: Operand, dynamic: Operand, offset: u32, dwords: u32) -> Operand {
        let opcode = at_least([s_load_b32, s_load_b64, s_load_b128, s_load_b256, s_load_b512], dwords);
        self.load_scalars(opcode, address, dynamic, offset)
    }

    pub(super) fn load_buffer_scalars(
        &mut self,
        buffer: Operand,
        dynamic: Operand,
        offset: u32,
        dwords: u32,
    ) -> Operand {
        let opcodes =
            [s_buffer_load_b32, s_buffer_load_b64, s_buffer_load_b128, s_buffer_load_b256, s_buffer_load_b512];
        self.load_scalars(at_least(opcodes, dwords), buffer, dynamic, offset)
    }

    fn load_scalars(&mut self, opcode: Opcode, base: Operand, dynamic: Operand, offset: u32) -> Operand {
        let dst = self.registers.tuple(Bank::Scalar, opcode.info().dst[0].bits() / 32);
        let src = [base, dynamic, Operand::NONE, Operand::NONE];
        let row = Row { dst: [dst, Operand::NONE], src, ..Row::new(Kind::Pure, opcode) };
        self.push(row, Immediate { imm: offset as i32, freedom: Freedom::Stores, ..Immediate::default() });
        dst
    }

    /// The registers that hold these dwords of a table.
    pub(super) fn table_dwords(&mut self, place: Place, dwords: u32) -> Parts {
        let find = |Place { table, offset }: Place| {
            let holds = |&&(start, run): &&(Place, Operand)| {
                (start.offset..start.offset + 4 * run.dwords()).contains(&offset) && start.table == table
            };
            let &(start, run) = self.tables.preloaded.iter().find(holds)?;
            Some(Source::of(run.dword((offset - start.offset) / 4)))
        };
        if let Some(parts) = (0..dwords).map(|dword| find(place.plus(4 * dword))).collect() {
            return parts;
        }
        // Four dwords in place of three could run past the end of the table.
        let first = self.load_table(place, if dwords == 3 { 2 } else { dwords });
        let last = (dwords == 3).then(|| self.load_table(place.plus(8), 1).into());
        (0..first.dwords()).map(|position| first.dword(position).into()).chain(last).collect()
    }

    /// Push constants at a constant offset, if they exist.
    pub(super) fn push_constants(&mut self, offset: u64, dwords: u32) -> Option<Source> {
        (offset + 4 * u64::from(dwords) <= self.tables.push_bytes.into()).then(|| {
            let parts = self.table_dwords(self.tables.push_constants.plus(offset as u32), dwords);
            self.list(&parts)
        })
    }

    /// A binding, and the place of its first descriptor.
    pub(super) fn binding(&self, at: Binding) -> Result<(kernel::Binding, Place)> {
        let launch = &*self.launch;
        let binding = launch.bindings.binary_search_by_key(&(at.set, at.binding), |it| (it.set, it.binding));
        let binding = binding.map_err(|_| invalid!("binding {} of set {} is not declared", at.binding, at.set))?;
        let binding = launch.bindings[binding];
        let set = match launch.arguments.iter().find(|argument| argument.kind == ArgumentKind::DescriptorSet(at.set)) {
            Some(set) => Place { table: ARGUMENTS, offset: set.offset },
            None if binding.kind == DescriptorKind::DynamicBuffer => self.tables.push_constants,
            None => Place { table: UserSgpr::DescriptorSet(at.set), offset: 0 },
        };
        Ok((binding, set.plus(binding.offset)))
    }

    /// As a value, a resource is the offset of its descriptor in the arguments, or else the low half of its address.
    pub(super) fn resource(&mut self, inst: Inst) -> Result<Source> {
        let ((binding, first), index) = (self.binding(self.ir.attr(inst))?, self.value(self.ir.operand(inst, 0)));
        let offset = match index.as_constant() {
            Some(element) => Source::constant(first.offset + binding.offset_of(element)),
            None => {
                let index = if self.is_scalar(inst) { self.scalar(index) } else { index };
                let index = self.dword_op(Op::UMin, index, Source::constant(binding.count.saturating_sub(1)));
                let offset = self.dword_op(Op::IMul, index, Source::constant(binding.stride));
                self.add_constant(offset, first.offset)
            }
        };
        if first.table == ARGUMENTS {
            return Ok(offset);
        }
        let pointer = self.table_pointer(first.table);
        Ok(self.dword_op(Op::IAdd, pointer, offset))
    }

    /// The binding that a resource is known to belong to.
    fn binding_of(&self, resource: Def) -> Option<(kernel::Binding, Place)> {
        let resource = self.ir.matches(resource, Op::ReadFirstLane).map_or(resource, |[varying]| varying);
        (self.ir.op(resource) == Op::Resource).then(|| self.binding(self.ir.attr(resource)).ok()).flatten()
    }

    /// Loads a descriptor of one of these kinds, or the sampler that is combined with it.
    fn descriptor_as(&mut self, form: Form, resource: Def, kinds: &[DescriptorKind], dwords: u32) -> Operand {
        let known = self.binding_of(resource);
        if let Some((binding, _)) = known.filter(|(binding, _)| !kinds.contains(&binding.kind)) {
            self.mismatch = Some(binding);
        }
        let is_combined = form == Form::Sampler && known.is_some_and(|(it, _)| it.kind == DescriptorKind::Combined);
        let within = if is_combined { DescriptorKind::SAMPLER_OFFSET } else { 0 };
        let element = self.ir.matches(resource, Op::Resource).and_then(|[element]| self.ir.as_const(element));
        let value = self.value(resource);
        self.converted(form, value, |this| match known.zip(element) {
            Some(((binding, first), element)) => {
                let parts = this.table_dwords(first.plus(binding.offset_of(element as u32) + within), dwords);
                this.tuple(Bank::Scalar, &parts)
            }
            None if this.user_sgpr(ARGUMENTS).is_some() => {
                let (address, dynamic) = (this.table_address(ARGUMENTS), this.in_sgpr(value));
                this.load_at(address, dynamic, within, dwords)
            }
            None => {
                let low = this.scalar(value);
                let address = this.converted(Form::Pointer, low, |this| {
                    this.copy(Bank::Scalar, &[low, Source::constant(ADDRESS32_HIGH)])
                });
                this.load_at(address, NULL, within, dwords)
            }
        })
    }

    pub(super) fn descriptor(&mut self, resource: Def) -> Operand {
        use DescriptorKind::*;
        self.descriptor_as(Form::Descriptor, resource, &[Buffer, DynamicBuffer, TexelBuffer], 4)
    }

    pub(super) fn image_descriptor(&mut self, resource: Def) -> Operand {
        use DescriptorKind::*;
        self.descriptor_as(Form::ImageDescriptor, resource, &[Image, Texture, Combined], 8)
    }

    pub(super) fn sampler_descriptor(&mut self, resource: Def) -> Operand {
        self.descriptor_as(Form::Sampler, resource, &[DescriptorKind::Sampler, DescriptorKind::Combined], 4)
    }

    /// A descriptor for the push constants or the constant data, so that no index can reach outside them.
    pub(super) fn own_descriptor(&mut self, op: Op) -> Operand {
        self.converted(Form::OwnDescriptor, Source::constant(op as u32), |this| {
            let (place, push_bytes) = (this.tables.push_constants, this.tables.push_bytes);
            let (low, high, bytes) = if op == Op::LoadConstant {
                let address = this.registers.tuple(Bank::Scalar, 2);
                this.push(Row::pseudo(Kind::ConstantsAddress, address), Immediate::default());
                this.scc = Def::NONE;
                (address.dword(0).into(), address.dword(1).into(), this.constant_bytes.next_multiple_of(4))
            } else if place.table == ARGUMENTS {
                let arguments = this.table_address(ARGUMENTS);
                let low = this.alu(s_add_u32, &[arguments.dword(0).into(), Source::constant(place.offset)]);
                (low, this.alu(s_addc_u32, &[arguments.dword(1).into(), ZERO]), push_bytes)
            } else {
                (this.table_pointer(place.table), Source::constant(ADDRESS32_HIGH), push_bytes)
            };
            let high = match high.as_constant() {
                Some(bits) => Source::constant(bits & 0xffff),
                None => this.bit_field(high, 0, 16, false),
            };
            // Untyped, with a range check in bytes.
            let format = if this.launch.chip == Chip::Gfx1100 { 0x3001_6fac } else { 0x3101_6fac };
            this.copy(Bank::Scalar, &[low, high, Source::constant(bytes), Source::constant(format)])
        })
    }
}
