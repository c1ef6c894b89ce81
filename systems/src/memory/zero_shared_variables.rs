//! Carries out the initialisers of shared variables.

use bevy_ecs::prelude::*;
use tepui_core::op::{Barrier, Memory, Scope, Semantics};
use tepui_core::shader::{Info, Initializer, MemorySizes, Modes, Variable, Variables};
use tepui_core::{Builder, Copier, Flags, FunctionId, Op, Progress, Rewriter, Shape, View, invalid};

use crate::io::system_values::SystemValues;

/// If a shared variable starts as zeros, makes the workgroup clear its shared memory and wait, before anything else.
pub fn zero_shared_variables(
    shader: Single<(&Info, &mut Variables, &mut MemorySizes)>,
    mut rewriter: Rewriter,
    mut copier: Local<Copier>,
) -> Progress {
    let (info, mut variables, mut sizes) = shader.into_inner();
    let is_zeroed = |variable: &Variable| variable.mode == Modes::SHARED && variable.initializer == Initializer::Zero;
    if rewriter.functions().is_empty() || !variables.iter().any(|(_, variable)| is_zeroed(variable)) {
        return Ok(false);
    }
    for (_, variable) in variables.iter_mut().filter(|(_, variable)| is_zeroed(variable)) {
        variable.offset.ok_or_else(|| invalid!("shared variables must be laid out before they are zeroed"))?;
        variable.initializer = Initializer::None;
    }
    sizes.shared = sizes.shared.max(1).next_multiple_of(4);
    rewriter.build(FunctionId::ENTRY, |b, sources| {
        clear(b, info, sizes.shared);
        let source = sources.get(FunctionId::ENTRY);
        let source = source.tables();
        copier.start(&source);
        copier.copy_range(b, &source, 0..source.insts().len());
        Ok(true)
    })
}

/// The invocations take turns, each storing as much as divides the size.
fn clear(b: &mut Builder, info: &Info, size: u32) {
    let align_log2 = (size | 16).trailing_zeros();
    let values = SystemValues { info, largest_dispatch: [u32::MAX; 3] };
    let (index, invocations) = (values.local_index(b), values.invocations(b));
    let (first, step) = (b.shl(index, align_log2), b.shl(invocations, align_log2));
    let zero = b.u32(0);
    let zeros = b.splat(zero, (1 << align_log2) / 4);

    let label = b.begin_loop(&[first], Flags::empty());
    let offset = b.results()[0];
    let done = b.uge(offset, size);
    b.break_if(label, done, &[]);
    let memory = Memory { align_log2: align_log2 as u8, ..Memory::default() };
    b.emit(Op::StoreShared, Shape::VOID, &[offset, zeros], memory, Flags::empty());
    let next = b.iadd(offset, step);
    b.end_loop(&[next]);

    let (scope, semantics) = (Scope::Workgroup, Semantics::all());
    let barrier = Barrier { execution: scope, memory: scope, semantics, modes: Modes::SHARED };
    b.emit(Op::Barrier, Shape::VOID, &[], barrier, Flags::empty());
}
