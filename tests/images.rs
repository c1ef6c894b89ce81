//! Images through the back end, with no outside tool: the emulator must leave what the interpreter does.

use bevy_ecs::prelude::*;
use tepui::Schedule;
use tepui_core::schedule::Runner;
use tepui_core::shader::{Dim, Shader, ShaderView};
use tepui_core::{Result, text};
use tepui_runners::dispatch::{Dispatch, Grid};
use tepui_runners::texel::Format;
use tepui_runners::{emulator, interp};

/// The coordinates run past the end of each image, and the lanes differ in which of the `layers` they use.
const SHADER: &str = "shader compute workgroup=(16, 1, 1) subgroup=WAVE
var @data: storage {[u32x4 stride=16] offset=0} set=0 binding=0
var @layers: image [image(dim=2d texel=f32 format=rgba8 arrayed); 2] set=0 binding=1
var @texels: image image(dim=buffer texel=f32 format=rg16f) set=0 binding=2
var @counts: image image(dim=2d texel=u32 format=r32ui multisampled) set=1 binding=0
fn main {
  %id: b32 = system_value value=local_invocation_id largest=15
  %odd: b32 = and %id, 1
  %chosen = deref_array @layers, %odd, access=non_uniform
  %at: b32x3 = vec %id, 1, 2
  %color: b32x4 = load_image_deref %chosen, %at
  %other: b32x4 = load_image_deref @texels, %id
  store_image_deref @texels, %id, %color
  store_image_deref %chosen, %at, %other
  %sample: b32x3 = vec 2, %odd, %id
  %old: b32 = atomic_image_deref @counts, %sample, %id, op=OP
  %size: b32x3 = image_size_deref %chosen
  %depth: b32 = extract %size, index=2
  %length: b32 = image_size_deref @texels
  %samples: b32 = image_samples_deref @counts
  %result: b32x4 = vec %old, %depth, %length, %samples
  %array = deref_struct @data, member=0
  %element = deref_array %array, %id
  store_deref %element, %result
}";

fn dispatch() -> Dispatch {
    let (mut dispatch, mut rng) = (Dispatch { workgroups: [1; 3], ..Dispatch::default() }, fastrand::Rng::with_seed(1));
    dispatch.add_buffer(0, 0, 0, &[0; 256]);
    for (slot, format, dim, extent, samples) in [
        ([0, 1, 0], "R8G8B8A8_UNORM", Dim::Two, [13, 2, 3], 1),
        ([0, 1, 1], "R8G8B8A8_UNORM", Dim::Two, [9, 3, 5], 1),
        ([0, 2, 0], "R16G16_SFLOAT", Dim::Buffer, [11, 1, 1], 1),
        ([1, 0, 0], "R32_UINT", Dim::Two, [3, 2, 1], 8),
    ] {
        let grid =
            Grid { format: Format::named(format).unwrap(), dim, arrayed: extent[2] > 1, extent, samples, levels: 1 };
        dispatch.add_image(slot, grid, &Vec::from_iter((0..grid.bytes()).map(|_| rng.u8(..))));
    }
    dispatch
}

/// The memory that the interpreter leaves, and that the emulator does.
fn run(wave: &str, op: &str, change: impl FnOnce(&mut Dispatch)) -> Result<[Vec<u8>; 2]> {
    let mut world = World::new();
    let shader = Shader::spawn(&mut world);
    tepui_rdna::Output::install(&mut world, Default::default());
    text::parse(&SHADER.replace("WAVE", wave).replace("OP", op), &mut world, shader)?;
    let (mut interpreted, mut emulated) = (dispatch(), dispatch());
    interp::run(&ShaderView::new(&world, shader), &mut interpreted, interp::Options::default()).unwrap();
    let mut schedule: Schedule = tepui::named_schedule("default", tepui::Target::Gfx1100).unwrap();
    schedule.stages.retain(|stage| stage.name != "read");
    let mut runner = Runner::new(&schedule, &[tepui_systems::SYSTEMS, tepui_rdna::SYSTEMS], &mut world)?;
    runner.run(&mut world, shader, None, |_, _| Ok(()))?;
    let kernel = world.resource::<tepui_rdna::Output>().kernel().unwrap();
    tepui_rdna::check::instructions(kernel).unwrap();
    change(&mut emulated);
    emulator::run(kernel, &mut emulated).unwrap();
    Ok([interpreted.memory, emulated.memory])
}

#[test]
fn the_emulator_agrees_with_the_interpreter() {
    for (wave, op) in [("32", "iadd"), ("64", "imin"), ("64", "exchange")] {
        let [interpreted, emulated] = run(wave, op, |_| {}).unwrap();
        assert!(interpreted == emulated && interpreted != dispatch().memory, "{wave} {op}");
    }
}

#[test]
fn null_descriptors_give_zeros_and_take_no_stores() {
    let [_, emulated] = run("32", "iadd", |dispatch| dispatch.images.clear()).unwrap();
    assert!(emulated == dispatch().memory);
}

#[test]
fn an_atomic_that_the_hardware_lacks_is_named() {
    assert_eq!(run("32", "fadd", |_| {}).unwrap_err().to_string(), "unsupported: atomic `fadd` on an image on RDNA");
}
