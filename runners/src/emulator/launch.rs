//! The state in which waves start: descriptors, push constants, arguments and registers.

use tepui_rdna::kernel::{ArgumentKind, Launch, UserSgpr};

use super::Error;
use super::descriptors::descriptor;
use super::memory::CONSTANTS_ADDRESS;
use super::wave::{Wave, garbage_bytes};
use crate::dispatch::Dispatch;

/// The most push constants that a pipeline can have.
const PUSH_CONSTANT_BYTES: usize = 256;
/// Bounds what a bad launch can make us allocate.
const MAX_TABLE_BYTES: u64 = 1 << 24;

pub struct Setup<'a> {
    pub launch: &'a Launch,
    /// The read-only memory at [`CONSTANTS_ADDRESS`].
    pub constants: Vec<u8>,
    /// A wave with its user SGPRs set, and garbage elsewhere.
    pub blank_wave: Wave,
}

impl<'a> Setup<'a> {
    pub fn new(launch: &'a Launch, dispatch: &Dispatch) -> Result<Setup<'a>, Error> {
        check_limits(launch, dispatch).map_err(|reason| Error::Launch(reason.to_owned()))?;
        dispatch.validate().map_err(|error| Error::Launch(error.to_string()))?;
        let mut setup = Setup { launch, constants: Vec::new(), blank_wave: Wave::new(launch) };
        let push_constants = push_constants(dispatch);
        let arguments = setup.place(&arguments(launch, dispatch));
        for (index, &content) in launch.user_sgprs.iter().enumerate() {
            let value = match content {
                UserSgpr::Unused => continue,
                UserSgpr::Arguments { high } => Some((arguments >> (32 * u32::from(high))) as u32),
                UserSgpr::DescriptorSet(set) => Some(setup.place(&descriptor_set(launch, dispatch, set)) as u32),
                UserSgpr::PushConstants => Some(setup.place(&push_constants) as u32),
                UserSgpr::PushConstantDword(dword) => {
                    push_constants.as_chunks().0.get(dword as usize).copied().map(u32::from_le_bytes)
                }
                UserSgpr::WorkgroupCount(axis) => dispatch.workgroups.get(axis as usize).copied(),
                _ => None,
            };
            setup.blank_wave.sgprs[index] =
                value.ok_or_else(|| Error::Launch(format!("{content:?} does not exist")))?;
        }
        Ok(setup)
    }

    /// Adds a table to the constants and gives its address. A wide scalar load may run on past its end.
    fn place(&mut self, table: &[u8]) -> u64 {
        let address = CONSTANTS_ADDRESS + self.constants.len() as u64;
        self.constants.extend_from_slice(table);
        self.constants.extend(garbage_bytes(table.len().next_multiple_of(64) + 64 - table.len()));
        address
    }

    /// Makes `wave` the fresh wave with this index in a workgroup.
    pub fn start(&self, wave: &mut Wave, workgroup: [u32; 3], index: u32) {
        let launch = self.launch;
        wave.reset(&self.blank_wave);
        wave.index = index as usize;
        let ids = workgroup.into_iter().zip(launch.workgroup_ids).filter_map(|(id, is_on)| is_on.then_some(id));
        let wave_info = u32::from(index == 0) << 31 | index << 20 | index << 6 | launch.waves_per_workgroup();
        let system_values = ids.chain(launch.wave_info.then_some(wave_info));
        wave.sgprs[launch.user_sgprs.len()..].iter_mut().zip(system_values).for_each(|(sgpr, value)| *sgpr = value);

        let first = index * launch.wave_size;
        let lanes = launch.wave_size.min(launch.invocations() - first);
        let [width, height, _] = launch.workgroup_size;
        for (lane, id) in wave.vgprs[0].iter_mut().zip(first..first + lanes) {
            *lane = (id % width) | (id / width % height) << 10 | (id / width / height) << 20;
        }
        wave.set_exec(u64::MAX >> (64 - lanes));
    }
}

fn check_limits(launch: &Launch, dispatch: &Dispatch) -> Result<(), &'static str> {
    let arguments = launch.arguments.iter().map(|it| u64::from(it.offset) + u64::from(it.size));
    let bindings =
        launch.bindings.iter().map(|it| u64::from(it.offset) + u64::from(it.stride.max(1)) * u64::from(it.count));
    let limits = [
        (launch.wave_size == 32 || launch.wave_size == 64, "a wave has 32 or 64 lanes"),
        ((1..=1024).contains(&launch.invocations()), "a workgroup has 1 to 1024 invocations"),
        (launch.user_sgprs.len() <= 16, "there are at most 16 user SGPRs"),
        (launch.vgprs <= 256, "there are at most 256 VGPRs"),
        (launch.lds_bytes <= 1 << 16, "a workgroup has at most 64 KiB of LDS"),
        (u64::from(launch.scratch_bytes) * u64::from(launch.wave_size) < 1 << 23, "a wave has under 8 MiB of scratch"),
        (dispatch.push_constants.len() <= PUSH_CONSTANT_BYTES, "there are at most 256 bytes of push constants"),
        (arguments.chain(bindings).all(|end| end <= MAX_TABLE_BYTES), "a set or the arguments exceed 16 MiB"),
    ];
    limits.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, limit)| Err(limit))
}

fn push_constants(dispatch: &Dispatch) -> Vec<u8> {
    [&dispatch.push_constants[..], &garbage_bytes(PUSH_CONSTANT_BYTES - dispatch.push_constants.len())].concat()
}

fn arguments(launch: &Launch, dispatch: &Dispatch) -> Vec<u8> {
    let end = launch.arguments.iter().map(|argument| argument.offset + argument.size).max();
    let mut table = garbage_bytes(end.unwrap_or(0) as usize);
    for argument in &launch.arguments {
        let content = match argument.kind {
            ArgumentKind::DescriptorSet(set) => descriptor_set(launch, dispatch, set),
            ArgumentKind::PushConstants => push_constants(dispatch),
            ArgumentKind::WorkgroupCounts => dispatch.workgroups.map(u32::to_le_bytes).concat(),
        };
        let size = content.len().min(argument.size as usize);
        table[argument.offset as usize..][..size].copy_from_slice(&content[..size]);
    }
    table
}

fn descriptor_set(launch: &Launch, dispatch: &Dispatch, set: u32) -> Vec<u8> {
    let mut table = Vec::new();
    for binding in launch.bindings.iter().filter(|binding| binding.set == set) {
        for element in 0..binding.count {
            let descriptor = descriptor(dispatch, binding, element);
            let start = (binding.offset + element * binding.stride) as usize;
            table.resize(table.len().max(start + descriptor.len()), 0);
            table[start..][..descriptor.len()].copy_from_slice(&descriptor);
        }
    }
    table
}
