//! The rules of vertex and fragment waves, and of gfx1030: the least code that keeps each, and that code broken.

use Opcode::*;
use tepui_core::shader::{Location, Stage};
use tepui_rdna::isa::{
    Chip, ExportFields, ExportTarget, GS_ALLOC_REQ, Inst, MemoryFlags, Opcode, ParameterFields, Reg,
};
use tepui_rdna::kernel::*;
use tepui_runners::dispatch::Dispatch;
use tepui_runners::draw::{Draw, Fragment, Plane, Primitive, Quad, QuadBatch, State, Vertex, VertexBatch};
use tepui_runners::emulator::{self, FragmentShader, Options, VertexShader};

use crate::assembly::{S, V, kernel_for, set, wait_for_all};

fn export(fields: ExportFields, source: u16) -> Inst {
    Inst { imm: fields.pack(), ..Inst::with(exp, &[], &[V(source)]) }
}

fn done(target: ExportTarget) -> ExportFields {
    ExportFields { done: true, ..ExportFields::to(target) }
}

fn without(code: &[Inst], index: usize) -> Vec<Inst> {
    [&code[..index], &code[index + 1..]].concat()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, emulator::Error>, reason: &str) {
    let error = outcome.err().map(|error| error.to_string());
    assert!(error.as_ref().is_some_and(|error| error.contains(reason)), "{error:?}");
}

fn one_parameter() -> VertexLaunch {
    let parameters = vec![Parameter { location: Location::User(0), place: ParameterPlace::Vertex(0) }];
    VertexLaunch { passthrough: true, parameters, ..VertexLaunch::default() }
}

/// The first parameter of one vertex, whose index is 7.
fn shade_vertex(chip: Chip, code: &[Inst]) -> Result<u32, emulator::Error> {
    let mut kernel = kernel_for(chip, 64, code);
    (kernel.launch.stage, kernel.launch.vertex) = (Stage::Vertex, one_parameter());
    let batch = VertexBatch { state: &State::default(), draw: &Draw::default(), indices: &[7], instance: 0 };
    Ok(VertexShader::new(&kernel, Options::default())?.shade(&batch, &mut Dispatch::default())?[0].parameters[0][0])
}

#[test]
fn a_vertex_wave_on_gfx1030_asks_for_space_and_exports_everything() {
    let code = [
        set(Reg::EXEC, 1),
        set(Reg::EXEC_HI, 0),
        set(Reg::M0, 1 << 12 | 1),
        Inst { imm: GS_ALLOC_REQ, ..Inst::new(s_sendmsg) },
        export(done(ExportTarget::PRIMITIVE), 0),
        export(done(ExportTarget::position(0)), 5),
        export(ExportFields::to(ExportTarget::parameter(0)), 5),
    ];
    assert_eq!(shade_vertex(Chip::Gfx1030, &code), Ok(7));
    for (index, reason) in
        [(1, "just its lanes"), (2, "GS_ALLOC_REQ"), (3, "GS_ALLOC_REQ"), (4, "`done`"), (5, "`done`")]
    {
        assert_refused(shade_vertex(Chip::Gfx1030, &without(&code, index)), reason);
    }
}

#[test]
fn parameters_reach_the_ring_before_the_last_position() {
    let scalar = |op, dst, literal| Inst { literal, ..Inst::with(op, &[S(dst)], &[S(dst), Reg::LITERAL]) };
    let code = [
        set(Reg::EXEC, 1),
        set(Reg::EXEC_HI, 0),
        Inst { imm: rings::ATTRIBUTES as i32, ..Inst::with(s_load_b128, &[S(12)], &[S(0), Reg::NULL]) },
        wait_for_all(),
        scalar(s_or_b32, 13, 16 << 16),
        scalar(s_and_b32, 5, 0x7fff),
        scalar(s_mul_i32, 5, 512),
        set(V(1), 0),
        Inst { memory: MemoryFlags::IDXEN, ..Inst::with(buffer_store_b32, &[], &[S(12), V(1), S(5), V(5)]) },
        Inst::with(s_waitcnt_vscnt, &[], &[Reg::NULL]),
        export(done(ExportTarget::PRIMITIVE), 0),
        export(done(ExportTarget::position(0)), 5),
    ];
    assert_eq!(shade_vertex(Chip::Gfx1100, &code), Ok(7));
    assert_refused(shade_vertex(Chip::Gfx1100, &without(&code, 9)), "attribute ring");
    assert_refused(shade_vertex(Chip::Gfx1100, &[&code[..], &[code[8]]].concat()), "after the last position");
    assert_refused(shade_vertex(Chip::Gfx1100, &[&code[..], &[set(V(5), 0)]].concat()), "covers the export");
}

/// The red of the last pixel of a quad, in a triangle whose parameter is x + 10 y.
fn shade_pixel(chip: Chip, code: &[Inst]) -> Result<Option<f32>, emulator::Error> {
    let mut kernel = kernel_for(chip, 64, code);
    kernel.launch.stage = Stage::Fragment;
    let stage = &mut kernel.launch.fragment;
    (stage.enabled, stage.allocated) = (PixelValues::PERSPECTIVE_CENTER, PixelValues::PERSPECTIVE_CENTER);
    (stage.inputs, stage.color_formats[0]) = (vec![PixelInput::Interpolated(Location::User(0))], ExportFormat::R32);
    let vertices =
        [0f32, 1.0, 10.0].map(|value| Vertex { parameters: vec![[value.to_bits(); 4]], ..Vertex::default() });
    let weights = [[-1.0, -1.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]].map(Plane);
    let (depth, point) = Default::default();
    let primitives = [Primitive { vertices: vertices.each_ref(), id: 0, front_facing: true, weights, depth, point }];
    let quads = [Quad { coverage: [0, 0, 0, 1], ..Quad::default() }];
    let (batch, mut fragments) =
        (QuadBatch { primitives: &primitives, quads: &quads, samples: 1 }, [Fragment::default(); 4]);
    FragmentShader::new(&kernel, &one_parameter(), Options::default())?.shade(
        &batch,
        &mut Dispatch::default(),
        &mut fragments,
    )?;
    Ok(fragments[3].colors[0][0].map(f32::from_bits))
}

#[test]
fn a_fragment_wave_interpolates_through_m0_and_ends_with_done() {
    for chip in Chip::ALL {
        let is_old = chip == Chip::Gfx1030;
        let interpolation = match chip {
            Chip::Gfx1030 => vec![
                Inst::with(v_interp_p1_f32, &[V(3)], &[Reg::M0, V(0)]),
                Inst::with(v_interp_p2_lds_f32, &[V(3)], &[Reg::M0, V(1), V(3)]),
            ],
            Chip::Gfx1100 => vec![
                Inst { imm: ParameterFields::default().pack(), ..Inst::with(lds_param_load, &[V(2)], &[Reg::M0]) },
                Inst::with(v_interp_p10_f32, &[V(3)], &[V(2), V(0), V(2)]),
                Inst::with(v_interp_p2_f32, &[V(3)], &[V(2), V(1), V(3)]),
            ],
        };
        let start = [&[Inst::with(s_mov_b32, &[Reg::M0], &[S(0)])], &interpolation[..]].concat();
        let last = ExportFields { valid_mask: is_old, ..done(ExportTarget::color(0)) };
        let ending = |end: &[Inst]| shade_pixel(chip, &[&start, end].concat());
        assert_eq!(ending(&[export(last, 3)]), Ok(Some(16.5)));
        assert_refused(shade_pixel(chip, &interpolation), "m0");
        assert_refused(ending(&[export(ExportFields { done: false, ..last }, 3)]), "without a `done`");
        assert_refused(
            ending(&[export(ExportFields { target: ExportTarget::color(1), ..last }, 3)]),
            "lacks an export",
        );
        assert_refused(ending(&[set(Reg::EXEC, 0), export(last, 3)]), "killed");
    }
}

#[test]
fn gfx1030_must_find_its_scratch_memory() {
    let set_half = |high: usize| Inst { imm: FLAT_SCRATCH[high], ..Inst::with(s_setreg_b32, &[], &[S(high as u16)]) };
    let code = [
        Inst::with(s_add_u32, &[S(0)], &[S(0), S(2)]),
        Inst::with(s_addc_u32, &[S(1)], &[S(1), Reg::ZERO]),
        set_half(0),
        set_half(1),
        Inst::with(scratch_load_b32, &[V(2)], &[Reg::NULL]),
    ];
    let run = |code: &[Inst]| {
        let mut kernel = kernel_for(Chip::Gfx1030, 32, code);
        (kernel.launch.user_sgprs, kernel.launch.scratch_bytes) = (tepui_rdna::object::SCRATCH_POINTER.to_vec(), 4);
        emulator::run(&kernel, &mut Dispatch { workgroups: [1; 3], ..Dispatch::default() })
    };
    assert!(run(&code).is_ok());
    (0..4).for_each(|index| assert_refused(run(&without(&code, index)), "FLAT_SCRATCH"));
}
