//! Reads the declarations of a module that is to be written again. They are copied, and only looked into as far as the
//! functions need, so nothing in the interface has to be understood.

mod constants;
mod types;

use rspirv::spirv::{Capability, Decoration, ExecutionMode as Mode, Op as Spv, StorageClass};
use tepui_core::shader::verbatim::{Declaration, Origin};
use tepui_core::shader::{Modes, Variable};
use tepui_core::{Flags, invalid};

use super::Declarations;
use super::decorations::fast_math_flags;
use super::entry_point::{NAME, stage_of};
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Kind, Ty};
use crate::ops::verbatim::{Traits, is_kept_on_results};
use crate::source::HEADER_WORDS;

/// Each reads the declarations again.
const MOST_ENTRY_POINTS: usize = 256;

impl Declarations<'_> {
    pub(super) fn read_verbatim(&mut self) -> tepui_core::Result<()> {
        self.r.m.kept.clear();
        self.r.m.kept.words.extend_from_slice(&self.r.words[..HEADER_WORDS]);
        self.r.m.traits = Traits::empty();
        self.lists.non_semantic.clear();
        let mut position = HEADER_WORDS;
        self.locating(|this| this.read_preamble(&mut position))?;
        self.choose_entry_functions()?;
        self.locating(|this| {
            this.keep_preamble(position)?;
            this.keep_globals(&mut position)?;
            this.r.find_functions(position)?;
            this.keep_non_semantic()?;
            this.read_float_modes()
        })
    }

    fn is_chosen(&self, entry_point: Instruction) -> bool {
        self.source.stage.is_none_or(|stage| stage_of(entry_point).ok() == Some(stage))
            && self.source.entry.as_ref().is_none_or(|name| entry_point.string(NAME).eq(name.bytes()))
    }

    /// Every entry point is kept, unless the source names a stage or an entry point.
    fn choose_entry_functions(&mut self) -> tepui_core::Result<()> {
        if self.lists.entry_points.len() > MOST_ENTRY_POINTS {
            return Err(tepui_core::Error::Limit(format!("a module has at most {MOST_ENTRY_POINTS} entry points")));
        }
        let words = self.r.words;
        for i in self.lists.entry_points.iter().filter_map(|&position| Instruction::at(words, position).ok()) {
            let function = i.rest(2)[0];
            if !self.is_chosen(i) || self.r.m.kept.entry_functions.contains(&function) {
                continue;
            }
            if self.r.m.kept.entry_functions.len() == self.source.turn {
                self.info.stage = stage_of(i).map_err(|error| *error)?;
                self.info.entry_name.extend(i.string(NAME).map(char::from));
                (self.r.m.stage, self.r.m.entry_point) = (self.info.stage, function);
            }
            self.r.m.kept.entry_functions.push(function);
        }
        self.r.m.kept.turn = self.source.turn;
        if self.r.m.kept.entry_functions.is_empty() {
            self.choose_entry_point()?;
            return Err(invalid!("no entry point is of the stage that was asked for"));
        }
        Ok(())
    }

    fn keep_preamble(&mut self, end: usize) -> Result {
        let mut position = HEADER_WORDS;
        while position < end {
            let i = self.r.fetch(position)?;
            position += i.len();
            match i.op()? {
                Spv::Capability => self.note_capability(i.word(1)?)?,
                Spv::ExtInstImport => self.note_declaration(i.word(1)?),
                Spv::EntryPoint if !self.is_chosen(i) => continue,
                Spv::ExecutionMode | Spv::ExecutionModeId if !self.r.m.kept.entry_functions.contains(&i.word(1)?) => {
                    continue;
                }
                Spv::Nop => continue,
                _ => {}
            }
            self.r.m.kept.words.extend_from_slice(i.rest(0));
        }
        Ok(())
    }

    fn note_capability(&mut self, capability: u32) -> Result {
        self.r.m.traits |= match Capability::from_u32(capability) {
            Some(Capability::Linkage) => unsupported!("modules that are to be linked"),
            Some(Capability::Int8) => Traits::INT8,
            Some(Capability::Int16) => Traits::INT16,
            Some(Capability::Float16) => Traits::FLOAT16,
            // Some built-in inputs change after a demotion, or after a call to another shader.
            Some(Capability::DemoteToHelperInvocation | Capability::RayTracingKHR | Capability::RayTracingNV) => {
                Traits::CHANGING_INPUTS
            }
            _ => Traits::empty(),
        };
        Ok(())
    }

    /// Says that the next instruction to be kept declares an id.
    fn note_declaration(&mut self, id: Id) {
        let kept = &mut self.r.m.kept;
        kept.declarations.push(Declaration { id, position: kept.words.len() as u32 });
    }

    fn keep_globals(&mut self, position: &mut usize) -> Result {
        loop {
            let i = self.r.fetch(*position)?;
            let op = i.op()?;
            if op == Spv::Function {
                return Ok(());
            }
            if self.look_into(op, i)? {
                self.r.m.kept.words.extend_from_slice(i.rest(0));
            }
            *position += i.len();
        }
    }

    /// Returns whether the instruction is to be kept as it is.
    #[inline]
    fn look_into(&mut self, op: Spv, i: Instruction) -> Result<bool> {
        match op {
            Spv::Line | Spv::NoLine | Spv::Nop => return Ok(false),
            Spv::Source | Spv::SourceContinued | Spv::SourceExtension | Spv::ModuleProcessed => {}
            Spv::Name | Spv::MemberName | Spv::DecorateId | Spv::DecorateString => _ = i.operands::<2>()?,
            Spv::MemberDecorateString | Spv::MemberDecorateIdEXT => _ = i.operands::<3>()?,
            Spv::Decorate => self.note_decoration(i.word(1)?, i.word(2)?, i.rest(3))?,
            Spv::MemberDecorate => self.note_qualifier(i.word(3)?),
            Spv::GroupDecorate => self.note_group(i)?,
            Spv::GroupMemberDecorate => _ = i.word(1)?,
            Spv::String | Spv::DecorationGroup => {
                self.note_declaration(i.word(1)?);
                let kind = if op == Spv::String { Kind::String } else { Kind::Group };
                self.r.m.declare(i.word(1)?, kind, Ty(0), self.r.position)?;
            }
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => {
                self.lists.non_semantic.push(self.r.position);
                return self.r.read_non_semantic(i).map(|()| false);
            }
            Spv::TypeForwardPointer => self.declare_forward_pointer(i)?,
            _ if crate::instruction::has_result_type(op) => {
                self.note_declaration(i.word(2)?);
                return self.declare_value(op, i);
            }
            _ => {
                self.declare_type(op, i)?;
                self.note_declaration(i.word(1)?);
            }
        }
        Ok(true)
    }

    /// Accesses are not traced back to their variables, so a qualifier anywhere counts for all of them.
    #[inline]
    fn note_qualifier(&mut self, decoration: u32) {
        match Decoration::from_u32(decoration) {
            Some(Decoration::Volatile) => self.r.m.traits |= Traits::VOLATILE,
            Some(Decoration::Coherent) => self.r.m.traits |= Traits::COHERENT,
            Some(Decoration::BufferBlock | Decoration::Aliased) => self.r.m.traits |= Traits::WRITTEN_UNIFORMS,
            Some(Decoration::Invariant) => self.r.m.float_flags |= Flags::PRESERVE,
            _ => {}
        }
    }

    fn note_decoration(&mut self, id: Id, decoration: u32, operands: &[u32]) -> Result {
        self.note_qualifier(decoration);
        let Some(decoration) = Decoration::from_u32(decoration) else { unsupported!("Decoration {decoration}") };
        let value = operands.first().copied();
        if decoration != Decoration::SpecId && !is_kept_on_results(decoration, operands.len()) {
            return Ok(());
        }
        self.r.m.entry_mut(id)?.flags |= match decoration {
            Decoration::NoContraction => Flags::EXACT,
            Decoration::RelaxedPrecision => Flags::RELAXED,
            Decoration::NonUniform => Flags::NON_UNIFORM,
            // The IR has no flag for it, so only a verbatim op can have it.
            _ => Flags::VOLATILE,
        };
        self.r.m.decorate(id, Some(decoration), None, value.unwrap_or(0))
    }

    fn note_group(&mut self, i: Instruction) -> Result {
        let group = i.word(1)?;
        let (flags, decorations) =
            (self.r.m.entry(group).flags, self.r.m.decorations(group).copied().collect::<Vec<_>>());
        for &target in i.rest(2) {
            self.r.m.spend(decorations.len() as u32)?;
            self.r.m.entry_mut(target)?.flags |= flags;
            decorations.iter().try_for_each(|it| self.r.m.decorate(target, it.decoration, None, it.value))?;
        }
        Ok(())
    }

    /// A private variable is the IR's own, so that it can become SSA values.
    fn declare_variable(&mut self, i: Instruction) -> Result {
        let [ty, id, class] = i.operands()?;
        let ty = self.r.m.ty(ty)?;
        if class != StorageClass::Private as u32 {
            return self.r.m.declare(id, Kind::Verbatim, ty, 0);
        }
        let (pointee, _) = self.r.variable_type(ty, class)?;
        let var = self.r.variables.add(Variable::new(self.r.m[pointee].bare, Modes::PRIVATE));
        let origin = Origin { id, pointee: self.r.m[pointee].id };
        self.r.m.kept.origins.insert(var, origin);
        self.r.m.globals.push(var);
        self.r.m.initializers.extend(i.rest(4).first().map(|&value| (id, value)));
        self.r.m.declare(id, Kind::Global, ty, self.r.m.globals.len() - 1)
    }

    /// Keeps the non-semantic instructions outside functions, such as reflection, unless they name something that goes.
    /// Debug information describes the code as it was, so it goes too.
    fn keep_non_semantic(&mut self) -> Result {
        let mut position = self.r.m.functions_end;
        while position < self.r.words.len() {
            self.lists.non_semantic.push(position);
            position += self.r.fetch(position)?.len();
        }
        for place in 0..self.lists.non_semantic.len() {
            let i = self.r.fetch(self.lists.non_semantic[place])?;
            let m = &*self.r.m;
            let stays = |id: &Id| match m.entry(*id).kind {
                Kind::Function => m.kept.entry_functions.contains(id),
                Kind::String => self.r.words[m.entry(*id).data as usize + 1] == *id,
                kind => !matches!(kind, Kind::Undefined | Kind::Label),
            };
            if self.r.is_non_semantic(i) && m.entry(i.word(3)?).data == 0 && i.rest(5).iter().all(stays) {
                let [ty, id] = i.operands()?;
                self.r.m.declare(id, Kind::Group, self.r.m.ty(ty)?, 0)?;
                self.note_declaration(id);
                self.r.m.kept.words.extend_from_slice(i.rest(0));
            }
        }
        Ok(())
    }

    /// Execution modes are kept, so only those that limit what may be simplified are looked at.
    fn read_float_modes(&mut self) -> Result {
        for place in 0..self.lists.modes.len() {
            let i = self.r.fetch(self.lists.modes[place])?;
            let [function, mode] = i.operands()?;
            match Mode::from_u32(mode).filter(|_| function == self.r.m.entry_point) {
                Some(mode @ (Mode::DenormFlushToZero | Mode::RoundingModeRTZ | Mode::SignedZeroInfNanPreserve)) => {
                    self.read_execution_mode(mode, i)?
                }
                // `EXACT` would be written as a decoration. This flag stops the same rules.
                Some(Mode::FPFastMathDefault) if !fast_math_flags(self.r.m.known(i.word(4)?)?).is_empty() => {
                    self.r.m.float_flags |= Flags::PRESERVE
                }
                _ => {}
            }
        }
        Ok(())
    }
}
