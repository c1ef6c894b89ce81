//! Tells whether derefs can reach the same memory.

use tepui_core::shader::{Derefs, Info, Modes, Step, Var, VariableFlags, Variables};
use tepui_core::{Class, Def, Flags, Inst, Op, Result, View};

use super::path::{Path, constant_index};

/// How many earlier accesses a system compares each one with, which keeps it linear.
pub const WINDOW: usize = 64;

/// Bindings and addresses can all lead to the same memory.
const DEVICE: Modes = Modes::BUFFER.union(Modes::GLOBAL);

/// What an instruction may do to the memory behind derefs.
pub enum Touch {
    Nothing,
    Derefs {
        read: Option<Def>,
        written: Option<Def>,
    },
    /// It reads or writes anything in these modes, or lets other invocations do so.
    Modes(Modes),
}

pub fn touch(code: &impl View, inst: Inst) -> Touch {
    let operand = |position| Some(code.operand(inst, position));
    match code.op(inst) {
        Op::LoadDeref => Touch::Derefs { read: operand(0), written: None },
        Op::StoreDeref => Touch::Derefs { read: None, written: operand(0) },
        Op::CopyDeref => Touch::Derefs { read: operand(1), written: operand(0) },
        Op::AtomicDeref => Touch::Derefs { read: operand(0), written: operand(0) },
        Op::Call | Op::LoadScratch | Op::StoreScratch => Touch::Modes(Modes::all()),
        op if !op.is(Class::READS | Class::EFFECT) => Touch::Nothing,
        _ if code.operands(inst).iter().any(|&operand| code.op(operand).is(Class::DEREF)) => Touch::Modes(Modes::all()),
        _ => Touch::Modes(Modes::LOCAL.complement()),
    }
}

/// The modes in which a load gives what was stored. With robust access, one out of range does not.
pub fn faithful(modes: Modes, info: &Info) -> Modes {
    if info.robust { modes - Modes::BUFFER } else { modes }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    /// A member, or a constant index.
    Known(u64),
    Dynamic(Def),
    Every,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Var(Var),
    Pointer(Def),
}

/// The memory behind a deref.
#[derive(Clone)]
pub struct Region {
    pub deref: Def,
    pub modes: Modes,
    pub keys: Vec<Key>,
    /// Whether an access to it must happen as it is written.
    pub is_pinned: bool,
    base: Base,
    /// How many of the keys choose among descriptors.
    descriptors: usize,
}

impl Region {
    /// What `inst` reaches through `deref`.
    pub fn new(code: &impl View, derefs: &Derefs, inst: Inst, deref: Def) -> Result<Region> {
        let (path, described) = (Path::to(code, deref)?, derefs.of(code, deref));
        let key = |&step: &Def| match (derefs.of(code, step).step, code.matches(step, Op::DerefArray)) {
            (Step::Member(index), _) => Key::Known(index.into()),
            (_, Some([_, index])) => constant_index(code, step).map_or(Key::Dynamic(index), Key::Known),
            _ => Key::Every,
        };
        let (base, descriptors) = match derefs.of(code, path.start).step {
            Step::Var(var) if described.modes.intersects(Modes::BUFFER) => {
                (Base::Var(var), path.steps.iter().take_while(|&&step| code.op(step) != Op::DerefStruct).count())
            }
            Step::Var(var) => (Base::Var(var), 0),
            _ => (Base::Pointer(path.start), 0),
        };
        let is_pinned = (described.access | code.flags(inst)).intersects(Flags::VOLATILE | Flags::COHERENT);
        Ok(Region {
            deref,
            modes: described.modes,
            keys: path.steps.iter().map(key).collect(),
            is_pinned,
            base,
            descriptors,
        })
    }

    pub fn equals(&self, other: &Region) -> bool {
        self.base == other.base && self.keys == other.keys
    }

    /// Whether all of `other` is surely within it.
    pub fn contains(&self, other: &Region) -> bool {
        let covers = |(own, other): (&Key, &Key)| own == other || *own == Key::Every;
        self.base == other.base && self.keys.len() <= other.keys.len() && self.keys.iter().zip(&other.keys).all(covers)
    }

    pub fn may_overlap(&self, other: &Region, variables: &Variables) -> bool {
        let reach = if self.modes.intersects(DEVICE) { self.modes | DEVICE } else { self.modes };
        if !reach.intersects(other.modes) {
            return false;
        }
        if self.base == other.base {
            // Two descriptors may name one buffer, at any offsets.
            let descriptors = self.descriptors.min(other.descriptors);
            let differ = |keys: (&Key, &Key)| matches!(keys, (Key::Known(a), Key::Known(b)) if a != b);
            return self.keys[..descriptors] != other.keys[..descriptors]
                || !self.keys.iter().zip(&other.keys).any(differ);
        }
        let (Base::Var(a), Base::Var(b)) = (self.base, other.base) else { return true };
        let (a, b) = (&variables[a], &variables[b]);
        match self.modes.intersects(DEVICE) {
            true => a.binding == b.binding || !(a.access | b.access).contains(Flags::RESTRICT),
            false => (a.flags & b.flags).contains(VariableFlags::ALIASED_BLOCK),
        }
    }

    /// The region one step out.
    pub fn parent(&self, code: &impl View) -> Region {
        let keys = self.keys[..self.keys.len() - 1].to_vec();
        Region { deref: code.operand(self.deref, 0), descriptors: self.descriptors.min(keys.len()), keys, ..*self }
    }
}
