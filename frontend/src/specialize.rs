//! Gives values to specialisation constants.

use bevy_ecs::prelude::*;
use tepui_core::op::eval;
use tepui_core::shader::{Count, Deref, Derefs, Info, Member, SpecExpr, Specs, Step, Type, Types, Variables};
use tepui_core::{Class, Copier, Error, Op, Progress, Result, Rewriter, SpecId, TypeId, View, invalid};

use crate::Source;

/// The most invocations in a workgroup.
const WORKGROUP_LIMIT: u64 = 1024;

#[derive(Default)]
pub struct Scratch {
    copier: Copier,
    values: Vec<u64>,
    old_types: Types,
    old_derefs: Derefs,
    /// By old type.
    new_types: Vec<TypeId>,
    members: Vec<Member>,
}

/// Evaluates the constants with the [`Source`]'s values, and puts the results into types, the workgroup size and the
/// code, which is simplified again. It has nothing to do if the module was specialised as it was read.
pub fn specialize(
    source: Res<Source>,
    shader: Single<(&mut Info, &mut Specs, &mut Types, &mut Variables, &mut Derefs)>,
    mut rewriter: Rewriter,
    mut scratch: Local<Scratch>,
) -> Progress {
    let (mut info, mut specs, mut types, mut variables, mut derefs) = shader.into_inner();
    if specs.0.is_empty() {
        return Ok(false);
    }
    let Scratch { copier, values, old_types, old_derefs, new_types, members } = &mut *scratch;
    evaluate(&specs, &source, values);
    for size in &mut info.workgroup_size {
        *size = resolve(*size, values)?;
    }
    check_workgroup_size(&info)?;
    std::mem::swap(old_types, &mut types);
    std::mem::swap(old_derefs, &mut derefs);
    types.clear();
    derefs.table.clear();
    resolve_types(old_types, &mut types, values, new_types, members)?;
    variables.iter_mut().for_each(|(_, variable)| variable.ty = new_types[variable.ty.index()]);

    for function in rewriter.functions().ids() {
        rewriter.build(function, |b, sources| {
            let body = sources.get(function);
            let code = &body.tables();
            copier.start(code);
            for row in (0..code.rows()).map(tepui_core::Inst::from) {
                match code.op(row) {
                    Op::Spec => copier.set(row, b.constant(code.bits(row), values[code.attr::<SpecId>(row).index()])),
                    Op::DerefVar => {
                        if let Step::Var(var) = old_derefs.of(code, row.def()).step
                            && variables.get(var).is_some()
                        {
                            copier.set(row, derefs.var(b, &variables, var));
                        }
                    }
                    _ => {}
                }
            }
            let mut position = 0;
            while let Some(&inst) = code.insts().get(position) {
                if !code.op(inst).is(Class::DEREF) {
                    position = copier.step(b, code, position);
                    continue;
                }
                b.inherit_line(code, inst);
                let old = old_derefs.of(code, inst.def());
                let operands = copier.operands(b, code, inst);
                let copy = derefs.build(b, code.op(inst), operands, Deref { ty: new_types[old.ty.index()], ..old });
                copier.set(inst, copy);
                position += 1;
            }
            Ok(())
        })?;
    }
    specs.0.clear();
    Ok(true)
}

fn evaluate(specs: &Specs, source: &Source, values: &mut Vec<u64>) {
    values.clear();
    for spec in &specs.0 {
        values.push(match *spec {
            SpecExpr::Input { id, bits, default } => source.spec_value(id, bits).unwrap_or(default),
            SpecExpr::Literal { value, .. } => value,
            SpecExpr::Alu { op, ref operands, .. } => {
                let arguments = std::array::from_fn(|at| operands.get(at).map_or(0, |spec| values[spec.index()]));
                let bits = specs.0[operands[op.alu().sizing_operand].index()].bits();
                eval::evaluate(op, bits, arguments) & eval::mask(spec.bits())
            }
        });
    }
}

/// Adds to `types` the counterpart of each old type, in which every length is known.
fn resolve_types(
    old: &Types,
    types: &mut Types,
    values: &[u64],
    new_types: &mut Vec<TypeId>,
    members: &mut Vec<Member>,
) -> Result<()> {
    new_types.clear();
    for ty in (0..old.len()).map(TypeId::from) {
        new_types.push(match old[ty] {
            Type::Array { element, length, stride } => {
                let length = length.map(|length| resolve(length, values)).transpose()?.map(array_length);
                types.intern(Type::Array { element: new_types[element.index()], length, stride })
            }
            Type::Struct { .. } => {
                let resolved = |member: &Member| Member { ty: new_types[member.ty.index()], ..*member };
                members.clear();
                members.extend(old.members(ty).iter().map(resolved));
                types.structure(members)
            }
            other => types.intern(other),
        });
    }
    Ok(())
}

fn resolve(count: Count, values: &[u64]) -> Result<Count> {
    match count {
        Count::Spec(spec) => known_count(values[spec.index()]).map(Count::Known),
        known => Ok(known),
    }
}

pub(crate) fn known_count(value: u64) -> Result<u32> {
    value.try_into().map_err(|_| Error::Limit(format!("a size of {value} does not fit in 32 bits")))
}

/// An array that a specialisation leaves unused often gets the length 0, which is not valid but does no harm.
pub(crate) fn array_length(length: Count) -> Count {
    if length == Count::Known(0) { Count::Known(1) } else { length }
}

pub(crate) fn check_workgroup_size(info: &Info) -> Result<()> {
    let Some(size @ [x, y, z]) = info.known_workgroup_size() else { return Ok(()) };
    match size.into_iter().fold(1, |product: u64, size| product.saturating_mul(size.into())) {
        0 => Err(invalid!("the workgroup size is {x} by {y} by {z}")),
        1..=WORKGROUP_LIMIT => Ok(()),
        _ => Err(Error::Limit(format!("a workgroup of {x} by {y} by {z} has over {WORKGROUP_LIMIT} invocations"))),
    }
}
