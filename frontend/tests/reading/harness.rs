//! Wraps a few instructions in a compute shader, reads it and runs it.

use std::cell::RefCell;

use bevy_ecs::prelude::*;
use tepui::{Compiler, Error, Goal, Options, Target};
use tepui_core::schedule::Runner;
use tepui_core::shader::{Shader, ShaderView};
use tepui_core::{Result, text, validate};
use tepui_frontend::{SYSTEMS, Source, SpecValue};
use tepui_runners::dispatch::Dispatch;
use tepui_runners::interp;

use crate::assembler::assemble;

/// Each invocation loads `%x` from its element of the buffer, and stores `%result` there.
#[derive(Clone, Copy, Default)]
pub struct Kernel<'a> {
    pub decorations: &'a str,
    pub declarations: &'a str,
    /// It starts within the block `%entry`.
    pub body: &'a str,
    pub functions: &'a str,
    pub spec_values: &'a [(u32, SpecValue)],
}

pub fn body(body: &str) -> Kernel<'_> {
    Kernel { body, ..Kernel::default() }
}

impl Kernel<'_> {
    pub fn text(&self, invocations: usize) -> String {
        let Kernel { decorations, declarations, body, functions, .. } = self;
        format!(
            "Capability Shader; Capability VariablePointers
            %glsl = ExtInstImport \"GLSL.std.450\"; MemoryModel Logical GLSL450
            EntryPoint GLCompute %main \"main\" %index %buffer; ExecutionMode %main LocalSize {invocations} 1 1
            {decorations}
            Decorate %index BuiltIn LocalInvocationIndex; Decorate %words ArrayStride 4; Decorate %block Block
            MemberDecorate %block 0 Offset 0; Decorate %buffer DescriptorSet 0; Decorate %buffer Binding 0
            %void = TypeVoid; %action = TypeFunction %void; %bool = TypeBool; %u32 = TypeInt 32 0; %f32 = TypeFloat 32
            %u64 = TypeInt 64 0; %uvec2 = TypeVector %u32 2; %uvec4 = TypeVector %u32 4; %vec2 = TypeVector %f32 2
            %vec3 = TypeVector %f32 3; %local = TypePointer Function %u32
            Constants
            %words = TypeRuntimeArray %u32; %block = TypeStruct %words; %to_block = TypePointer StorageBuffer %block
            %to_word = TypePointer StorageBuffer %u32; %buffer = Variable %to_block StorageBuffer
            %to_input = TypePointer Input %u32; %index = Variable %to_input Input
            {declarations}
            %main = Function %void 0 %action; %entry = Label
            %lane = Load %u32 %index; %place = AccessChain %to_word %buffer #0 %lane; %x = Load %u32 %place
            {body}
            Store %place %result; Return; FunctionEnd
            {functions}"
        )
    }

    /// The results, which must not depend on when the constants are specialised, or on whether the module has been
    /// written again.
    pub fn run(&self, inputs: &[u32]) -> Vec<u32> {
        let words = assemble(&self.text(inputs.len()));
        let [specialised, open] = [self.spec_values, &[]].map(|values| rewritten(&words, values).unwrap());
        let results = [(&words, true), (&words, false), (&specialised, true), (&open, true)].map(|(module, early)| {
            let mut front = Front::new(early);
            front.source().spec_values = if *module == specialised { Vec::new() } else { self.spec_values.to_vec() };
            front.read(&bytes(module)).unwrap();
            let mut dispatch = Dispatch { workgroups: [1; 3], ..Dispatch::default() };
            let range = dispatch.add_buffer(0, 0, 0, &bytes(inputs));
            crate::images::bind(&mut dispatch);
            interp::run(&front.shader(), &mut dispatch, interp::Options::default()).unwrap();
            if *module == words {
                front.survives_mutations_of(module);
            }
            dispatch.memory[range].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>()
        });
        results.iter().for_each(|result| assert_eq!(*result, results[0]));
        results[0].clone()
    }

    pub fn check(&self, inputs: &[u32], expected: impl Fn(u32) -> u32) {
        assert_eq!(self.run(inputs), inputs.iter().map(|&x| expected(x)).collect::<Vec<_>>());
    }

    /// The printed IR, or the error.
    pub fn read(&self) -> String {
        let mut front = Front::new(true);
        front.source().spec_values = self.spec_values.to_vec();
        front.describe(&self.text(1))
    }
}

/// A module of any stage, whose IR is read and not run.
#[derive(Clone, Copy, Default)]
pub struct Module<'a> {
    /// The execution model, if it is not `Fragment`.
    pub model: &'a str,
    pub interface: &'a str,
    /// They may start with execution modes.
    pub decorations: &'a str,
    pub declarations: &'a str,
    pub body: &'a str,
    pub functions: &'a str,
}

impl Module<'_> {
    pub fn read(&self) -> String {
        self.read_with("specialize = true")
    }

    /// The printed IR, or the error.
    pub fn read_with(&self, options: &str) -> String {
        let Module { model, interface, decorations, declarations, body, functions } = *self;
        let model = if model.is_empty() { "Fragment" } else { model };
        Front::with_options(options).examine(&format!(
            "MemoryModel Logical GLSL450; EntryPoint {model} %main \"main\" {interface}; {decorations}
            %void = TypeVoid; %action = TypeFunction %void; %bool = TypeBool; %u32 = TypeInt 32 0; %f32 = TypeFloat 32
            %uvec2 = TypeVector %u32 2; %vec2 = TypeVector %f32 2; %vec3 = TypeVector %f32 3; %vec4 = TypeVector %f32 4
            Constants
            {declarations}
            %main = Function %void 0 %action; %entry = Label; {body}; Return; FunctionEnd
            {functions}"
        ))
    }
}

/// Checks that a text has these parts, in this order.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { panic!("no `{part}` in its place in\n{text}") };
        rest = after;
    }
}

/// What the SPIR-V back end makes of a module. The IR must be valid after each system.
pub fn rewritten(words: &[u32], spec_values: &[(u32, SpecValue)]) -> Result<Vec<u32>> {
    thread_local!(static COMPILER: RefCell<Compiler> = RefCell::new(Compiler::new(Target::Spirv)));
    let options = Options { spec_values: spec_values.to_vec(), ..Options::default() };
    COMPILER.with_borrow_mut(|compiler| {
        compiler.run(&bytes(words), &options, Goal::Code, |step| {
            let is_checked = step.report.progress.then(|| validate::validate(&step.shader()));
            is_checked.transpose().map(drop).map_err(|error| Error::Internal(format!("{:?}: {error}", step.report)))
        })?;
        compiler.module().map(<[u32]>::to_vec)
    })
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub struct Front {
    world: World,
    shader: Entity,
    runner: Runner,
}

impl Front {
    pub fn new(specializes_early: bool) -> Front {
        Front::with_options(&format!("specialize = {specializes_early}"))
    }

    /// The options are those of `read_declarations`.
    pub fn with_options(options: &str) -> Front {
        let mut world = World::new();
        let shader = Shader::spawn(&mut world);
        Source::install(&mut world);
        let schedule = format!(
            "[[stage]]\nname = 'read'\n\
             systems = [{{ name = 'read_declarations', {options} }}, 'read_functions', 'specialize']"
        );
        let runner = Runner::new(&schedule.parse().unwrap(), &[SYSTEMS], &mut world).unwrap();
        Front { world, shader, runner }
    }

    pub fn source(&mut self) -> Mut<'_, Source> {
        self.world.resource_mut()
    }

    pub fn shader(&self) -> ShaderView<'_> {
        ShaderView::new(&self.world, self.shader)
    }

    /// Whatever the input, the IR must be valid after each system that accepts it.
    pub fn read(&mut self, bytes: &[u8]) -> Result<()> {
        let shader = self.shader;
        Shader::reset(&mut self.world, shader);
        self.source().load(bytes)?;
        self.runner.run(&mut self.world, shader, None, |world, report| {
            validate::validate(&ShaderView::new(world, shader)).unwrap_or_else(|error| panic!("{report:?}: {error}"));
            Ok(())
        })
    }

    /// The printed IR, or the error.
    pub fn describe(&mut self, text: &str) -> String {
        self.read(&bytes(&assemble(text))).map_or_else(|error| error.to_string(), |()| text::print(&self.shader()))
    }

    /// Like [`describe`](Self::describe), and checks that the text parses back and that damage does no harm.
    pub fn examine(&mut self, module: &str) -> String {
        let described = self.describe(module);
        if described.starts_with("shader") {
            text::parse(&described, &mut self.world, self.shader).unwrap();
            assert_eq!(text::print(&self.shader()), described);
            self.survives_mutations_of(&assemble(module));
        }
        described
    }

    /// Small numbers make other ids, types and counts, which get much further than random words do.
    fn survives_mutations_of(&mut self, words: &[u32]) {
        let mut random = fastrand::Rng::with_seed(words.len() as u64);
        for _ in 0..std::env::var("TEPUI_MUTATIONS").map_or(100, |count| count.parse().unwrap()) {
            let mut mutant = words.to_vec();
            for _ in 0..random.usize(1..3) {
                let place = random.usize(5..words.len());
                mutant[place] = match random.u8(0..4) {
                    0 => words[random.usize(5..words.len())],
                    1 => words[place] ^ 1 << random.u32(0..32),
                    _ => random.u32(0..words[3]),
                };
            }
            for error in [self.read(&bytes(&mutant)).err(), rewritten(&mutant, &[]).err()].into_iter().flatten() {
                assert!(!error.to_string().contains('\n') && !matches!(error, Error::Internal(_)), "{error}");
            }
        }
    }
}
