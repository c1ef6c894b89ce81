//! One walk that finds what later ones would have to look ahead for.

use bevy_ecs::prelude::*;
use tepui_core::body::{BodyRef, BodyRefItem};
use tepui_core::op::{Binding, Memory, SystemValue, SystemValueRead};
use tepui_core::shader::{Functions, Info, Stage};
use tepui_core::{Class, FunctionId, Inst, Op, Progress, View, unsupported};

/// A block, an if or a loop.
#[derive(Clone, Copy, Debug)]
pub struct Construct {
    pub opener: Inst,
    /// Positions of its markers in program order.
    pub start: usize,
    pub end: usize,
}

#[derive(Component, Debug, Default)]
pub struct Survey {
    /// How often each value is read, up to 255.
    pub uses: Vec<u8>,
    /// In the order in which they open.
    pub constructs: Vec<Construct>,
    /// The bindings and elements of the descriptors that constant indices name, in the order of their first use.
    pub descriptors: Vec<(Binding, u32)>,
    /// The push constant dwords that are read at constant offsets, a bit each.
    pub push_dwords: u64,
    pub workgroup_ids: [bool; 3],
    pub reads_subgroup_id: bool,
    open: Vec<usize>,
}

/// More descriptors than this are not worth remembering, as they will not stay in registers.
const DESCRIPTORS: usize = 8;

/// The entry point, which is all that is left after inlining.
pub fn entry_point<'a, 's>(functions: &Functions, bodies: &'a Query<'_, 's, BodyRef>) -> BodyRefItem<'a, 's> {
    bodies.get(functions.entity(FunctionId::ENTRY)).expect("a function entity")
}

/// Counts uses, pairs markers and lists the inputs that the kernel reads.
pub fn rdna_survey(
    shader: Single<(&Info, &Functions)>,
    bodies: Query<BodyRef>,
    mut survey: Single<&mut Survey>,
) -> Progress {
    let (info, functions) = *shader;
    if info.stage != Stage::Compute {
        return Err(unsupported!("{} shaders on RDNA", <&str>::from(info.stage)));
    }
    if !matches!(info.subgroup_size, 0 | 32 | 64) {
        return Err(unsupported!("subgroup size {}; RDNA has 32 and 64", info.subgroup_size));
    }
    let code = entry_point(functions, &bodies);
    let lacked =
        [(Class::TEXTURE, "textures"), (Class::RAY, "ray queries"), (Class::COOPERATIVE, "cooperative matrices")];
    for (class, feature) in lacked {
        if code.classes().contains(class) && code.insts().iter().any(|&inst| code.op(inst).is(class)) {
            return Err(unsupported!("{feature} on RDNA"));
        }
    }
    survey.run(&code.tables());
    Ok(false)
}

impl Survey {
    fn run(&mut self, code: &impl View) {
        self.uses.clear();
        self.uses.resize(code.rows(), 0);
        self.constructs.clear();
        self.descriptors.clear();
        (self.push_dwords, self.workgroup_ids, self.reads_subgroup_id) = (0, [false; 3], false);
        for (position, &inst) in code.insts().iter().enumerate() {
            for operand in code.operands(inst) {
                let uses = &mut self.uses[operand.index()];
                *uses = uses.saturating_add(1);
            }
            let op = code.op(inst);
            if !op.is(Class::ALU) {
                self.note(code, position, inst, op);
            }
        }
    }

    fn note(&mut self, code: &impl View, position: usize, inst: Inst, op: Op) {
        match op {
            Op::Block | Op::If | Op::Loop => {
                self.open.push(self.constructs.len());
                self.constructs.push(Construct { opener: inst, start: position, end: 0 });
            }
            Op::EndBlock | Op::EndIf | Op::EndLoop => {
                self.constructs[self.open.pop().expect("markers are balanced")].end = position;
            }
            Op::Resource if let Some(element) = code.as_const(code.operand(inst, 0)) => {
                let descriptor = (code.attr(inst), element as u32);
                if self.descriptors.len() < DESCRIPTORS && !self.descriptors.contains(&descriptor) {
                    self.descriptors.push(descriptor);
                }
            }
            Op::LoadPushConstant if let Some(offset @ 0..256) = code.as_const(code.operand(inst, 0)) => {
                let is_aligned = code.attr::<Memory>(inst).alignment() >= 4;
                self.push_dwords |= (u64::from(is_aligned) * ((1 << code.shape(inst).components) - 1)) << (offset / 4);
            }
            Op::SystemValue => match code.attr(inst) {
                SystemValueRead { value: SystemValue::WorkgroupId, component, .. } => {
                    self.workgroup_ids[usize::from(component.min(2))] = true;
                }
                SystemValueRead { value: SystemValue::SubgroupId, .. } => self.reads_subgroup_id = true,
                _ => {}
            },
            _ => {}
        }
    }
}
