//! Member masks, limits and refusals of the PTX back end.

use std::fmt::Write;

use tepui::{Compiler, Options, Target};
use tepui_runners::dispatch::Dispatch;

use crate::Machine;

fn compile(text: &str) -> tepui::Result<tepui::ptx::Kernel> {
    Compiler::new(Target::Ptx).compile_ptx(text.as_bytes(), &Options::default()).cloned()
}

/// Nests ifs, loops and blocks, with breaks to any of them. Each lane hashes the lanes that it meets on its way.
struct Maze {
    random: fastrand::Rng,
    text: String,
    labels: Vec<u32>,
    next: u32,
}

impl Maze {
    fn name(&mut self) -> u32 {
        self.next += 1;
        self.next
    }

    /// It differs between lanes and between iterations, or else it is the same for the workgroup.
    fn condition(&mut self) -> String {
        let (n, bits) = (self.name(), self.random.u32(1..8) << self.random.u32(4..24));
        let source = if self.random.u8(..4) == 0 { "iadd %pushed, 0" } else { "load_buffer %data, %own, align=4" };
        writeln!(self.text, "%h{n}: b32 = {source}\n%b{n}: b32 = and %h{n}, {bits}\n%c{n}: bool = ieq %b{n}, 0")
            .unwrap();
        format!("%c{n}")
    }

    fn region(&mut self, depth: u32) {
        for _ in 0..self.random.u32(1..4) {
            let n = self.name();
            match self.random.u32(..if depth < 4 { 8 } else { 4 }) {
                0 | 1 => {
                    let seen = if self.random.bool() { "ballot true" } else { "iadd 7u64, 0u64" };
                    let text = format!(
                        "%m{n}: b64 = {seen}\n%l{n}: b32 = u2u32 %m{n}\n%o{n}: b32 = load_buffer %data, %own, align=4
                         %x{n}: b32 = xor %o{n}, %l{n}\n%y{n}: b32 = imul %x{n}, 0x9e3779b1\n%z{n}: b32 = iadd %y{n}, %id
                         store_buffer %data, %own, %z{n}, align=4\n"
                    );
                    self.text.push_str(&text);
                }
                2 | 3 => {
                    if let Some(&target) = self.random.choice(&self.labels) {
                        let condition = self.condition();
                        writeln!(self.text, "break {condition}, target=^l{target}").unwrap();
                    }
                }
                4 | 5 => {
                    let condition = self.condition();
                    self.nested(&format!("if {condition}"), None, depth, "else");
                    self.nested("", None, depth, "end_if");
                }
                6 => self.nested(&format!("^l{n} = block"), Some(n), depth, "end_block"),
                _ => {
                    let start = format!(
                        "^l{n} = loop 0\n%i{n}: b32 = phi\n%d{n}: bool = uge %i{n}, %turns\nbreak %d{n}, target=^l{n}"
                    );
                    self.nested(&start, Some(n), depth, &format!("%n{n}: b32 = iadd %i{n}, 1\nend_loop %n{n}"));
                }
            }
        }
    }

    fn nested(&mut self, start: &str, label: Option<u32>, depth: u32, end: &str) {
        writeln!(self.text, "{start}").unwrap();
        let outer = self.labels.len();
        self.labels.extend(label);
        self.region(depth + 1);
        self.labels.truncate(outer);
        writeln!(self.text, "{end}").unwrap();
    }
}

pub fn check_mazes(machine: Machine, count: u64) {
    for seed in 0..count {
        let mut maze =
            Maze { random: fastrand::Rng::with_seed(seed), text: String::new(), labels: Vec::new(), next: 0 };
        maze.nested("^l0 = block", Some(0), 0, "end_block");
        let (width, height) = [(20, 1), (32, 1), (8, 6), (32, 2)][seed as usize % 4];
        let text = format!(
            "shader compute workgroup=({width}, {height}, 1) push_constants=4
             var @data: storage {{[u32 stride=4] offset=0}} set=0 binding=0
             fn main {{
               %data: b32 = resource 0, set=0 binding=0
               %pushed: b32 = load_push_constant 0, align=4
               %turns: b32 = and %pushed, 3
               %x: b32 = system_value value=local_invocation_id largest=31
               %y: b32 = system_value value=local_invocation_id component=1 largest=7
               %row: b32 = imul %y, {width}
               %id: b32 = iadd %row, %x
               %own: b32 = shl %id, 2
               {}
             }}",
            maze.text
        );
        let push_constants = (maze.random.u32(..) | 2).to_le_bytes().into();
        let mut dispatch = Dispatch { workgroups: [1; 3], push_constants, ..Dispatch::default() };
        dispatch.add_buffer(0, 0, 0, &[0; 256].map(|_| maze.random.u8(..)));
        let [expected, actual] = machine.run(&text, &dispatch);
        assert!(expected == actual, "seed {seed}\n{text}");
    }
}

#[test]
fn member_masks_follow_maximal_reconvergence() {
    check_mazes(Machine::Ptx, 400);
}

#[test]
fn an_offset_may_be_negative_without_its_constant_part() {
    let text = "shader compute workgroup=(1, 1, 1) push_constants=4 shared=64 scratch=64
                var @data: storage {[u32 stride=4] offset=0} set=0 binding=0
                fn main {
                  %data: b32 = resource 0, set=0 binding=0
                  %pushed: b32 = load_push_constant 0, align=4
                  %near: b32 = iadd %pushed, 40
                  store_shared %near, 5, align=4
                  store_scratch %near, 6, align=4
                  %five: b32 = load_shared 8, align=4
                  %six: b32 = load_scratch 8, align=4
                  %product: b32 = imul %five, %six
                  store_buffer %data, %near, %product, align=4
                }";
    let push_constants = (-32i32).to_le_bytes().into();
    let mut dispatch = Dispatch { workgroups: [1; 3], push_constants, ..Dispatch::default() };
    dispatch.add_buffer(0, 0, 0, &[0; 16]);
    assert_eq!(Machine::Ptx.run(text, &dispatch).map(|memory| memory[8]), [30, 30]);
}

#[test]
fn barriers_have_fences_only_for_scopes_wider_than_their_own() {
    let both = "semantics=acquire|release";
    for (fields, expected) in [
        (format!("execution=workgroup memory=workgroup {both} modes=shared|storage"), &["bar.sync 0"][..]),
        (format!("execution=workgroup memory=device {both} modes=shared"), &["bar.sync 0"]),
        (
            "execution=workgroup memory=device semantics=release modes=storage".into(),
            &["fence.acq_rel.gpu", "bar.sync 0"],
        ),
        (
            "execution=subgroup memory=workgroup semantics=acquire modes=shared".into(),
            &["bar.warp.sync -1", "fence.acq_rel.cta"],
        ),
        (format!("memory=subgroup {both} modes=shared"), &["fence.acq_rel.cta"]),
        (format!("memory=device {both} modes=global"), &["fence.acq_rel.gpu"]),
    ] {
        let kernel =
            compile(&format!("shader compute workgroup=(64, 1, 1)\nfn main {{\nbarrier {fields}\n}}")).unwrap();
        let lines = kernel.text.lines().map(|line| line.trim().trim_end_matches(';'));
        assert_eq!(Vec::from_iter(lines.filter(|line| line.starts_with("bar") || line.starts_with("fence"))), expected);
    }
}

#[test]
fn shared_memory_past_48_kib_is_asked_for_at_the_launch() {
    for (bytes, dynamic) in [(49152, 0), (49156, 49156)] {
        let text =
            format!("shader compute workgroup=(1, 1, 1) shared={bytes}\nfn main {{\nstore_shared 0, 1, align=4\n}}");
        let kernel = compile(&text).unwrap();
        assert_eq!((kernel.launch.dynamic_shared_bytes(), kernel.text.contains(".extern")), (dynamic, dynamic != 0));
    }
}

#[test]
fn what_ptx_lacks_is_refused_by_name() {
    const ONE: &str = "shader compute workgroup=(1, 1, 1)";
    let image = "var @image: image image(dim=2d texel=f32 format=rgba8) set=0 binding=0";
    let many = "var @many: storage [{u32 offset=0}; 300] set=0 binding=0";
    for (head, body, message) in [
        (format!("{ONE}\n{image}"), "store_image_deref @image, (0, 0), (0, 0, 0, 0)", "unsupported: images on PTX"),
        ("shader vertex".into(), "", "unsupported: vertex shaders on PTX"),
        (format!("{ONE} subgroup=64"), "", "unsupported: subgroup size 64; PTX has 32"),
        (format!("{ONE} flush_denormals=16"), "", "unsupported: flushing 16- or 64-bit denormals on PTX"),
        ("shader compute workgroup=(1, 1, 65)".into(), "", "too large: PTX allows 64 invocations along z, not 65"),
        (format!("{ONE} shared=300000"), "", "too large: PTX allows 232448 bytes of shared memory, not 300000"),
        (format!("{ONE}\n{many}"), "", "too large: PTX allows 4096 bytes of arguments, not 4800"),
    ] {
        assert_eq!(compile(&format!("{head}\nfn main {{\n{body}\n}}")).unwrap_err().to_string(), message);
    }
}

#[test]
fn source_lines_become_directives() {
    let text = "shader compute workgroup=(1, 1, 1) shared=4\nstring 0 = \"d\u{e9}j\u{e0}.comp\"
                fn main {\nstore_shared 0, 1, align=4 file=0 line=12\n}";
    let kernel = compile(text).unwrap();
    assert!(kernel.text.contains(".file 1 \"d_j_.comp\"\n") && kernel.text.contains(".loc 1 12 0\n\tst.shared"));
}

/// The simulator takes forms that the assembler may not.
#[test]
#[ignore = "needs ptxas"]
fn ptxas_accepts_every_op_in_every_float_mode() {
    let machines = [Machine::AssembledPtx];
    crate::ops::check_alu_ops(&machines);
    crate::ops::check_reductions(&machines);
    crate::ops::check_atomics(&machines);
    check_mazes(Machine::AssembledPtx, 20);
    for text in crate::ops::float_shaders() {
        for modes in ["", "flush_denormals=32 round_towards_zero=96"] {
            crate::assemble(&compile(&text.replace("keep_denormals=112", modes)).unwrap());
        }
    }
}
