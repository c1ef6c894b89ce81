//! The state in which waves start: descriptors, push constants, arguments and registers.

use tepui_core::shader::Stage;
use tepui_rdna::kernel::{ArgumentKind, Binding, Chip, DescriptorKind, Launch, UserSgpr, VertexLaunch, rings};

use super::Error;
use super::descriptors::{attribute_ring, descriptor};
use super::memory::{CONSTANTS_ADDRESS, SCRATCH_ADDRESS, scratch_offset};
use super::wave::{Wave, garbage_bytes};
use crate::dispatch::Dispatch;
use crate::draw::sample_position;

/// The most push constants that a pipeline can have.
const PUSH_CONSTANT_BYTES: usize = 256;
/// Bounds what a bad launch can make us allocate.
const MAX_TABLE_BYTES: u64 = 1 << 24;
/// RADV passes the scratch address as the start of a descriptor that swizzles.
const SCRATCH_WORDS: u64 = 1 << 63 | SCRATCH_ADDRESS;

pub struct Setup<'a> {
    pub launch: &'a Launch,
    /// The read-only memory at [`CONSTANTS_ADDRESS`].
    pub constants: Vec<u8>,
    /// A wave with its user SGPRs set, and garbage elsewhere.
    pub blank_wave: Wave,
}

impl<'a> Setup<'a> {
    /// `of_stage` gives the user SGPRs that only one stage has.
    pub fn new(
        launch: &'a Launch,
        stage: Stage,
        dispatch: &Dispatch,
        mut of_stage: impl FnMut(UserSgpr, &mut Setup) -> Option<u32>,
    ) -> Result<Setup<'a>, Error> {
        if launch.stage != stage {
            return Err(Error::Launch(format!("it is no {} shader", <&str>::from(stage))));
        }
        check_limits(launch, dispatch).map_err(|reason| Error::Launch(reason.to_owned()))?;
        dispatch.validate().map_err(|error| Error::Launch(error.to_string()))?;
        let mut setup = Setup { launch, constants: Vec::new(), blank_wave: Wave::new(launch) };
        let push_constants = push_constants(launch, dispatch);
        let arguments = setup.place(&arguments(launch, dispatch));
        let ring_table = setup.place(&ring_table());
        let half = |address: u64, high: bool| Some((address >> (32 * u32::from(high))) as u32);
        let first = if stage == Stage::Vertex { VertexLaunch::FIRST_USER_SGPR } else { 0 };
        let rings = [false, true].map(|high| UserSgpr::Rings { high }).into_iter().take(first).enumerate();
        for (index, content) in rings.chain((first..).zip(launch.user_sgprs.iter().copied())) {
            let value = match content {
                UserSgpr::Unused => continue,
                UserSgpr::Arguments { high } => half(arguments, high),
                UserSgpr::Rings { high } => half(ring_table, high),
                UserSgpr::Scratch { high } => half(SCRATCH_WORDS, high),
                UserSgpr::DescriptorSetTable => {
                    let sets = (0..32).map(|set| setup.place(&descriptor_set(launch, dispatch, set)) as u32);
                    let table: Vec<u8> = sets.flat_map(u32::to_le_bytes).collect();
                    Some(setup.place(&table) as u32)
                }
                UserSgpr::DrawIndex | UserSgpr::ViewIndex => Some(0),
                UserSgpr::DescriptorSet(set) => Some(setup.place(&descriptor_set(launch, dispatch, set)) as u32),
                UserSgpr::PushConstants => Some(setup.place(&push_constants) as u32),
                UserSgpr::PushConstantDword(dword) => {
                    push_constants.as_chunks().0.get(dword as usize).copied().map(u32::from_le_bytes)
                }
                UserSgpr::WorkgroupCount(axis) => dispatch.workgroups.get(axis as usize).copied(),
                other => of_stage(other, &mut setup),
            };
            setup.blank_wave.sgprs[index] =
                value.ok_or_else(|| Error::Launch(format!("{content:?} does not exist")))?;
        }
        Ok(setup)
    }

    /// Adds a table to the constants and gives its address. A wide scalar load may run on past its end.
    pub fn place(&mut self, table: &[u8]) -> u64 {
        let address = CONSTANTS_ADDRESS + self.constants.len() as u64;
        self.constants.extend_from_slice(table);
        self.constants.extend(garbage_bytes(table.len().next_multiple_of(64) + 64 - table.len()));
        address
    }

    /// Fills the SGPRs after the user SGPRs of a compute or a fragment wave.
    pub fn set_system_sgprs(&self, wave: &mut Wave, values: impl Iterator<Item = u32>) {
        let values = values.chain(self.launch.has_scratch_offset().then_some(scratch_offset(wave.index)));
        wave.sgprs[self.launch.user_sgprs.len()..].iter_mut().zip(values).for_each(|(sgpr, value)| *sgpr = value);
    }

    pub fn start_compute(&self, wave: &mut Wave, workgroup: [u32; 3]) {
        let (launch, index) = (self.launch, wave.index as u32);
        let ids = workgroup.into_iter().zip(launch.workgroup_ids).filter_map(|(id, is_on)| is_on.then_some(id));
        let wave_info = u32::from(index == 0) << 31 | index << 20 | index << 6 | launch.waves_per_workgroup();
        self.set_system_sgprs(wave, ids.chain(launch.wave_info.then_some(wave_info)));

        let first = index * launch.wave_size;
        let lanes = launch.wave_size.min(launch.invocations() - first);
        let [width, height, _] = launch.workgroup_size;
        for (lane, id) in (first..first + lanes).enumerate() {
            let [x, y, z] = [id % width, id / width % height, id / width / height];
            let values = if launch.chip == Chip::Gfx1100 {
                &[x | y << 10 | z << 20][..]
            } else {
                &[x, y, z][..=launch.last_axis()]
            };
            wave.vgprs.iter_mut().zip(values).for_each(|(vgpr, &value)| vgpr[lane] = value);
        }
        wave.set_exec(u64::MAX >> (64 - lanes));
    }
}

fn check_limits(launch: &Launch, dispatch: &Dispatch) -> Result<(), &'static str> {
    let arguments = launch.arguments.iter().map(|it| u64::from(it.offset) + u64::from(it.size));
    let bindings =
        launch.bindings.iter().map(|it| u64::from(it.offset) + u64::from(it.stride.max(1)) * u64::from(it.count));
    let is_compute = launch.stage == Stage::Compute;
    let may_share = launch.chip == Chip::Gfx1030 && launch.wave_size == 64;
    let limits = [
        (launch.wave_size == 32 || launch.wave_size == 64, "a wave has 32 or 64 lanes"),
        (!is_compute || (1..=1024).contains(&launch.invocations()), "a workgroup has 1 to 1024 invocations"),
        (launch.user_sgprs.len() <= if is_compute { 16 } else { 32 }, "there are too many user SGPRs"),
        (launch.vgprs.saturating_add(launch.shared_vgprs) <= 256, "there are at most 256 VGPRs"),
        (launch.shared_vgprs == 0 || may_share, "only gfx1030 has shared VGPRs, in wave64"),
        (launch.lds_bytes <= 1 << 16, "a workgroup has at most 64 KiB of LDS"),
        (u64::from(launch.scratch_bytes) * u64::from(launch.wave_size) < 1 << 23, "a wave has under 8 MiB of scratch"),
        (dispatch.push_constants.len() <= PUSH_CONSTANT_BYTES, "there are at most 256 bytes of push constants"),
        (arguments.chain(bindings).all(|end| end <= MAX_TABLE_BYTES), "a set or the arguments exceed 16 MiB"),
    ];
    limits.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, limit)| Err(limit))
}

/// They are followed by the descriptors of dynamic buffers.
fn push_constants(launch: &Launch, dispatch: &Dispatch) -> Vec<u8> {
    let table = [&dispatch.push_constants[..], &garbage_bytes(PUSH_CONSTANT_BYTES - dispatch.push_constants.len())];
    with_descriptors(table.concat(), launch, dispatch, |binding| binding.kind == DescriptorKind::DynamicBuffer)
}

fn ring_table() -> Vec<u8> {
    let mut table = garbage_bytes(rings::sample_positions(16) as usize);
    let mut write = |offset: u32, bytes: &[u8]| table[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    write(rings::SCRATCH, &SCRATCH_WORDS.to_le_bytes());
    write(rings::ATTRIBUTES, attribute_ring().map(u32::to_le_bytes).as_flattened());
    for (samples, sample) in [1, 2, 4, 8].into_iter().flat_map(|samples| (0..samples).map(move |it| (samples, it))) {
        let position = sample_position(samples, sample).map(f32::to_le_bytes);
        write(rings::sample_positions(samples) + 8 * sample, position.as_flattened());
    }
    table
}

fn arguments(launch: &Launch, dispatch: &Dispatch) -> Vec<u8> {
    let end = launch.arguments.iter().map(|argument| argument.offset + argument.size).max();
    let mut table = garbage_bytes(end.unwrap_or(0) as usize);
    for argument in &launch.arguments {
        let content = match argument.kind {
            ArgumentKind::DescriptorSet(set) => descriptor_set(launch, dispatch, set),
            ArgumentKind::PushConstants => push_constants(launch, dispatch),
            ArgumentKind::WorkgroupCounts => dispatch.workgroups.map(u32::to_le_bytes).concat(),
        };
        let size = content.len().min(argument.size as usize);
        table[argument.offset as usize..][..size].copy_from_slice(&content[..size]);
    }
    table
}

fn descriptor_set(launch: &Launch, dispatch: &Dispatch, set: u32) -> Vec<u8> {
    with_descriptors(Vec::new(), launch, dispatch, |it| it.set == set && it.kind != DescriptorKind::DynamicBuffer)
}

fn with_descriptors(
    mut table: Vec<u8>,
    launch: &Launch,
    dispatch: &Dispatch,
    belongs: impl Fn(&Binding) -> bool,
) -> Vec<u8> {
    for binding in launch.bindings.iter().filter(|binding| belongs(binding)) {
        for element in 0..binding.count {
            let descriptor = descriptor(launch.chip, dispatch, binding, element);
            let start = (binding.offset + element * binding.stride) as usize;
            table.resize(table.len().max(start + descriptor.len()), 0);
            table[start..][..descriptor.len()].copy_from_slice(&descriptor);
        }
    }
    table
}
