//! gfx1030's mnemonics, from gfx1100's.

use std::borrow::Cow;

use super::{Chip, Format, Opcode};

type Replacements = &'static [(&'static str, &'static str)];

const ALU: Replacements = &[
    ("s_ctz_i32_b", "s_ff1_i32_b"),
    ("s_clz_i32_u", "s_flbit_i32_b"),
    ("s_cls_", "s_flbit_"),
    ("_not0_", "n1_"),
    ("_not1_", "n2_"),
    ("s_set_inst_prefetch_distance", "s_inst_prefetch"),
    ("cvt_nearest", "cvt_rpi"),
    ("cvt_floor", "cvt_flr"),
    ("v_clz_i32", "v_ffbh"),
    ("v_ctz_i32", "v_ffbl"),
    ("v_cls", "v_ffbh"),
    ("dot2acc", "dot2c"),
    ("dx9_zero", "legacy"),
    ("pk_rtz", "pkrtz"),
    ("pk_norm", "pknorm"),
    ("_t_f", "_tru_f"),
    ("_p2_lds", "_p2"),
];

const LDS: Replacements = &[
    ("storexchg", "wrxchg"),
    ("cmpstore", "cmpst"),
    ("store", "write"),
    ("load", "read"),
    ("_2addr_stride64", "2st64"),
    ("_2addr", "2"),
];

const SIZES: Replacements = &[
    ("_u8", "_ubyte"),
    ("_i8", "_sbyte"),
    ("_b8", "_byte"),
    ("_u16", "_ushort"),
    ("_i16", "_sshort"),
    ("_b16", "_short"),
    ("_b32", "_dword"),
    ("_b64", "_dwordx2"),
    ("_b96", "_dwordx3"),
    ("_b128", "_dwordx4"),
    ("_b256", "_dwordx8"),
    ("_b512", "_dwordx16"),
];

impl Opcode {
    /// What a chip's assembler calls this.
    pub fn mnemonic(self, chip: Chip) -> Cow<'static, str> {
        let (name, format) = (self.info().name, self.info().format);
        match format {
            _ if chip == Chip::Gfx1100 => name.into(),
            Format::Smem | Format::Mubuf | Format::Global | Format::Scratch => {
                atomic(name).unwrap_or_else(|| transfer(name)).into()
            }
            Format::Ds => replace(name, LDS).into(),
            _ => replace(name, ALU).into(),
        }
    }
}

fn replace(name: &str, replacements: Replacements) -> String {
    replacements.iter().fold(name.to_owned(), |name, (new, old)| name.replace(new, old))
}

/// The half of the register is named after the size, not before it.
fn transfer(name: &str) -> String {
    let half = ["_d16_hi", "_d16"].into_iter().find(|half| name.contains(half)).unwrap_or("");
    replace(&name.replace(half, ""), SIZES) + half
}

/// The type is a letter before the operation, where it matters.
fn atomic(name: &str) -> Option<String> {
    let (space, rest) = name.split_once("_atomic_")?;
    let (operation, ty) = rest.split_once('_')?;
    let letter = match (&ty[..1], operation) {
        ("f", _) => "f",
        ("i", _) => "s",
        (_, "min" | "max") => "u",
        _ => "",
    };
    Some(format!("{space}_atomic_{letter}{operation}{}", if ty.ends_with("64") { "_x2" } else { "" }))
}
