//! Draws that no script makes. The interpreter's results on the front end's IR must be those of lavapipe, which checks
//! the rasteriser and the sampler, and those of our code on both chips, linked and not.

mod interface;
mod scene;
mod state;
mod textures;

use tepui::ir::shader::Snapshot;
use tepui::rdna::check;
use tepui::rdna::kernel::Chip;
use tepui::{Compiler, Linker, Options, Stage, Target, named_schedule};
use tepui_runners::device::{Device, Stop};
use tepui_runners::draw::{self, Shading};
use tepui_runners::{emulator, interp, vulkan};

use crate::{GPUS, is_on_lavapipe, is_within, with_radv};
use scene::Scene;

/// The emulator shares the rasteriser, so only rounding differs. That can tip a comparison or the choice of a texel.
const SLACK: (f32, f32) = (1e-3, 0.01);

impl Scene {
    fn shade_with(&self, shading: &mut dyn Shading) -> Result<Vec<u8>, Stop> {
        let mut resources = self.resources.clone();
        draw::run(shading, &self.pipeline.state, &self.draw, &mut resources).map(|()| resources.memory)
    }

    fn modules(&self) -> [&[u8]; 2] {
        [Stage::Vertex, Stage::Fragment].map(|stage| &self.pipeline.shader(stage).unwrap().spirv[..])
    }

    fn interpret(&self, compiler: &mut Compiler) -> Result<Vec<u8>, Stop> {
        let [vertex, fragment] =
            self.modules().map(|it| compiler.lower(it, &Options::default()).map(|it| Snapshot::new(&it)));
        let (vertex, fragment) = (vertex.map_err(Stop::fail)?, fragment.map_err(Stop::fail)?);
        let options = interp::Options::default();
        self.shade_with(&mut interp::Shaders { vertex: vertex.view(), fragment: Some(fragment.view()), options })
    }

    fn emulate(&self, target: Target, subgroup_size: u32, links: bool) -> Result<Vec<u8>, Stop> {
        let options = Options { subgroup_size, state: self.pipeline.state.formats(), ..Options::default() };
        let compile = || -> tepui::Result<Vec<_>> {
            if !links {
                return self.modules().iter().map(|it| Compiler::new(target).compile(it, &options).cloned()).collect();
            }
            let mut linker = Linker::new(target)?;
            linker.compile(self.modules().map(|it| (it, &options)))?.iter().map(|it| it.kernel().cloned()).collect()
        };
        let kernels = compile().map_err(Stop::fail)?;
        kernels.iter().try_for_each(check::kernel).map_err(Stop::fail)?;
        let shaders = emulator::Shaders::new(&kernels[0], Some(&kernels[1]), emulator::Options::default());
        self.shade_with(&mut shaders.map_err(Stop::fail)?)
    }
}

/// It runs the calling test again, on lavapipe.
fn check_all(test: &str, scenes: fn() -> Vec<Scene>) {
    if !is_on_lavapipe(test) {
        return;
    }
    let (driver, target) = (vulkan::Driver::open().unwrap(), Target::default());
    let mut reader = Compiler::with_schedule(target, &named_schedule("frontend", target).unwrap()).unwrap();
    let (scenes, mut lowerer, mut faults, mut on_lavapipe) = (scenes(), Compiler::new(target), Vec::new(), 0);
    for scene in &scenes {
        let expected = scene.interpret(&mut reader).unwrap_or_else(|stop| panic!("{}: {stop}", scene.name));
        let mut check = |runner: &str, actual: Result<Vec<u8>, Stop>, slack| {
            let outcome = actual.map_err(|stop| stop.to_string()).and_then(|it| scene.compare(&it, &expected, slack));
            faults.extend(outcome.err().map(|fault| format!("{}, {runner}: {fault}", scene.name)));
        };
        check("lowered", scene.interpret(&mut lowerer), SLACK);
        for (target, size, links) in [
            (Target::Gfx1100, 64, false),
            (Target::Gfx1100, 32, true),
            (Target::Gfx1030, 32, false),
            (Target::Gfx1030, 64, true),
        ] {
            check(&format!("{target:?} wave{size}, linked: {links}"), scene.emulate(target, size, links), SLACK);
        }
        let (Some(slack), mut resources) = (scene.slack, scene.resources.clone()) else { continue };
        match driver.runner(driver.subgroup_sizes()).draw(&scene.pipeline, &scene.draw, &mut resources) {
            Err(Stop::Skip(reason)) => println!("{}: {reason}", scene.name),
            outcome => {
                check("lavapipe", outcome.map(|()| resources.memory), slack);
                on_lavapipe += 1;
            }
        }
    }
    println!("{} scenes, {on_lavapipe} of them on lavapipe", scenes.len());
    assert!(faults.is_empty() && 3 * on_lavapipe > 2 * scenes.len(), "{faults:#?}");
}

#[test]
#[ignore = "needs glslang, SPIRV-Tools and lavapipe"]
fn every_kind_of_texture_is_read_alike() {
    check_all("every_kind_of_texture_is_read_alike", textures::scenes);
}

#[test]
#[ignore = "needs glslang, SPIRV-Tools and lavapipe"]
fn every_kind_of_input_and_output_is_alike() {
    check_all("every_kind_of_input_and_output_is_alike", interface::scenes);
}

#[test]
#[ignore = "needs glslang, SPIRV-Tools and lavapipe"]
fn random_state_draws_alike() {
    check_all("random_state_draws_alike", state::scenes);
}

/// The scripts leave out most kinds of sampling, fetching and exporting, so these scenes tie the emulator to ACO too.
#[test]
#[ignore = "needs glslang, SPIRV-Tools and RADV"]
fn acos_code_draws_the_scenes_alike() {
    if !Chip::ALL.into_iter().any(|chip| is_within(with_radv(chip), "acos_code_draws_the_scenes_alike")) {
        return;
    }
    let chip = Chip::ALL[GPUS.iter().position(|gpu| std::env::var("GPU").is_ok_and(|it| it == *gpu)).unwrap()];
    let (driver, mut lowerer) = (vulkan::Driver::open().unwrap(), Compiler::new(Target::default()));
    let (mut pipelines, mut passes, mut faults) = (Vec::new(), 0, Vec::new());
    // The emulator lacks the instructions with which ACO interpolates halves.
    for scene in textures::scenes().iter().chain(&interface::scenes()).filter(|scene| scene.name != "widths") {
        // ACO drops the sign of an explicit gradient along a cube's major axis, which changes some levels.
        let slack = if scene.name.starts_with("Cube") && scene.name.ends_with(" 1") { (SLACK.0, 0.15) } else { SLACK };
        let mut run = || {
            let kernels = pipelines.push_mut(driver.compile(&scene.pipeline, &scene.resources)?).radv_kernels(chip)?;
            let shaders = emulator::Shaders::new(&kernels[0], kernels.get(1), emulator::Options::default());
            let actual = scene.shade_with(&mut shaders.map_err(Stop::fail)?)?;
            scene.compare(&actual, &scene.interpret(&mut lowerer)?, slack).map_err(Stop::Fail)
        };
        match run() {
            Ok(()) => passes += 1,
            Err(Stop::Skip(reason)) => println!("{}: {reason}", scene.name),
            Err(Stop::Fail(reason)) => faults.push(format!("{}: {reason}", scene.name)),
        }
    }
    println!("{chip:?}: {passes} scenes");
    assert!(faults.is_empty() && passes >= 86, "{faults:#?}");
}
