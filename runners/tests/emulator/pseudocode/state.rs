//! The registers that one instruction can touch, and the two ways to execute it on them.

use tepui_rdna::isa::{Flags, Format, Inst, Opcode, OperandType, Reg};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::emulator;

use super::machine::{Definitions, Machine, vgpr_index};
use super::syntax::Statement;
use super::value::Value;
use crate::assembly::{S, V, kernel, set, set_pair, wait_for_all};

/// The index of the result among the operands, after the three sources.
pub const RESULT: usize = 3;

/// A wave64. Operand `i` lies in the register pair that starts at `4 + 2 * i`, in either file.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub lanes: Vec<[u64; 4]>,
    pub scalars: [u64; 4],
    pub vcc: u64,
    pub exec: u64,
    pub scc: bool,
}

/// Makes `v_movrel*` reach the next operand.
const M0: u32 = 2;
const KEEP_DENORMALS: u8 = 0xf0;

pub fn register(operand: usize, is_vector: bool) -> Reg {
    (if is_vector { V } else { S })(4 + 2 * operand as u16)
}

impl State {
    /// The state after `inst`, and the address at which `inst` lay.
    pub fn emulate(&self, inst: &Inst) -> Result<(State, u64), emulator::Error> {
        use Opcode::*;
        let all_lanes = Inst::with(s_mov_b64, &[Reg::EXEC], &[Reg::inline_integer(-1).unwrap()]);
        let load = |part: u16| Inst {
            imm: 16 * i32::from(part),
            ..Inst::with(global_load_b128, &[V(4 + 4 * part)], &[S(0), V(1)])
        };
        let store = |part: u16| Inst {
            op: global_store_b128,
            dst: [Reg::NONE; 2],
            src: [S(0), V(1), Reg::NONE, V(4 + 4 * part)],
            ..load(part)
        };

        let mut code = set_pair(S(0), Dispatch::ADDRESS).to_vec();
        code.extend([Inst::with(v_lshlrev_b32, &[V(1)], &[Reg::inline_integer(7).unwrap(), V(0)]), load(0), load(1)]);
        code.extend((0..4).flat_map(|operand| set_pair(register(operand, false), self.scalars[operand])));
        code.extend([set_pair(Reg::VCC, self.vcc), set_pair(Reg::EXEC, self.exec)].concat());
        code.extend([wait_for_all(), set(Reg::M0, M0), set(S(2), self.scc.into())]);
        code.extend([Inst::with(s_cmp_lg_u32, &[], &[S(2), Reg::ZERO]), Inst::with(s_getpc_b64, &[S(18)], &[]), *inst]);
        code.extend([(12, Reg::VCC), (14, Reg::EXEC)].map(|(dst, src)| Inst::with(s_mov_b64, &[S(dst)], &[src])));
        code.extend([Inst::with(s_cselect_b64, &[S(16)], &[all_lanes.src[0], Reg::ZERO]), all_lanes]);
        code.extend((4..20).map(|index| Inst::with(v_mov_b32, &[V(8 + index)], &[S(index)])));
        code.extend((0..6).map(store));

        let memory = self.lanes.iter().flat_map(|&lane| [lane, [0; 4], [0; 4], [0; 4]]).flatten();
        let memory = memory.flat_map(u64::to_le_bytes).collect();
        let mut dispatch = Dispatch { memory, workgroups: [1; 3], ..Dispatch::default() };
        let mut kernel = kernel(64, &code);
        kernel.launch.float_mode = KEEP_DENORMALS;
        emulator::run(&kernel, &mut dispatch)?;

        let pairs: Vec<u64> = dispatch.memory.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect();
        let rows = pairs.as_chunks::<4>().0;
        let [vcc, exec, scc, pc] = rows[2];
        Ok((State { lanes: rows.iter().step_by(4).copied().collect(), scalars: rows[1], vcc, exec, scc: scc != 0 }, pc))
    }

    /// The state after `inst`, as `definition` has it. With `for_each_lane` it describes one lane, else the wave.
    pub fn define(&self, inst: &Inst, pc: u64, definitions: &Definitions, for_each_lane: bool) -> State {
        let info = inst.op.info();
        let definition: &[Statement] = &definitions[info.name];
        let mut machine = Machine::new(definitions);
        let modifiers = inst.modifiers;
        for (name, bits, width) in [
            ("VCC", self.vcc, 64),
            ("EXEC", self.exec, 64),
            ("EXEC_LO", self.exec, 32),
            ("SCC", self.scc.into(), 1),
            ("PC", pc, 64),
            ("M0", M0.into(), 32),
            ("SIMM16", inst.imm as u64, 16),
            ("SIMM32", inst.literal.into(), 32),
            ("WAVE32", 0, 1),
            ("WAVE64", 1, 1),
            ("SRC0", 0, 8),
            ("DST", 2 * RESULT as u64 - u64::from(M0), 8),
            ("VDST", 2 * RESULT as u64, 8),
            ("NEG", modifiers.neg.into(), 3),
            ("OPSEL", modifiers.op_sel.into(), 3),
            ("OPSEL_HI", modifiers.op_sel_hi.into(), 3),
        ] {
            machine.set(name, Value::unsigned(bits, width));
        }
        for entry in 0..16 {
            machine.set_element("CVT_OFF_TABLE", entry, Value::float(((entry ^ 8) as f64 - 8.0) / 16.0, 32));
        }
        let is_indexed = info.name.starts_with("v_movrel");
        let names_vgprs = is_indexed || (!for_each_lane && info.format.is_valu());
        for (lane, operands) in self.lanes.iter().enumerate().filter(|_| names_vgprs) {
            for (operand, &bits) in operands.iter().enumerate() {
                machine.set_element("VGPR", vgpr_index(lane, 2 * operand as u128), Value::unsigned(bits, 64));
            }
        }

        let mut after = self.clone();
        let (mut mask, mut carry) = (0, 0);
        for lane in (0..64).filter(|lane| if for_each_lane { self.exec >> lane & 1 != 0 } else { *lane == 0 }) {
            let read = |operand: usize, reg: Reg| {
                if reg.is_vgpr() { self.lanes[lane][operand] } else { self.scalars[operand] }
            };
            let sources =
                (0..3).filter(|&index| inst.src[index] != Reg::LITERAL).map(|index| read(index, inst.src[index]));
            for (index, (name, bits)) in ["S0", "S1", "S2"].into_iter().zip(sources).enumerate() {
                machine.set(name, Value::unsigned(bits, 64));
                machine.set_element("S", index as u128, Value::unsigned(bits, 64));
            }
            let old = read(RESULT, inst.dst[0]);
            machine.set("D0", Value::unsigned(old, info.dst[0].bits().max(32)));
            machine.set("laneId", Value::unsigned(lane as u64, 32));
            _ = machine.run(definition);

            let bits = |name| machine.get(name, 0).bits as u64;
            let result = if info.dst[0].bits() == 64 { bits("D0") } else { old >> 32 << 32 | bits("D0") & 0xffff_ffff };
            if info.format == Format::Vopc {
                mask |= bits(if info.has(Flags::WRITES_EXEC) { "EXEC" } else { "D0" }) & 1 << lane;
            } else if inst.dst[0].is_vgpr() {
                after.lanes[lane][RESULT] = result;
            } else {
                after.scalars[RESULT] = result;
            }
            if inst.op.is_swap() {
                after.lanes[lane][0] = bits("S0");
            } else if info.has_carry_out() {
                carry |= if info.dst[0].bits() == 64 { bits("D1") << lane } else { bits("VCC") & 1 << lane };
            }
        }

        if info.format.is_salu() {
            (after.exec, after.scc) = (machine.get("EXEC", 0).bits as u64, machine.get("SCC", 0).bits != 0);
        } else if info.has(Flags::WRITES_EXEC) {
            after.exec = mask;
        } else if info.dst.contains(&OperandType::Mask) {
            after.vcc = mask | carry;
        } else if names_vgprs && inst.dst[0].is_vgpr() && inst.op != Opcode::v_movrels_b32 {
            for (lane, operands) in after.lanes.iter_mut().enumerate() {
                let written = machine.get("VGPR", vgpr_index(lane, 2 * RESULT as u128)).bits as u32;
                operands[RESULT] = operands[RESULT] >> 32 << 32 | u64::from(written);
            }
        }
        after
    }
}
