//! What a pipeline tells the compiler beside its shaders.

use serde::{Deserialize, Serialize};
use tepui_core::texel::Format;
use tepui_core::{Error, Result, invalid};

use crate::kernel::{DescriptorKind, TARGETS};

/// Fixed-function state and resource layouts. Whatever is `None` is derived from the shader.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PipelineState {
    /// The bindings of every set. By default they are those that the shader declares, and an array without a length
    /// has [`UNSIZED_COUNT`] descriptors.
    pub bindings: Option<Vec<BindingLayout>>,
    /// By default each location that is declared has 16 bytes of 32-bit channels, in order, in vertex buffer 0.
    pub attributes: Option<Vec<Attribute>>,
    /// By default each location that is written has a target of 32-bit channels.
    pub targets: Option<Vec<ColorTarget>>,
    /// The least size of the push constants, which dynamic buffers follow. Give it if stages use different amounts.
    pub push_constant_bytes: u32,
    /// Accesses out of range of a buffer read zero and write nothing.
    pub robust: bool,
    /// The fragment shader runs for each sample, whether or not it asks to.
    pub sample_shading: bool,
    /// The vertex shader writes the view index as the layer.
    pub multiview: bool,
}

pub const UNSIZED_COUNT: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BindingLayout {
    #[serde(default)]
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    #[serde(default = "one")]
    pub count: u32,
    /// Bytes from the start of the set, a multiple of 16. By default it follows the binding before it.
    pub offset: Option<u32>,
}

fn one() -> u32 {
    1
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attribute {
    pub location: u32,
    #[serde(default)]
    pub binding: u32,
    #[serde(default)]
    pub offset: u32,
    pub format: Format,
    /// Bytes from one vertex to the next. Channels are loaded together only if this and the offset keep them aligned.
    pub stride: u32,
    /// With it, the attribute is for an instance, and serves this many; or all of them, if it is 0.
    pub divisor: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ColorTarget {
    pub location: u32,
    pub format: Format,
}

impl PipelineState {
    /// Refuses locations that the hardware lacks, or that are given twice.
    pub(crate) fn check_locations(&self) -> Result<()> {
        fn check(what: &str, count: u32, mut locations: impl Iterator<Item = u32>) -> Result<()> {
            let mut seen = 0u32;
            locations.try_for_each(|location| {
                if location >= count {
                    return Err(Error::Limit(format!("{what} is at location {location}, past {}", count - 1)));
                } else if seen >> location & 1 != 0 {
                    return Err(invalid!("{what} is given twice for location {location}"));
                }
                seen |= 1 << location;
                Ok(())
            })
        }
        check("an attribute", 32, self.attributes.iter().flatten().map(|it| it.location))?;
        check("a target", TARGETS, self.targets.iter().flatten().map(|it| it.location))
    }

    /// Like `clone_from`, but it keeps the lists' allocations.
    pub fn copy_from(&mut self, other: &PipelineState) {
        let PipelineState { mut bindings, mut attributes, mut targets, .. } = std::mem::take(self);
        bindings.clone_from(&other.bindings);
        attributes.clone_from(&other.attributes);
        targets.clone_from(&other.targets);
        *self = PipelineState { bindings, attributes, targets, ..*other };
    }
}

impl std::str::FromStr for PipelineState {
    type Err = Error;

    /// Reads TOML whose keys are the names of the fields.
    fn from_str(text: &str) -> Result<PipelineState> {
        tepui_core::schedule::from_toml(text, "pipeline state")
    }
}
