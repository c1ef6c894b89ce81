//! What the systems that expand ALU ops share.

use serde::Deserialize;
use tepui_core::builder::Components;
use tepui_core::{Builder, Class, Def, Edit, Inst, Op, Progress, Rewriter, View};

/// Builds an op that an expansion needs: as it is, or lowered in turn.
pub(super) type Build = fn(&mut Builder, Op, &[Def]) -> Def;

/// In options, ops are a list of their names in the text form.
#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(super) struct OpList(pub Vec<Op>);

impl OpList {
    pub fn has(&self, op: Op) -> bool {
        self.0.contains(&op)
    }
}

impl TryFrom<Vec<String>> for OpList {
    type Error = String;

    fn try_from(names: Vec<String>) -> Result<OpList, String> {
        let op = |name: &String| Op::from_name(name).ok_or_else(|| format!("no op `{name}`"));
        names.iter().map(op).collect::<Result<_, _>>().map(OpList)
    }
}

/// The size that an ALU instruction works in.
pub(super) fn size_of(code: &impl View, inst: Inst) -> u8 {
    code.bits(code.operand(inst, code.op(inst).alu().sizing_operand))
}

/// Expands each component of the ALU instructions that are `wanted`, until the expansions hold none.
pub(super) fn expand_all(
    rewriter: &mut Rewriter,
    wanted: impl Fn(&Builder, Inst, Op, u8) -> bool,
    expand: impl Fn(&mut Builder, Op, u8, [Def; 3]) -> Def,
) -> Progress {
    let edit = |b: &mut Builder, inst: Inst| {
        let (op, bits, flags) = (b.op(inst), size_of(b, inst), b.float_flags);
        if !wanted(b, inst, op, bits) {
            return Ok(Edit::Keep);
        }
        let components = 0..b.shape(inst).components;
        let scalar = |component| {
            let operand = |position| b.operands(inst).get(position).copied().map(|it| b.extract(it, component));
            let operands = [0, 1, 2].map(operand).map(|operand| operand.unwrap_or(Def::NONE));
            b.float_flags = flags;
            expand(b, op, bits, operands)
        };
        let scalars: Components = components.map(scalar).collect();
        Ok(Edit::Replace(b.vec(&scalars)))
    };
    let mut progress = false;
    while rewriter.edit(Class::ALU, edit)? {
        progress = true;
    }
    Ok(progress)
}
