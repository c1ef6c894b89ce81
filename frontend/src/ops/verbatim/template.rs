//! Keeps an instruction as a verbatim op, and says what may be done with it.

use rspirv::grammar::{OperandKind, OperandQuantifier};
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, ImageOperands, MemoryAccess, Op as Spv, StorageClass};
use tepui_core::shader::verbatim::{Template, Word};
use tepui_core::{Class, Def, Flags, Op, Shape, View};

use super::Traits;
use crate::error::Result;
use crate::instruction::{Id, Instruction, grammar};
use crate::module::{Kind, TypeKind};
use crate::ops::narrow_floats::{DOT2_ACCUMULATE_32, DOT4_ACCUMULATE_32};
use crate::reader::Reader;

/// A chain of pointers and descriptors that is longer than this is carried out of its region like any other value.
const MOST_REBUILT_STEPS: u32 = 8;

/// Whether a decoration with this many operands goes with the result of an instruction. The others are hints that may
/// not hold of optimised code, or belong to declarations.
pub fn is_kept_on_results(decoration: Decoration, operands: usize) -> bool {
    let is_hint = matches!(decoration, Decoration::NoSignedWrap | Decoration::NoUnsignedWrap | Decoration::Uniform);
    has_operand(decoration) || operands == 0 && !is_hint
}

fn has_operand(decoration: Decoration) -> bool {
    use Decoration::*;
    matches!(decoration, FPRoundingMode | FPFastMathMode | Alignment | MaxByteOffset)
}

/// What an instruction depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nature {
    /// Its operands alone.
    Pure,
    /// State of the invocation, or memory that no other writes.
    Reads,
    /// Memory that qualifiers may apply to.
    ReadsShared,
    Convergent,
    /// Anything. An instruction that is not known here is neither merged, moved nor dropped.
    Effect,
}

fn nature_of(op: Spv) -> Nature {
    use Spv::*;
    let within = |first: Spv, last: Spv| (first as u32..=last as u32).contains(&(op as u32));
    match op {
        ImageTexelPointer | AccessChain | InBoundsAccessChain | PtrAccessChain | ArrayLength => Nature::Pure,
        _ if within(VectorExtractDynamic, SampledImage) || within(ConvertFToU, BitCount) => Nature::Pure,
        Image | ImageQuerySizeLod | ImageQuerySize | ImageQueryLevels | ImageQuerySamples => Nature::Pure,
        CopyLogical | PtrEqual | PtrNotEqual | PtrDiff | ImageSparseTexelsResident | ExpectKHR | FmaKHR => Nature::Pure,
        UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR | UntypedPtrAccessChainKHR => Nature::Pure,
        UntypedArrayLengthKHR | BufferPointerEXT | ConvertUToAccelerationStructureKHR => Nature::Pure,
        CooperativeMatrixLengthKHR | CompositeConstructReplicateEXT => Nature::Pure,
        _ if within(SDot, SUDotAccSat) => Nature::Pure,
        ImageSampleExplicitLod | ImageSampleDrefExplicitLod | ImageFetch | IsHelperInvocationEXT => Nature::Reads,
        _ if crate::ops::stage::ray_value(op).is_some() => Nature::Reads,
        ImageRead | ImageSparseRead => Nature::ReadsShared,
        _ if within(ImageSampleImplicitLod, ImageDrefGather) => Nature::Convergent,
        _ if within(ImageSparseSampleImplicitLod, ImageSparseDrefGather) => Nature::Convergent,
        _ if within(DPdx, FwidthCoarse) || within(GroupNonUniformElect, GroupNonUniformQuadSwap) => Nature::Convergent,
        ImageQueryLod | GroupNonUniformRotateKHR | CooperativeMatrixMulAddKHR => Nature::Convergent,
        _ => Nature::Effect,
    }
}

impl Reader<'_> {
    fn nature(&self, op: Spv, i: Instruction) -> Result<Nature> {
        let traits = self.m.traits;
        Ok(match op {
            Spv::Load => match self.m[self.m.type_of(i.word(3)?)?].kind {
                TypeKind::Pointer { class, .. } => match class {
                    StorageClass::UniformConstant | StorageClass::PushConstant => Nature::Pure,
                    StorageClass::Uniform if !traits.contains(Traits::WRITTEN_UNIFORMS) => Nature::Pure,
                    StorageClass::Input if !traits.intersects(Traits::CHANGING_INPUTS | Traits::VOLATILE) => {
                        Nature::Pure
                    }
                    _ => Nature::ReadsShared,
                },
                _ => bail!("%{} is not a pointer", i.word(3)?),
            },
            Spv::ExtInst if self.m.entry(i.word(3)?).kind == Kind::GlslSet => {
                match enumerant!(GlslStd450Op, i.word(4)?) {
                    Glsl::Modf | Glsl::Frexp => Nature::Effect,
                    Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                        Nature::Convergent
                    }
                    _ => Nature::Pure,
                }
            }
            _ => nature_of(op),
        })
    }

    /// Makes a verbatim op of an instruction.
    pub fn keep(&mut self, op: Spv, i: Instruction) -> Result {
        let nature = self.nature(op, i)?;
        let kinds = grammar(op as u32).expect("every opcode has a grammar").operands;
        let has_type = kinds.first().is_some_and(|first| first.kind == OperandKind::IdResultType);
        let is_structure = matches!(op, Spv::Phi | Spv::FunctionParameter | Spv::UntypedVariableKHR);
        if is_structure || !has_type && kinds.first().is_some_and(|first| first.kind == OperandKind::IdResult) {
            unsupported!("Op{op:?} in this place");
        }
        let skipped = if has_type { 2 } else { 0 };
        let (base, mut words, mut flags) = (self.scratch.stack.len(), i.rest(1 + skipped), Flags::empty());
        self.scratch.template.clear();
        for operand in &kinds[skipped..] {
            ensure!(!words.is_empty() || operand.quantifier != OperandQuantifier::One, "an operand is missing");
            // The grammar names one set of memory operands for each pointer, and rest operands come last.
            while let Some(&word) = words.split_off_first() {
                flags |= self.keep_operand(operand.kind, word, &mut words)?;
                if operand.quantifier != OperandQuantifier::ZeroOrMore {
                    break;
                }
            }
        }
        // An extended instruction's operands are not in the core grammar.
        ensure!(words.is_empty() || op == Spv::ExtInst, "there are too many operands");
        words.iter().try_for_each(|&id| self.keep_id(id))?;
        self.finish_keeping(i, has_type, nature, flags, base)
    }

    /// Keeps an instruction that is newer than the grammar.
    pub(super) fn keep_newer(&mut self, i: Instruction) -> Result {
        if !(DOT2_ACCUMULATE_32..=DOT4_ACCUMULATE_32).contains(&i.opcode()) {
            unsupported!("opcode {}", i.opcode());
        }
        let base = self.scratch.stack.len();
        self.scratch.template.clear();
        i.rest(3).iter().try_for_each(|&id| self.keep_id(id))?;
        self.finish_keeping(i, true, Nature::Pure, Flags::empty(), base)
    }

    /// Keeps an operand and its parameters. Returns what it says about the access.
    #[inline]
    fn keep_operand(&mut self, kind: OperandKind, word: u32, rest: &mut &[u32]) -> Result<Flags> {
        use OperandKind as K;
        if matches!(kind, K::IdRef | K::IdScope | K::IdMemorySemantics) {
            return self.keep_id(word).map(|()| Flags::empty());
        }
        self.scratch.template.push(Word::Literal(word));
        let mut flags = Flags::empty();
        match kind {
            K::ImageOperands => {
                let mask = ImageOperands::from_bits_retain(word);
                flags.set(Flags::VOLATILE, mask.contains(ImageOperands::VOLATILE_TEXEL));
                flags.set(Flags::COHERENT, mask.contains(ImageOperands::MAKE_TEXEL_VISIBLE));
                std::mem::take(rest).iter().try_for_each(|&id| self.keep_id(id))?;
            }
            K::MemoryAccess => {
                let mask = MemoryAccess::from_bits_retain(word);
                let scoped = mask & (MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE);
                flags.set(Flags::VOLATILE, mask.contains(MemoryAccess::VOLATILE));
                flags.set(Flags::COHERENT, !scoped.is_empty());
                if mask.contains(MemoryAccess::ALIGNED) {
                    self.scratch.template.extend(rest.split_off_first().map(|&align| Word::Literal(align)));
                }
                for _ in 0..scoped.bits().count_ones() {
                    let Some(&scope) = rest.split_off_first() else { bail!("a scope is missing") };
                    self.keep_id(scope)?;
                }
            }
            K::LiteralInteger
            | K::LiteralExtInstInteger
            | K::GroupOperation
            | K::PackedVectorFormat
            | K::CooperativeMatrixOperands
            | K::RawAccessChainOperands => {}
            _ => unsupported!("an instruction with an operand of the kind {kind:?}"),
        }
        Ok(flags)
    }

    #[inline]
    fn keep_id(&mut self, id: Id) -> Result {
        let word = match self.m.entry(id).kind {
            Kind::Type | Kind::String | Kind::GlslSet | Kind::IgnoredSet | Kind::OtherSet => Word::Global(id),
            Kind::Function => unsupported!("a function as an operand"),
            kind => {
                let def =
                    if matches!(kind, Kind::Pointer | Kind::Global) { self.pointer(id)? } else { self.value(id)? };
                self.scratch.stack.push(def);
                Word::Operand(self.m[self.m.entry(id).ty].id)
            }
        };
        self.scratch.template.push(word);
        Ok(())
    }

    /// Builds the op from the template so far, and from the operands above `base`.
    fn finish_keeping(
        &mut self,
        i: Instruction,
        has_type: bool,
        nature: Nature,
        mut flags: Flags,
        base: usize,
    ) -> Result {
        let result = if has_type { Some((self.m.ty(i.word(1)?)?, i.word(2)?)) } else { None };
        let decorations = result.into_iter().flat_map(|(_, id)| self.m.decorations(id));
        self.scratch.template.extend(decorations.filter_map(|found| {
            let decoration = found.decoration.filter(|&decoration| decoration != Decoration::SpecId)?;
            Some(Word::Decoration(decoration as u32, has_operand(decoration).then_some(found.value)))
        }));
        if nature == Nature::ReadsShared {
            flags.set(Flags::VOLATILE, flags.contains(Flags::VOLATILE) || self.m.traits.contains(Traits::VOLATILE));
            flags.set(Flags::COHERENT, flags.contains(Flags::COHERENT) || self.m.traits.contains(Traits::COHERENT));
        }
        let (op, flags) = match nature {
            Nature::Pure if flags.is_empty() => (Op::Verbatim, Flags::REORDERABLE),
            Nature::Pure | Nature::Reads | Nature::ReadsShared => (Op::Verbatim, flags),
            Nature::Convergent => (Op::VerbatimConvergent, flags),
            Nature::Effect => (Op::VerbatimEffect, Flags::empty()),
        };
        let result_type = result.map_or(0, |(ty, _)| self.m[ty].id);
        let template =
            self.m.kept.templates.intern(Template { opcode: i.opcode(), result_type, words: &self.scratch.template });
        let shape = result.map(|(ty, _)| self.m[ty].shape).filter(|shape| !shape.is_void());
        let def = self.b.emit(op, shape.unwrap_or(Shape::B32), &self.scratch.stack[base..], template, flags);
        self.scratch.stack.truncate(base);
        match result {
            Some((ty, id)) if shape.is_some() => self.m.define(id, Kind::Value, ty, 0, def),
            _ => Ok(()),
        }
    }

    /// If a value that is no verbatim op is decorated `NonUniform`, its users get a copy that is.
    #[inline]
    pub fn mark_non_uniform(&mut self, id: Id) -> Result {
        let entry = *self.m.entry(id);
        if entry.flags.contains(Flags::NON_UNIFORM) && entry.kind == Kind::Value && self.m.is_verbatim {
            let result_type = self.m[entry.ty].id;
            let words = &[Word::Operand(result_type), Word::Decoration(Decoration::NonUniform as u32, None)];
            let template =
                self.m.kept.templates.intern(Template { opcode: Spv::CopyObject as u32, result_type, words });
            let copy = self.b.emit(Op::Verbatim, self.b.shape(entry.def), &[entry.def], template, Flags::REORDERABLE);
            self.m.entry_mut(id)?.def = copy;
        }
        Ok(())
    }

    /// No phi may carry a logical pointer or a descriptor out of its region, so it is made again where it is needed.
    pub fn rebuild_handle(&mut self, def: Def, steps: u32) -> Option<Def> {
        if self.b.op(def) != Op::Verbatim || self.b.flags(def) != Flags::REORDERABLE || steps == MOST_REBUILT_STEPS {
            return None;
        }
        let ty = self.m.ty(self.m.kept.templates.get(self.b.attr(def)).result_type).ok()?;
        if !matches!(self.m[ty].kind, TypeKind::Pointer { .. } | TypeKind::Image) || self.m.spend(1).is_err() {
            return None;
        }
        let base = self.scratch.stack.len();
        for position in 0..self.b.operands(def).len() {
            let operand = match self.b.operand(def, position) {
                visible if self.b.is_visible(visible) => visible,
                deref if self.b.op(deref).is(Class::DEREF) => self.rebuild_deref(deref),
                other => self.rebuild_handle(other, steps + 1).unwrap_or_else(|| self.carry(other)),
            };
            self.scratch.stack.push(operand);
        }
        let copy = self.b.emit_like(def.inst(), Shape::B32, &self.scratch.stack[base..]);
        self.scratch.stack.truncate(base);
        Some(copy)
    }
}
