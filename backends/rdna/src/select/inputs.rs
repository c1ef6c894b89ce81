//! The registers that a wave starts with, and the system values among them.

use tepui_core::op::{SystemValue, SystemValueRead};
use tepui_core::shader::Stage;
use tepui_core::{Error, Inst, Result, View, set_bits, unsupported};

use super::Selector;
use super::emit::{ONES, ZERO};
use super::tables::{ARGUMENTS, Place};
use crate::isa::Opcode::*;
use crate::isa::{Chip, Reg};
use crate::kernel::{Argument, ArgumentKind, DescriptorKind, UserSgpr};
use crate::machine::{Bank, Jump, Operand, Source};
use crate::object::{ARGUMENT_POINTER, SCRATCH_POINTER};

const MAX_PUSH_CONSTANT_BYTES: u32 = 256;
/// With more sets than this, one pointer leads to all of theirs.
const DIRECT_SETS: usize = 8;
/// In wave32, gfx1100 may start a compute wave before its SGPRs are written, unless at least this many are.
const FEWEST_INITIALISED_SGPRS: usize = 16;
pub(super) const RINGS: [UserSgpr; 2] = [UserSgpr::Rings { high: false }, UserSgpr::Rings { high: true }];

/// Where the hardware's registers went, as runs of virtual ones.
#[derive(Clone, Copy)]
pub(super) struct Inputs {
    pub user_sgprs: Operand,
    pub system_sgprs: Operand,
    pub vgprs: Operand,
}

impl Inputs {
    pub const NONE: Inputs = Inputs { user_sgprs: Operand::NONE, system_sgprs: Operand::NONE, vgprs: Operand::NONE };
}

impl Selector<'_> {
    pub(super) fn start(&mut self, push_bytes: u32) -> Result<()> {
        if push_bytes > MAX_PUSH_CONSTANT_BYTES {
            return Err(Error::Limit(format!("{push_bytes} bytes of push constants, of {MAX_PUSH_CONSTANT_BYTES}")));
        }
        let needs = &self.survey.needs;
        self.tables.push_bytes = push_bytes.max((64 - needs.push_dwords.leading_zeros()) * 4).next_multiple_of(4);
        self.launch.user_sgprs.clear();
        match self.stage {
            Stage::Vertex => self.start_vertex()?,
            Stage::Fragment => self.start_fragment()?,
            _ => self.start_compute()?,
        }
        self.preload()
    }

    fn start_compute(&mut self) -> Result<()> {
        let launch = &mut *self.launch;
        (launch.workgroup_ids, launch.wave_info) =
            (self.survey.needs.workgroup_ids, self.survey.reads(SystemValue::SubgroupId));
        let (system_sgprs, has_arguments) = (launch.system_sgprs(), self.pipeline.state.bindings.is_none());
        launch.user_sgprs.extend(ARGUMENT_POINTER.into_iter().filter(|_| has_arguments));
        launch.user_sgprs.extend(SCRATCH_POINTER.into_iter().filter(|_| launch.chip == Chip::Gfx1030));
        if has_arguments {
            self.finish_arguments();
        } else {
            let axes = (0..3).filter(|_| self.survey.reads(SystemValue::NumWorkgroups));
            launch.user_sgprs.extend(axes.map(UserSgpr::WorkgroupCount));
            self.add_table_sgprs(16)?;
        }
        let launch = &mut *self.launch;
        let used = launch.user_sgprs.len();
        if launch.wave_size == 32 && launch.chip == Chip::Gfx1100 {
            launch.user_sgprs.resize(used.max(FEWEST_INITIALISED_SGPRS - system_sgprs), UserSgpr::Unused);
        }
        let (first_system, vgprs) = (launch.user_sgprs.len(), launch.input_vgprs() as u16);
        self.take_sgprs(0..used, first_system..first_system + system_sgprs);
        self.inputs.vgprs = self.take((0..vgprs).map(Reg::vgpr));
        if has_arguments {
            self.keep_address(ARGUMENTS);
        }
        Ok(())
    }

    fn finish_arguments(&mut self) {
        let (arguments, size) = (&mut self.launch.arguments, self.tables.push_bytes);
        arguments.retain(|argument| matches!(argument.kind, ArgumentKind::DescriptorSet(_)));
        let offset = arguments.last().map_or(0, |set| set.offset + set.size);
        arguments.push(Argument { kind: ArgumentKind::WorkgroupCounts, offset, size: 12 });
        if size > 0 {
            arguments.push(Argument { kind: ArgumentKind::PushConstants, offset: offset + 16, size });
        }
        self.tables.push_constants = Place { table: ARGUMENTS, offset: offset + 16 };
    }

    /// Adds the user SGPRs for descriptor sets and push constants. A few push constants come in registers.
    pub(super) fn add_table_sgprs(&mut self, limit: usize) -> Result<()> {
        let dynamic_start = self.tables.push_bytes.max(self.pipeline.state.push_constant_bytes);
        if dynamic_start > MAX_PUSH_CONSTANT_BYTES {
            return Err(Error::Limit(format!("{dynamic_start} bytes of push constants, of {MAX_PUSH_CONSTANT_BYTES}")));
        }
        let dynamic = self.launch.bindings.iter_mut().filter(|binding| binding.kind == DescriptorKind::DynamicBuffer);
        dynamic.for_each(|binding| binding.offset += dynamic_start.next_multiple_of(16));
        let (mut sets, mut needs_address) = (0u32, self.survey.needs.push_address);
        for &binding in &self.survey.bindings {
            match self.binding(binding)?.1.table {
                UserSgpr::DescriptorSet(set @ ..32) => sets |= 1 << set,
                UserSgpr::DescriptorSet(set) => return Err(Error::Limit(format!("descriptor set {set} is over 31"))),
                _ => needs_address = true,
            }
        }
        let (sgprs, dwords) = (&mut self.launch.user_sgprs, self.survey.needs.push_dwords);
        match sets.count_ones() as usize {
            ..=DIRECT_SETS => sgprs.extend(set_bits(sets).map(UserSgpr::DescriptorSet)),
            _ => sgprs.push(UserSgpr::DescriptorSetTable),
        }
        if needs_address || sgprs.len() + dwords.count_ones() as usize > limit {
            sgprs.push(UserSgpr::PushConstants);
        } else {
            sgprs.extend(set_bits(dwords).map(UserSgpr::PushConstantDword));
        }
        Ok(())
    }

    pub(super) fn take_sgprs(&mut self, user: std::ops::Range<usize>, system: impl IntoIterator<Item = usize>) {
        let count = user.len();
        let first = self.take(user.chain(system).map(|number| Reg::sgpr(number as u16)));
        (self.inputs.user_sgprs, self.inputs.system_sgprs) = (first, first.dword(count as u32));
        for (position, sgpr) in (0..).zip(&self.launch.user_sgprs) {
            if let UserSgpr::PushConstantDword(index) = *sgpr {
                self.tables.preloaded.push((self.tables.push_constants.plus(4 * index), first.dword(position)));
            }
        }
    }

    /// The registers that the hardware fills arrive as phis, so that allocation needs no special case for them.
    /// Returns the first.
    pub(super) fn take(&mut self, registers: impl Iterator<Item = Reg>) -> Operand {
        let (target, first) = (self.new_label(false), self.registers.rows.len());
        let sources = Some(self.flow.sources.len() as u32);
        for reg in registers {
            self.flow.sources.push(Operand::fixed(reg, 1).into());
            self.registers.tuple(if reg.is_vgpr() { Bank::Vector } else { Bank::Scalar }, 1);
        }
        self.flow[target].phis = first..self.registers.rows.len();
        self.jump(Jump { target, branch: None, sources, is_final: true }, Operand::NONE);
        self.place_label(target);
        Operand::new(first, 1)
    }

    pub(super) fn user_sgpr(&self, wanted: UserSgpr) -> Option<Source> {
        let position = self.launch.user_sgprs.iter().position(|&sgpr| sgpr == wanted)?;
        Some(self.inputs.user_sgprs.dword(position as u32).into())
    }

    pub(super) fn system_sgpr(&self, position: usize) -> Source {
        self.inputs.system_sgprs.dword(position as u32).into()
    }

    pub(super) fn lane_index(&mut self) -> Source {
        let low = self.alu(v_mbcnt_lo_u32_b32, &[ONES, ZERO]);
        if self.mask_dwords == 1 { low } else { self.alu(v_mbcnt_hi_u32_b32, &[ONES, low]) }
    }

    pub(super) fn system_value(&mut self, inst: Inst) -> Result<Source> {
        let read: SystemValueRead = self.ir.attr(inst);
        let value = match (self.stage, read.value) {
            _ if self.ir.bits(inst) != if read.value == SystemValue::FrontFacing { 1 } else { 32 } => None,
            (_, SystemValue::SubgroupInvocation) => Some(self.lane_index()),
            (_, SystemValue::ViewIndex) => self.user_sgpr(UserSgpr::ViewIndex),
            (Stage::Vertex, value) => self.vertex_value(value),
            (Stage::Fragment, _) => self.fragment_value(read),
            _ => self.compute_value(inst, read),
        };
        value.ok_or_else(|| unsupported!("the system value `{}` on RDNA", <&str>::from(read.value)))
    }

    fn compute_value(&mut self, inst: Inst, read: SystemValueRead) -> Option<Source> {
        let axis = usize::from(read.component.min(2));
        let ids_before = |axis: usize| self.launch.workgroup_ids[..axis].iter().filter(|&&is_on| is_on).count();
        Some(match read.value {
            SystemValue::WorkgroupId => self.system_sgpr(ids_before(axis)),
            SystemValue::NumWorkgroups => self.user_sgpr(UserSgpr::WorkgroupCount(axis as u32)).unwrap_or_else(|| {
                let Place { table, offset } = self.tables.push_constants;
                self.table_dwords(Place { table, offset: offset - 16 + 4 * axis as u32 }, 1)[0]
            }),
            SystemValue::SubgroupId => self.bit_field(self.system_sgpr(ids_before(3)), 20, 5, false),
            SystemValue::LocalInvocationId => {
                let (is_packed, last_axis) = (self.launch.chip == Chip::Gfx1100, self.launch.last_axis());
                let ids = match axis {
                    _ if is_packed => self.inputs.vgprs,
                    _ if axis <= last_axis => self.inputs.vgprs.dword(axis as u32),
                    _ => self.in_vgprs(ZERO),
                };
                let ids = if self.is_scalar(inst) { self.scalar(ids.into()) } else { ids.into() };
                if is_packed && axis + last_axis > 0 { self.bit_field(ids, 10 * axis as u32, 10, false) } else { ids }
            }
            _ => return None,
        })
    }
}
