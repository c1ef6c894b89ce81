//! Each rule of the checkers: code that breaks it is refused, and the same code with its cure passes.

use Opcode::*;
use tepui_rdna::check::{self, Problem, Violation};
use tepui_rdna::isa::{
    CODE_END, Chip, DEALLOC_VGPRS, Dim, ExportFields, ExportTarget, Form, ImageFields, Inst, Opcode, ParameterFields,
    Reg, Wait, depctr, encode,
};
use tepui_rdna::kernel::{Kernel, Launch, UserSgpr};

const S: fn(u16) -> Reg = Reg::sgpr;
const V: fn(u16) -> Reg = Reg::vgpr;

fn kernel(wave_size: u32, code: &[Inst]) -> Kernel {
    let mut words = Vec::new();
    code.iter().chain([&Inst::new(s_endpgm)]).for_each(|inst| encode(inst, Chip::Gfx1100, &mut words));
    let code_words = words.len() as u32;
    words.resize(words.len().next_multiple_of(32) + 96, CODE_END);
    let launch =
        Launch { wave_size, vgprs: 32, sgprs: 16, user_sgprs: vec![UserSgpr::Unused; 16], ..Launch::default() };
    Kernel { code_words, data_start: words.len() as u32, words, instructions: 0, launch }
}

fn problem(wave_size: u32, code: &[Inst]) -> Option<Problem> {
    check::kernel(&kernel(wave_size, code)).err().map(|violation| violation.problem().unwrap())
}

#[track_caller]
fn assert_cured(before: &[Inst], cure: &[Inst], after: &[Inst], expected: Problem) {
    assert_eq!(problem(64, &[before, after].concat()), Some(expected));
    assert_eq!(problem(64, &[before, cure, after].concat()), None);
}

fn with_imm(op: Opcode, imm: i32) -> Inst {
    Inst { imm, ..Inst::new(op) }
}

fn wait(vm: u8, lgkm: u8) -> Inst {
    with_imm(s_waitcnt, Wait { vm, lgkm, ..Wait::NONE }.pack())
}

fn load(dst: u16) -> Inst {
    Inst::with(buffer_load_b32, &[V(dst)], &[S(0), Reg::NONE, Reg::ZERO])
}

fn mov(dst: u16, src: Reg) -> Inst {
    Inst::with(v_mov_b32, &[V(dst)], &[src])
}

#[test]
fn a_load_needs_a_wait_that_counts_the_younger_ones() {
    let missing = Problem::MissingWait(V(1));
    assert_cured(&[load(1), load(2), wait(2, 0)], &[wait(1, 63)], &[mov(3, V(1))], missing);
    assert_cured(&[load(1)], &[wait(0, 63)], &[mov(1, Reg::ZERO)], missing);
    assert_eq!(problem(64, &[load(1), load(1)]), None);
    assert_eq!(problem(64, &[load(1), Inst::with(ds_load_b32, &[V(1)], &[Reg::NONE, V(0)])]), Some(missing));
}

#[test]
fn only_a_wait_for_zero_covers_a_scalar_load() {
    let [first, second] = [4, 5].map(|dst| Inst::with(s_load_b32, &[S(dst)], &[S(0), Reg::NULL]));
    assert_cured(&[first, second, wait(0, 1)], &[wait(63, 0)], &[mov(0, S(4))], Problem::MissingWait(S(4)));
}

#[test]
fn loads_are_followed_past_branches_and_round_loops() {
    let missing = Some(Problem::MissingWait(V(1)));
    assert_eq!(problem(32, &[load(1), with_imm(s_cbranch_execz, 1), wait(0, 0), mov(2, V(1))]), missing);
    assert_eq!(problem(32, &[load(1), with_imm(s_cbranch_scc0, 2), load(2), wait(1, 0), mov(3, V(1))]), missing);
    assert_eq!(problem(32, &[mov(2, V(1)), load(1), with_imm(s_cbranch_scc0, -4)]), missing);
    assert_eq!(problem(32, &[wait(0, 0), mov(2, V(1)), load(1), with_imm(s_cbranch_scc0, -5)]), None);
}

#[test]
fn a_far_jump_is_followed() {
    let jump = |distance| {
        [
            load(1),
            Inst::with(s_getpc_b64, &[S(4)], &[]),
            Inst { literal: distance, ..Inst::with(s_add_u32, &[S(4)], &[S(4), Reg::LITERAL]) },
            Inst::with(s_addc_u32, &[S(5)], &[S(5), Reg::ZERO]),
            Inst::with(s_setpc_b64, &[], &[S(4)]),
            wait(0, 0),
            mov(2, V(1)),
        ]
    };
    assert_eq!(problem(32, &jump(16)), None);
    assert_eq!(problem(32, &jump(20)), Some(Problem::MissingWait(V(1))));
    assert_eq!(problem(32, &jump(4)), Some(Problem::BadTarget));
}

#[test]
fn a_transcendental_result_needs_distance_or_a_wait() {
    let (rcp, read) = (|dst| Inst::with(v_rcp_f32, &[V(dst)], &[V(0)]), [mov(2, V(1))]);
    let hazard = Problem::TransUse(V(1));
    assert_cured(&[rcp(1)], &[with_imm(s_waitcnt_depctr, depctr::VALU_RESULTS)], &read, hazard);
    assert_cured(&[rcp(1), rcp(3)], &[rcp(4)], &read, hazard);
    assert_cured(&[&[rcp(1)][..], &[mov(3, V(0)); 5]].concat(), &[mov(3, V(0))], &read, hazard);
}

#[test]
fn two_sources_written_around_exec_need_a_wait_in_wave64() {
    let before = [mov(1, V(0)), Inst::with(s_mov_b32, &[Reg::EXEC], &[S(0)]), mov(2, V(0))];
    let read = [Inst::with(v_add_f32, &[V(3)], &[V(1), V(2)])];
    let hazard = Problem::PartialForwarding(V(1), V(2));
    assert_cured(&before, &[with_imm(s_waitcnt_depctr, depctr::VALU_RESULTS)], &read, hazard);
    assert_cured(&[&before[..], &[mov(4, V(0)); 4]].concat(), &[mov(4, V(0))], &read, hazard);
    assert_cured(&[before[0], mov(4, V(0)), mov(4, V(0))], &[mov(4, V(0))], &[before[1], before[2], read[0]], hazard);
    assert_eq!(problem(32, &[&before[..], &read].concat()), None);
}

#[test]
fn an_overwritten_lane_mask_needs_a_wait_in_wave64() {
    let long = |inst| Inst { form: Form::Vop3, ..inst };
    let select = long(Inst::with(v_cndmask_b32, &[V(1)], &[V(2), V(3), S(4)]));
    let (by_scalar, read) = (Inst::with(s_mov_b32, &[S(4)], &[S(0)]), mov(1, S(4)));
    let by_vector = long(Inst::with(v_cmp_eq_u32, &[S(4)], &[V(2), V(3)]));
    let hazard = |by_vector| Problem::MaskWrite { reg: S(4), by_vector };
    assert_cured(&[select, by_scalar], &[with_imm(s_waitcnt_depctr, depctr::SALU_RESULTS)], &[read], hazard(false));
    assert_cured(&[select, by_vector], &[with_imm(s_waitcnt_depctr, depctr::VALU_SGPRS)], &[read], hazard(true));
    assert_cured(&[select], &[mov(2, S(9))], &[by_scalar, read], hazard(false));
    assert_eq!(problem(32, &[select, by_scalar, read]), None);
}

#[test]
fn some_neighbours_need_a_vector_instruction_between() {
    let cmpx = Inst::with(v_cmpx_eq_u32, &[], &[V(0), V(1)]);
    let permlane = Inst::with(v_permlanex16_b32, &[V(2)], &[V(0), Reg::ZERO, Reg::ZERO]);
    assert_cured(&[cmpx, Inst::new(s_nop)], &[mov(1, V(1))], &[permlane], Problem::VcmpxPermlane);
    let wmma = |dst, factor| Inst::with(v_wmma_f32_16x16x16_f16, &[V(dst)], &[V(0), V(factor), V(dst)]);
    assert_cured(&[wmma(16, 8)], &[Inst::new(v_nop)], &[wmma(24, 16)], Problem::MatrixFactor);
}

#[test]
fn the_vgprs_are_freed_last_and_after_scratch_stores() {
    let end = [Inst::new(s_nop), with_imm(s_sendmsg, DEALLOC_VGPRS)];
    assert_cured(&[], &end[..1], &end[1..], Problem::MisplacedDealloc);
    let store = Inst::with(scratch_store_b32, &[], &[Reg::NULL, Reg::NONE, Reg::NONE, V(0)]);
    assert_cured(&[store], &[Inst::with(s_waitcnt_vscnt, &[], &[Reg::NULL])], &end, Problem::ScratchStoreInFlight);
}

#[test]
fn each_instruction_must_be_legal_on_its_own() {
    assert_eq!(problem(32, &[mov(32, V(0))]), Some(Problem::Undeclared(V(32))));
    assert_eq!(problem(32, &[mov(0, S(16))]), Some(Problem::Undeclared(S(16))));
    assert_eq!(problem(32, &[with_imm(s_branch, 1), load(1)]), Some(Problem::BadTarget));
    assert_cured(&[with_imm(s_clause, 1), load(1)], &[load(2)], &[mov(3, V(0))], Problem::MixedClause);
    let three_scalars = Inst::with(v_fma_f32, &[V(0)], &[S(0), S(1), S(2)]);
    assert!(matches!(problem(32, &[three_scalars]), Some(Problem::Operand(_))));
}

#[test]
fn a_kernel_needs_padding_an_end_and_sixteen_sgprs() {
    let refusal = |change: fn(&mut Kernel)| {
        let mut kernel = kernel(32, &[mov(1, V(0))]);
        change(&mut kernel);
        check::kernel(&kernel).unwrap_err().to_string()
    };
    assert!(refusal(|kernel| kernel.words.truncate(127)).contains("s_code_end"));
    assert!(refusal(|kernel| kernel.code_words = 1).contains("no instruction starts"));
    assert!(refusal(|kernel| kernel.launch.user_sgprs.truncate(15)).contains("16 initialised"));
}

#[test]
fn a_violation_names_both_instructions() {
    let violation: Violation = check::kernel(&kernel(32, &[load(1), mov(2, V(1))])).unwrap_err();
    assert_eq!(
        violation.to_string(),
        "at 0x8, `v_mov_b32_e32 v2, v1`: no wait covers the load of v1 (at 0x0, `buffer_load_b32 v1, off, s[0:3], 0`)"
    );
}

fn wait_for_exports(count: u8) -> Inst {
    with_imm(s_waitcnt, Wait { exp: count, ..Wait::NONE }.pack())
}

fn export(target: ExportTarget, source: u16) -> Inst {
    Inst { imm: ExportFields::to(target).pack(), ..Inst::with(exp, &[], &[V(source)]) }
}

fn parameter(dst: u16, wait_vdst: u8) -> Inst {
    let imm = ParameterFields { wait_vdst, ..ParameterFields::default() }.pack();
    Inst { imm, ..Inst::with(lds_param_load, &[V(dst)], &[Reg::M0]) }
}

#[test]
fn an_export_holds_its_registers_and_exec() {
    let before = [export(ExportTarget::PRIMITIVE, 1), export(ExportTarget::position(0), 2), wait_for_exports(1)];
    assert_cured(&before, &[wait_for_exports(0)], &[mov(1, Reg::ZERO)], Problem::ExportInFlight(V(1)));
    let narrow = Inst::with(s_and_saveexec_b64, &[S(0)], &[S(2)]);
    assert_cured(&before, &[wait_for_exports(0)], &[narrow], Problem::ExportInFlight(Reg::EXEC));
}

#[test]
fn interpolation_waits_for_its_own_parameter() {
    let interpolate = |imm| Inst { imm, ..Inst::with(v_interp_p10_f32, &[V(4)], &[V(2), V(0), V(2)]) };
    let after = |imm| problem(64, &[parameter(2, 15), parameter(3, 15), interpolate(imm)]);
    assert_eq!([after(1), after(2)], [None, Some(Problem::MissingWait(V(2)))]);
}

#[test]
fn a_parameter_load_must_not_overtake_the_users_of_its_register() {
    let (hazard, root) = (Some(Problem::LdsDirect(V(1))), Inst::with(v_sqrt_f32, &[V(5)], &[V(6)]));
    let after = |between, wait_vdst| problem(64, &[mov(2, V(1)), between, parameter(1, wait_vdst)]);
    assert_eq!(
        [after(mov(3, S(0)), 1), after(mov(3, S(0)), 2), after(root, 1), after(root, 0)],
        [None, hazard, hazard, None]
    );
    let store = Inst::with(buffer_store_b32, &[], &[S(0), Reg::NONE, Reg::ZERO, V(1)]);
    let cure = with_imm(s_waitcnt_depctr, depctr::MEMORY_SOURCES);
    assert_cured(&[store], &[cure], &[parameter(1, 0)], Problem::LdsDirect(V(1)));
}

#[test]
fn a_sample_is_counted_with_loads_but_may_not_overwrite_one() {
    let imm = ImageFields { dim: Dim::Two, dmask: 1, unorm: false, scattered: false }.pack();
    let sample = |dst| Inst { imm, ..Inst::with(image_sample, &[V(dst)], &[S(0), V(8), S(8)]) };
    assert_cured(&[load(1)], &[wait(0, 63)], &[sample(1)], Problem::MissingWait(V(1)));
    assert_eq!(problem(64, &[load(1), sample(2), wait(1, 63), mov(3, V(1))]), None);
}
