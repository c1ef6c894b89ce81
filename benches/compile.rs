//! Times the compiler on the examples. For real kernels, use `tepui bench`.

use divan::counter::BytesCount;
use divan::{AllocProfiler, Bencher};
use tepui::{Compiler, Options, Target};

/// Shows that a warm compiler hardly allocates.
#[global_allocator]
static ALLOCATOR: AllocProfiler = AllocProfiler::system();

const SOFTMAX: &[u8] = include_bytes!("../examples/softmax.comp.spv");
const EXAMPLES: [(&str, &[u8]); 3] = [
    ("softmax.comp", SOFTMAX),
    ("skinned.vert", include_bytes!("../examples/skinned.vert.spv")),
    ("lit.frag", include_bytes!("../examples/lit.frag.spv")),
];

fn main() {
    divan::main();
}

fn lower_with(bencher: Bencher, mut compiler: Compiler, name: &str) {
    let (_, spirv) = EXAMPLES.into_iter().find(|&(known, _)| known == name).expect("an example");
    let options = Options::default();
    bencher.counter(BytesCount::of_slice(spirv)).bench_local(|| compiler.lower(spirv, &options).map(drop).unwrap());
}

/// The front end alone.
#[divan::bench(args = EXAMPLES.map(|(name, _)| name))]
fn read(bencher: Bencher, name: &str) {
    let mut schedule = tepui::named_schedule("default", Target::Gfx1100).expect("the default schedule");
    schedule.stages.truncate(1);
    lower_with(bencher, Compiler::with_schedule(Target::Gfx1100, &schedule).unwrap(), name);
}

/// Everything before the back end.
#[divan::bench(args = EXAMPLES.map(|(name, _)| name))]
fn lower(bencher: Bencher, name: &str) {
    lower_with(bencher, Compiler::new(Target::Gfx1100), name);
}

/// From SPIR-V to code, in each wave size.
#[divan::bench(args = [32, 64])]
fn compile(bencher: Bencher, subgroup_size: u32) {
    let (mut compiler, options) = (Compiler::new(Target::Gfx1100), Options { subgroup_size, ..Options::default() });
    bencher.bench_local(|| compiler.compile(SOFTMAX, &options).unwrap().code_words);
}

/// What the first shader on a thread costs.
#[divan::bench]
fn compile_with_a_new_compiler() -> u32 {
    Compiler::new(Target::Gfx1100).compile(SOFTMAX, &Options::default()).unwrap().code_words
}
