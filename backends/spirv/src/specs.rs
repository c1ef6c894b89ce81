//! Reads and changes the defaults of specialisation constants, in a module's words.

use rspirv::spirv::{Decoration, Op as Spv};
use rustc_hash::FxHashMap;
use tepui_core::op::eval;
use tepui_core::{Result, invalid};

use crate::words::{instruction_at, instructions, opcode};

/// The number that the application knows a constant by, and the positions of the constant and of its type.
fn constants(module: &[u32]) -> Vec<(u32, usize, usize)> {
    let (mut numbers, mut types, mut found) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for (position, words) in instructions(module) {
        match (opcode(words), words) {
            (Some(Spv::Decorate), &[_, id, decoration, number]) if decoration == Decoration::SpecId as u32 => {
                numbers.insert(id, number);
            }
            (Some(Spv::TypeBool | Spv::TypeInt | Spv::TypeFloat), &[_, id, ..]) => _ = types.insert(id, position),
            (Some(Spv::SpecConstant | Spv::SpecConstantTrue | Spv::SpecConstantFalse), [_, ty, id, ..]) => {
                found.extend(numbers.get(id).zip(types.get(ty)).map(|(&number, &ty)| (number, position, ty)));
            }
            _ => {}
        }
    }
    found
}

/// The id and the default bits of each specialisation constant.
pub fn spec_defaults(module: &[u32]) -> Vec<(u32, u64)> {
    let default = |(number, position, _)| {
        let words = instruction_at(module, position);
        let literal = words[3..].iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
        (number, if opcode(words) == Some(Spv::SpecConstantTrue) { 1 } else { literal })
    };
    constants(module).into_iter().map(default).collect()
}

/// Changes the default of the constants with this id, if there are any. The text is read as the constant's type:
/// `true` or `false`, a float, or an integer that fits, in decimal or after `0x`.
pub fn set_spec_default(module: &mut [u32], id: u32, text: &str) -> Result<()> {
    for (_, position, ty) in constants(module).into_iter().filter(|&(number, ..)| number == id) {
        let ty = instruction_at(module, ty);
        let is_bool = opcode(ty) == Some(Spv::TypeBool);
        let bits = parse(ty, text).ok_or_else(|| invalid!("`{text}` is no value for the type of constant {id}"))?;
        let length = instruction_at(module, position).len();
        if is_bool {
            module[position] =
                (length as u32) << 16 | if bits == 0 { Spv::SpecConstantFalse } else { Spv::SpecConstantTrue } as u32;
        }
        module[position + 3..position + length]
            .iter_mut()
            .zip([bits, bits >> 32])
            .for_each(|(word, bits)| *word = bits as u32);
    }
    Ok(())
}

/// A signed integer comes extended with its sign, as a literal has it.
fn parse(ty: &[u32], text: &str) -> Option<u64> {
    match (opcode(ty)?, &ty[2..]) {
        (Spv::TypeBool, _) => text.parse::<bool>().ok().map(u64::from),
        (Spv::TypeFloat, [32]) => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
        (Spv::TypeFloat, &[bits @ (16 | 64)]) => text.parse().ok().map(|value| eval::encode_float(value, bits as u8)),
        (Spv::TypeInt, &[bits @ (8 | 16 | 32 | 64), signed]) => {
            let hex = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
            let value = hex.map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16)).ok()?;
            let range = if signed == 0 || hex.is_some() { 0..1 << bits } else { -(1 << (bits - 1))..1 << (bits - 1) };
            let extended = if signed == 0 { value as u64 } else { eval::sign_extend(value as u64, bits as u8) as u64 };
            range.contains(&value).then_some(extended)
        }
        _ => None,
    }
}
