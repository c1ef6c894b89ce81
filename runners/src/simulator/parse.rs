//! Reads the PTX that the back end writes. Anything else is an error.

use std::str::FromStr;

use rustc_hash::FxHashMap;
use strum::EnumString;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
#[rustfmt::skip]
pub enum Opcode {
    Mov, Cvt, Selp, Setp, And, Or, Xor, Not, Shl, Shr, Bfe, Brev, Popc, Bfind, Dp4a,
    Add, Sub, Mul, Mad, Fma, Div, Rem, Abs, Neg, Min, Max, Rcp, Sqrt, Rsqrt, Ex2, Lg2, Sin, Cos,
    Ld, St, Atom, Fence, Bar, Vote, Shfl, Redux, Bra, Ret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
#[rustfmt::skip]
pub enum Modifier {
    Lo, Hi, Wide, Rn, Rz, Rni, Rzi, Rmi, Rpi, Ftz, Noftz, Sat, Approx, Eq, Ne, Neu, Lt, Ge,
    Global, Shared, Local, Param, Nc, Cs, Volatile, Relaxed, AcqRel, Cta, Gpu, V2, V4,
    Add, Min, Max, And, Or, Xor, Exch, Cas, Sync, Warp, Ballot, Any, All, Idx, Bfly,
}

/// A letter, which is `p` for a predicate, and a size. A pair of halves is an `f` of 16 bits that is `packed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: u8,
    pub bits: u8,
    pub packed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(u32),
    /// A negated predicate.
    Not(u32),
    Constant(u64),
}

#[derive(Debug)]
pub struct Instruction {
    pub line: usize,
    pub guard: Option<Operand>,
    pub opcode: Opcode,
    modifiers: u64,
    /// The first and the last that it names.
    pub types: [Type; 2],
    /// With vectors spread out, and an address as its base.
    pub operands: Vec<Operand>,
    /// How many of them the first one was spread into.
    pub first_length: usize,
    /// What an address adds to its base.
    pub distance: i64,
}

impl Instruction {
    pub fn has(&self, modifier: Modifier) -> bool {
        self.modifiers >> modifier as u8 & 1 != 0
    }
}

/// The first registers of each thread.
#[rustfmt::skip]
pub const SPECIAL_REGISTERS: [&str; 10] = [
    "%tid.x", "%tid.y", "%tid.z", "%ctaid.x", "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid",
];
/// Where the module's data is. The other symbols are at the start of their own spaces.
pub const DATA_ADDRESS: u64 = 0x70_0000_0000;

#[derive(Debug, Default)]
pub struct Module {
    pub instructions: Vec<Instruction>,
    pub registers: u32,
    pub block: [u32; 3],
    pub parameter_bytes: usize,
    /// There is none if the launch gives it.
    pub shared_bytes: Option<usize>,
    pub local_bytes: usize,
    pub data: Vec<u8>,
}

#[derive(Default)]
struct Parser<'a> {
    module: Module,
    /// Special registers, symbols and labels.
    names: FxHashMap<&'a str, Operand>,
    /// The name, the first register and the length of each bank.
    banks: Vec<(&'a str, u32, u32)>,
    is_in_data: bool,
}

pub fn parse(text: &str) -> Result<Module, String> {
    let mut parser = Parser::default();
    parser.names.extend(SPECIAL_REGISTERS.into_iter().zip((0..).map(Operand::Register)));
    parser.module.registers = SPECIAL_REGISTERS.len() as u32;
    let (mut statements, refuse) =
        (Vec::new(), |line: usize, text: &str| format!("line {line} cannot be read: {text}"));
    for (line, text) in (1..).zip(text.lines().map(str::trim)) {
        match text.strip_suffix(':') {
            _ if text.is_empty() || text.starts_with("//") => {}
            _ if parser.is_in_data || text.starts_with(['.', '{', '}']) => {
                parser.declare(text).ok_or_else(|| refuse(line, text))?;
            }
            Some(label) => drop(parser.names.insert(label, Operand::Constant(statements.len() as u64))),
            None => statements.push((line, text)),
        }
    }
    let read = |(line, text)| parser.instruction(line, text).ok_or_else(|| refuse(line, text));
    let instructions = statements.into_iter().map(read).collect::<Result<_, _>>()?;
    Ok(Module { instructions, ..parser.module })
}

impl<'a> Parser<'a> {
    fn declare(&mut self, text: &'a str) -> Option<()> {
        let module = &mut self.module;
        let words: Vec<&str> =
            text.split([' ', ',', ';', '<', '>', '[', ']', '(', ')']).filter(|it| !it.is_empty()).collect();
        let mut name = |name, address| self.names.insert(name, Operand::Constant(address));
        match words[..] {
            ["}"] => self.is_in_data = false,
            _ if self.is_in_data => {
                for word in words {
                    module.data.extend(word.parse::<u32>().ok()?.to_le_bytes());
                }
            }
            [".version" | ".target" | ".address_size" | ".file" | ".loc" | ".pragma" | "{", ..] => {}
            [".reqntid", x, y, z] => module.block = [x.parse().ok()?, y.parse().ok()?, z.parse().ok()?],
            [".reg", _, bank, count] => {
                self.banks.push((bank, module.registers, count.parse().ok()?));
                module.registers += self.banks.last()?.2;
            }
            [".visible", ".entry", _, ".param", ".align", "16", ".b8", symbol, bytes] => {
                (_, module.parameter_bytes) = (name(symbol, 0), bytes.parse().ok()?);
            }
            [".extern", ".shared", ".align", "16", ".b8", symbol] => _ = name(symbol, 0),
            [".shared", ".align", "16", ".b8", symbol, bytes] => {
                (_, module.shared_bytes) = (name(symbol, 0), Some(bytes.parse().ok()?));
            }
            [".local", ".align", "16", ".b8", symbol, bytes] => {
                (_, module.local_bytes) = (name(symbol, 0), bytes.parse().ok()?);
            }
            [".global", ".align", "16", ".b32", symbol, ..] => {
                (_, self.is_in_data) = (name(symbol, DATA_ADDRESS), text.ends_with('{'));
            }
            _ => return None,
        }
        Some(())
    }

    fn instruction(&self, line: usize, text: &str) -> Option<Instruction> {
        let (mut text, mut guard) = (text.strip_suffix(';')?, None);
        if let Some((predicate, rest)) = text.strip_prefix('@').and_then(|rest| rest.split_once(' ')) {
            (guard, text) = (Some(self.operand(predicate)?), rest);
        }
        let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
        let (mut parts, mut modifiers, mut types) = (name.split('.'), 0, Vec::new());
        let opcode = Opcode::from_str(parts.next()?).ok()?;
        for part in parts {
            match Modifier::from_str(part) {
                Ok(modifier) => modifiers |= 1 << modifier as u8,
                Err(_) => types.push(parse_type(part)?),
            }
        }
        let types =
            [types.first(), types.last()].map(|ty| ty.copied().unwrap_or(Type { kind: b'b', bits: 32, packed: false }));
        let first_length =
            rest.strip_prefix('{').and_then(|it| it.split_once('}')).map_or(1, |it| it.0.split(',').count());
        let (mut operands, mut distance) = (Vec::new(), 0);
        for word in rest.split([' ', ',', '{', '}', '[', ']']).filter(|word| !word.is_empty()) {
            let (base, added) = word.split_once('+').unwrap_or((word, "0"));
            operands.push(self.operand(base)?);
            distance += added.parse::<i64>().ok()?;
        }
        Some(Instruction { line, guard, opcode, modifiers, types, operands, first_length, distance })
    }

    fn operand(&self, word: &str) -> Option<Operand> {
        if let Some(&known) = self.names.get(word) {
            return Some(known);
        }
        let register = |name: &str| {
            self.banks.iter().find_map(|&(bank, first, count)| {
                name.strip_prefix(bank)?
                    .parse()
                    .ok()
                    .filter(|&number: &u32| number < count)
                    .map(|number| first + number)
            })
        };
        match word.as_bytes() {
            [b'!', ..] => register(&word[1..]).map(Operand::Not),
            [b'%', ..] => register(word).map(Operand::Register),
            [b'0', b'x' | b'f' | b'd', ..] => u64::from_str_radix(&word[2..], 16).ok().map(Operand::Constant),
            _ => word.parse().ok().map(|number: i64| Operand::Constant(number as u64)),
        }
    }
}

fn parse_type(name: &str) -> Option<Type> {
    let (kind, bits) = match name.as_bytes() {
        b"pred" => (b'p', 1),
        b"f16x2" => (b'f', 16),
        &[kind @ (b'b' | b'u' | b's' | b'f'), ..] => (kind, name[1..].parse().ok()?),
        _ => return None,
    };
    matches!(bits, 1 | 8 | 16 | 32 | 64).then_some(Type { kind, bits, packed: name == "f16x2" })
}
