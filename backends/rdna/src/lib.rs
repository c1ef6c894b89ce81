//! Tepui's back end for AMD RDNA GPUs.
//!
//! Its tables are components of one kernel entity. Each phase is a system, listed in [`SYSTEMS`] in the order in
//! which they run.

mod allocate;
pub mod check;
mod finish;
pub mod inspect;
pub mod isa;
pub mod kernel;
mod machine;
pub mod object;
mod prepare;
mod schedule;
mod select;
pub mod state;

use allocate::{assign, liveness, spill};
use bevy_ecs::prelude::*;
use check::systems;
use finish::{encode, hazards, pairs, resolve, waits};
use kernel::{Chip, Kernel};
use prepare::{configure, divergence, lower_ops, survey};
use schedule::{hoist, pressure, sink};
use state::{Attribute, PipelineState};
use tepui_core::schedule::SystemInfo;
use tepui_core::shader::SlotSet;

pub const SYSTEMS: &[SystemInfo] = tepui_core::systems! {
    configure::rdna_configure [] "Chooses the wave size, the float mode and the layout of descriptors and attributes";
    lower_ops::rdna_lower_ops [] "Refines the reciprocals and roots of doubles, and scales denormals";
    survey::rdna_survey [] "Counts uses, pairs control markers and lists the inputs in use";
    divergence::rdna_divergence [] "Finds which values and branches differ between lanes";
    select::rdna_select [] "Selects machine instructions, with lane masks for divergent control flow";
    liveness::rdna_liveness [] "Drops dead machine instructions, and finds where registers die";
    sink::rdna_sink [] "Moves vector arithmetic down to its first use, to free registers";
    hoist::rdna_schedule [] "Hoists and groups loads, without losing occupancy";
    assign::rdna_assign_registers [] "Assigns physical registers, or chooses what to spill";
    spill::rdna_spill [] "Spills scalars to VGPR lanes, and vectors to scratch memory";
    resolve::rdna_resolve [] "Lowers copies, phis and jumps, and chooses encodings";
    pairs::rdna_pair [] "Pairs vector instructions for dual issue";
    waits::rdna_insert_waits [] "Waits for loads before their registers are used";
    hazards::rdna_fix_hazards [] "Stalls where the pipeline would read a stale value";
    encode::rdna_encode [] "Writes the words of the kernel";
    systems::rdna_check_registers [] "Checks that no register is overwritten while it is needed";
    systems::rdna_check_code [] "Checks the operands, waits and hazards of the finished code on every path";
};

/// The tables that this crate defines.
pub const TABLES: &[tepui_core::schedule::TableName] = tepui_core::tables! {
    self::Pipeline, survey::Survey, machine::Code, machine::Immediates, machine::Registers, machine::Flow,
    liveness::Liveness, pressure::Pressures, assign::Assignment, finish::Steps, finish::Waits, finish::Stalls, self::Output,
};

/// The stages, in TOML, that go before the shared ones and after them.
pub const STAGES: [&str; 2] = [include_str!("configure.toml"), include_str!("schedule.toml")];

/// A stage, in TOML, that checks what the others made.
pub const CHECKS: &str = "[[stage]]\nname = 'check'\nsystems = ['rdna_check_registers', 'rdna_check_code']";

/// What the back end is told beside the shader.
#[derive(Resource, Debug, Default)]
pub struct Pipeline {
    pub state: PipelineState,
    /// For a vertex shader that is linked, what its fragment shader reads.
    pub fragment_inputs: Option<SlotSet>,
    /// Those of the state, or else the derived ones.
    attributes: Vec<Attribute>,
}

/// What the back end makes. Its allocations are reused by the next compile.
#[derive(Resource, Debug, Default)]
pub struct Output {
    kernel: Kernel,
}

impl Output {
    /// Sets a world up for the back end's systems.
    pub fn install(world: &mut World, chip: Chip) {
        world.init_resource::<Pipeline>();
        world.get_resource_or_init::<Output>().kernel.launch.chip = chip;
        world.spawn((
            (survey::Survey::default(), tepui_core::divergence::Divergence::default()),
            (machine::Code::default(), machine::Immediates::default()),
            (machine::Registers::default(), machine::Flow::default()),
            (liveness::Liveness::default(), pressure::Pressures::default(), assign::Assignment::default()),
            (finish::Steps::default(), finish::Waits::default(), finish::Stalls::default()),
        ));
    }

    /// Forgets the last kernel, before another compile.
    pub fn reset(&mut self) {
        (self.kernel.code_words, self.kernel.launch.wave_size) = (0, 0);
    }

    /// The kernel, once it is encoded.
    pub fn kernel(&self) -> Option<&Kernel> {
        (self.kernel.code_words > 0).then_some(&self.kernel)
    }
}
