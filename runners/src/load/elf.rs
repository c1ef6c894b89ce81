//! Tepui's AMDHSA code objects, read as a runtime would: through the metadata note and the kernel descriptor.

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, Object, ObjectSegment, ObjectSymbol};
use tepui_rdna::kernel::{Argument, ArgumentKind, Chip, Kernel, Launch};
use tepui_rdna::object::metadata::{Graphics, Layout, Metadata, target};
use tepui_rdna::object::{ARGUMENT_POINTER, NT_AMDGPU_METADATA, SCRATCH_POINTER};

use super::{LoadError, kernel, launch_from_registers, words};

/// Bits of the descriptor's `kernel_code_properties`.
const HAS_ARGUMENT_POINTER: u32 = 1 << 3;
const HAS_SCRATCH_POINTER: u32 = 1 << 5;
const WAVE32: u32 = 1 << 10;

/// Reads the kernel of a code object that [`tepui_rdna::object::code_object`] wrote, or of another compiler's whose
/// arguments have the same names.
pub fn code_object(bytes: &[u8]) -> Result<Kernel, LoadError> {
    let file = ElfFile64::<Endianness>::parse(bytes).map_err(LoadError::new)?;
    let metadata = metadata(&file)?;
    let chip = Chip::ALL.into_iter().find(|&chip| target(chip) == metadata.target);
    let ([described], Some(chip)) = (&metadata.kernels[..], chip) else {
        return Err(LoadError::new("expected one kernel for gfx1100 or gfx1030"));
    };
    let symbol = file.dynamic_symbols().find(|symbol| symbol.name() == Ok(&described.symbol));
    let address = symbol.ok_or_else(|| LoadError(format!("the symbol {} is missing", described.symbol)))?.address();
    let descriptor = loaded_from(&file, address)?.get(..64).ok_or(LoadError::new("the descriptor is cut short"))?;
    let fields = words(descriptor);
    let code_distance = u64::from(fields[4]) | u64::from(fields[5]) << 32;
    let (rsrc1, rsrc2, properties) = (fields[12], fields[13], fields[14]);

    let mut launch = launch_from_registers(rsrc1, rsrc2, if properties & WAVE32 != 0 { 32 } else { 64 });
    let pointers = [(HAS_ARGUMENT_POINTER, ARGUMENT_POINTER), (HAS_SCRATCH_POINTER, SCRATCH_POINTER)];
    for (index, (_, pointer)) in pointers.into_iter().filter(|(bit, _)| properties & bit != 0).enumerate() {
        let sgprs = launch.user_sgprs.as_chunks_mut().0.get_mut(index);
        *sgprs.ok_or(LoadError::new("the user SGPRs have no room for a pointer"))? = pointer;
    }
    let arguments = described.arguments.iter().map(|argument| {
        let kind = ArgumentKind::from_name(&argument.name);
        let kind = kind.ok_or_else(|| LoadError(format!("the argument {} is unknown", argument.name)))?;
        Ok(Argument { kind, offset: argument.offset, size: argument.size })
    });
    let image = loaded_from(&file, address.wrapping_add(code_distance))?;
    let without_data = Layout { bindings: Vec::new(), constants: image.len() as u32, user_sgprs: None, graphics: None };
    let layout = metadata.layout.unwrap_or(without_data);
    let launch = Launch {
        chip,
        shared_vgprs: 8 * (fields[11] & 15),
        workgroup_size: described.workgroup_size,
        user_sgprs: layout.user_sgprs.unwrap_or(launch.user_sgprs),
        arguments: arguments.collect::<Result<_, LoadError>>()?,
        bindings: layout.bindings,
        vgprs: launch.vgprs.min(described.vgprs),
        sgprs: described.sgprs,
        lds_bytes: fields[0],
        scratch_bytes: if rsrc2 & 1 != 0 { fields[1] } else { 0 },
        ..launch
    };
    let launch = match layout.graphics {
        Some(Graphics { stage, vertex, fragment, .. }) => Launch {
            stage,
            vertex,
            fragment,
            workgroup_ids: [false; 3],
            wave_info: false,
            shared_vgprs: 8 * (rsrc2 >> 28),
            ..launch
        },
        None => launch,
    };
    kernel(image, layout.constants, launch)
}

fn metadata(file: &ElfFile64) -> Result<Metadata, LoadError> {
    let endian = file.endian();
    let notes = file.elf_program_headers().iter().filter_map(|segment| segment.notes(endian, file.data()).ok()?);
    let note = (notes.flat_map(|notes| notes.map_while(Result::ok)))
        .find(|note| note.name() == b"AMDGPU" && note.n_type(endian).0 == NT_AMDGPU_METADATA)
        .ok_or(LoadError::new("there is no AMDGPU metadata note"))?;
    rmp_serde::from_slice(note.desc()).map_err(|error| LoadError(format!("the metadata is unreadable: {error}")))
}

/// The bytes from an address to the end of its segment.
fn loaded_from<'a>(file: &ElfFile64<'a>, address: u64) -> Result<&'a [u8], LoadError> {
    let mut tails = file.segments().filter_map(|segment| {
        segment.data().ok()?.get(usize::try_from(address.checked_sub(segment.address())?).ok()?..)
    });
    tails.find(|tail| !tail.is_empty()).ok_or_else(|| LoadError(format!("nothing is loaded at {address:#x}")))
}
