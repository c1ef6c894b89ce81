//! The checks as systems, for a stage after the back end.

use bevy_ecs::prelude::*;
use tepui_core::{Error, Progress, invalid};

use super::registers::Allocated;
use crate::Output;
use crate::allocate::assign::Assignment;
use crate::machine::{Code, Flow, Immediates, Registers};

pub fn rdna_check_registers(
    kernel: Single<(&Code, &Immediates, &Registers, &Flow, &Assignment)>,
    output: Res<Output>,
) -> Progress {
    output.kernel().ok_or_else(|| invalid!("the schedule must run `rdna_encode` before the checks"))?;
    let (code, immediates, registers, flow, assignment) = *kernel;
    let outcome = Allocated { code, immediates, registers, flow, assignment }.check();
    outcome.map_err(|error| Error::Internal(format!("register allocation: {error}")))?;
    Ok(false)
}

pub fn rdna_check_code(output: Res<Output>) -> Progress {
    let kernel = output.kernel().ok_or_else(|| invalid!("the schedule must run `rdna_encode` before the checks"))?;
    super::kernel(kernel).map_err(|violation| Error::Internal(violation.to_string()))?;
    Ok(false)
}
