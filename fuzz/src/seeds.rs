//! The sound inputs that damage starts from.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use tepui::ir::text;
use tepui::{Compiler, Options, SCHEDULE_NAMES, Target, schedule_text};
use tepui_runners::random::Recipe;
use tepui_runners::script::Script;

use crate::Subject;

/// Larger files take longer, and hold no other kinds of thing.
const LARGEST: usize = 96 << 10;
const RANDOM_SHADERS: u64 = 8;
/// IR is taken after each of these in turn.
const STAGES: [&str; 5] = ["read", "variables", "read", "memory", "alu"];

/// The files for a subject in the repository and under these paths, in a fixed order.
pub fn seeds(subject: Subject, paths: &[PathBuf]) -> Result<Vec<Vec<u8>>> {
    let read = |extensions: &[&str]| files(paths, extensions);
    let modules = || -> Result<Vec<Vec<u8>>> {
        let random = (0..RANDOM_SHADERS).map(|seed| Recipe::new(seed, 32).generate().spirv);
        Ok(read(&["spv"])?.into_iter().chain(random).collect())
    };
    let mut seeds = match subject {
        Subject::Spirv | Subject::Compile => modules()?,
        Subject::Text | Subject::Binary => {
            let (mut compiler, options) = (Compiler::new(Target::Gfx1100), Options::default());
            let mut seeds = read(&[if subject == Subject::Text { "ir" } else { "tir" }])?;
            for (input, stage) in modules()?.iter().chain(&read(&["ir"])?).zip(STAGES.iter().cycle()) {
                if let Ok(stored) = compiler.store(input, &options, Some(stage)) {
                    seeds.push(if subject == Subject::Text {
                        text::print(&compiler.shader()).into_bytes()
                    } else {
                        stored
                    });
                }
            }
            seeds
        }
        Subject::Schedule => {
            let named = |&target| SCHEDULE_NAMES.iter().filter_map(move |name| schedule_text(name, target));
            Target::value_variants().iter().flat_map(named).map(String::into_bytes).chain(read(&["toml"])?).collect()
        }
        Subject::Script => read(&Script::EXTENSIONS)?,
    };
    seeds.retain(|seed| seed.len() <= LARGEST);
    ensure!(!seeds.is_empty(), "there is nothing to start from");
    Ok(seeds)
}

fn files(paths: &[PathBuf], extensions: &[&str]) -> Result<Vec<Vec<u8>>> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let own = ["examples", "tests", "core/tests"].map(|folder| repository.join(folder));
    let mut found = Vec::new();
    for entry in own.iter().chain(paths).flat_map(|root| walkdir::WalkDir::new(root).sort_by_file_name()) {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extensions.iter().any(|wanted| extension == *wanted)) {
            found.push(std::fs::read(entry.path())?);
        }
    }
    Ok(found)
}
