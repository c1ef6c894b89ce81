//! ACO's code for whole graphics pipelines, linked and with their real state, on the scripts that draw.

use tepui_core::shader::Stage;
use tepui_rdna::kernel::{Chip, Kernel};
use tepui_runners::device::{Device, Pipeline, Stop};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::draw::{self, Draw, GraphicsPipeline};
use tepui_runners::{emulator, vulkan};

use crate::radv::with_radv;
use crate::scripts::{is_excused, scripts, tools};
use crate::violation;

/// Set in the process that has RADV as its Vulkan driver.
const CHIP: &str = "TEPUI_ACO_CHIP";

struct Aco {
    driver: vulkan::Driver,
    chip: Chip,
    /// RADV frees its memory for code along with the last pipeline, and the stand-in for a GPU never gets that back.
    last: Option<vulkan::Cached>,
}

impl Aco {
    fn compile(&mut self, pipeline: &GraphicsPipeline, resources: &Dispatch) -> Result<Vec<Kernel>, Stop> {
        emulator::check_formats(self.chip, resources)?;
        let kernels = self.last.insert(self.driver.compile(pipeline, resources)?).radv_kernels(self.chip)?;
        kernels.iter().find_map(violation).map_or(Ok(kernels), |violation| Err(Stop::fail(violation)))
    }
}

impl Device for Aco {
    fn run(&mut self, pipeline: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        let shaders = vec![(Stage::Compute, pipeline.clone())];
        let kernels = self.compile(&GraphicsPipeline { shaders, ..GraphicsPipeline::default() }, dispatch)?;
        emulator::run(&kernels[0], dispatch).map(drop).map_err(Stop::fail)
    }

    fn draw(&mut self, pipeline: &GraphicsPipeline, draw: &Draw, resources: &mut Dispatch) -> Result<(), Stop> {
        if pipeline.shaders.iter().any(|(stage, _)| !matches!(stage, Stage::Vertex | Stage::Fragment)) {
            return Err(Stop::unsupported("other stages"));
        }
        let kernels = self.compile(pipeline, resources)?;
        let shaders = emulator::Shaders::new(&kernels[0], kernels.get(1), emulator::Options::default());
        draw::run(&mut shaders.map_err(Stop::fail)?, &pipeline.state, draw, resources)
    }
}

/// Runs nothing, and notes whether a script needs more than the other test's compute shaders and buffers.
struct Survey(bool);

impl Device for Survey {
    fn run(&mut self, _: &Pipeline, dispatch: &mut Dispatch) -> Result<(), Stop> {
        self.0 |= !dispatch.images.is_empty();
        Ok(())
    }

    fn draw(&mut self, _: &GraphicsPipeline, _: &Draw, _: &mut Dispatch) -> Result<(), Stop> {
        self.0 = true;
        Err(Stop::unsupported("drawing"))
    }
}

#[test]
#[ignore = "needs RADV, glslang, SPIRV-Tools and the scripts"]
fn acos_code_draws_the_scripts() {
    let Some(chip) = Chip::ALL.into_iter().find(|chip| std::env::var(CHIP).is_ok_and(|name| name == chip.name()))
    else {
        for chip in Chip::ALL {
            let mut command = with_radv(chip);
            command.arg(std::env::current_exe().unwrap()).args([
                "--ignored",
                "--nocapture",
                "acos_code_draws_the_scripts",
            ]);
            // Culling would drop the emulator's made-up primitives.
            assert!(command.env(CHIP, chip.name()).env("RADV_DEBUG", "nonggc").status().unwrap().success(), "{chip:?}");
        }
        return;
    };
    let mut device = Aco { driver: vulkan::Driver::open().unwrap(), chip, last: None };
    let (mut passes, mut failures) = (0, Vec::new());
    for (path, script) in scripts().iter().filter(|(path, _)| !is_excused(path)) {
        let mut survey = Survey(false);
        _ = script.run(&mut survey, &tools());
        match survey.0.then(|| script.run(&mut device, &tools())) {
            Some(Ok(())) => passes += 1,
            Some(Err(Stop::Fail(reason))) => {
                println!("FAIL {}", failures.push_mut(format!("{}: {reason}", path.display())))
            }
            Some(Err(Stop::Skip(reason))) => println!("skipped {}: {reason}", path.display()),
            None => {}
        }
    }
    println!("{chip:?}: {passes} scripts pass");
    assert!(passes >= 218 && failures.is_empty(), "{} fail", failures.len());
}
