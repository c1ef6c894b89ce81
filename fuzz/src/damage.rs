//! Changes that keep enough of an input's form for it to get past the first checks.

use std::collections::BTreeSet;

use fastrand::Rng;
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};

use crate::Subject;

const HEADER_WORDS: usize = 5;
/// Enough for any recursion to overflow the stack.
const COPIES: usize = 10_000;

/// Makes a few changes. Some take pieces from `other`.
pub fn damage(subject: Subject, input: &[u8], other: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut damaged = input.to_vec();
    for _ in 0..[1, 1, 1, 1, 2, 2, 3, 6][random.usize(..8)] {
        let changed = match subject {
            _ if random.u8(..32) == 0 => None,
            Subject::Spirv | Subject::Compile => module(&damaged, other, random),
            Subject::Text | Subject::Schedule | Subject::Script => text(&damaged, other, random),
            Subject::Binary => None,
        };
        damaged = changed.unwrap_or_else(|| bytes(&damaged, random));
    }
    if subject == Subject::Binary {
        tepui::ir::binary::seal(&mut damaged);
    }
    damaged
}

/// Repeats one piece thousands of times, which finds recursion and quadratic work.
pub fn stretch(subject: Subject, input: &[u8], random: &mut Rng) -> Vec<u8> {
    let stretched = match subject {
        Subject::Spirv | Subject::Compile => stretch_module(input, random),
        Subject::Text | Subject::Schedule | Subject::Script => stretch_text(input, random),
        Subject::Binary => None,
    };
    stretched.unwrap_or_else(|| damage(subject, input, input, random))
}

/// Repeats an instruction, or its last operands. Each copy of an instruction has a new id, and may read the copy before it.
fn stretch_module(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut all = instructions(input);
    // Choosing the opcode first gives the rare ones their turn.
    let opcode = random.choice(all.iter().map(|words| words[0] as u16).collect::<BTreeSet<_>>())?;
    let at = random.choice((0..all.len()).filter(|&at| all[at][0] as u16 == opcode).collect::<Vec<_>>())?;
    if random.u8(..5) == 0 {
        let operands = all[at].len() - 1;
        let last = all[at][all[at].len() - random.usize(1..=2).min(operands)..].repeat(COPIES);
        all[at].extend(last);
        return Some(assemble(input, all, random));
    }
    let grammar = INSTRUCTION_TABLE.iter().find(|row| row.opcode as u16 == opcode)?;
    let result = grammar.operands.iter().position(|operand| operand.kind == OperandKind::IdResult).map(|it| it + 1);
    let (mut copy, bound) = (all[at].clone(), u32::from_le_bytes(*input[12..].first_chunk()?));
    let result = result.filter(|&place| place < copy.len());
    let link = result.and_then(|place| random.choice(place + 1..copy.len().min(place + 5)));
    let (link, mut copies) = (link.filter(|_| random.u8(..8) > 0), Vec::new());
    for id in bound..bound.checked_add(COPIES as u32)? {
        result.into_iter().for_each(|place| copy[place] = id);
        copies.push(copy.clone());
        link.into_iter().for_each(|place| (copy[place], all[at][place]) = (id, id));
    }
    all.splice(at..at, copies);
    let mut bytes = assemble(input, all, random);
    bytes[12..16].copy_from_slice(&(bound + COPIES as u32).to_le_bytes());
    Some(bytes)
}

/// Repeats a few tokens or a line. Each copy of a line that defines a name defines another, and reads the one before.
fn stretch_text(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut all = lines(input);
    let at = random.choice(0..all.len())?;
    let line = tokens(all[at]);
    let names: Vec<usize> = (0..line.len()).filter(|&place| b"%$#^@".contains(&line[place][0])).collect();
    let stretched: Vec<u8> = if random.u8(..4) == 0 {
        let (before, after) = line.split_at(random.usize(..line.len()));
        let piece = after[..after.len().min(random.usize(1..6))].concat();
        [before.concat(), piece.repeat(COPIES), after.concat()].concat()
    } else if let [defined, read @ ..] = &names[..] {
        let (link, sigil) = (random.choice(read), char::from(line[*defined][0]));
        let copy = |number: usize| {
            let [previous, own] = [number + 1000, number + 1001].map(|it| format!("{sigil}{it}"));
            let mut copy = line.clone();
            link.filter(|_| number > 0).into_iter().for_each(|&place| copy[place] = previous.as_bytes());
            copy[*defined] = if number < COPIES { own.as_bytes() } else { line[*defined] };
            copy.concat()
        };
        (0..=COPIES).flat_map(copy).collect()
    } else {
        all[at].repeat(COPIES)
    };
    all[at] = &stretched;
    Some(all.concat())
}

/// A number at which something is likely to overflow or to change its form.
fn edge(random: &mut Rng) -> u64 {
    match random.u8(..4) {
        0 => random.u64(..5),
        1 => random.u64(..70),
        _ => (1u64 << random.u32(..=32)).wrapping_add_signed(random.i64(-2..=1)),
    }
}

fn bytes(input: &[u8], random: &mut Rng) -> Vec<u8> {
    let (mut bytes, at) = (input.to_vec(), random.usize(..input.len().max(1)));
    match (random.u8(..16), bytes.get_mut(at)) {
        (0, _) => bytes.truncate(at),
        (1, _) | (_, None) => bytes.insert(at, random.u8(..)),
        (2, _) => drop(bytes.remove(at)),
        (3..6, Some(byte)) => *byte ^= 1 << random.u8(..8),
        (6..10, Some(byte)) => *byte = byte.wrapping_add_signed(random.i8(-3..=3)),
        (10..12, Some(byte)) => *byte = input[random.usize(..input.len())],
        (_, Some(byte)) => *byte = edge(random) as u8,
    }
    bytes
}

/// Removes, repeats, moves or borrows a few instructions or lines.
fn rearrange<T: Clone>(items: &mut Vec<T>, other: &[T], random: &mut Rng) {
    let at = random.usize(..items.len());
    let run = at..items.len().min(at + [1, 1, 1, 2, 3, 8][random.usize(..6)]);
    let near = (at + random.usize(..24)).saturating_sub(12).min(items.len() - run.len());
    let piece: Vec<T> = match random.u8(..5) {
        0 => return drop(items.drain(run)),
        1 => items[run].to_vec(),
        2 if !other.is_empty() => other[random.usize(..other.len())..].iter().take(run.len()).cloned().collect(),
        _ => items.drain(run).collect(),
    };
    items.splice(near..near, piece);
}

/// The instructions after the header, as far as their lengths make sense.
fn instructions(bytes: &[u8]) -> Vec<Vec<u32>> {
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(|| rest.split_off(..(*rest.first()? as usize >> 16).max(1)).map(<[u32]>::to_vec)).collect()
}

fn module(input: &[u8], other: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut all = instructions(input);
    let at = random.choice(0..all.len())?;
    let (opcode, place) = (all[at][0] & 0xffff, random.usize(1..all[at].len().max(2)));
    // The same operand of another instruction like this one is likely to be of the right kind.
    let alike = all.iter().filter(|it| it[0] & 0xffff == opcode).filter_map(|it| it.get(place).copied());
    let alike = random.choice(alike.collect::<Vec<_>>()).unwrap_or(0);
    let neighbour = &all[at.saturating_sub(random.usize(..16))];
    let (nearby, nearby_opcode) = (neighbour[random.usize(..neighbour.len())], neighbour[0]);
    let instruction = &mut all[at];
    match (random.u8(..20), instruction.get_mut(place)) {
        (0..4, Some(word)) => *word = alike,
        (4..7, Some(word)) => *word = nearby,
        (7..9, Some(word)) => *word = word.wrapping_add_signed(random.i32(-4..=4)),
        (9..11, Some(word)) => *word = edge(random) as u32,
        (11, Some(_)) => *instruction.last_mut()? = edge(random) as u32,
        (12, Some(_)) => drop(instruction.remove(place)),
        (13, _) => instruction.push(if random.bool() { nearby } else { edge(random) as u32 }),
        (14, _) => instruction[0] = opcode.wrapping_add_signed(random.i32(-6..=6)),
        (15, _) => instruction[0] = nearby_opcode,
        (16, _) => instruction[0] = random.choice(INSTRUCTION_TABLE.iter().collect::<Vec<_>>())?.opcode as u32,
        _ => rearrange(&mut all, &instructions(other), random),
    }
    Some(assemble(input, all, random))
}

fn assemble(header: &[u8], mut all: Vec<Vec<u32>>, random: &mut Rng) -> Vec<u8> {
    all.iter_mut().for_each(|words| words[0] = (words.len() as u32) << 16 | words[0] & 0xffff);
    let mut bytes = header[..4 * HEADER_WORDS].to_vec();
    // The harness takes its options from these.
    random.fill(&mut bytes[8..10]);
    bytes.extend(all.iter().flatten().flat_map(|word| word.to_le_bytes()));
    bytes
}

/// Words, and each character between them.
fn tokens(line: &[u8]) -> Vec<&[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_%@$^#.".contains(byte);
    line.chunk_by(|a, b| is_word(a) && is_word(b)).collect()
}

/// Changing a comment would tell nothing.
fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.starts_with(b";")).collect()
}

fn text(input: &[u8], other: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let (mut all, others) = (lines(input), lines(other));
    let at = random.choice(0..all.len())?;
    if random.u8(..4) == 0 {
        rearrange(&mut all, &others, random);
        return Some(all.concat());
    }
    let mut line = tokens(all[at]);
    let place = random.choice((0..line.len()).filter(|&it| line[it] != b" ").collect::<Vec<_>>())?;
    let kind = |token: &[u8]| if token[0].is_ascii_alphanumeric() { token[0] & 0x60 } else { token[0] | 0x80 };
    let donor = tokens(if random.bool() { input } else { other });
    let before = place.checked_sub(2).map(|start| &line[start..place]);
    let is_picky = random.bool();
    let fits = |three: &&[&[u8]]| kind(three[2]) == kind(line[place]) && (!is_picky || before == Some(&three[..2]));
    let alike = random.choice(donor.windows(3).filter(fits).collect::<Vec<_>>()).map(|three| three[2]);
    let number = format!("{}{}", ["", "", "", "-"][random.usize(..4)], edge(random));
    match (random.u8(..8), alike) {
        (0, _) => rearrange(&mut line, &donor, random),
        (1..5, _) if line[place][0].is_ascii_digit() => line[place] = number.as_bytes(),
        (_, Some(alike)) => line[place] = alike,
        (_, None) => drop(line.remove(place)),
    }
    let line = line.concat();
    all[at] = &line;
    Some(all.concat())
}
