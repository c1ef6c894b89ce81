//! Reads everything before the first function.

mod builtins;
mod constants;
mod decorations;
mod entry_point;
mod interface;
mod opaque_types;
mod types;
mod variables;
mod verbatim;

use bevy_ecs::prelude::*;
use rspirv::spirv::{AddressingModel, Capability, MemoryModel, Op as Spv};
use serde::Deserialize;
use tepui_core::shader::{FloatControls, Functions, Info, Member, Specs};
use tepui_core::{Builder, Error, Progress, invalid};

use crate::Source;
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Kind, Module, Ty};
use crate::ops::debug::{DEBUG_INFO_SET, OTHER_DEBUG_SET, PRINTF_SET};
use crate::reader::{Reader, Scratch, ShaderTables};
use crate::source::HEADER_WORDS;

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Whether specialisation constants get their values now, so that dead code is never built.
    specialize: bool,
    /// Whether instructions remember their lines in the source.
    source_lines: bool,
    /// Whether `debugPrintfEXT` prints.
    debug_printf: bool,
    /// Whether `OpKill` demotes where it ends an arm of a selection, as shaders translated from HLSL may expect.
    kill_demotes: bool,
    /// Whether the module's declarations, and the instructions that the optimiser has no use for, are kept as they
    /// are. Only the SPIR-V back end takes such IR. Constants that are given no value then stay unspecialised.
    verbatim: bool,
    descriptor_sizes: opaque_types::DescriptorSizes,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            specialize: true,
            source_lines: false,
            debug_printf: false,
            kill_demotes: false,
            verbatim: false,
            descriptor_sizes: Default::default(),
        }
    }
}

#[derive(Default)]
pub struct Buffers {
    reader: Scratch,
    /// Evaluates `OpSpecConstantOp`. What it builds is thrown away.
    builder: Builder,
    lists: Lists,
}

#[derive(Default)]
struct Lists {
    /// The positions of the `OpEntryPoint`s, and of the execution modes.
    entry_points: Vec<usize>,
    modes: Vec<usize>,
    /// Sorted.
    interface: Vec<Id>,
    members: Vec<Member>,
    matrix_layouts: Vec<(u32, bool)>,
    words: Vec<u32>,
    /// The positions of the non-semantic instructions outside functions.
    non_semantic: Vec<usize>,
}

struct Declarations<'a> {
    r: Reader<'a>,
    source: &'a Source,
    options: Options,
    info: &'a mut Info,
    controls: &'a mut FloatControls,
    specs: &'a mut Specs,
    lists: &'a mut Lists,
    /// The constant that is decorated `WorkgroupSize`.
    workgroup_size: Option<Id>,
}

/// Reads the declarations of the [`Source`], and finds its functions and their blocks.
pub fn read_declarations(
    options: InMut<Options>,
    source: Res<Source>,
    mut module: ResMut<Module>,
    mut tables: Single<ShaderTables>,
    shader: Single<(&mut Info, &mut FloatControls, &mut Specs, &mut Functions)>,
    mut commands: Commands,
    mut buffers: Local<Buffers>,
) -> Progress {
    if source.is_read {
        return Ok(false);
    }
    let (mut info, mut controls, mut specs, mut functions) = shader.into_inner();
    let Buffers { reader, builder, lists } = &mut *buffers;
    let words = source.words();
    module.reset(*words.get(3).ok_or_else(|| invalid!("no module is loaded"))?, words.len());
    (module.reads_lines, module.kill_demotes) = (options.source_lines, options.kill_demotes);
    module.is_verbatim = options.verbatim;
    module.kill_demotes &= !options.verbatim;
    builder.clear(FloatControls::default());
    lists.entry_points.clear();
    lists.modes.clear();
    let mut declarations = Declarations {
        r: Reader::new(builder, &mut module, &mut tables, reader, words),
        source: &source,
        options: *options,
        info: &mut info,
        controls: &mut controls,
        specs: &mut specs,
        lists,
        workgroup_size: None,
    };
    if options.verbatim {
        declarations.read_verbatim()?
    } else {
        declarations.read()?
    }
    // Entities appear only once a system has finished, so the next one's are made here.
    functions.resize(module.functions.len(), |body| commands.spawn(body).id());
    functions.truncate(0);
    Ok(true)
}

impl Declarations<'_> {
    fn read(&mut self) -> tepui_core::Result<()> {
        let mut position = HEADER_WORDS;
        self.locating(|this| this.read_preamble(&mut position))?;
        self.choose_entry_point()?;
        self.locating(|this| {
            this.read_globals(&mut position)?;
            this.r.find_functions(position)?;
            this.read_execution_modes()
        })
    }

    fn locating(&mut self, read: impl FnOnce(&mut Self) -> Result) -> tepui_core::Result<()> {
        read(self).map_err(|error| self.r.locate(*error))
    }

    /// Reads as far as the debug instructions.
    fn read_preamble(&mut self, position: &mut usize) -> Result {
        loop {
            let i = self.r.fetch(*position)?;
            match i.op()? {
                Spv::Capability if i.word(1)? == Capability::Kernel as u32 => unsupported!("OpenCL kernels"),
                // A feature is refused where it is used, so that another entry point may have it.
                Spv::Capability | Spv::Extension | Spv::Nop => {}
                Spv::ExtInstImport => self.import(i)?,
                Spv::MemoryModel => {
                    let [addressing, model] = i.operands()?;
                    let addressing = enumerant!(AddressingModel, addressing);
                    if !matches!(addressing, AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64) {
                        unsupported!("the addressing model {addressing:?}");
                    }
                    self.r.m.vulkan_memory_model = model == MemoryModel::Vulkan as u32;
                }
                Spv::EntryPoint => {
                    i.operands::<3>()?;
                    self.lists.entry_points.push(*position);
                }
                Spv::ExecutionMode | Spv::ExecutionModeId => self.lists.modes.push(*position),
                _ => return Ok(()),
            }
            *position += i.len();
        }
    }

    fn import(&mut self, i: Instruction) -> Result {
        let starts_with = |prefix: &str| i.string(2).take(prefix.len()).eq(prefix.bytes());
        let kind = if i.string(2).eq("GLSL.std.450".bytes()) {
            Kind::GlslSet
        } else if starts_with("NonSemantic.") || starts_with("OpenCL.DebugInfo.") {
            Kind::IgnoredSet
        } else if self.options.verbatim {
            Kind::OtherSet
        } else {
            return self.refuse(i.word(1)?, tepui_core::unsupported!("the instruction set {:?}", i.text(2)));
        };
        let wanted = [
            (self.options.debug_printf || self.options.verbatim, "NonSemantic.DebugPrintf", PRINTF_SET),
            (self.options.source_lines, "NonSemantic.Shader.DebugInfo.", DEBUG_INFO_SET),
            (self.options.verbatim, "NonSemantic.Shader.DebugInfo.", OTHER_DEBUG_SET),
            (self.options.verbatim, "OpenCL.DebugInfo.", OTHER_DEBUG_SET),
        ];
        let set = wanted.into_iter().find(|&(is_wanted, name, _)| is_wanted && starts_with(name));
        self.r.m.declare(i.word(1)?, kind, Ty(0), set.map_or(0, |(.., set)| set as usize))
    }

    /// Reads as far as the first function.
    fn read_globals(&mut self, position: &mut usize) -> Result {
        loop {
            let i = self.r.fetch(*position)?;
            if i.is(Spv::Function) {
                return Ok(());
            }
            if let Err(error) = self.read_global(i) {
                match (&*error, i.result()) {
                    (Error::Unsupported(_), Some(id)) => self.refuse(id, *error)?,
                    _ => return Err(error),
                }
            }
            *position += i.len();
        }
    }

    fn refuse(&mut self, id: Id, error: Error) -> Result {
        self.r.m.refusals.push(error);
        let place = self.r.m.refusals.len() - 1;
        self.r.m.declare(id, Kind::Refused, Ty(0), place)
    }

    #[inline]
    fn read_global(&mut self, i: Instruction) -> Result {
        match i.op()? {
            Spv::Source
            | Spv::SourceContinued
            | Spv::SourceExtension
            | Spv::MemberName
            | Spv::ModuleProcessed
            | Spv::Line
            | Spv::NoLine
            | Spv::Nop
            | Spv::DecorateString
            | Spv::MemberDecorateString
            | Spv::DecorationGroup => Ok(()),
            Spv::Name => self.r.m.decorate(i.word(1)?, None, None, self.r.position as u32),
            Spv::String => self.r.m.declare(i.word(1)?, Kind::String, Ty(0), self.r.position),
            Spv::Decorate | Spv::DecorateId => self.decorate(i.word(1)?, None, i.word(2)?, i.rest(3)),
            Spv::MemberDecorate => {
                let [id, member, decoration] = i.operands()?;
                self.decorate(id, Some(member), decoration, i.rest(4))
            }
            op @ (Spv::GroupDecorate | Spv::GroupMemberDecorate) => self.decorate_from_group(op, i),
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => self.r.read_non_semantic(i),
            Spv::Variable => self.read_variable(i),
            Spv::UntypedVariableKHR => self.read_untyped_variable(i),
            Spv::ConstantSizeOfEXT => self.read_descriptor_size(i),
            Spv::Undef => self.r.define_filled(i, Kind::Undef),
            Spv::ConstantNull => self.r.define_filled(i, Kind::Null),
            op @ (Spv::Constant
            | Spv::ConstantTrue
            | Spv::ConstantFalse
            | Spv::SpecConstant
            | Spv::SpecConstantTrue
            | Spv::SpecConstantFalse) => self.read_scalar_constant(op, i),
            Spv::ConstantComposite | Spv::SpecConstantComposite => self.read_composite_constant(i),
            Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT => {
                let mut buffer = Vec::new();
                let composite = self.r.replicated(Spv::ConstantComposite, i, &mut buffer)?;
                self.read_composite_constant(composite)
            }
            Spv::SpecConstantOp => self.read_spec_op(i),
            op => self.read_type(op, i),
        }
    }
}
