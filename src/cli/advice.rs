//! Adds to the error of an input what helps to put it right.

use std::path::Path;

use tepui::{Config, Error, Options};

const GLSL_STAGES: [&str; 14] = [
    "vert", "frag", "comp", "geom", "tesc", "tese", "mesh", "task", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall",
];

/// For source text, the command that makes SPIR-V of it. For a module, the instruction at fault.
pub fn explain(error: anyhow::Error, config: &Config, path: &Path, bytes: &[u8], options: &Options) -> anyhow::Error {
    if !matches!(error.downcast_ref(), Some(Error::Invalid(_) | Error::Unsupported(_) | Error::Limit(_))) {
        return error;
    }
    if let Some(advice) = conversion(path, bytes) {
        return Error::Invalid(advice).into();
    }
    // Past a limit, another compile would take as long to say no more.
    let blame = (!matches!(error.downcast_ref(), Some(Error::Limit(_)))).then(|| config.blame(bytes, options));
    match blame.flatten() {
        Some(blame) => anyhow::anyhow!("{}", crate::inputs::one_line(&format!("{error:#}; {blame}"))),
        None => error,
    }
}

/// What to do with a shader that is text in another language.
pub fn conversion(path: &Path, bytes: &[u8]) -> Option<String> {
    const SPIRV_MAGIC: u32 = 0x0723_0203;
    if [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes(), tepui::ir::binary::MAGIC].contains(bytes.first_chunk()?) {
        return None;
    }
    // Every mark is ASCII, so this serves for any encoding.
    let text: String =
        bytes.iter().take(1 << 20).filter(|byte| (1..128).contains(*byte)).map(|&it| it as char).collect();
    let mut code = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'));
    if code.clone().next()?.starts_with("shader ") {
        return None;
    }
    let has = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
    let extensions = path.file_name()?.to_string_lossy().to_lowercase();
    let named = |known: &[&'static str]| {
        extensions.split('.').skip(1).find_map(|it| known.iter().copied().find(|&known| known == it))
    };
    let mut output = path.as_os_str().to_owned();
    output.push(".spv");
    let (input, output) = (quoted(path), quoted(output.as_ref()));
    let (language, command) = if code.any(|line| line.starts_with("OpCapability") || line.starts_with("OpMemoryModel"))
    {
        ("assembly text", format!("spirv-as {input} -o {output}"))
    } else if named(&["slang"]).is_some() {
        ("Slang", format!("slangc {input} -target spirv -o {output}"))
    } else if has(&["@compute", "@vertex", "@fragment"]) && !has(&["#version"]) {
        ("WGSL", format!("naga {input} {output}"))
    } else if has(&["[numthreads", "SV_"]) && !has(&["#version"]) {
        let profile = if has(&["[numthreads"]) {
            "cs"
        } else if has(&["SV_Target", "SV_TARGET"]) {
            "ps"
        } else {
            "vs"
        };
        ("HLSL", format!("dxc -spirv -T {profile}_6_0 -E main {input} -Fo {output}"))
    } else if has(&["#version", "void main"]) {
        let guess = if has(&["local_size_"]) {
            "comp"
        } else if has(&["gl_Position"]) {
            "vert"
        } else {
            "frag"
        };
        let stage = named(&GLSL_STAGES).unwrap_or(guess);
        ("GLSL", format!("glslang --target-env vulkan1.3 -S {stage} {input} -o {output}"))
    } else {
        return None;
    };
    Some(format!("not SPIR-V: the file is {language}. Convert it with `{command}`"))
}

/// As a shell needs it.
fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    let is_plain = path.chars().all(|letter| letter.is_alphanumeric() || "/._-+".contains(letter));
    if is_plain { path.into_owned() } else { format!("'{}'", path.replace('\'', r"'\''")) }
}
