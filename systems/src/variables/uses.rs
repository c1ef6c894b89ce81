//! Finds how each variable is used.

use tepui_core::shader::{Derefs, Step, Var};
use tepui_core::{Class, Def, Flags, Inst, Op, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// Anything that must be left as it is: a volatile or atomic access, one through a cast, or a pointer that escapes.
    Opaque,
}

/// The variable that a deref leads into.
#[derive(Clone, Copy)]
pub struct Root {
    pub var: Var,
    pub is_cast: bool,
}

/// The root of each deref of the function being walked. Other rows hold leftovers, so it is never cleared.
#[derive(Default)]
pub struct Roots(Vec<Option<Root>>);

impl Roots {
    #[inline]
    pub fn of(&self, code: &impl View, derefs: &Derefs, def: Def) -> Option<Root> {
        match code.op(def) {
            Op::DerefVar if let Step::Var(var) = derefs.of(code, def).step => Some(Root { var, is_cast: false }),
            op if op.is(Class::DEREF) => self.0[def.index()],
            _ => None,
        }
    }

    /// Reports each use of a variable in program order, with the instruction and the deref that it goes through.
    pub fn walk(&mut self, code: &impl View, derefs: &Derefs, mut visit: impl FnMut(&Roots, Inst, Def, Var, Use)) {
        if self.0.len() < code.rows() {
            self.0.resize(code.rows(), None);
        }
        for &inst in code.insts() {
            let op = code.op(inst);
            if op.is(Class::DEREF) {
                let casts = matches!(op, Op::DerefCast | Op::DerefPtrAsArray);
                let parent = self.of(code, derefs, code.operand(inst, 0));
                self.0[inst.index()] = parent.map(|root| Root { is_cast: root.is_cast | casts, ..root });
            } else if op.is(Class::DEREF_ACCESS | Class::CALL | Class::VERBATIM) {
                for (position, &operand) in code.operands(inst).iter().enumerate() {
                    let Some(Root { var, is_cast }) = self.of(code, derefs, operand) else { continue };
                    let flags = code.flags(inst) | derefs.of(code, operand).access;
                    let kind = match op {
                        _ if is_cast || flags.contains(Flags::VOLATILE) => Use::Opaque,
                        Op::StoreDeref | Op::StoreAggregate | Op::CopyDeref if position == 0 => Use::Write,
                        Op::LoadDeref | Op::LoadAggregate | Op::CopyDeref => Use::Read,
                        _ => Use::Opaque,
                    };
                    visit(self, inst, operand, var, kind);
                }
            }
        }
    }
}
