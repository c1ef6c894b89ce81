//! The figures of `docs/embedding.md`. It needs llama.cpp's kernels, and for `c` the installed C library:
//!
//!     TEPUI_C_LIBRARY=PREFIX/lib/libtepui.so cargo bench --bench embedding [-- threads memory huge c command specialise]

#[path = "../tests/ggml/mod.rs"]
mod ggml;

use std::ffi::{c_char, c_void};
use std::process::{Command, Stdio};
use std::ptr::{null, null_mut};
use std::time::Instant;

use cpu_time::ThreadTime;
use tepui::{Compiler, Config, Input, Options, Pool, SpecValue, Target};

type Job = (String, Vec<u8>, Options);
type Measure = fn(&[Job]);

const MEASURES: [(&str, Measure); 6] = [
    ("threads", threads),
    ("memory", memory),
    ("huge", huge),
    ("c", through_c),
    ("command", command),
    ("specialise", specialise),
];
const TARGET: Target = Target::Gfx1100;
const ROUNDS: usize = 9;

fn main() {
    let asked: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if std::env::var_os("TEPUI_GGML").is_none() {
        return println!("These benchmarks need llama.cpp's kernels: set TEPUI_GGML and TEPUI_SHARED.");
    }
    let jobs = ggml::ggml_pipelines();
    if asked == ["worker"] {
        return worker(&jobs);
    }
    for (_, measure) in MEASURES.iter().filter(|(name, _)| asked.is_empty() || asked.iter().any(|it| it == name)) {
        measure(&jobs);
    }
}

/// In microseconds of this thread.
fn cpu_time<T>(work: impl FnOnce() -> T) -> f64 {
    let start = ThreadTime::now();
    drop(std::hint::black_box(work()));
    start.elapsed().as_secs_f64() * 1e6
}

/// The least time of each way, which take turns.
fn least<const N: usize>(mut time: impl FnMut(usize) -> f64) -> [f64; N] {
    (0..ROUNDS).fold([f64::MAX; N], |least, _| std::array::from_fn(|way| least[way].min(time(way))))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The first way's time over the second's.
fn compare(times: &[[f64; 2]]) -> String {
    let [first, second] = [0, 1].map(|way| times.iter().map(|it| it[way]).sum::<f64>());
    let middle = median(times.iter().map(|[first, second]| first / second).collect());
    format!("{:.3} in total ({first:.0} us to {second:.0}), median {middle:.3}", first / second)
}

/// Prepares to time batches on this many threads, in seconds.
fn batches(jobs: &[Job], threads: usize) -> impl Fn() -> f64 {
    let batch: Vec<_> =
        jobs.iter().cycle().take(4 * jobs.len()).map(|(_, spirv, it)| (Input::from(spirv), it)).collect();
    let pool = Pool::new(Config::new(TARGET)).unwrap();
    let threads = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    move || {
        let start = Instant::now();
        assert!(threads.install(|| pool.build_all(&batch, None)).iter().all(Result::is_ok));
        start.elapsed().as_secs_f64()
    }
}

fn worker(jobs: &[Job]) {
    let batch = batches(jobs, 1);
    println!("{}", median((0..ROUNDS).map(|_| batch()).collect()));
}

fn threads(jobs: &[Job]) {
    let ways = [1, 2].map(|threads| batches(jobs, threads));
    let rounds: Vec<_> = (0..ROUNDS).map(|_| ways.each_ref().map(|batch| batch())).collect();
    let [one, two] = [0, 1].map(|way| median(rounds.iter().map(|round| round[way]).collect()));
    let start = || Command::new(std::env::current_exe().unwrap()).arg("worker").stdout(Stdio::piped()).spawn().unwrap();
    let printed = [start(), start()].map(|it| String::from_utf8(it.wait_with_output().unwrap().stdout).unwrap());
    let processes: f64 = printed.iter().map(|time| one / time.trim().parse::<f64>().unwrap()).sum();
    println!("threads: two give {:.2} times one's throughput, and two processes {processes:.2}", one / two);
}

fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

fn memory(jobs: &[Job]) {
    let (mut compiler, mut jobs) = (Compiler::new(TARGET), jobs.iter().cycle());
    let resident = [1000, 9000, 90_000].map(|count| {
        jobs.by_ref().take(count).for_each(|(_, spirv, options)| drop(compiler.build(spirv, options).unwrap()));
        resident_kib()
    });
    println!("memory: {resident:?} KiB resident after 1,000, 10,000 and 100,000 compiles");
}

fn huge(jobs: &[Job]) {
    let mut small: Vec<_> = jobs.iter().collect();
    small.sort_by_key(|(_, spirv, _)| spirv.len());
    small.truncate(100);
    // The first is too small to be shed, and the second has a million instructions.
    for steps in [3000, 200_000] {
        let mut text = "shader compute\nvar @out: storage {[u32 stride=4] offset=0} binding=0\n".to_owned();
        text.extend((0..steps / 10).map(|step| format!("var @v{step}: function [u32; {}]\n", step + 1)));
        text += "fn main {\n%out = deref_struct @out, member=0\n";
        text.extend((0..steps).map(|n| {
            let load = format!("%p{n} = deref_array %out, {n}\n%a{n}: b32 = load_deref %p{n}\n");
            format!("{load}%b{n}: b32 = imul %a{n}, %a{n}\n%c{n}: b32 = xor %b{n}, {n}\nstore_deref %p{n}, %c{n}\n")
        }));
        let mut compilers = [TARGET; 2].map(Compiler::new);
        compilers[0].build(&(text + "}"), &Options::default()).unwrap();
        let time = |(_, spirv, options): &&Job| least(|way| cpu_time(|| compilers[way].build(spirv, options)));
        let times: Vec<_> = small.iter().map(time).collect();
        println!("huge: after {} instructions, the time of small shaders is {}", 5 * steps, compare(&times));
    }
}

/// `TepuiRequest`.
#[repr(C)]
struct Request {
    bytes: *const u8,
    size: usize,
    module_and_entry: [usize; 2],
    stage: u32,
    subgroup_size: u32,
    spec_values: *const Value,
    spec_value_count: usize,
    robust: bool,
    state: usize,
}

#[repr(C)]
struct Value(u32, u64);

#[allow(unsafe_code, reason = "it calls a foreign interface")]
fn through_c(jobs: &[Job]) {
    type Handle = *mut c_void;
    type Create = unsafe extern "C" fn(*const c_char, *const c_char, *mut Handle, Handle) -> u32;
    type Compile = unsafe extern "C" fn(Handle, *const Request, Handle, *mut Handle, Handle) -> u32;
    let Some(path) = std::env::var_os("TEPUI_C_LIBRARY") else { return println!("c: TEPUI_C_LIBRARY is not set") };
    let library = unsafe { libloading::Library::new(path) }.unwrap();
    let create = *unsafe { library.get::<Create>(b"tepui_compiler_create") }.unwrap();
    let compile = *unsafe { library.get::<Compile>(b"tepui_compile") }.unwrap();
    let destroy = *unsafe { library.get::<unsafe extern "C" fn(Handle)>(b"tepui_result_destroy") }.unwrap();
    let (mut handle, mut compiler) = (null_mut(), Compiler::new(TARGET));
    assert_eq!(unsafe { create(c"gfx1100".as_ptr(), null(), &mut handle, null_mut()) }, 0);
    let time = |(_, spirv, options): &Job| {
        let value = |&(id, value)| if let SpecValue::Bits(bits) = value { Value(id, bits) } else { unreachable!() };
        let values: Vec<_> = options.spec_values.iter().map(value).collect();
        let (bytes, size, subgroup_size) = (spirv.as_ptr(), spirv.len(), options.subgroup_size);
        let (spec_values, spec_value_count) = (values.as_ptr(), values.len());
        let request =
            Request { bytes, size, subgroup_size, spec_values, spec_value_count, ..unsafe { std::mem::zeroed() } };
        let in_c = || unsafe {
            let mut result = null_mut();
            assert_eq!(compile(handle, &request, null_mut(), &mut result, null_mut()), 0);
            destroy(result);
        };
        least(|way| if way == 0 { cpu_time(in_c) } else { cpu_time(|| compiler.build(spirv, options).unwrap()) })
    };
    println!("c: its time over that of `build` is {}", compare(&jobs.iter().map(time).collect::<Vec<_>>()));
    let time = |(_, spirv, options): &Job| {
        least(|way| match way {
            0 => cpu_time(|| compiler.build(spirv, options).unwrap()),
            _ => cpu_time(|| compiler.compile(spirv, options).is_ok()),
        })
    };
    println!(
        "c: the time of `build` over that of `compile` is {}",
        compare(&jobs.iter().map(time).collect::<Vec<_>>())
    );
}

fn command(_: &[Job]) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tepui"));
    command.args(["compile", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/softmax.comp.spv"), "-o"]);
    // Cargo's folders on that path would slow the loader.
    command.arg(folder.path().join("softmax.o")).stdout(Stdio::null()).env_remove("LD_LIBRARY_PATH");
    let time = |_| {
        let start = Instant::now();
        assert!(command.status().unwrap().success());
        start.elapsed().as_secs_f64() * 1e3
    };
    println!("command: a median of {:.2} ms from start to exit", median((0..500).map(time).collect()));
}

fn specialise(jobs: &[Job]) {
    let mut compiler = Compiler::new(TARGET);
    for (set, prefix) in [("attention", "flash_attn"), ("all", "")] {
        let (mut times, mut reads) = (Vec::new(), Vec::new());
        for (_, spirv, options) in jobs.iter().filter(|(name, ..)| name.starts_with(prefix)) {
            let module = compiler.read(spirv, options).unwrap();
            let [late, anew, read] = least(|way| match way {
                0 => cpu_time(|| compiler.build(&module, options).unwrap()),
                1 => cpu_time(|| compiler.build(spirv, options).unwrap()),
                _ => cpu_time(|| compiler.read(spirv, options).unwrap()),
            });
            times.push([late, anew]);
            reads.push([read, anew]);
        }
        println!("specialise, {set}: its time over that of a compile anew is {}", compare(&times));
        println!("specialise, {set}: that of reading is {}", compare(&reads));
    }
}
