//! The generator of random shaders and its reducer.

use std::process::Command;

use rspirv::spirv::Op;
use tepui_runners::random::{Generated, Recipe};

fn count(generated: &Generated, op: Op) -> usize {
    let module = rspirv::dr::load_bytes(&generated.spirv).expect("a module that parses");
    module.all_inst_iter().filter(|instruction| instruction.class.opcode == op).count()
}

fn has_a_switch(generated: &Generated) -> bool {
    count(generated, Op::Switch) > 0
}

#[test]
fn a_seed_decides_the_shader() {
    let [first, again, other] = [1, 1, 2].map(|seed| Recipe::new(seed, 32).generate());
    assert_eq!((&first.spirv, &first.dispatch), (&again.spirv, &again.dispatch));
    assert_ne!(first.spirv, other.spirv);
}

#[test]
fn reducing_keeps_the_failure_and_little_else() {
    let recipe = (0..)
        .map(|seed| Recipe::new(seed, 32))
        .find(|recipe| count(&recipe.generate(), Op::Switch) > 1)
        .expect("no end");
    let loads = count(&recipe.generate(), Op::Load);
    let reduced = recipe.reduce(has_a_switch).generate();
    assert_eq!(count(&reduced, Op::Switch), 1);
    assert!(count(&reduced, Op::Load) < loads / 4);
}

#[test]
#[ignore = "needs spirv-val"]
fn shaders_are_valid() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for seed in 0..200 {
        let recipe = if seed % 20 == 0 { Recipe::new(seed, 32).reduce(has_a_switch) } else { Recipe::new(seed, 32) };
        std::fs::write(&file, recipe.generate().spirv).unwrap();
        let output = Command::new("spirv-val")
            .args(["--target-env", "vulkan1.3", "--uniform-buffer-standard-layout"])
            .arg(file.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "seed {seed}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
