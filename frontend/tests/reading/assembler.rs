//! Assembles the text form of SPIR-V by rspirv's grammar, so that the tests need no outside tool.
//!
//! `;` ends an instruction, as a new line does, and `Op` is left out. `#7` and `#0.5` are 32-bit constants, whose
//! declarations go where a line says `Constants`.

use std::collections::{BTreeSet, HashMap};

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind as Kind};
use rspirv::spirv;

pub fn assemble(text: &str) -> Vec<u32> {
    let constants: BTreeSet<_> = text.split([' ', '\n', ';']).filter(|token| token.starts_with('#')).collect();
    let declare = |name: &&str| {
        let ty = if name.contains('.') { "%f32" } else { "%u32" };
        format!("{name} = Constant {ty} {}\n", &name[1..])
    };
    let text = text.replace("Constants\n", &constants.iter().map(declare).collect::<String>());
    let mut ids = HashMap::new();
    let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0600, 0, 0, 0];
    for line in text.split(['\n', ';']).filter(|line| !line.trim().is_empty()) {
        let (result, rest) = line.split_once(" = ").map_or((None, line), |(result, rest)| (Some(result.trim()), rest));
        let mut tokens: Vec<_> = rest.split_whitespace().collect();
        let name = tokens.remove(0);
        // An opcode that the grammar lacks is written `Op123`, and has a result and ids as an addition does.
        let newer = name.strip_prefix("Op").and_then(|opcode| opcode.parse::<u32>().ok());
        let name = if newer.is_some() { "IAdd" } else { name };
        let grammar = INSTRUCTION_TABLE.iter().find(|known| known.opname == name).unwrap_or_else(|| panic!("{name}"));
        if let Some(result) = result {
            tokens.insert(usize::from(grammar.operands[0].kind == Kind::IdResultType), result);
        }
        let start = words.len();
        words.push(newer.unwrap_or(grammar.opcode as u32));
        for (position, token) in tokens.into_iter().enumerate() {
            if token.starts_with(['%', '#']) {
                let next = ids.len() as u32 + 1;
                words.push(*ids.entry(token).or_insert(next));
            } else if let Some(string) = token.strip_prefix('"') {
                let mut bytes = string.trim_end_matches('"').as_bytes().to_vec();
                bytes.resize(bytes.len() / 4 * 4 + 4, 0);
                words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
            } else {
                let kind = grammar.operands.get(position).map(|operand| operand.kind);
                words.push(number(token, kind).unwrap_or_else(|| panic!("{token} in {line}")));
            }
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words[3] = ids.len() as u32 + 1;
    words
}

fn number(token: &str, kind: Option<Kind>) -> Option<u32> {
    macro_rules! named {
        ($($name:ident)*) => {
            match kind {
                $(Some(Kind::$name) => token.parse::<spirv::$name>().ok().map(|value| value as u32),)*
                Some(Kind::LiteralExtInstInteger) => {
                    (1..82).find(|&op| spirv::GlslStd450Op::from_u32(op).is_some_and(|op| format!("{op:?}") == token))
                }
                Some(Kind::LiteralSpecConstantOpInteger) => {
                    INSTRUCTION_TABLE.iter().find(|known| known.opname == token).map(|known| known.opcode as u32)
                }
                _ => token.parse::<spirv::BuiltIn>().ok().map(|value| value as u32),
            }
        };
    }
    let float = || token.parse::<f32>().ok().map(f32::to_bits);
    let named = named!(Capability AddressingModel MemoryModel ExecutionModel ExecutionMode StorageClass Decoration Dim
        GroupOperation);
    token.parse::<i64>().ok().map(|integer| integer as u32).or_else(float).or(named)
}
