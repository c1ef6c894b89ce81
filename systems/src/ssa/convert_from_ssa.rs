//! Replaces phis by registers.

use bevy_ecs::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use tepui_core::body::Tables;
use tepui_core::{Builder, Class, Copier, Def, Flags, Inst, Op, Progress, Rewriter, Shape, View};

use super::webs::{Webs, fits_register};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Whether values stay as they are unless they share a phi's register. Otherwise each gets a register, apart from
    /// constants, parameters and derefs.
    phi_webs_only: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { phi_webs_only: true }
    }
}

/// Gives each phi a register, which the values that feed it share wherever they are not live at once. Such a value is
/// stored just after it is made, and loaded before it is used. What is left of each edge's parallel copy becomes a
/// sequence of loads and stores, with one value held aside for each cycle.
pub fn convert_from_ssa(options: InMut<Options>, mut rewriter: Rewriter, mut copier: Local<Copier>) -> Progress {
    let mut progress = false;
    for function in rewriter.functions().ids() {
        let code = rewriter.body(function);
        let all_values = !options.phi_webs_only && !code.classes().contains(Class::REGISTER);
        let needs_register =
            |code: &Tables, inst: Inst| code.op(inst) == Op::Phi || all_values && fits_register(code, inst.def());
        if !(all_values || code.classes().contains(Class::PHI))
            || !code.insts().iter().any(|&inst| needs_register(&code.tables(), inst))
        {
            continue;
        }
        progress |= rewriter.build(function, |b, sources| {
            let source = sources.get(function);
            let source = &source.tables();
            let (webs, mut registers) = (Webs::new(source), vec![None; source.rows()]);
            for &inst in source.insts() {
                if needs_register(source, inst) || !webs.is_alone(inst.def()) {
                    let shared = &mut registers[webs.leader(inst.def()).index()];
                    let register = *shared.get_or_insert_with(|| b.intrinsic(Op::DeclReg, source.shape(inst), &[]));
                    registers[inst.index()] = Some(register);
                }
            }
            copier.start(source);
            Conversion { source, copier: &mut copier, webs, registers }.run(b);
            Ok(true)
        })?;
    }
    Ok(progress)
}

struct Conversion<'a> {
    source: &'a Tables<'a>,
    copier: &'a mut Copier,
    webs: Webs,
    /// By row of the source.
    registers: Vec<Option<Def>>,
}

impl Conversion<'_> {
    fn run(&mut self, b: &mut Builder) {
        let (source, mut position) = (self.source, 0);
        while let Some(&inst) = source.insts().get(position) {
            position += 1;
            match source.op(inst) {
                Op::Phi => {}
                op if op.is(Class::CONTROL) => self.control(b, inst),
                _ => {
                    for &operand in source.operands(inst) {
                        let value = self.read(b, operand);
                        self.copier.set(operand.inst(), value);
                    }
                    self.copier.copy(b, source, inst);
                    if let Some(register) = self.registers[inst.index()] {
                        let value = self.copier.get(b, source, inst.def());
                        store(b, register, value);
                    }
                }
            }
            if !b.is_reachable() {
                position = source.region_end(position);
            }
        }
    }

    fn read(&mut self, b: &mut Builder, def: Def) -> Def {
        match self.registers[def.index()] {
            Some(register) => load(b, register),
            None => self.copier.get(b, self.source, def),
        }
    }

    fn control(&mut self, b: &mut Builder, inst: Inst) {
        let (source, op) = (self.source, self.source.op(inst));
        let condition = matches!(op, Op::If | Op::Break).then(|| self.read(b, source.operand(inst, 0)));
        if let (Op::Break, Some(condition)) = (op, condition) {
            // Only the lanes that leave may copy. Without copies, the builder makes this a conditional break again.
            return b.if_then(condition, |b| {
                self.parallel_copy(b, inst);
                b.break_to(self.copier.target(source, inst), &[]);
            });
        }
        self.parallel_copy(b, inst);
        self.copier.build_control(b, inst, op, source.flags(inst) - Flags::UNREACHABLE, None, condition.as_slice());
    }

    fn parallel_copy(&mut self, b: &mut Builder, edge: Inst) {
        if !b.is_reachable() {
            return;
        }
        let (mut moves, mut values) = (Vec::new(), Vec::new());
        for (phi, value) in self.webs.copies(self.source, edge) {
            let to = self.registers[phi.index()].expect("a phi has a register");
            match self.registers[value.index()] {
                Some(from) => moves.extend((from != to).then_some((to, from))),
                None if self.source.op(value) == Op::Undef => {}
                None => values.push((to, self.copier.get(b, self.source, value))),
            }
        }
        sequence(b, &moves);
        values.into_iter().for_each(|(to, value)| store(b, to, value));
    }
}

/// Makes moves, each to a register from another, as if all at once. A register is written after its last read.
fn sequence(b: &mut Builder, moves: &[(Def, Def)]) {
    let mut waiting: FxHashMap<Def, Def> = moves.iter().copied().collect();
    let mut readers = FxHashMap::<Def, u32>::default();
    moves.iter().for_each(|&(_, from)| *readers.entry(from).or_default() += 1);
    for &(mut to, _) in moves {
        while readers.get(&to).is_none_or(|&count| count == 0)
            && let Some(from) = waiting.remove(&to)
        {
            let value = load(b, from);
            store(b, to, value);
            readers.entry(from).and_modify(|count| *count -= 1);
            to = from;
        }
    }
    // Only cycles are left.
    for &(first, _) in moves {
        let Some(held) = waiting.contains_key(&first).then(|| load(b, first)) else { continue };
        let mut to = first;
        while let Some(from) = waiting.remove(&to) {
            let value = if from == first { held } else { load(b, from) };
            store(b, to, value);
            to = from;
        }
    }
}

fn load(b: &mut Builder, register: Def) -> Def {
    b.intrinsic(Op::LoadReg, b.shape(register), &[register])
}

fn store(b: &mut Builder, register: Def, value: Def) {
    b.intrinsic(Op::StoreReg, Shape::VOID, &[register, value]);
}
