//! Chooses an instruction and a type for each value that is needed.
//!
//! A forward walk finds the types that values have of themselves. A backward walk then spells each instruction, which
//! tells its operands that they are needed, and as what. One that its users look through is never spelt.

mod alu;
mod composite;
mod types;

use bevy_ecs::prelude::*;
use rspirv::spirv::{Op as Spv, StorageClass};
use slotmap::SecondaryMap;
use tepui_core::body::{BodyRef, Tables};
use tepui_core::shader::verbatim::{Id, Verbatim, Word};
use tepui_core::shader::{Derefs, Functions, Modes, Step, Var};
use tepui_core::{Class, Def, Flags, FunctionId, Inst, Op, Progress, Result, View, unsupported};
use types::Sets;

use crate::globals::{Globals, Kind};
use crate::structure::Structure;

/// A word of an instruction, or a decoration of its result.
#[derive(Clone, Copy, Debug)]
pub enum Piece {
    Literal(u32),
    /// A value, as this type.
    Value(Def, Id),
    /// A value as its own type if that is an integer, and else as this one.
    Integer(Def, Id),
    Decoration(u32, Option<u32>),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Selected {
    /// 0 if no instruction is written.
    pub opcode: u32,
    /// Of the result, or 0.
    pub ty: Id,
    pub first_piece: u32,
    pub end_piece: u32,
    pub is_needed: bool,
    /// Whether it is made of constants alone, and so is declared as whatever type its users ask for.
    pub is_constant: bool,
}

/// A variable of the function.
#[derive(Clone, Copy)]
pub struct Local {
    pub id: Id,
    pub ty: Id,
    /// The id that it had in the module that was read.
    pub origin: Id,
}

#[derive(Resource, Default)]
pub struct Selection {
    /// By row.
    pub rows: Vec<Selected>,
    pub pieces: Vec<Piece>,
    pub locals: Vec<Local>,
    local_ids: SecondaryMap<Var, Id>,
    sets: Sets,
    /// By row: what a deref points at.
    pointees: Vec<Id>,
}

struct Selector<'a> {
    code: &'a Tables<'a>,
    kept: &'a Verbatim,
    derefs: &'a Derefs,
    structure: &'a Structure,
    globals: &'a mut Globals,
    out: &'a mut Selection,
}

/// Gives each value a type, with few casts, and chooses its instruction. Swizzles become shuffles and inserts again,
/// and the steps of a deref one access chain.
pub fn spirv_select(
    shader: Single<(&Functions, &Derefs)>,
    bodies: Query<BodyRef>,
    kept: Res<Verbatim>,
    mut structure: ResMut<Structure>,
    mut globals: ResMut<Globals>,
    mut selection: ResMut<Selection>,
) -> Progress {
    let (functions, derefs) = *shader;
    let body = bodies.get(functions.entity(FunctionId::ENTRY)).expect("a function entity");
    let code = &body.tables();
    globals.check_indexed(&kept)?;
    structure.analyse(code, &kept.templates);
    let mut selector =
        Selector { code, kept: &kept, derefs, structure: &structure, globals: &mut globals, out: &mut selection };
    selector.start();
    code.insts().iter().try_for_each(|&inst| selector.infer(inst))?;
    code.insts().iter().rev().try_for_each(|&inst| selector.select(inst))?;
    Ok(false)
}

/// The condition of an `if` or a break, and whether it is to be negated.
pub fn condition(code: &Tables, inst: Inst) -> (Def, bool) {
    let condition = code.operand(inst, 0);
    code.matches(condition, Op::Not).map_or((condition, false), |[negated]| (negated, true))
}

/// What a marker or a break gives to phis.
pub fn edge_values<'a>(code: &'a Tables, inst: Inst) -> &'a [Def] {
    &code.operands(inst)[usize::from(matches!(code.op(inst), Op::If | Op::Break))..]
}

impl Selector<'_> {
    fn start(&mut self) {
        let (code, out) = (self.code, &mut *self.out);
        out.rows.clear();
        out.rows.resize(code.rows(), Selected::default());
        out.pointees.resize(out.pointees.len().max(code.rows()), 0);
        out.sets.reset(code.rows());
        out.pieces.clear();
        out.locals.clear();
        out.local_ids.clear();
        for (row, &op) in code.ops.0.iter().enumerate() {
            let def = Def::from(row);
            match op {
                Op::Const | Op::ConstVec | Op::Undef => out.rows[row].is_constant = true,
                Op::VerbatimId => {
                    out.rows[row].ty = self.globals.type_of(code.attr(def));
                    out.sets.ask(self.globals, def, out.rows[row].ty);
                }
                Op::DerefVar if let Step::Var(var) = self.derefs.of(code, def).step => {
                    out.pointees[row] = self.kept.origins.get(var).map_or(0, |origin| origin.pointee);
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn is_constant(&self, def: Def) -> bool {
        self.out.rows[def.index()].is_constant
    }

    #[inline]
    fn join(&mut self, inst: Inst, operand: Def) {
        if !self.is_constant(operand) {
            self.out.sets.join(self.globals, inst.def(), operand);
        } else if self.code.op(operand) == Op::Compose && self.out.sets.likely(inst) == 0 {
            self.out.sets.prefer(inst, self.aggregate_type(operand.inst()), false);
        }
    }

    /// Some type that will do for the aggregate of a `compose` or a `part`.
    fn aggregate_type(&self, inst: Inst) -> Id {
        self.kept.type_ids.get(self.code.attr::<u32>(inst) as usize).copied().unwrap_or(0)
    }

    #[inline]
    fn infer(&mut self, inst: Inst) -> Result<()> {
        let (code, op) = (self.code, self.code.op(inst));
        let operands = code.operands(inst);
        let own_type = match op {
            _ if op.is(Class::ALU) => self.infer_alu(inst, op),
            Op::Verbatim | Op::VerbatimConvergent | Op::VerbatimEffect => {
                self.kept.templates.get(code.attr(inst)).result_type
            }
            Op::Vec | Op::Extract => {
                operands.iter().for_each(|&operand| self.join(inst, operand));
                0
            }
            Op::Compose => {
                self.out.rows[inst.index()].is_constant = operands.iter().all(|&operand| self.is_constant(operand));
                self.out.sets.prefer(inst, self.aggregate_type(inst), false);
                0
            }
            Op::Part => {
                if self.out.sets.likely(operands[0]) == 0 {
                    self.out.sets.prefer(operands[0], self.aggregate_type(inst), false);
                }
                let whole = self.out.sets.settle(self.globals, operands[0], 32);
                self.globals.part_type(whole, code.attr(operands[1]))?
            }
            Op::DerefArray | Op::DerefStruct => {
                let member = if let Step::Member(member) = self.derefs.of(code, inst.def()).step { member } else { 0 };
                self.out.pointees[inst.index()] = self.globals.part_type(self.pointee(operands[0])?, member)?;
                0
            }
            Op::LoadDeref | Op::LoadAggregate => self.pointee(operands[0])?,
            Op::StoreDeref | Op::StoreAggregate | Op::Phi => 0,
            _ if op.is(Class::CONTROL) => {
                let values = edge_values(code, inst);
                if !values.is_empty() {
                    let phis = self.structure.phis_fed_by(code, inst);
                    phis.iter().zip(values).for_each(|(&phi, &value)| self.join(phi, value));
                }
                0
            }
            _ => return Err(unsupported!("`{}` in IR that is written as SPIR-V", op.name())),
        };
        if own_type != 0 {
            self.out.sets.ask(self.globals, inst, own_type);
        }
        Ok(())
    }

    fn pointee(&self, deref: Def) -> Result<Id> {
        match self.out.pointees[deref.index()] {
            0 => Err(unsupported!("a temporary variable in IR that is written as SPIR-V")),
            pointee => Ok(pointee),
        }
    }

    /// Decides the type of a value that is not a constant.
    #[inline]
    fn type_of(&mut self, def: Def) -> Id {
        let shape = self.code.shape(def);
        let element = self.out.sets.settle(self.globals, def, shape.bits);
        self.globals.vector(element, shape.components)
    }

    /// The type with the shape of a value, and scalars of this kind.
    #[inline]
    fn type_like(&mut self, def: Def, kind: Kind) -> Id {
        let shape = self.code.shape(def);
        let element = self.globals.scalar(kind, shape.bits);
        self.globals.vector(element, shape.components)
    }

    #[inline]
    fn need(&mut self, def: Def, ty: Id) {
        self.out.rows[def.index()].is_needed = true;
        self.out.sets.ask(self.globals, def, ty);
    }

    #[inline]
    fn push(&mut self, def: Def, ty: Id) {
        self.need(def, ty);
        self.out.pieces.push(Piece::Value(def, ty));
    }

    /// Adds an operand that may have either sign.
    #[inline]
    fn push_integer(&mut self, def: Def, preferred: Kind) {
        let shape = self.code.shape(def);
        let element = self.globals.integer(preferred, shape.bits);
        self.out.rows[def.index()].is_needed = true;
        self.out.pieces.push(Piece::Integer(def, self.globals.vector(element, shape.components)));
    }

    #[inline]
    fn push_literal(&mut self, word: u32) {
        self.out.pieces.push(Piece::Literal(word));
    }

    #[inline]
    fn select(&mut self, inst: Inst) -> Result<()> {
        let (code, op, row) = (self.code, self.code.op(inst), self.out.rows[inst.index()]);
        if op.is(Class::CONTROL) {
            self.select_control(inst, op);
            return Ok(());
        }
        let is_wanted = row.is_needed || op.is(Class::EFFECT) || code.flags(inst).contains(Flags::VOLATILE);
        if !is_wanted || row.is_constant {
            return Ok(());
        }
        let first_piece = self.out.pieces.len() as u32;
        let (opcode, ty) = match op {
            Op::Verbatim | Op::VerbatimConvergent | Op::VerbatimEffect => self.select_verbatim(inst)?,
            Op::DerefArray | Op::DerefStruct => (Spv::AccessChain as u32, self.select_chain(inst.def())?),
            // The declaration has the initialiser.
            Op::StoreDeref | Op::StoreAggregate if code.flags(inst).contains(Flags::REORDERABLE) => return Ok(()),
            Op::StoreDeref | Op::StoreAggregate => {
                let [deref, value] = code.args(inst);
                self.push_pointer(deref)?;
                self.push(value, self.pointee(deref)?);
                (Spv::Store as u32, 0)
            }
            _ => {
                let ty = self.type_of(inst.def());
                let opcode = match op {
                    Op::LoadDeref | Op::LoadAggregate => {
                        self.push_pointer(code.operand(inst, 0)).map(|()| Spv::Load)?
                    }
                    Op::Vec => self.select_vector(inst, ty),
                    Op::Compose => self.select_aggregate(inst, ty)?,
                    Op::Extract | Op::Part => self.select_extract(inst.def()),
                    _ => self.select_alu(inst, op, ty)?,
                };
                (opcode as u32, ty)
            }
        };
        self.globals.require(ty);
        self.out.rows[inst.index()] =
            Selected { opcode, ty, first_piece, end_piece: self.out.pieces.len() as u32, ..row };
        Ok(())
    }

    fn select_control(&mut self, inst: Inst, op: Op) {
        let code = self.code;
        if matches!(op, Op::If | Op::Break) {
            let ty = self.globals.scalar(Kind::Bool, 1);
            self.need(condition(code, inst).0, ty);
        }
        let values = edge_values(code, inst);
        if op == Op::Phi {
            self.settle_phi(inst);
        } else if !values.is_empty() {
            for (&phi, &value) in self.structure.phis_fed_by(code, inst).iter().zip(values) {
                // The users of a loop's phi have yet to ask for a type, and may as well decide for its set.
                let ty = if op == Op::EndLoop { self.out.sets.known(phi) } else { self.settle_phi(phi) };
                self.need(value, ty);
            }
        }
    }

    fn settle_phi(&mut self, phi: Inst) -> Id {
        let ty = self.type_of(phi.def());
        self.out.rows[phi.index()].ty = self.globals.require(ty);
        ty
    }

    fn select_verbatim(&mut self, inst: Inst) -> Result<(u32, Id)> {
        let template = self.kept.templates.get(self.code.attr(inst));
        let mut operands = self.code.operands(inst).iter();
        for &word in template.words {
            match word {
                Word::Literal(word) => self.push_literal(word),
                Word::Global(id) => self.out.pieces.push(Piece::Literal(self.globals.require(id))),
                Word::Decoration(decoration, value) => self.out.pieces.push(Piece::Decoration(decoration, value)),
                Word::Operand(ty) => match *operands.next().expect("an operand for each place") {
                    deref if self.code.op(deref).is(Class::DEREF) => self.push_pointer(deref)?,
                    value => self.push(value, ty),
                },
            }
        }
        Ok((template.opcode, template.result_type))
    }

    fn pointer_type(&mut self, deref: Def) -> Result<Id> {
        let is_private = self.derefs.of(self.code, deref).modes == Modes::PRIVATE;
        let class = if is_private { StorageClass::Private } else { StorageClass::Function };
        Ok(self.globals.pointer(class, self.pointee(deref)?))
    }

    fn push_pointer(&mut self, deref: Def) -> Result<()> {
        let described = self.derefs.of(self.code, deref);
        let Step::Var(var) = described.step else {
            let ty = self.pointer_type(deref)?;
            self.push(deref, ty);
            return Ok(());
        };
        self.pointee(deref)?;
        let origin = self.kept.origins[var].id;
        let id = match self.out.local_ids.get(var) {
            _ if described.modes == Modes::PRIVATE => self.globals.require(origin),
            Some(&id) => id,
            None => {
                let local = Local { id: self.globals.fresh(), ty: self.pointer_type(deref)?, origin };
                self.out.locals.push(local);
                self.out.local_ids.insert(var, local.id);
                local.id
            }
        };
        self.push_literal(id);
        Ok(())
    }

    /// Returns the type of the pointer.
    fn select_chain(&mut self, last: Def) -> Result<Id> {
        let (code, first_piece, mut deref) = (self.code, self.out.pieces.len(), last);
        while code.op(deref) != Op::DerefVar {
            if let Step::Member(member) = self.derefs.of(code, deref).step {
                let ty = self.globals.integer(Kind::Signed, 32);
                self.out.pieces.push(Piece::Literal(self.globals.constant(ty, member.into())));
            } else {
                self.push_integer(code.operand(deref, 1), Kind::Signed);
            }
            deref = code.operand(deref, 0);
        }
        self.push_pointer(deref)?;
        self.out.pieces[first_piece..].reverse();
        self.pointer_type(last)
    }
}
