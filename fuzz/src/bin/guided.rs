//! A libFuzzer binary for every subject. `TEPUI_FUZZ` names one.
#![no_main]

use std::cell::RefCell;
use std::sync::LazyLock;

use clap::ValueEnum;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use tepui_fuzz::{Harness, Subject, damage};

/// Checking the context takes longer than most inputs do.
const INPUTS_PER_CHECK: u64 = 32;

static SUBJECT: LazyLock<Subject> = LazyLock::new(|| {
    Subject::from_str(&std::env::var("TEPUI_FUZZ").unwrap_or_default(), false).expect("TEPUI_FUZZ names a subject")
});

thread_local! {
    static STATE: RefCell<(Harness, u64)> = RefCell::new((Harness::new(*SUBJECT), 0));
    /// The input that was last damaged, for the next to borrow from.
    static PREVIOUS: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

fuzz_target!(|input: &[u8]| STATE.with_borrow_mut(|(harness, inputs)| {
    harness.run(input).expect("no internal error");
    *inputs += 1;
    if inputs.is_multiple_of(INPUTS_PER_CHECK) {
        harness.check_context().expect("a sound context");
    }
}));

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    // libFuzzer's own changes would only spoil the binary form's checksum.
    if random.u8(..4) == 0 && *SUBJECT != Subject::Binary {
        return fuzzer_mutate(data, size, most);
    }
    let damaged = PREVIOUS.with_borrow(|other| damage(*SUBJECT, &data[..size], other, &mut random));
    if random.u8(..8) == 0 {
        PREVIOUS.set(data[..size].to_vec());
    }
    let size = damaged.len().min(most);
    data[..size].copy_from_slice(&damaged[..size]);
    size
});
