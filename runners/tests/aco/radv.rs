//! Compiles pipelines with RADV, through `vkpeer`.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use rspirv::dr::Operand;
use rspirv::spirv::Decoration;
use tepui_rdna::kernel::{Binding, Chip, DescriptorKind, Kernel};
use tepui_runners::load::{radv_layout, radv_shader};

pub fn folder_from_environment(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} must be set")).into()
}

pub struct Pipeline {
    /// `vkpeer`'s row, by column.
    pub row: BTreeMap<String, String>,
    pub binary: Vec<u8>,
    pub kernel: Kernel,
}

pub fn with_radv(chip: Chip) -> Command {
    let mut command = Command::new("with-radv");
    command.env("GPU", ["navi31", "navi21"][chip as usize]);
    command
}

const TABLE: &str = "table.tsv";

/// The folder with `vkpeer`'s dumps and its table. RADV is slow, so they are kept for the next run.
fn dump(list: &str, modules: &Path, chip: Chip) -> PathBuf {
    let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((list, modules, chip));
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("radv-{key:016x}"));
    if kept.exists() {
        return kept;
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let list_path = folder.path().join("list.tsv");
    std::fs::write(&list_path, list).unwrap();
    let output = with_radv(chip)
        .args(["vkpeer", "-n", "1"])
        .args([Path::new("--dump"), folder.path(), Path::new("-C"), modules, Path::new("-l"), &list_path])
        .output()
        .expect("with-radv and vkpeer must be on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::write(folder.path().join(TABLE), output.stdout).unwrap();
    // Another test may have got there first.
    assert!(std::fs::rename(&folder, &kept).is_ok() || kept.exists());
    kept
}

/// Compiles each line of a list in `vkpeer`'s format.
pub fn compile(list: &str, modules: &Path, chip: Chip) -> Vec<Pipeline> {
    let folder = dump(list, modules, chip);
    let table = std::fs::read_to_string(folder.join(TABLE)).unwrap();
    let mut lines = table.lines().map(|line| line.split('\t').map(str::to_owned));
    let columns: Vec<String> = lines.next().unwrap().collect();
    let pipelines = lines.map(|cells| {
        let row: BTreeMap<String, String> = columns.iter().cloned().zip(cells).collect();
        let name = &row["file"];
        assert_eq!(row["status"], "ok", "{name}");
        let binary = std::fs::read(folder.join(name.replace('#', "_") + ".pipeline0.bin")).unwrap();
        let bindings = bindings(&modules.join(name.split('#').next().unwrap()));
        let kernel = radv_shader(&binary, chip, bindings).unwrap_or_else(|error| panic!("{name}: {error}"));
        Pipeline { row, binary, kernel }
    });
    pipelines.collect()
}

/// The buffers that a module declares.
fn bindings(module: &Path) -> Vec<Binding> {
    let module = rspirv::dr::load_bytes(std::fs::read(module).unwrap()).unwrap();
    let definitions: HashMap<_, _> = module.types_global_values.iter().map(|inst| (inst.result_id, inst)).collect();
    let operand_of = |id, index: usize| definitions[&id].operands[index].id_ref_any();
    let decorated = |wanted| {
        module.annotations.iter().filter_map(move |inst| match inst.operands[..] {
            [Operand::IdRef(id), Operand::Decoration(kind), Operand::LiteralBit32(value)] if kind == wanted => {
                Some((id, value))
            }
            _ => None,
        })
    };
    let sets: HashMap<u32, u32> = decorated(Decoration::DescriptorSet).collect();
    let counts = decorated(Decoration::Binding).map(|(variable, binding)| {
        let pointee = operand_of(definitions[&Some(variable)].result_type, 1);
        let is_array = definitions[&pointee].class.opcode == rspirv::spirv::Op::TypeArray;
        let count = is_array.then(|| definitions[&operand_of(pointee, 1)].operands[0].unwrap_literal_bit32());
        ((sets[&variable], binding), count.unwrap_or(1))
    });
    let binding =
        |((set, binding), count)| Binding { set, binding, kind: DescriptorKind::Buffer, offset: 0, stride: 0, count };
    radv_layout(counts.collect::<BTreeMap<(u32, u32), u32>>().into_iter().map(binding).collect(), 0)
}
