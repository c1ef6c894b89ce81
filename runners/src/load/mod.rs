//! Kernels from files.

mod elf;
mod radv;

use tepui_rdna::isa::{CODE_END, decode_all};
use tepui_rdna::kernel::{Kernel, Launch};

pub use elf::code_object;
pub(crate) use radv::radv_cache;
pub use radv::{radv_layout, radv_pipeline, radv_shader};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

impl LoadError {
    fn new(reason: impl ToString) -> LoadError {
        LoadError(reason.to_string())
    }
}

fn words(bytes: &[u8]) -> Vec<u32> {
    let (whole, rest) = bytes.as_chunks();
    let last = (!rest.is_empty()).then(|| rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
    whole.iter().map(|&word| u32::from_le_bytes(word)).chain(last).collect()
}

/// A kernel from code, padding and, from byte `constants` on, data.
fn kernel(image: &[u8], constants: u32, launch: Launch) -> Result<Kernel, LoadError> {
    let words = words(image);
    let data_start = constants / 4;
    let text = words.get(..data_start as usize).ok_or(LoadError::new("the constant data starts beyond the code"))?;
    let code_words = text.iter().rposition(|&word| word != CODE_END).map_or(0, |last| last + 1);
    let instructions = decode_all(&text[..code_words], launch.chip)
        .map_err(|(position, error)| LoadError(format!("at {:#x}: {error}", position * 4)))?;
    Ok(Kernel { words, code_words: code_words as u32, data_start, instructions: instructions.len() as u32, launch })
}

/// The fields that `RSRC1` and `RSRC2` give. The user SGPRs are all unused.
fn launch_from_registers(rsrc1: u32, rsrc2: u32, wave_size: u32) -> Launch {
    use tepui_rdna::kernel::{LDS_UNIT, UserSgpr};
    Launch {
        wave_size,
        user_sgprs: vec![UserSgpr::Unused; (rsrc2 >> 1 & 31) as usize],
        workgroup_ids: [7, 8, 9].map(|bit| rsrc2 >> bit & 1 != 0),
        wave_info: rsrc2 >> 10 & 1 != 0,
        vgprs: ((rsrc1 & 63) + 1) * if wave_size == 32 { 8 } else { 4 },
        lds_bytes: (rsrc2 >> 15 & 0x1ff) * LDS_UNIT,
        float_mode: (rsrc1 >> 12) as u8,
        ..Launch::default()
    }
}
