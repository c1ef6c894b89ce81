//! Finds what the writer would have to look ahead for, and where it must know which lanes are active.

use bevy_ecs::prelude::*;
use tepui_core::body::{BodyRef, Tables, entry_point};
use tepui_core::divergence::{Construct, Divergence, Holding, is_local_id_uniform};
use tepui_core::op::{Barrier, Scope, SystemValue, SystemValueRead};
use tepui_core::shader::{Functions, Info};
use tepui_core::{Class, Def, Flags, Inst, Op, Progress, View, unsupported};

#[derive(Component, Debug, Default)]
pub struct Survey {
    /// In the order in which they open.
    pub constructs: Vec<Construct>,
    /// For each of them, whether an instruction inside needs a member mask.
    pub needs_mask: Vec<bool>,
    /// The same for the whole function. If not, divergence is not worked out.
    pub has_masks: bool,
    /// For each row, whether an instruction reads its register. A sum may be only a part of addresses.
    pub is_read: Vec<bool>,
    open: Vec<usize>,
}

const REFUSED: [(Class, &str); 4] = [
    (Class::IMAGE, "images"),
    (Class::TEXTURE, "images"),
    (Class::RAY, "ray queries"),
    (Class::COOPERATIVE, "cooperative matrices"),
];

pub fn ptx_survey(
    shader: Single<(&Info, &Functions)>,
    bodies: Query<BodyRef>,
    mut kernel: Single<(&mut Survey, &mut Divergence)>,
) -> Progress {
    let ((info, functions), (survey, divergence)) = (*shader, &mut *kernel);
    let body = entry_point(functions, &bodies);
    let code = body.tables();
    for (class, feature) in REFUSED {
        if code.classes().contains(class)
            && let Some(&inst) = code.insts().iter().find(|&&inst| code.op(inst).is(class))
        {
            return Err(code.blame(inst, unsupported!("{feature} on PTX")));
        }
    }
    survey.run(&code);
    if survey.has_masks {
        divergence.find(code, &survey.constructs, |_, inst, op, widest| holding(&code, info, inst, op, widest));
    }
    Ok(false)
}

impl Survey {
    fn run(&mut self, code: &Tables) {
        self.constructs.clear();
        self.needs_mask.clear();
        self.has_masks = false;
        self.is_read.clear();
        self.is_read.resize(code.rows(), false);
        for (position, &inst) in code.insts().iter().enumerate() {
            let mut operands = code.operands(inst);
            if let [address, rest @ ..] = operands
                && code.op(inst).is(Class::MEMORY)
            {
                (self.is_read[split_address(code, *address).0.index()], operands) = (true, rest);
            }
            operands.iter().for_each(|operand| self.is_read[operand.index()] = true);
            let is_needed = match code.op(inst) {
                Op::Block | Op::If | Op::Loop => {
                    self.open.push(self.constructs.len());
                    self.constructs.push(Construct { opener: inst, start: position, end: 0 });
                    self.needs_mask.push(false);
                    continue;
                }
                Op::EndBlock | Op::EndIf | Op::EndLoop => {
                    let index = self.open.pop().expect("markers are balanced");
                    self.constructs[index].end = position;
                    self.needs_mask[index]
                }
                Op::Barrier => code.attr::<Barrier>(inst).execution == Scope::Subgroup,
                op => op.is(Class::SUBGROUP),
            };
            if is_needed {
                *self.open.last().map_or(&mut self.has_masks, |&index| &mut self.needs_mask[index]) = true;
            }
        }
    }
}

/// An instruction adds a distance below this to its address by itself.
pub const REACH: u64 = 1 << 23;

/// What an access takes from a register, and the distance that it adds.
#[inline]
pub fn split_address(code: &Tables, address: Def) -> (Def, i64) {
    let split = code.matches(address, Op::IAdd).and_then(|[rest, last]| Some((rest, code.as_signed(last)?)));
    split.filter(|(_, distance)| distance.unsigned_abs() < REACH).unwrap_or((address, 0))
}

fn holding(code: &Tables, info: &Info, inst: Inst, op: Op, widest: Holding) -> Holding {
    match op {
        _ if op.is(Class::ALU) => widest,
        Op::Vec | Op::Extract | Op::Descriptor | Op::BufferAddress | Op::BufferSize => widest,
        // Lanes do not load at the same moment, so they agree only on memory that nobody may be writing.
        Op::LoadGlobal | Op::LoadShared | Op::LoadPushConstant | Op::LoadConstant
            if !code.flags(inst).intersects(Flags::VOLATILE | Flags::COHERENT) =>
        {
            widest
        }
        Op::SystemValue => match code.attr(inst) {
            SystemValueRead { value: SystemValue::WorkgroupId | SystemValue::NumWorkgroups, .. } => Holding::Scalar,
            SystemValueRead { value: SystemValue::LocalInvocationId, component, .. }
                if is_local_id_uniform(info, component) =>
            {
                Holding::Scalar
            }
            _ => Holding::Divergent,
        },
        Op::Ballot | Op::VoteAny | Op::VoteAll | Op::ReadLane | Op::Reduce => Holding::Scalar,
        _ => Holding::Divergent,
    }
}
