//! Times the front end, each system and each back end, and counts their allocations. For a corpus, use `tepui profile`.

mod systems;

use std::cell::RefCell;
use std::fmt;
use std::sync::LazyLock;

use divan::counter::BytesCount;
use divan::{AllocProfiler, Bencher};
use tepui::{BACKEND, Compiler, Config, Goal, Options, Schedule, Target};
use tepui_runners::random::Recipe;

/// Shows that a warm compiler hardly allocates.
#[global_allocator]
static ALLOCATOR: AllocProfiler = AllocProfiler::system();

const SOFTMAX: &[u8] = include_bytes!("../../examples/softmax.comp.spv");

/// Three small shaders, and then the module that `TEPUI_BENCH` names, or else the largest of some random ones.
static INPUTS: LazyLock<[(&str, Vec<u8>); 4]> = LazyLock::new(|| {
    let random = || (0..200).map(|seed| Recipe::new(seed, 32).generate().spirv).max_by_key(Vec::len).expect("a module");
    let read = |path| std::fs::read(path).expect("TEPUI_BENCH names a file");
    [
        ("softmax.comp", SOFTMAX.into()),
        ("skinned.vert", include_bytes!("../../examples/skinned.vert.spv").into()),
        ("lit.frag", include_bytes!("../../examples/lit.frag.spv").into()),
        ("large", std::env::var_os("TEPUI_BENCH").map_or_else(random, read)),
    ]
});

fn main() {
    divan::main();
}

/// The end of a schedule, on one input.
struct Case {
    name: String,
    config: Config,
    /// How many stages come before those that are timed.
    untimed: usize,
    spirv: &'static [u8],
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Case {
    /// Whether a timed system changes anything. There is no answer if none runs, or if the compile fails.
    fn try_out(&self) -> Option<bool> {
        let (mut compiler, mut changes) = (self.config.compiler().ok()?, None);
        compiler.run_up_to(self.spirv, &Options::default(), self.untimed).ok()?;
        let outcome = compiler.run_rest(|step| {
            changes = changes.max(Some(step.report.progress));
            Ok(())
        });
        outcome.ok().and(changes)
    }

    /// A sample must be one run, as each uses up the state that was made for it.
    fn time(&self, bencher: Bencher) {
        let (compiler, options) = (RefCell::new(self.config.compiler().unwrap()), Options::default());
        compiler.borrow_mut().run(self.spirv, &options, Goal::Code, |_| Ok(())).unwrap();
        bencher
            .counter(BytesCount::of_slice(self.spirv))
            .with_inputs(|| compiler.borrow_mut().run_up_to(self.spirv, &options, self.untimed).unwrap())
            .bench_local_values(|()| compiler.borrow_mut().run_rest(|_| Ok(())).unwrap());
    }
}

/// For each target and each input that it takes. `cut` may shorten the schedule, and says how many stages are untimed.
fn cases(targets: &[Target], cut: impl Fn(&mut Schedule) -> usize) -> Vec<Case> {
    let case = |target, (input, spirv): &'static (&str, Vec<u8>)| {
        let mut schedule = Config::new(target).schedule().clone();
        let untimed = cut(&mut schedule);
        let config = Config::of_target(target, schedule);
        Case { name: format!("{} {input}", config.backend_name()), config, untimed, spirv }
    };
    let all = targets.iter().flat_map(|&target| INPUTS.iter().map(move |input| (target, input)));
    all.map(|(target, input)| case(target, input)).filter(|case| case.try_out().is_some()).collect()
}

fn stages_before_the_backend(schedule: &mut Schedule) -> usize {
    schedule.stages.iter().take_while(|stage| stage.name != BACKEND).count()
}

/// For SPIR-V, the module is read verbatim.
#[divan::bench(sample_size = 1, args = cases(&[Target::Gfx1100, Target::Spirv], |schedule| {
    schedule.stages.truncate(1);
    0
}))]
fn front_end(bencher: Bencher, case: &Case) {
    case.time(bencher);
}

#[divan::bench(sample_size = 1, args = cases(Target::ALL, stages_before_the_backend))]
fn back_end(bencher: Bencher, case: &Case) {
    case.time(bencher);
}

#[divan::bench(sample_size = 1, args = cases(Target::ALL, |_| 0))]
fn whole(bencher: Bencher, case: &Case) {
    case.time(bencher);
}

#[divan::bench(sample_size = 1, args = systems::cases())]
fn system(bencher: Bencher, case: &Case) {
    case.time(bencher);
}

/// What the first shader on a thread costs.
#[divan::bench]
fn whole_with_a_new_compiler() -> u32 {
    Compiler::new(Target::Gfx1100).compile(SOFTMAX, &Options::default()).unwrap().code_words
}
