//! Calibration: what ACO compiles must decode, pass the checkers and compute the recorded results.
//!
//! `TEPUI_SHARED` names the folder that holds `conformance/` and `peers/`, and `TEPUI_GGML` that of ggml's modules.

mod draws;
mod radv;
mod scripts;

use std::time::Instant;

use radv::{compile, folder_from_environment};
use tepui_rdna::check::{self, Problem, Violation};
use tepui_rdna::isa::{Chip, Inst, Opcode, decode_all, encode};
use tepui_rdna::kernel::Kernel;
use tepui_runners::emulator;
use tepui_runners::recorded::Case;

fn recorded_cases() -> Vec<(String, Case)> {
    let folder = folder_from_environment("TEPUI_SHARED").join("conformance/ggml");
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    assert!(paths.len() >= 199);
    paths.iter().map(|path| (path.file_stem().unwrap().display().to_string(), Case::read(path).unwrap())).collect()
}

fn benchmark_pipelines() -> Vec<radv::Pipeline> {
    let list = std::fs::read_to_string(folder_from_environment("TEPUI_SHARED").join("peers/ggml.tsv")).unwrap();
    let pipelines = compile(&list, &folder_from_environment("TEPUI_GGML"), Chip::Gfx1100);
    assert!(pipelines.len() >= 303);
    pipelines
}

/// Two things are excused. ACO's search for partial forwarding passes a loop's header only once, so it misses a first
/// write before the loop that meets a second one from the end of the first iteration. And on gfx1030 it uses the other
/// lanes of a register that is being loaded, which only the emulator can judge.
fn violation(kernel: &Kernel) -> Option<Violation> {
    let violation = check::instructions(kernel).err()?;
    let Violation::Path { cause, at, problem } = &violation else { return Some(violation) };
    let steps = check::steps(kernel).unwrap();
    let mut between = steps.iter().filter(|step| (cause.pc..at.pc).contains(&step.pc));
    let is_excused = match *problem {
        Problem::PartialForwarding(_, second) => cause.pc <= at.pc && !between.any(|step| step.writes(second)),
        Problem::MissingWait(reg) if kernel.launch.chip == Chip::Gfx1030 && reg.is_vgpr() => {
            cause.pc > at.pc || between.any(check::Step::writes_exec)
        }
        _ => false,
    };
    (!is_excused).then_some(violation)
}

fn check_with_launch_rules(radv::Pipeline { row, binary, kernel }: &radv::Pipeline) {
    let (name, launch) = (&row["file"], &kernel.launch);
    assert_eq!(violation(kernel).map(|error| error.to_string()), None, "{name}");
    // RADV reports no more VGPRs than can be named, though whole blocks are set aside.
    let ours = [launch.allocated_vgprs().min(256), launch.lds_bytes, launch.waves_per_simd()];
    let theirs: [u32; 3] = ["vgprs", "lds", "subgroups_per_simd"].map(|column| row[column].parse().unwrap());
    assert_eq!(ours, theirs, "{name}");

    // RADV asks only for the local ids that the shader reads.
    const LOCAL_IDS: u32 = 3 << 11;
    let register = |index: usize| u32::from_le_bytes(binary[44 + 4 * index..][..4].try_into().unwrap());
    let ours = [launch.rsrc1(), launch.rsrc2() | LOCAL_IDS, launch.rsrc3()];
    assert_eq!(ours, [register(0), register(1) | LOCAL_IDS, register(2)], "{name}");
}

fn acos_code_gives_the_recorded_results(chip: Chip, wave_size: u32) {
    let mut cases = recorded_cases();
    cases.retain(|(_, case)| case.valid_at.contains(&wave_size));
    let lines = cases.iter().map(|(_, case)| case.list_line(wave_size));
    let pipelines = compile(&lines.collect::<String>(), &folder_from_environment("TEPUI_GGML"), chip);
    assert_eq!(pipelines.len(), cases.len());

    let start = Instant::now();
    let mut instructions = 0;
    let (mut failures, mut latencies, mut table) = (Vec::new(), Vec::new(), emulator::Statistics::COLUMNS.to_owned());
    for ((name, case), pipeline) in cases.iter().zip(&pipelines) {
        assert_eq!(pipeline.kernel.launch.wave_size, wave_size);
        assert!(case.judge(&case.dispatch.memory).is_err(), "{name} passes without running");
        check_with_launch_rules(pipeline);
        let mut dispatch = case.dispatch.clone();
        match emulator::run(&pipeline.kernel, &mut dispatch) {
            Ok(statistics) => {
                table += &statistics.row(name, wave_size);
                if is_straight(&pipeline.kernel) {
                    let latency: u64 = pipeline.row["latency"].parse().unwrap();
                    latencies.push([latency, statistics.cycles / statistics.waves]);
                }
                instructions += statistics.instructions;
                failures.extend(case.judge(&dispatch.memory).err().map(|error| format!("{name}: {error}")));
            }
            Err(error) => failures.push(format!("{name}: {error}")),
        }
    }
    println!("{chip:?} wave{wave_size}: {} cases, {instructions} instructions in {:.1?}", cases.len(), start.elapsed());
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    std::fs::write(format!("{}/aco-{}-wave{wave_size}.tsv", env!("CARGO_TARGET_TMPDIR"), chip.name()), table).unwrap();

    let correlation = rank_correlation(&latencies);
    println!(
        "{chip:?} wave{wave_size}: {} ranked as by ACO's latency, with a correlation of {correlation:.2}",
        latencies.len()
    );
    assert!(latencies.len() >= 30 && correlation > 0.5);
}

/// Whether the code has no loop, for which ACO's static figure would have to guess a count.
fn is_straight(kernel: &Kernel) -> bool {
    check::steps(kernel)
        .unwrap()
        .iter()
        .enumerate()
        .all(|(index, step)| step.target.is_none_or(|target| target > index))
}

/// Spearman's coefficient.
fn rank_correlation(pairs: &[[u64; 2]]) -> f64 {
    let rank =
        |side: usize, value: u64| pairs.iter().map(|pair| f64::from(pair[side].cmp(&value) as i8) / 2.0).sum::<f64>();
    let ranks: Vec<[f64; 2]> = pairs.iter().map(|pair| [0, 1].map(|side| rank(side, pair[side]))).collect();
    let product = |a: usize, b: usize| ranks.iter().map(|ranks| ranks[a] * ranks[b]).sum::<f64>();
    product(0, 1) / (product(0, 0) * product(1, 1)).sqrt()
}

#[test]
#[ignore = "needs RADV and the recorded dispatches"]
fn acos_wave32_code_gives_the_recorded_results() {
    Chip::ALL.into_iter().for_each(|chip| acos_code_gives_the_recorded_results(chip, 32));
}

#[test]
#[ignore = "needs RADV and the recorded dispatches"]
fn acos_wave64_code_gives_the_recorded_results() {
    Chip::ALL.into_iter().for_each(|chip| acos_code_gives_the_recorded_results(chip, 64));
}

#[test]
#[ignore = "needs RADV and the benchmark pipelines"]
fn the_benchmark_pipelines_pass_the_checkers_and_agree_with_our_launch_rules() {
    benchmark_pipelines().iter().for_each(check_with_launch_rules);
}

/// The checkers are not merely silent: they ask for nearly every wait that ACO found necessary.
#[test]
#[ignore = "needs RADV and the benchmark pipelines"]
fn the_checkers_notice_a_wait_taken_out_of_acos_code() {
    let mut nop = Vec::new();
    encode(&Inst::new(Opcode::s_nop), Chip::Gfx1100, &mut nop);
    let pipelines = benchmark_pipelines();
    for (op, least_percent) in [(Opcode::s_waitcnt, 90), (Opcode::s_waitcnt_depctr, 95)] {
        let (mut removed, mut caught) = (0, 0);
        for radv::Pipeline { kernel, .. } in pipelines.iter().filter(|it| it.kernel.instructions < 1000) {
            let code = decode_all(&kernel.words[..kernel.code_words as usize], Chip::Gfx1100).unwrap();
            for (position, _) in code.iter().filter(|(_, decoded)| decoded.inst.op == op) {
                let mut broken = kernel.clone();
                broken.words[*position as usize] = nop[0];
                removed += 1;
                caught += usize::from(check::instructions(&broken).is_err());
            }
        }
        println!("{op:?}: {caught} of {removed} removals caught");
        assert!(removed > 100 && caught * 100 >= removed * least_percent);
    }
}
