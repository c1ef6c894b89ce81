//! The input of a compile.

use bevy_ecs::prelude::*;
use rspirv::spirv::MAGIC_NUMBER;
use tepui_core::op::eval;
use tepui_core::shader::Stage;
use tepui_core::{Error, Result, invalid, limits};

use crate::module::Module;

pub(crate) const HEADER_WORDS: usize = 5;

/// The value of a specialisation constant.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum SpecValue {
    /// Truncated to the constant's size. A boolean is true unless they are all zero.
    Bits(u64),
    /// The bits of this number as a float of the constant's size.
    Float(f64),
}

/// A module, and the choices that go with it.
#[derive(Resource, Debug, Default)]
pub struct Source {
    /// In this machine's byte order, with a sound header.
    words: Vec<u32>,
    /// Whether the shader is IR already, so that only its specialisation is left to do.
    pub is_read: bool,
    /// The entry point's name. Without one, it is the only entry point, or else the one called `main`.
    pub entry: Option<String>,
    /// Tells apart entry points that share a name.
    pub stage: Option<Stage>,
    /// The values of specialisation constants, by id. The last for an id counts, and unknown ids are ignored.
    pub spec_values: Vec<(u32, SpecValue)>,
    /// Which of the entry points' functions is read, if the module is read verbatim.
    pub turn: usize,
}

impl Source {
    /// Adds the resources of the front end to a world.
    pub fn install(world: &mut World) {
        world.init_resource::<Source>();
        world.init_resource::<Module>();
        world.init_resource::<tepui_core::shader::verbatim::Verbatim>();
    }

    /// Takes a module in either byte order, and checks its header.
    pub fn load(&mut self, bytes: &[u8]) -> Result<()> {
        self.is_read = false;
        self.words.clear();
        let (words, rest) = bytes.as_chunks::<4>();
        let little_endian = match words.first() {
            _ if bytes.is_empty() => return Err(invalid!("not SPIR-V: the file is empty")),
            Some(&first) if u32::from_le_bytes(first) == MAGIC_NUMBER => true,
            Some(&first) if u32::from_be_bytes(first) == MAGIC_NUMBER => false,
            _ => return Err(invalid!("not SPIR-V: the file does not start with the magic number")),
        };
        if bytes.len() > limits::MODULE_BYTES {
            return Err(Error::Limit(format!("a module has at most {} MiB", limits::MODULE_BYTES >> 20)));
        }
        if !rest.is_empty() || words.len() < HEADER_WORDS {
            return Err(invalid!("invalid SPIR-V: the module is cut short after {} bytes", bytes.len()));
        }
        match little_endian {
            true => self.words.extend(words.iter().map(|&word| u32::from_le_bytes(word))),
            false => self.words.extend(words.iter().map(|&word| u32::from_be_bytes(word))),
        }
        let [_, major, minor, _] = self.words[1].to_be_bytes();
        if major != 1 || minor > 6 {
            self.words.clear();
            return Err(Error::Unsupported(format!("SPIR-V version {major}.{minor}")));
        }
        Ok(())
    }

    /// Goes without a module, for a shader that has been made in another way.
    pub fn skip_reading(&mut self) {
        self.is_read = true;
    }

    pub(crate) fn words(&self) -> &[u32] {
        &self.words
    }

    /// The value of a constant of this size, if the application gives one.
    pub(crate) fn spec_value(&self, id: u32, bits: u8) -> Option<u64> {
        let &(_, value) = self.spec_values.iter().rfind(|&&(given, _)| given == id)?;
        Some(match value {
            SpecValue::Bits(value) if bits == 1 => (value != 0).into(),
            SpecValue::Bits(value) => value & eval::mask(bits),
            SpecValue::Float(value) => eval::encode_float(value, bits.max(16)) & eval::mask(bits),
        })
    }
}
