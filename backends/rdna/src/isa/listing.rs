//! A whole kernel as assembly.

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use super::{Chip, Decoded, decode};
use crate::kernel::Kernel;

/// Assembly from which LLVM 22 makes exactly `kernel.words`. What it could not spell is given as `.long`, with the
/// instruction in a comment.
pub fn listing(kernel: &Kernel) -> String {
    fmt::from_fn(|f| write_listing(f, kernel)).to_string()
}

fn write_listing(f: &mut Formatter, kernel: &Kernel) -> fmt::Result {
    let data_start = (kernel.data_start as usize).min(kernel.words.len());
    let (text, data) = kernel.words.split_at(data_start);
    let (code, padding) = text.split_at((kernel.code_words as usize).min(data_start));
    let wave_size = if kernel.launch.wave_size == 64 { 64 } else { 32 };
    let features = if wave_size == 64 { " -mattr=+wavefrontsize64" } else { "" };
    let chip = kernel.launch.chip;
    writeln!(f, "; llvm-mc -triple=amdgcn -mcpu={}{features}", chip.name())?;
    kernel.launch.registers().iter().try_for_each(|(name, value)| writeln!(f, "; {name} = {value:#x}"))?;
    writeln!(f, "\t.text")?;
    write_code(f, code, chip, wave_size)?;
    for run in padding.chunk_by(|a, b| a == b) {
        writeln!(f, "\t.fill {}, 4, {:#010x}", run.len(), run[0])?;
    }
    if !data.is_empty() {
        writeln!(f, ".Lconstants:")?;
    }
    data.chunks(8).try_for_each(|row| writeln!(f, "\t{}", raw(row)))
}

fn write_code(f: &mut Formatter, code: &[u32], chip: Chip, wave_size: u32) -> fmt::Result {
    let mut lines: Vec<(u32, Option<Decoded>)> = Vec::new();
    let mut position = 0;
    while (position as usize) < code.len() {
        let decoded = decode(&code[position as usize..], chip).ok();
        lines.push((position, decoded));
        position += decoded.map_or(1, |decoded| decoded.words);
    }
    let label_of = |position: u32, decoded: &Decoded| {
        let target = u32::try_from(decoded.branch_target(position)?).ok()?;
        lines.binary_search_by_key(&target, |&(start, _)| start).is_ok().then_some(target)
    };
    let labels: BTreeSet<u32> = lines.iter().filter_map(|(position, it)| label_of(*position, it.as_ref()?)).collect();

    let mut encoded = Vec::new();
    for &(position, decoded) in &lines {
        if labels.contains(&position) {
            writeln!(f, ".L{:x}:", position * 4)?;
        }
        let Some(decoded) = decoded else {
            writeln!(f, "\t{}", raw(&code[position as usize..][..1]))?;
            continue;
        };
        let words = &code[position as usize..][..decoded.words as usize];
        encoded.clear();
        if decoded.validate(chip, wave_size).is_ok() && decoded.halves().all(|inst| inst.is_spellable(chip)) {
            decoded.encode(chip, &mut encoded);
        }
        match label_of(position, &decoded) {
            _ if encoded != words => writeln!(f, "\t{} ; {}", raw(words), decoded.display(chip, wave_size)),
            Some(target) => writeln!(f, "\t{} .L{:x}", decoded.inst.op.info().name, target * 4),
            None => writeln!(f, "\t{}", decoded.display(chip, wave_size)),
        }?;
    }
    Ok(())
}

fn raw(words: &[u32]) -> String {
    format!(".long {}", words.iter().map(|word| format!("{word:#010x}")).collect::<Vec<_>>().join(", "))
}
