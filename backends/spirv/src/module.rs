//! Joins the functions with the declarations that are still needed.

use bevy_ecs::prelude::*;
use rspirv::spirv::{Decoration, Op as Spv, StorageClass};
use tepui_core::shader::verbatim::{Declaration, Id, Verbatim};
use tepui_core::{Error, Progress, Result, limits};

use crate::Output;
use crate::globals::{GLSL_NAME, Globals};
use crate::words::{self, HEADER_WORDS, instruction_at, instructions, opcode};
use crate::write::Functions;

/// Once the last entry point is written, makes the module. The whole interface stays, used or not. Types, constants,
/// and private and workgroup variables stay if something needs them, each with its names and decorations.
pub fn spirv_write_module(
    kept: Res<Verbatim>,
    mut globals: ResMut<Globals>,
    mut functions: ResMut<Functions>,
    mut output: ResMut<Output>,
) -> Progress {
    globals.check_indexed(&kept)?;
    output.is_partial = !kept.is_last_turn();
    if output.is_partial {
        return Ok(false);
    }
    if globals.bound() > limits::IDS {
        return Err(Error::Limit(format!("an id is at most {}", limits::IDS)));
    }
    require_roots(&mut globals, &kept.words);
    require_operands(&mut globals);
    functions.locals.sort_unstable();
    let added_set = globals.adds_glsl.then(|| globals.glsl());
    let outcome = Assembler { globals: &globals, functions: &functions, out: &mut output.words }.assemble(added_set);
    outcome.inspect_err(|_| output.words.clear()).map(|()| false)
}

fn require_roots(globals: &mut Globals, kept: &[u32]) {
    for (_, words) in instructions(kept) {
        let roots = match (opcode(words), words) {
            (Some(Spv::Decorate), [_, _, decoration, ..]) if *decoration == Decoration::BuiltIn as u32 => &words[1..2],
            (Some(Spv::ExecutionModeId | Spv::DecorateId), [_, _, _, ids @ ..]) => ids,
            (Some(Spv::MemberDecorateIdEXT), [_, _, _, _, ids @ ..]) => ids,
            (Some(Spv::String | Spv::DecorationGroup | Spv::TypeForwardPointer), _) => &words[1..2],
            (Some(Spv::Variable), &[_, _, _, class]) if class == StorageClass::Workgroup as u32 => continue,
            (Some(Spv::Variable), &[_, _, _, class, ..]) if class == StorageClass::Private as u32 => continue,
            (Some(Spv::Variable | Spv::UntypedVariableKHR | Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR), _) => {
                &words[2..3]
            }
            (Some(Spv::SpecConstant | Spv::SpecConstantTrue | Spv::SpecConstantFalse), _) => &words[2..3],
            _ => continue,
        };
        roots.iter().for_each(|&id| _ = globals.require(id));
    }
}

/// A declaration names only earlier ones, apart from forward pointers. A literal that is taken for an id keeps no more
/// than an unused declaration.
fn require_operands(globals: &mut Globals) {
    for place in (0..globals.declarations.len()).rev() {
        let Declaration { id, position } = globals.declarations[place];
        if !globals.get(id).is_used {
            continue;
        }
        let words = globals.declaration(id);
        let (length, rest) = (
            words.len(),
            match opcode(words) {
                Some(Spv::String | Spv::ExtInstImport | Spv::TypeInt | Spv::TypeFloat) => continue,
                Some(Spv::TypeVector | Spv::TypeMatrix | Spv::TypeImage) => 2..3,
                Some(Spv::Constant | Spv::SpecConstant) => 0..0,
                Some(Spv::TypePointer) => 3..4,
                Some(Spv::Variable | Spv::SpecConstantOp) => 4..words.len(),
                _ => 2..words.len(),
            },
        );
        for word in rest.chain([1]).filter(|&word| word < length) {
            let operand = globals.words[position as usize + word];
            // An id that is declared later has been passed already, and would be kept without what it needs.
            if globals.is_declared_before(operand, position) {
                globals.require(operand);
            }
        }
    }
}

struct Assembler<'a> {
    globals: &'a Globals,
    functions: &'a Functions,
    out: &'a mut Vec<u32>,
}

impl Assembler<'_> {
    fn assemble(&mut self, added_set: Option<Id>) -> Result<()> {
        let globals = self.globals;
        self.out.clear();
        self.out.extend_from_slice(&globals.words[..HEADER_WORDS]);
        self.out[3] = globals.bound();
        let mut declarations = globals.declarations.iter().peekable();
        let (mut decorations, mut has_non_semantic) = (&self.functions.decorations[..], false);
        for (position, words) in instructions(&globals.words) {
            let (declared, op) = (declarations.next_if(|it| it.position as usize == position), opcode(words));
            match op {
                Some(Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR) => has_non_semantic = true,
                Some(Spv::EntryPoint) => self.copy_filtered(words, 3 + words::string_words(&words[3..]), 1)?,
                Some(Spv::GroupDecorate) => self.copy_filtered(words, 2, 1)?,
                Some(Spv::GroupMemberDecorate) => self.copy_filtered(words, 2, 2)?,
                Some(Spv::Name | Spv::MemberName | Spv::Decorate | Spv::DecorateId | Spv::DecorateString)
                | Some(Spv::MemberDecorate | Spv::MemberDecorateString | Spv::MemberDecorateIdEXT) => {
                    self.copy_annotation(words)
                }
                Some(Spv::MemoryModel) => {
                    if let Some(id) = added_set {
                        words::push(
                            self.out,
                            Spv::ExtInstImport,
                            &[id, GLSL_NAME[0], GLSL_NAME[1], GLSL_NAME[2], GLSL_NAME[3]],
                        );
                    }
                    self.out.extend_from_slice(words);
                }
                _ => {
                    let is_early = matches!(op, Some(Spv::String | Spv::ExtInstImport | Spv::DecorationGroup));
                    if declared.is_some() && !is_early || op == Some(Spv::TypeForwardPointer) {
                        self.out.extend_from_slice(std::mem::take(&mut decorations));
                    }
                    if declared.is_none_or(|declared| globals.get(declared.id).is_used) {
                        self.out.extend_from_slice(words);
                    }
                }
            }
        }
        self.out.extend_from_slice(&self.functions.words);
        // They may name an entry point, so they come after it.
        for declaration in globals.declarations.iter().filter(|_| has_non_semantic) {
            let words = instruction_at(&globals.words, declaration.position as usize);
            if matches!(opcode(words), Some(Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR)) {
                self.out.extend_from_slice(words);
            }
        }
        Ok(())
    }

    /// Copies an instruction that ends in a list, without the items that start with an id that is gone.
    fn copy_filtered(&mut self, words: &[u32], list: usize, item: usize) -> Result<()> {
        let start = self.out.len();
        self.out.extend_from_slice(&words[..list]);
        self.out[start] &= 0xffff;
        self.out.extend(words[list..].chunks(item).filter(|item| self.globals.is_kept(item[0])).flatten());
        words::close(self.out, start)
    }

    fn copy_annotation(&mut self, words: &[u32]) {
        let (target, locals) = (words[1], &self.functions.locals);
        if self.globals.is_kept(target) {
            let is_spec_id = opcode(words) == Some(Spv::Decorate) && words[2] == Decoration::SpecId as u32;
            let was_specialised = || {
                matches!(self.globals.opcode_of(target), Some(Spv::Constant | Spv::ConstantTrue | Spv::ConstantFalse))
            };
            if !(is_spec_id && was_specialised()) {
                self.out.extend_from_slice(words);
            }
            return;
        }
        let first = locals.partition_point(|&(origin, _)| origin < target);
        for &(_, id) in locals[first..].iter().take_while(|&&(origin, _)| origin == target) {
            self.out.extend([words[0], id]);
            self.out.extend_from_slice(&words[2..]);
        }
    }
}
