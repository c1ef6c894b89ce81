//! What a kernel starts with: its registers, and the descriptors and push constants among its arguments.

use arrayvec::ArrayVec;
use tepui_core::op::{Binding, SystemValue, SystemValueRead};
use tepui_core::{Def, Error, Inst, Op, Result, View, invalid, unsupported};

use super::Selector;
use super::emit::{NULL, ONES, ZERO};
use super::values::{Form, Parts};
use crate::isa::Opcode::{self, *};
use crate::isa::Reg;
use crate::kernel::{self, Argument, ArgumentKind, DescriptorKind, UserSgpr};
use crate::machine::{Bank, Immediate, Jump, Kind, Operand, Row, Source};

const MAX_PUSH_CONSTANT_BYTES: u32 = 256;
/// At most this many SGPRs are filled from the arguments at the start. The rest is loaded where it is used.
const PRELOADED_DWORDS: u32 = 56;
/// The last word of a buffer descriptor: untyped, with a range check in bytes.
const RAW_BUFFER: u32 = 0x3001_6fac;
/// In wave32, gfx1100 may start a wave before its SGPRs are written, unless at least this many are.
const FEWEST_INITIALISED_SGPRS: usize = 16;

pub(super) struct Inputs {
    arguments: Operand,
    local_ids: Source,
    workgroup_ids: [Source; 3],
    wave_info: Source,
    /// Offsets in the arguments.
    workgroup_counts: u32,
    push_constants: u32,
    push_bytes: u32,
    /// Runs of preloaded dwords, by their offsets in the arguments.
    preloaded: ArrayVec<(u32, Operand), 32>,
}

impl Default for Inputs {
    fn default() -> Inputs {
        Inputs {
            arguments: Operand::NONE,
            local_ids: Source::NONE,
            workgroup_ids: [Source::NONE; 3],
            wave_info: Source::NONE,
            workgroup_counts: 0,
            push_constants: 0,
            push_bytes: 0,
            preloaded: ArrayVec::new(),
        }
    }
}

/// The scalar load of at least this many dwords, from the list for 1, 2, 4, 8 and 16.
fn at_least(opcodes: [Opcode; 5], dwords: u32) -> Opcode {
    opcodes[dwords.next_power_of_two().ilog2() as usize]
}

impl kernel::Binding {
    /// An element past the end of the array is taken as the last one.
    fn offset_of(self, element: u32) -> u32 {
        self.offset + element.min(self.count.saturating_sub(1)) * self.stride
    }
}

impl Selector<'_> {
    pub(super) fn start(&mut self, push_bytes: u32) -> Result<()> {
        if push_bytes > MAX_PUSH_CONSTANT_BYTES {
            return Err(Error::Limit(format!("{push_bytes} bytes of push constants, of {MAX_PUSH_CONSTANT_BYTES}")));
        }
        self.finish_arguments(push_bytes.max((64 - self.survey.push_dwords.leading_zeros()) * 4));
        self.take_registers();
        self.preload()
    }

    fn finish_arguments(&mut self, push_bytes: u32) {
        let arguments = &mut self.launch.arguments;
        arguments.retain(|argument| matches!(argument.kind, ArgumentKind::DescriptorSet(_)));
        let offset = arguments.last().map_or(0, |set| set.offset + set.size);
        arguments.push(Argument { kind: ArgumentKind::WorkgroupCounts, offset, size: 12 });
        let size = push_bytes.next_multiple_of(4);
        if size > 0 {
            arguments.push(Argument { kind: ArgumentKind::PushConstants, offset: offset + 16, size });
        }
        (self.inputs.workgroup_counts, self.inputs.push_constants, self.inputs.push_bytes) =
            (offset, offset + 16, size);
    }

    /// The registers that the hardware fills arrive as phis, so that allocation needs no special case for them.
    fn take_registers(&mut self) {
        let launch = &mut *self.launch;
        (launch.workgroup_ids, launch.wave_info) = (self.survey.workgroup_ids, self.survey.reads_subgroup_id);
        let system_sgprs = launch.system_sgprs();
        launch.user_sgprs.clear();
        launch.user_sgprs.extend([false, true].map(|high| UserSgpr::Arguments { high }));
        if launch.wave_size == 32 {
            launch.user_sgprs.resize(FEWEST_INITIALISED_SGPRS - system_sgprs, UserSgpr::Unused);
        }
        let mut system_sgpr = (launch.user_sgprs.len() as u16..).map(Reg::sgpr);
        let (workgroup_ids, wave_info) = (launch.workgroup_ids, launch.wave_info);

        let (target, first) = (self.new_label(false), self.registers.rows.len());
        let mut take = |reg: Reg| {
            self.flow.sources.push(Operand::fixed(reg, 1).into());
            Source::of(self.registers.tuple(if reg.is_vgpr() { Bank::Vector } else { Bank::Scalar }, 1))
        };
        let arguments = [take(Reg::sgpr(0)), take(Reg::sgpr(1))];
        self.inputs.local_ids = take(Reg::vgpr(0));
        let mut take_if = |is_on: bool| is_on.then(|| system_sgpr.next()).flatten().map_or(Source::NONE, &mut take);
        self.inputs.workgroup_ids = workgroup_ids.map(&mut take_if);
        self.inputs.wave_info = take_if(wave_info);
        self.flow[target].phis = first..self.registers.rows.len();
        self.jump(Jump { target, branch: None, sources: Some(0), is_final: true }, Operand::NONE);
        self.place_label(target);
        self.inputs.arguments = self.copy(Bank::Scalar, &arguments);
    }

    /// Loads neighbouring arguments together, and never past their end.
    fn preload(&mut self) -> Result<()> {
        let mut offsets = ArrayVec::<u32, 16>::new();
        for &(binding, element) in &self.survey.descriptors {
            let descriptors = self.descriptors(binding)?;
            if descriptors.kind != DescriptorKind::Image {
                offsets.push(descriptors.offset_of(element));
            }
        }
        offsets.sort_unstable();
        for run in offsets.chunk_by(|&a, &b| a + DescriptorKind::Buffer.bytes() == b) {
            self.preload_dwords(run[0], (1 << (4 * run.len())) - 1, 4 * run.len() as u32);
        }
        let mut wanted = self.survey.push_dwords;
        while wanted.count_ones() + 4 * offsets.len() as u32 > PRELOADED_DWORDS {
            wanted ^= 1 << wanted.ilog2();
        }
        self.preload_dwords(self.inputs.push_constants, wanted, self.inputs.push_bytes / 4);
        Ok(())
    }

    fn preload_dwords(&mut self, base: u32, mut wanted: u64, available: u32) {
        while wanted != 0 && !self.inputs.preloaded.is_full() {
            let first = wanted.trailing_zeros();
            // The widest load of which over half is wanted.
            let is_worthwhile = |&dwords: &u32| {
                first + dwords <= available && 2 * (wanted >> first & ((1 << dwords) - 1)).count_ones() > dwords
            };
            let dwords = [16, 8, 4, 2].into_iter().find(is_worthwhile).unwrap_or(1);
            let loaded = self.load_arguments(base + 4 * first, NULL, dwords);
            self.inputs.preloaded.push((base + 4 * first, loaded));
            wanted &= !(((1 << dwords) - 1) << first);
        }
    }

    fn load_arguments(&mut self, offset: u32, dynamic: Operand, dwords: u32) -> Operand {
        let opcode = at_least([s_load_b32, s_load_b64, s_load_b128, s_load_b256, s_load_b512], dwords);
        self.load_scalars(opcode, self.inputs.arguments, dynamic, offset)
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
        self.push(row, Immediate { imm: offset as i32, ..Immediate::default() });
        dst
    }

    /// Consecutive virtual registers that hold these dwords of the arguments.
    fn argument(&mut self, offset: u32, dwords: u32) -> Operand {
        let find = |offset: u32| {
            let mut runs = self.inputs.preloaded.iter();
            let &(start, run) = runs.find(|&&(start, run)| (start..start + 4 * run.dwords()).contains(&offset))?;
            Some(Source::of(run.dword((offset - start) / 4)))
        };
        let parts: Option<Parts> = (0..dwords).map(|dword| find(offset + 4 * dword)).collect();
        match parts {
            Some(parts) if parts.windows(2).all(|pair| pair[0].operand.dword(1) == pair[1].operand) => {
                Operand::new(parts[0].operand.index(), dwords)
            }
            Some(parts) => self.copy(Bank::Scalar, &parts),
            // Four dwords could run past the end of the arguments.
            None if dwords == 3 => {
                let (pair, last) = (self.load_arguments(offset, NULL, 2), self.load_arguments(offset + 8, NULL, 1));
                Operand::new(pair.index(), last.index() as u32 + 1 - pair.index() as u32)
            }
            None => self.load_arguments(offset, NULL, dwords),
        }
    }

    /// Push constants at a constant offset, if they exist.
    pub(super) fn push_constants(&mut self, offset: u64, dwords: u32) -> Option<Operand> {
        (offset + 4 * u64::from(dwords) <= self.inputs.push_bytes.into())
            .then(|| self.argument(self.inputs.push_constants + offset as u32, dwords))
    }

    /// A binding, with its offset from the start of the arguments.
    fn descriptors(&self, at: Binding) -> Result<kernel::Binding> {
        let launch = &*self.launch;
        let binding = launch.bindings.binary_search_by_key(&(at.set, at.binding), |it| (it.set, it.binding));
        let binding = binding.map_err(|_| invalid!("binding {} of set {} is not declared", at.binding, at.set))?;
        let binding = launch.bindings[binding];
        let set = launch.arguments.iter().find(|argument| argument.kind == ArgumentKind::DescriptorSet(at.set));
        Ok(kernel::Binding { offset: set.map_or(0, |set| set.offset) + binding.offset, ..binding })
    }

    /// A resource is the offset of its descriptor in the arguments.
    pub(super) fn resource(&mut self, inst: Inst) -> Result<Source> {
        let (binding, index) = (self.descriptors(self.ir.attr(inst))?, self.value(self.ir.operand(inst, 0)));
        if let Some(element) = index.as_constant() {
            return Ok(Source::constant(binding.offset_of(element)));
        }
        let index = if self.is_scalar(inst) { self.scalar(index) } else { index };
        let index = self.dword_op(Op::UMin, index, Source::constant(binding.count.saturating_sub(1)));
        let offset = self.dword_op(Op::Shl, index, Source::constant(binding.stride.ilog2()));
        Ok(self.dword_op(Op::IAdd, offset, Source::constant(binding.offset)))
    }

    pub(super) fn descriptor(&mut self, resource: Def) -> Operand {
        let offset = self.value(resource);
        self.converted(Form::Descriptor, offset, |this| match offset.as_constant() {
            Some(offset) => {
                let dwords = this.argument(offset & 0xf_fff0, 4);
                this.tuple(Bank::Scalar, &[0, 1, 2, 3].map(|position| dwords.dword(position).into()))
            }
            None => {
                let dynamic = this.in_sgpr(offset);
                this.load_arguments(0, dynamic, 4)
            }
        })
    }

    pub(super) fn image_descriptor(&mut self, resource: Def) -> Operand {
        let offset = self.value(resource);
        self.converted(Form::ImageDescriptor, offset, |this| {
            let dynamic = if offset.as_constant().is_some() { NULL } else { this.in_sgpr(offset) };
            this.load_arguments(offset.as_constant().unwrap_or(0) & 0xf_fff0, dynamic, 8)
        })
    }

    /// A descriptor for the push constants or the constant data, so that no index can reach outside them.
    pub(super) fn own_descriptor(&mut self, op: Op) -> Operand {
        self.converted(Form::OwnDescriptor, Source::constant(op as u32), |this| {
            let (low, high, bytes) = if op == Op::LoadConstant {
                let address = this.registers.tuple(Bank::Scalar, 2);
                this.push(Row::pseudo(Kind::ConstantsAddress, address), Immediate::default());
                this.scc = Def::NONE;
                (address.dword(0).into(), address.dword(1).into(), this.constant_bytes.next_multiple_of(4))
            } else {
                let Inputs { arguments, push_constants, push_bytes, .. } = this.inputs;
                let low = this.alu(s_add_u32, &[arguments.dword(0).into(), Source::constant(push_constants)]);
                (low, this.alu(s_addc_u32, &[arguments.dword(1).into(), ZERO]), push_bytes)
            };
            let high = this.bit_field(high, 0, 16, false);
            this.copy(Bank::Scalar, &[low, high, Source::constant(bytes), Source::constant(RAW_BUFFER)])
        })
    }

    pub(super) fn lane_index(&mut self) -> Source {
        let low = self.alu(v_mbcnt_lo_u32_b32, &[ONES, ZERO]);
        if self.mask_dwords == 1 { low } else { self.alu(v_mbcnt_hi_u32_b32, &[ONES, low]) }
    }

    pub(super) fn system_value(&mut self, inst: Inst) -> Result<Source> {
        let SystemValueRead { value, component, .. } = self.ir.attr(inst);
        let axis = usize::from(component.min(2));
        Ok(match value {
            SystemValue::WorkgroupId => self.inputs.workgroup_ids[axis],
            SystemValue::NumWorkgroups => self.argument(self.inputs.workgroup_counts + 4 * axis as u32, 1).into(),
            SystemValue::SubgroupId => self.bit_field(self.inputs.wave_info, 20, 5, false),
            SystemValue::SubgroupInvocation => self.lane_index(),
            SystemValue::LocalInvocationId => {
                let ids = self.inputs.local_ids;
                let ids = if self.is_scalar(inst) { self.scalar(ids) } else { ids };
                let is_alone = axis == 0 && self.launch.workgroup_size[1..] == [1, 1];
                if is_alone { ids } else { self.bit_field(ids, 10 * axis as u32, 10, false) }
            }
            _ => return Err(unsupported!("the system value `{}` on RDNA", <&str>::from(value))),
        })
    }
}
