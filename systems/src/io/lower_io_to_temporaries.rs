//! Keeps outputs in private variables until they are complete.

use bevy_ecs::prelude::*;
use slotmap::SecondaryMap;
use tepui_core::shader::{Derefs, Info, Modes, Stage, Types, Var, Variable, Variables};
use tepui_core::{Class, Def, Flags, FunctionId, Op, Progress, Rewriter, Shape, View, invalid};

use crate::graphics::before_export;
use crate::variables::remap::{Place, Remap};

/// Leaves only stores to outputs that are unconditional and have constant paths, as hardware that exports each output
/// once needs. An output that is used in any other way becomes a private variable, which is copied out at the end.
/// Only vertex, tessellation evaluation and fragment shaders are changed. Calls must be gone.
pub fn lower_io_to_temporaries(
    shader: Single<(&Info, &mut Types, &mut Variables, &mut Derefs)>,
    mut rewriter: Rewriter,
    mut needy: Local<SecondaryMap<Var, ()>>,
) -> Progress {
    let (info, mut types, mut variables, mut derefs) = shader.into_inner();
    if !matches!(info.stage, Stage::Vertex | Stage::TessEval | Stage::Fragment) {
        return Ok(false);
    }
    if rewriter.functions().len() != 1 {
        return Err(invalid!("`inline_functions` must run before `lower_io_to_temporaries`"));
    }
    needy.clear();
    find_needy(&rewriter.body(FunctionId::ENTRY).tables(), &derefs, &mut needy);
    if needy.is_empty() {
        return Ok(false);
    }
    let outputs = variables.iter().filter(|&(var, _)| needy.contains_key(var));
    let outputs: Vec<_> = outputs.map(|(var, &output)| (var, output, variables.name(var).to_owned())).collect();
    let mut remap = Remap::new(&mut types, &mut variables, &mut derefs);
    remap.apply(&mut rewriter, &needy, |remap, b, var, (), steps| {
        let private = remap.part(b, var, Vec::new(), |new| *new = Variable::new(new.ty, Modes::PRIVATE));
        remap.follow(b, private, steps).map(Place::whole)
    })?;
    let Remap { variables, derefs, parts, .. } = remap;
    let copies = outputs.into_iter().map(|(old, output, name)| {
        let var = variables.add(output);
        variables.set_name(var, &name);
        Ok([var, *parts.get(&(old, Vec::new())).ok_or_else(|| invalid!("an output is not loaded or stored"))?])
    });
    let copies = copies.collect::<Result<Vec<_>, tepui_core::Error>>()?;
    before_export(&mut rewriter, info.stage, |b| {
        for sides in &copies {
            let sides = sides.map(|var| derefs.var(b, variables, var));
            b.emit(Op::CopyDeref, Shape::VOID, &sides, (), Flags::empty());
        }
    })?;
    Ok(true)
}

fn find_needy(code: &impl View, derefs: &Derefs, needy: &mut SecondaryMap<Var, ()>) {
    let is_constant = |mut deref: Def| {
        while let Some(&[parent, ref index @ ..]) = Some(code.operands(deref)) {
            if index.iter().any(|&index| code.op(index) != Op::Const) {
                return false;
            }
            deref = parent;
        }
        true
    };
    let mut depth = 0;
    for &inst in code.insts() {
        let op = code.op(inst);
        match op {
            _ if !op.is(Class::CONTROL | Class::DEREF_ACCESS) => {}
            Op::Block | Op::If | Op::Loop => depth += 1,
            Op::EndBlock | Op::EndIf | Op::EndLoop => depth -= 1,
            Op::LoadDeref | Op::StoreDeref | Op::CopyDeref => {
                let sides = &code.operands(inst)[..if op == Op::CopyDeref { 2 } else { 1 }];
                for (side, &deref) in sides.iter().enumerate() {
                    if derefs.of(code, deref).modes != Modes::OUTPUT {
                        continue;
                    }
                    let is_stored = op != Op::LoadDeref && side == 0;
                    if !(is_stored && is_constant(deref) && depth == 0) {
                        needy.extend(derefs.root(code, deref).map(|var| (var, ())));
                    }
                }
            }
            _ => {}
        }
    }
}
