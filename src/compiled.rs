//! The result of a compile.

use std::fmt;

use serde::Serialize;
use tepui_core::op::Binding;
use tepui_core::shader::{Modes, ShaderView, Stage, Usage};
use tepui_core::{Class, Op, Result, View};

/// Names a result in a cache. It is a BLAKE3 hash of the input, the options, the back end, the schedule and Tepui's
/// version, and is the same in every process and on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Key(pub [u8; 32]);

impl Key {
    pub(crate) fn of_bytes(bytes: &[u8]) -> Key {
        Key(blake3::hash(bytes).into())
    }

    pub(crate) fn of(value: &impl Serialize) -> Key {
        let mut hasher = blake3::Hasher::new();
        rmp_serde::encode::write(&mut hasher, value).expect("settings serialise");
        Key(hasher.finalize().into())
    }

    pub(crate) fn short(self) -> [u8; 16] {
        std::array::from_fn(|place| self.0[place])
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// Code, and what it needs in order to run. A figure is 0 where the target leaves it to a later compiler.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compiled {
    /// What [`Config::key`](crate::Config::key) gives for the same input and options.
    pub key: Key,
    /// Machine code with its constant data, or a module of SPIR-V in little-endian words, or the text of PTX.
    pub code: Vec<u8>,
    /// For SPIR-V with several entry points, that of the last.
    pub stage: Stage,
    /// The invocations along each axis, in a stage that has workgroups.
    pub workgroup_size: [u32; 3],
    /// The lanes in a subgroup.
    pub subgroup_size: u32,
    /// The registers of each lane.
    pub vector_registers: u32,
    /// The registers that the lanes of a subgroup share.
    pub scalar_registers: u32,
    /// The memory of each workgroup.
    pub shared_bytes: u32,
    /// The memory of each invocation.
    pub scratch_bytes: u32,
    /// How far the block of push constants reaches.
    pub push_constant_bytes: u32,
    /// There is none for SPIR-V, which keeps all that the module declares.
    pub interface: Option<Interface>,
    /// The launch layout, for RDNA.
    #[cfg(feature = "rdna")]
    pub rdna: Option<tepui_rdna::kernel::Launch>,
    /// The launch layout, for PTX.
    #[cfg(feature = "ptx")]
    pub ptx: Option<tepui_ptx::Launch>,
}

/// What the optimised code still uses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interface {
    /// In order of set, then of binding.
    pub bindings: Vec<Binding>,
    /// The locations of inputs and outputs, and the system values.
    pub usage: Usage,
}

impl Compiled {
    /// What the final IR tells. Verbatim IR tells only its stage.
    pub(crate) fn new(key: Key, shader: &ShaderView, is_verbatim: bool) -> Result<Compiled> {
        let (info, sizes) = (shader.info, shader.sizes);
        let has_workgroups = info.stage.has_workgroups() && !is_verbatim;
        Ok(Compiled {
            key,
            code: Vec::new(),
            stage: info.stage,
            workgroup_size: info.known_workgroup_size().filter(|_| has_workgroups).unwrap_or_default(),
            subgroup_size: info.subgroup_size,
            vector_registers: 0,
            scalar_registers: 0,
            shared_bytes: sizes.shared,
            scratch_bytes: sizes.scratch,
            push_constant_bytes: sizes.push_constants,
            interface: (!is_verbatim).then(|| Interface::of(shader)).transpose()?,
            #[cfg(feature = "rdna")]
            rdna: None,
            #[cfg(feature = "ptx")]
            ptx: None,
        })
    }

    /// Makes the code these words, each with its low byte first.
    pub fn set_words(&mut self, words: &[u32]) {
        self.code = words.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened();
    }
}

impl Interface {
    fn of(shader: &ShaderView) -> Result<Interface> {
        let declared = shader.variables.iter().filter(|(_, variable)| variable.mode.intersects(Modes::BOUND));
        let declared = declared.filter_map(|(_, variable)| variable.binding);
        let mut bindings = Vec::with_capacity(2 * shader.variables.len());
        let mut may_use_any = false;
        for code in &shader.functions {
            for &inst in code.insts() {
                match code.op(inst) {
                    Op::Resource => {
                        // Keeps the list short without a search for each use.
                        if bindings.len() == bindings.capacity() {
                            sort_out(&mut bindings);
                            bindings.reserve(bindings.len());
                        }
                        bindings.push(code.attr(inst));
                    }
                    // These do not say which binding they reach.
                    op => may_use_any |= op == Op::Descriptor || op.is(Class::DEREF_ACCESS),
                }
            }
        }
        bindings.extend(may_use_any.then_some(declared).into_iter().flatten());
        sort_out(&mut bindings);
        Ok(Interface { bindings, usage: tepui_systems::io::usage_of(shader)? })
    }
}

fn sort_out(bindings: &mut Vec<Binding>) {
    bindings.sort_unstable();
    bindings.dedup();
}
