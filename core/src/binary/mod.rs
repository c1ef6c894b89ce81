//! The binary form of the IR, which `docs/ir.md` describes.
//!
//! A header of twelve bytes is followed by MessagePack. Ops and the variants of enums are stored by name, so that the
//! tables they come from can grow anywhere. Structs are stored as lists and flags as bits: a new field goes last, with
//! `#[serde(default)]`, and no flag changes its bit. Any other change takes a new [`VERSION`], beside the old reader.

mod declarations;
mod function;
mod scalars;

use bevy_ecs::prelude::*;
use declarations::{Declarations, Spec};
use function::Code;
pub(crate) use scalars::read_flags;
use serde::{Deserialize, Serialize};

use crate::shader::{
    ConstantData, FloatControls, Info, MemorySizes, Shader, ShaderView, Specs, Types, Usage, Variables,
};
use crate::validate::validate;
use crate::{Error, Result, invalid, limits, unsupported};

/// The first four bytes of a file.
pub const MAGIC: [u8; 4] = *b"\x89TIR";
/// The version that is written. It and every earlier one are read.
pub const VERSION: u32 = 1;
/// The magic number, the version and the CRC-32 of the rest.
const HEADER_BYTES: usize = 12;
/// No stored type is recursive, so this bounds only what a hostile file asks to have skipped.
const MOST_DEPTH: usize = 32;

/// What has been done to a stored shader, so that a compile can go on from there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    /// The last stage that has run.
    pub stage: String,
    /// A hash of the stages that have run, and of the release that ran them.
    pub recipe: [u8; 16],
    /// The back end that it has been lowered for, if it has.
    pub backend: Option<String>,
    /// A hash of the values that its specialisation constants were given, if they were given any.
    pub specialization: Option<[u8; 16]>,
}

/// The variables that a back end derived its layouts from. Lowering may have removed some of them since.
#[derive(Clone, Debug)]
pub struct Declared {
    pub types: Types,
    pub variables: Variables,
}

#[derive(Serialize, Deserialize)]
struct File {
    history: History,
    declared: Option<Declarations>,
    info: Info,
    float_controls: FloatControls,
    sizes: MemorySizes,
    usage: Usage,
    specs: Vec<Spec>,
    declarations: Declarations,
    constant_data: Vec<u8>,
    code: Code,
}

/// The binary form of a valid shader. Dead rows are left out. Verbatim IR has no such form.
pub fn write(shader: &ShaderView, history: &History, declared: Option<&Declared>) -> Result<Vec<u8>> {
    let file = File {
        history: history.clone(),
        declared: declared.map(|declared| Declarations::new(&declared.types, &declared.variables)),
        info: shader.info.clone(),
        float_controls: *shader.float_controls,
        sizes: shader.sizes.clone(),
        usage: *shader.usage,
        specs: shader.specs.0.iter().map(Spec::new).collect(),
        declarations: Declarations::new(shader.types, shader.variables),
        constant_data: shader.constant_data.0.clone(),
        code: Code::new(shader)?,
    };
    let mut bytes = [MAGIC, VERSION.to_le_bytes(), [0; 4]].concat();
    rmp_serde::encode::write(&mut bytes, &file).map_err(|error| Error::Internal(error.to_string()))?;
    check_size(&bytes)?;
    seal(&mut bytes);
    Ok(bytes)
}

/// Makes a file's checksum fit its content, so that a fuzzer gets past it.
pub fn seal(bytes: &mut [u8]) {
    if let Some((header, content)) = bytes.split_first_chunk_mut::<HEADER_BYTES>() {
        header[8..].copy_from_slice(&crc32fast::hash(content).to_le_bytes());
    }
}

/// Replaces the shader that [`Shader::spawn`] made by a stored one, and validates it. After an error it is empty.
pub fn read(bytes: &[u8], world: &mut World, shader: Entity) -> Result<(History, Option<Declared>)> {
    let outcome = content(bytes).and_then(|content| {
        load(content, world, shader).map_err(|error| match error {
            Error::Invalid(cause) => invalid!("damaged binary IR: {}", cause.replace(char::is_control, " ")),
            other => other,
        })
    });
    outcome.inspect_err(|_| Shader::reset(world, shader))
}

fn check_size(bytes: &[u8]) -> Result<()> {
    match bytes.len() <= limits::MODULE_BYTES {
        true => Ok(()),
        false => Err(Error::Limit(format!("binary IR has at most {} MiB", limits::MODULE_BYTES >> 20))),
    }
}

/// What follows a sound header.
fn content(bytes: &[u8]) -> Result<&[u8]> {
    if !bytes.starts_with(&MAGIC) {
        return Err(invalid!("not binary IR: the file does not start with the magic number"));
    }
    check_size(bytes)?;
    let Some(&[_, version, checksum]) = bytes.as_chunks().0.first_chunk() else {
        return Err(invalid!("damaged binary IR: the file is cut short"));
    };
    let (version, content) = (u32::from_le_bytes(version), &bytes[HEADER_BYTES..]);
    if !(1..=VERSION).contains(&version) {
        return Err(unsupported!("version {version} of the binary IR; this release reads up to version {VERSION}"));
    }
    match crc32fast::hash(content) == u32::from_le_bytes(checksum) {
        true => Ok(content),
        false => Err(invalid!("damaged binary IR: the checksum is wrong, so the file is cut short or changed")),
    }
}

fn load(content: &[u8], world: &mut World, entity: Entity) -> Result<(History, Option<Declared>)> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(content);
    decoder.set_max_depth(MOST_DEPTH);
    let file = File::deserialize(&mut decoder).map_err(|error| invalid!("{error:.200}", error = error.to_string()))?;
    let mut specs = Specs::default();
    file.specs.into_iter().try_for_each(|spec| spec.add_to(&mut specs))?;
    let Declared { types, variables } = file.declarations.build()?;
    let mut shader = Shader {
        info: file.info,
        float_controls: file.float_controls,
        types,
        variables,
        usage: file.usage,
        specs,
        sizes: file.sizes,
        constant_data: ConstantData(file.constant_data),
        ..Shader::default()
    };
    let bodies = file.code.build(&mut shader)?;
    shader.replace(world, entity, bodies);
    let view = ShaderView::new(world, entity);
    validate(&view)?;
    let declared = file.declared.map(Declarations::build).transpose()?;
    if let Some(Declared { types, variables }) = &declared {
        validate(&ShaderView { types, variables, functions: Vec::new(), ..view })?;
    }
    Ok((file.history, declared))
}

/// Refuses a file unless the condition holds.
fn ensure(condition: bool, cause: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(invalid!("{cause}")) }
}
