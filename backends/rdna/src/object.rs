//! AMDHSA code objects, version 5: the shared objects that ROCm loads and LLVM's tools read.

pub mod metadata;

use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, SinglePhaseWriter, Sym};
use object::{Endianness, elf};

use crate::kernel::{Kernel, Launch, UserSgpr};
use metadata::Metadata;

/// How the user SGPRs start when the kernel descriptor asks for the argument pointer.
pub const ARGUMENT_POINTER: [UserSgpr; 2] = [UserSgpr::Arguments { high: false }, UserSgpr::Arguments { high: true }];
/// What follows those when it asks for the scratch address, as gfx1030 must to have scratch memory.
pub const SCRATCH_POINTER: [UserSgpr; 2] = [UserSgpr::Scratch { high: false }, UserSgpr::Scratch { high: true }];
/// The type of the note that holds [`Metadata`].
pub const NT_AMDGPU_METADATA: u32 = 32;

const DESCRIPTOR_BYTES: u64 = 64;
const PAGE: u64 = 0x1000;
/// Section indices, in the order in which the headers are written.
const RODATA: u32 = 5;
const TEXT: u32 = 6;

/// Writes a code object that holds one kernel. `name` is used as it is, up to its first NUL.
pub fn code_object(kernel: &Kernel, name: &str) -> Vec<u8> {
    let name = name.split('\0').next().filter(|name| !name.is_empty()).unwrap_or("main");
    write(kernel, name).expect("the only failures are NULs in names and tables of gigabytes")
}

/// A range of the file, and where it is loaded.
#[derive(Clone, Copy)]
struct Extent {
    offset: u64,
    size: u64,
    address: u64,
}

impl Extent {
    /// Each segment is loaded one page further on than the last, so that none needs padding in the file.
    fn write(writer: &mut SinglePhaseWriter, bytes: &[u8], alignment: u64, segment: u64) -> Extent {
        let offset = writer.write_align(alignment);
        writer.write(bytes);
        Extent { offset, size: bytes.len() as u64, address: offset + segment * PAGE }
    }

    fn segment(self, p_type: elf::ProgramType, p_flags: elf::ProgramFlags, p_align: u64) -> ProgramHeader {
        let Extent { offset: p_offset, size, address } = self;
        ProgramHeader {
            p_type,
            p_flags,
            p_offset,
            p_vaddr: address,
            p_paddr: address,
            p_filesz: size,
            p_memsz: size,
            p_align,
        }
    }

    fn section(
        self,
        sh_name: u32,
        sh_type: elf::SectionType,
        sh_flags: elf::SectionFlags,
        align: u64,
    ) -> SectionHeader {
        SectionHeader {
            sh_name,
            sh_type,
            sh_flags,
            sh_addr: self.address,
            sh_offset: self.offset,
            sh_size: self.size,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: align,
            sh_entsize: 0,
        }
    }

    fn symbol(self, st_name: u32, kind: elf::SymbolType, section: u32) -> Sym {
        Sym {
            section: Some(section),
            st_name,
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, kind),
            st_other: elf::SymbolOther(0).with_visibility(elf::STV_PROTECTED),
            st_shndx: elf::SHN_UNDEF,
            st_value: self.address,
            st_size: self.size,
        }
    }
}

fn write(kernel: &Kernel, name: &str) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let metadata = Metadata::new(kernel, name);
    let names = [name, &metadata.kernels[0].symbol].map(str::as_bytes);
    let mut file = Vec::new();
    let mut writer = SinglePhaseWriter::new_single_phase(Endianness::Little, true, &mut file);
    writer.write_file_header(&FileHeader {
        os_abi: elf::OsAbi(64),
        abi_version: 3,
        e_type: elf::ET_DYN,
        e_machine: elf::EM_AMDGPU,
        e_entry: 0,
        e_flags: elf::FileFlags([0x41, 0x36][kernel.launch.chip as usize]),
    })?;
    writer.write_program_headers_placeholder(5);

    let note = Extent::write(&mut writer, &note(&rmp_serde::to_vec_named(&metadata)?), 4, 0);
    let dynamic_names = names.map(|name| writer.add_dynamic_string(name));
    let (dynstr, dynstr_size) = writer.write_dynstr()?;
    let hash = writer.write_hash(1, 3, |index| index.checked_sub(1).map(|index| elf::hash(names[index as usize])));

    // The symbols need the addresses of what follows them.
    let dynsym = writer.write_null_dynamic_symbol();
    let symbol_size = size_of::<elf::Sym64<Endianness>>() as u64;
    let descriptor_offset = (dynsym + 3 * symbol_size).next_multiple_of(DESCRIPTOR_BYTES);
    let descriptor = Extent { offset: descriptor_offset, size: DESCRIPTOR_BYTES, address: descriptor_offset };
    let code_offset = (descriptor_offset + DESCRIPTOR_BYTES).next_multiple_of(256);
    let code = Extent { offset: code_offset, size: u64::from(kernel.code_words) * 4, address: code_offset + PAGE };
    let symbols = |[code_name, descriptor_name]: [u32; 2]| {
        [code.symbol(code_name, elf::STT_FUNC, TEXT), descriptor.symbol(descriptor_name, elf::STT_OBJECT, RODATA)]
    };
    for symbol in symbols(dynamic_names.map(|id| writer.dynamic_string_offset(Some(id)))) {
        writer.write_dynamic_symbol(&symbol);
    }
    let fields =
        kernel_descriptor(&kernel.launch, metadata.kernels[0].argument_bytes, code.address - descriptor.address);
    Extent::write(&mut writer, &to_bytes(&fields), DESCRIPTOR_BYTES, 0);
    let text = Extent::write(&mut writer, &to_bytes(&kernel.words), 256, 1);

    let dynamic_offset = writer.write_align_dynamic();
    for (tag, value) in [
        (elf::DT_SYMTAB, dynsym),
        (elf::DT_SYMENT, symbol_size),
        (elf::DT_STRTAB, dynstr),
        (elf::DT_STRSZ, u64::from(dynstr_size)),
        (elf::DT_HASH, hash),
        (elf::DT_NULL, 0),
    ] {
        writer.write_dynamic(tag, value)?;
    }
    let dynamic =
        Extent { offset: dynamic_offset, size: writer.offset() - dynamic_offset, address: dynamic_offset + 2 * PAGE };

    writer.write_null_symbol();
    if (kernel.data_start as usize) < kernel.words.len() {
        // A disassembler shows what follows an object symbol as data.
        let start = u64::from(kernel.data_start) * 4;
        let constants = Extent { offset: text.offset + start, size: text.size - start, address: text.address + start };
        let id = writer.add_string(b".constants");
        let symbol = constants.symbol(writer.string_offset(Some(id)), elf::STT_OBJECT, TEXT);
        writer.write_symbol(&symbol);
    }
    let static_names = names.map(|name| writer.add_string(name));
    for symbol in symbols(static_names.map(|id| writer.string_offset(Some(id)))) {
        writer.write_symbol(&symbol);
    }
    writer.write_strtab()?;
    let section_names = [".note", ".rodata", ".text"].map(|name| writer.add_section_name(name.as_bytes()));
    let [note_name, rodata_name, text_name] = section_names.map(|id| writer.section_name_offset(Some(id)));
    writer.write_shstrtab()?;

    writer.write_null_section_header();
    writer.write_section_header(&note.section(note_name, elf::SHT_NOTE, elf::SHF_ALLOC, 4));
    writer.write_dynstr_section_header(dynstr);
    writer.write_dynsym_section_header(dynsym, 1);
    writer.write_hash_section_header(hash);
    writer.write_section_header(&descriptor.section(rodata_name, elf::SHT_PROGBITS, elf::SHF_ALLOC, DESCRIPTOR_BYTES));
    writer.write_section_header(&text.section(text_name, elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, 256));
    writer.write_dynamic_section_header(dynamic.address);
    writer.write_strtab_section_header();
    writer.write_symtab_section_header(1);
    writer.write_shstrtab_section_header();

    let read_only = Extent { offset: 0, size: descriptor.offset + descriptor.size, address: 0 };
    let segments = [
        read_only.segment(elf::PT_LOAD, elf::PF_R, PAGE),
        text.segment(elf::PT_LOAD, elf::PF_R | elf::PF_X, PAGE),
        dynamic.segment(elf::PT_LOAD, elf::PF_R | elf::PF_W, PAGE),
        dynamic.segment(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, 8),
        note.segment(elf::PT_NOTE, elf::PF_R, 4),
    ];
    let mut headers = Vec::new();
    writer.write_headers_to(&mut headers, &segments)?;
    drop(writer);
    file[..headers.len()].copy_from_slice(&headers);
    Ok(file)
}

fn kernel_descriptor(launch: &Launch, argument_bytes: u32, code_distance: u64) -> [u32; 16] {
    // The command processor fills in the LDS size from the first field.
    const LDS_SIZE: u32 = 0x1ff << 15;
    let has_arguments = launch.user_sgprs.starts_with(&ARGUMENT_POINTER);
    let has_scratch = launch.user_sgprs.get(2..4) == Some(&SCRATCH_POINTER);
    let mut fields = [0; 16];
    fields[..5].copy_from_slice(&[launch.lds_bytes, launch.scratch_bytes, argument_bytes, 0, code_distance as u32]);
    fields[11..15].copy_from_slice(&[
        launch.rsrc3(),
        launch.rsrc1(),
        launch.rsrc2() & !LDS_SIZE,
        u32::from(has_arguments) << 3 | u32::from(has_scratch) << 5 | u32::from(launch.wave_size == 32) << 10,
    ]);
    fields
}

fn note(content: &[u8]) -> Vec<u8> {
    let mut note = [&to_bytes(&[7, content.len() as u32, NT_AMDGPU_METADATA]), &b"AMDGPU\0\0"[..], content].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
