//! The pipeline binaries of RADV 25.0.7. They are a dump of its structures, so the offsets hold for that build only.

use tepui_rdna::kernel::{Binding, Kernel, Launch, UserSgpr};

use super::{LoadError, kernel, launch_from_registers, words};

const SGPRS: usize = 4;
const SCRATCH_PER_WAVE: usize = 40;
const RSRC1: usize = 44;
const RSRC2: usize = 48;
const INLINE_PUSH_CONSTANT_MASK: usize = 56;
const WAVE_SIZE: usize = 75;
/// These four hold a first SGPR and a count, a byte each; the first has one pair for each of 32 sets.
const DESCRIPTOR_SETS: usize = 80;
const PUSH_CONSTANTS: usize = 146;
const INLINE_PUSH_CONSTANTS: usize = 148;
const WORKGROUP_COUNTS: usize = 180;
const WORKGROUP_SIZE: usize = 820;
const IMAGE_SIZE: usize = 1176;
const EXECUTABLE_SIZE: usize = 1180;
const STATISTICS_SIZE: usize = 1192;
const HEADER_SIZE: usize = 1200;
/// The `s_code_end` words between the executable and its constant data.
const PADDING: u32 = 5 * 4;

/// Reads a compute pipeline's `vkGetPipelineBinaryDataKHR`. The set layouts are not in there, hence `bindings`.
pub fn radv_pipeline(binary: &[u8], bindings: Vec<Binding>) -> Result<Kernel, LoadError> {
    let not_radv = || LoadError::new("not a compute pipeline binary of RADV 25.0.7");
    let (header, rest) = binary.split_at_checked(HEADER_SIZE).ok_or_else(not_radv)?;
    let fields = words(header);
    let field = |offset: usize| fields[offset / 4];
    let wave_size = u32::from(header[WAVE_SIZE]);
    if wave_size != 32 && wave_size != 64 {
        return Err(not_radv());
    }
    let mut launch = Launch {
        workgroup_size: [0, 4, 8].map(|axis| field(WORKGROUP_SIZE + axis)),
        bindings,
        sgprs: field(SGPRS),
        scratch_bytes: field(SCRATCH_PER_WAVE) / wave_size,
        ..launch_from_registers(field(RSRC1), field(RSRC2), wave_size)
    };

    let mut place = |location: usize, contents: &mut dyn Iterator<Item = UserSgpr>| {
        let [first, count] = [header[location], header[location + 1]].map(usize::from);
        if count > 0 {
            let sgprs = launch.user_sgprs.get_mut(first..first + count).ok_or_else(not_radv)?;
            sgprs.iter_mut().zip(contents).for_each(|(sgpr, content)| *sgpr = content);
        }
        Ok::<(), LoadError>(())
    };
    for set in 0..32 {
        place(DESCRIPTOR_SETS + 2 * set as usize, &mut [UserSgpr::DescriptorSet(set)].into_iter())?;
    }
    let is_inline = |&dword: &u32| field(INLINE_PUSH_CONSTANT_MASK + dword as usize / 32 * 4) >> (dword % 32) & 1 != 0;
    place(PUSH_CONSTANTS, &mut [UserSgpr::PushConstants].into_iter())?;
    place(INLINE_PUSH_CONSTANTS, &mut (0..64).filter(is_inline).map(UserSgpr::PushConstantDword))?;
    place(WORKGROUP_COUNTS, &mut (0..3).map(UserSgpr::WorkgroupCount))?;

    let image = rest.get(field(STATISTICS_SIZE) as usize..).and_then(|code| code.get(..field(IMAGE_SIZE) as usize));
    kernel(image.ok_or_else(not_radv)?, field(EXECUTABLE_SIZE).saturating_add(PADDING), launch)
}
