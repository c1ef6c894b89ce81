//! The encoder and the printer against LLVM 22's assembler.

use std::process::Command;

use object::{Object, ObjectSection};
use tepui_rdna::isa::{CODE_END, Chip, Format, Inst, Opcode, Reg, decode, encode, listing};
use tepui_rdna::kernel::{Kernel, Launch};

use crate::random;

fn assemble(text: &str, chip: Chip, wave_size: u32) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("code.s"), text).unwrap();
    let output = Command::new("llvm-mc")
        .args(["-triple=amdgcn", &format!("-mcpu={}", chip.name()), "-filetype=obj", "code.s", "-o", "code.o"])
        .arg(format!("-mattr=+wavefrontsize{wave_size}"))
        .current_dir(folder.path())
        .output()
        .expect("llvm-mc must be on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let file = std::fs::read(folder.path().join("code.o")).unwrap();
    let file = object::File::parse(&*file).unwrap();
    let bytes = file.section_by_name(".text").unwrap().data().unwrap();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn kernel(words: Vec<u32>, chip: Chip, wave_size: u32) -> Kernel {
    let length = words.len() as u32;
    let launch = Launch { chip, wave_size, ..Launch::default() };
    Kernel { words, code_words: length, data_start: length, instructions: 0, launch }
}

#[test]
#[ignore = "needs llvm-mc 22"]
fn every_opcode_assembles_to_our_bits() {
    // Each instruction has a slot of its own, so that one wrong length does not shift the rest.
    const SLOT: usize = 5;
    for (chip, wave_size) in random::MODES {
        let mut instructions = random::instructions(chip, wave_size, 16);
        // LLVM has no syntax for these.
        instructions.retain(|it| chip != Chip::Gfx1030 || it.inst.format() != Format::Vopc || it.inst.dpp.is_none());
        let mut words = Vec::new();
        for decoded in &instructions {
            decoded.encode(chip, &mut words);
            words.resize(words.len().next_multiple_of(SLOT), 0);
        }
        let lines: Vec<String> = (instructions.iter().zip(words.chunks(SLOT)))
            .map(|(decoded, slot)| listing(&kernel(slot[..decoded.words as usize].to_vec(), chip, wave_size)))
            .map(|text| text.lines().last().unwrap().to_owned())
            .collect();
        let source = (lines.iter().enumerate())
            .map(|(index, line)| format!(".org {}\n{}\n", index * SLOT * 4, line.replace(".L0", "-1")))
            .collect::<String>();
        let theirs = assemble(&format!("{source}.org {}\n", words.len() * 4), chip, wave_size);
        let wrong: Vec<String> = (lines.iter().zip(words.chunks(SLOT).zip(theirs.chunks(SLOT))))
            .filter(|(_, (ours, theirs))| ours != theirs)
            .map(|(line, (ours, theirs))| format!("{line}: ours {ours:08x?}, LLVM's {theirs:08x?}"))
            .collect();
        assert!(wrong.is_empty() && theirs.len() == words.len(), "{}", wrong.join("\n"));

        let is_raw = |line: &&String| line.contains(".long");
        let raw = lines.iter().filter(is_raw).count();
        println!("{chip:?} wave{wave_size}: {} instructions, {raw} of them as raw words", lines.len());
        assert!(raw * 20 < lines.len(), "raw words must stay the exception");
        let spelt: Vec<Opcode> =
            (instructions.iter().zip(&lines)).filter(|(_, line)| !is_raw(line)).map(|(it, _)| it.inst.op).collect();
        assert_eq!(Opcode::ALL.iter().find(|&&op| chip.has(op) && !spelt.contains(&op)), None);
    }
}

#[test]
#[ignore = "needs llvm-mc 22"]
fn a_listing_keeps_labels_padding_data_and_unknown_words() {
    let mut words = Vec::new();
    for inst in [
        Inst { imm: 3, ..Inst::new(Opcode::s_cbranch_execz) },
        Inst { literal: 1000, ..Inst::with(Opcode::s_mov_b32, &[Reg::sgpr(1)], &[Reg::LITERAL]) },
        Inst { imm: -3, ..Inst::new(Opcode::s_cbranch_scc1) },
        Inst::new(Opcode::s_endpgm),
    ] {
        encode(&inst, Chip::Gfx1100, &mut words);
    }
    assert!(decode(&[u32::MAX], Chip::Gfx1100).is_err());
    words.push(u32::MAX);
    let mut kernel = kernel(words, Chip::Gfx1100, 64);
    kernel.words.resize(32, CODE_END);
    kernel.data_start = 32;
    kernel.words.extend(0..11);
    let text = listing(&kernel);
    assert!(text.contains("s_cbranch_execz .L10") && text.contains("s_cbranch_scc1 .L4"), "{text}");
    assert_eq!(assemble(&text, Chip::Gfx1100, 64), kernel.words);
}
