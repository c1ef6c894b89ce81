//! What would only happen to work on hardware is refused.

use Opcode::*;
use tepui_rdna::isa::{Inst, MemoryFlags, Opcode, Reg};
use tepui_rdna::kernel::{Argument, ArgumentKind, Binding, DescriptorKind, Kernel};
use tepui_rdna::object::{ARGUMENT_POINTER, code_object};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::emulator::{self, Error, Fault, Options};
use tepui_runners::load;

use crate::assembly::{S, V, kernel, set, wait_for_all};

/// Runs `code` with the buffer's descriptor in `s[4:7]`, and four times the invocation's index in `v1`.
fn with_buffer(code: &[Inst]) -> Kernel {
    let prologue = [
        Inst::with(s_load_b128, &[S(4)], &[S(0), Reg::NULL]),
        Inst::with(v_lshlrev_b32, &[V(1)], &[Reg::inline_integer(2).unwrap(), V(0)]),
        wait_for_all(),
    ];
    let mut kernel = kernel(32, &[&prologue, code].concat());
    kernel.launch.user_sgprs = ARGUMENT_POINTER.to_vec();
    kernel.launch.arguments = vec![Argument { kind: ArgumentKind::DescriptorSet(0), offset: 0, size: 16 }];
    kernel.launch.bindings =
        vec![Binding { set: 0, binding: 0, kind: DescriptorKind::Buffer, offset: 0, stride: 16, count: 1 }];
    kernel
}

fn load(dst: u16) -> Inst {
    Inst { memory: MemoryFlags::OFFEN, ..Inst::with(buffer_load_b32, &[V(dst)], &[S(4), V(1), Reg::ZERO]) }
}

fn store(data: u16) -> Inst {
    Inst { memory: MemoryFlags::OFFEN, ..Inst::with(buffer_store_b32, &[], &[S(4), V(1), Reg::ZERO, V(data)]) }
}

/// The memory after a run: a buffer of two words that start as 7, and one word beyond it.
fn run(kernel: &Kernel) -> Result<Vec<u32>, Error> {
    let mut dispatch = Dispatch { workgroups: [1; 3], ..Dispatch::default() };
    dispatch.add_buffer(0, 0, 0, &[7, 0, 0, 0, 7, 0, 0, 0]);
    dispatch.memory.extend([9, 0, 0, 0]);
    emulator::run_with(
        kernel,
        &mut dispatch,
        Options { instruction_limit: 1000, imprecise: true, ..Options::default() },
    )?;
    Ok(dispatch.memory.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

fn fault(kernel: &Kernel) -> Fault {
    match run(kernel) {
        Err(Error::Execution { fault, .. }) => fault,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_result_is_off_limits_until_its_wait() {
    let add = Inst::with(v_add_nc_u32, &[V(2)], &[V(0), V(2)]);
    assert_eq!(run(&with_buffer(&[load(2), wait_for_all(), add, store(2)])), Ok(vec![7, 8, 9]));
    assert_eq!(
        run(&with_buffer(&[load(2), add])).unwrap_err().to_string(),
        "at 0x18, `v_add_nc_u32_e32 v2, v0, v2`, in wave 0 of workgroup [0, 0, 0]: no wait has covered the load of v2"
    );
}

#[test]
fn accesses_out_of_range_read_zero_and_write_nothing() {
    let beyond = Inst { imm: 4, ..load(2) };
    assert_eq!(run(&with_buffer(&[beyond, wait_for_all(), store(2)])), Ok(vec![7, 0, 9]));
}

#[test]
fn registers_lds_and_scratch_start_as_nans() {
    let from_lds = Inst::with(ds_load_b32, &[V(2)], &[Reg::NONE, V(1)]);
    let from_scratch = Inst::with(scratch_load_b32, &[V(2)], &[Reg::NULL]);
    for first in [Inst::new(s_nop), from_lds, from_scratch] {
        let mut kernel = with_buffer(&[first, wait_for_all(), store(2)]);
        (kernel.launch.lds_bytes, kernel.launch.scratch_bytes) = (128, 4);
        assert!(f32::from_bits(run(&kernel).unwrap()[0]).is_nan());
    }
}

#[test]
fn only_the_declared_resources_exist() {
    let mut kernel = with_buffer(&[Inst::with(ds_load_b32, &[V(2)], &[Reg::NONE, V(1)])]);
    kernel.launch.lds_bytes = 124;
    assert_eq!(fault(&kernel), Fault::Undeclared { space: "LDS", address: 127, declared: 124 });
    let kernel = with_buffer(&[Inst::with(scratch_load_b32, &[V(2)], &[Reg::NULL])]);
    assert_eq!(fault(&kernel), Fault::Undeclared { space: "scratch", address: 3, declared: 0 });
    assert!(matches!(run(&with_buffer(&[set(V(32), 0)])), Err(Error::Illegal(_))));
    let wild = Inst::with(global_store_b32, &[], &[Reg::NULL, V(2), Reg::NONE, V(0)]);
    assert_eq!(fault(&with_buffer(&[set(V(2), 16), set(V(3), 0), wild])), Fault::BadStore(16));
}

#[test]
fn a_barrier_does_not_finish_stores() {
    let exchange = |wait: &[Inst]| {
        let write = [Inst::with(ds_store_b32, &[], &[Reg::NONE, V(1), V(0)])];
        let read = [Inst::new(s_barrier), set(V(3), 252), Inst::with(ds_load_b32, &[V(2)], &[Reg::NONE, V(3)])];
        let mut kernel = with_buffer(&[&write, wait, &read, &[wait_for_all(), store(2)]].concat());
        (kernel.launch.workgroup_size[0], kernel.launch.lds_bytes) = (64, 256);
        kernel
    };
    assert_eq!(run(&exchange(&[wait_for_all()])), Ok(vec![63, 63, 9]));
    assert_eq!(fault(&exchange(&[])), Fault::UnfinishedStore(1));
}

#[test]
fn an_imprecise_reciprocal_is_rounded_the_wrong_way_unless_it_is_exact() {
    let reciprocal = |value: f32| {
        let code = [set(V(2), value.to_bits()), Inst::with(v_rcp_f32, &[V(2)], &[V(2)]), store(2)];
        f32::from_bits(run(&with_buffer(&code)).unwrap()[0])
    };
    assert_eq!([reciprocal(3.0), reciprocal(4.0)], [(1f32 / 3.0).next_down(), 0.25]);
}

#[test]
fn an_endless_loop_is_an_error() {
    assert_eq!(fault(&kernel(64, &[Inst { imm: -1, ..Inst::new(s_branch) }])), Fault::Endless(1000));
}

#[test]
fn padding_instructions_are_not_counted() {
    let code = [Inst::new(s_nop), Inst::new(s_delay_alu), set(V(1), 1000), wait_for_all()];
    let statistics = emulator::run(&kernel(32, &code), &mut Dispatch { workgroups: [2, 1, 3], ..Dispatch::default() });
    assert_eq!(statistics, Ok(emulator::Statistics { instructions: 18, cycles: 24, waves: 6 }));
}

#[test]
fn a_code_object_loads_to_the_same_kernel_and_a_damaged_one_is_an_error() {
    let kernel = with_buffer(&[store(0)]);
    let bytes = code_object(&kernel, "main");
    assert_eq!(load::code_object(&bytes), Ok(kernel));
    assert!((0..bytes.len()).step_by(7).all(|length| load::code_object(&bytes[..length]).is_err()));
    assert!(load::radv_pipeline(&bytes, Vec::new()).is_err());
}
