//! Checks specialisation constants and variables.

use super::{Check, Violation};
use crate::shader::{Count, Initializer, Modes, ShaderView, SpecExpr, Type, Variable};

pub(super) fn check(shader: &ShaderView) -> Result<(), Violation> {
    let specs = &shader.specs.0;
    for (number, spec) in specs.iter().enumerate() {
        if let SpecExpr::Alu { op, operands, .. } = spec {
            let arity = op.info().alu.map(|alu| alu.operands.len());
            ensure!(arity == Some(operands.len()), "${number} has the wrong op or number of operands");
            ensure!(operands.iter().all(|operand| operand.index() < number), "${number} refers forward");
        }
    }
    let exists = |count: Count| !matches!(count, Count::Spec(spec) if spec.index() >= specs.len());
    ensure!(shader.info.workgroup_size.into_iter().all(exists), "the workgroup size names a missing constant");
    for (position, (var, variable)) in shader.variables.iter().enumerate() {
        let name = shader.variables.name(var);
        let locate =
            |cause| Violation { position: Some(position), ..format!("variable {position} {name:?} {cause}").into() };
        check_variable(shader, variable).map_err(locate)?;
    }
    for (id, ty) in shader.types.iter() {
        let is_missing = matches!(*ty, Type::Array { length: Some(length), .. } if !exists(length));
        ensure!(!is_missing, "the length of an array names a missing constant");
        let holds_image = shader.types.members(id).iter().any(|member| shader.types.handle_mode(member.ty).is_some());
        ensure!(!holds_image, "a struct holds a descriptor or a ray query");
    }
    Ok(())
}

fn check_variable(shader: &ShaderView, variable: &Variable) -> Check {
    let mode = variable.mode;
    ensure!(variable.ty.index() < shader.types.len(), "has no type");
    ensure!(mode.bits().count_ones() == 1 && mode != Modes::GLOBAL, "needs exactly one mode, other than global");
    ensure!(variable.binding.is_some() || !mode.intersects(Modes::BOUND), "needs a binding");
    let handle_mode = shader.types.handle_mode(variable.ty).unwrap_or_default();
    ensure!(
        handle_mode == mode & (Modes::IMAGE | Modes::RAY_QUERY),
        "must be a descriptor or a ray query exactly if that is its mode"
    );
    ensure!(variable.io.is_some() || !mode.intersects(Modes::INPUT | Modes::OUTPUT), "needs a location");
    ensure!(
        variable.system_value.is_some() == (mode == Modes::SYSTEM_VALUE),
        "must name a value if it is a system value"
    );
    match variable.initializer {
        Initializer::None => {
            ensure!(mode != Modes::CONSTANT, "needs an initialiser");
        }
        Initializer::Zero => {
            ensure!(mode.intersects(Modes::SHARED | Modes::CONSTANT), "cannot be zeroed");
        }
        Initializer::Scalars { first, count } => {
            ensure!(mode == Modes::CONSTANT, "cannot have an initialiser");
            ensure!(first as usize + count as usize <= shader.variables.scalars.len(), "has lost its initialiser");
        }
    }
    Ok(())
}
