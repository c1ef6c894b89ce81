//! Calibration on a second compiler: clang's code for `kernels.c` must give what the same source gives on the host.

use std::fs::File;
use std::process::Command;

use tepui_rdna::check::{self, Problem};
use tepui_rdna::kernel::{Binding, DescriptorKind};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::{emulator, load};

const INVOCATIONS: usize = 256;
const CASES: usize = 12;

fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
#[ignore = "needs clang-19 and lld-19"]
fn clangs_code_agrees_with_the_host() {
    let folder = tempfile::tempdir().unwrap();
    let [inputs, host, object] = ["inputs", "host", "object"].map(|name| folder.path().join(name));
    let clang = |options: &str, result| {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/emulator/kernels.c");
        let common = ["-w", "-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing", source, "-o"];
        output(Command::new("clang-19").args(options.split_whitespace()).args(common).arg(result))
    };
    let mut memory = vec![0; 4 * INVOCATIONS * (4 + 2 * CASES + 8)];
    fastrand::Rng::with_seed(0).fill(&mut memory);
    std::fs::write(&inputs, &memory).unwrap();
    clang("-O1 -Xclang -ffloat16-excess-precision=none -Wl,--no-as-needed -lm", &host);
    let expected = output(Command::new(&host).stdin(File::open(&inputs).unwrap()));
    assert_ne!(expected[memory.len() - 4..], memory[memory.len() - 4..], "the last case wrote nothing");

    for options in ["-O1", "-O3", "-Os -mwavefrontsize64", "-O3 -mwavefrontsize64"] {
        let target = "-x cl -cl-std=CL2.0 -cl-kernel-arg-info -target amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib";
        clang(&format!("{target} {options}"), &object);
        let mut kernel = load::code_object(&std::fs::read(&object).unwrap()).unwrap();
        kernel.launch.bindings =
            vec![Binding { set: 0, binding: 0, kind: DescriptorKind::Buffer, offset: 0, stride: 16, count: 1 }];
        if let Err(violation) = check::kernel(&kernel) {
            // LLVM 19 predates this variant of the hazard.
            let is_excused = matches!(violation.problem(), Some(Problem::MaskWrite { by_vector: true, .. }));
            assert!(is_excused, "{options}: {violation}");
        }

        let mut dispatch = Dispatch { workgroups: [2, 1, 1], ..Dispatch::default() };
        dispatch.add_buffer(0, 0, 0, &memory);
        emulator::run(&kernel, &mut dispatch).unwrap_or_else(|error| panic!("{options}: {error}"));
        let wrong = dispatch.memory.iter().zip(&expected).position(|(ours, theirs)| ours != theirs);
        assert_eq!(
            wrong.map(|byte| byte / 4 / INVOCATIONS - 4),
            None,
            "{options}: the index of the first wrong result"
        );
    }
}
