//! Names output files, and writes them whole or not at all.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::Usage;
use crate::inputs::Job;

/// A file in `folder` for each job. A name that is taken gets `#2`, `#3` and so on.
pub fn names_in(folder: &Path, jobs: &[Job], extension: &str) -> Vec<PathBuf> {
    let mut taken = HashSet::new();
    let name = |job: &Job| {
        let is_spv = job.relative.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"));
        let stem = if is_spv { job.relative.with_extension("") } else { job.relative.clone() };
        let mut candidates = (1..).map(|count| {
            let mut name = stem.clone().into_os_string();
            name.push(if count == 1 { format!(".{extension}") } else { format!("#{count}.{extension}") });
            name
        });
        // Some file systems do not tell cases apart.
        folder.join(candidates.find(|name| taken.insert(name.to_ascii_lowercase())).expect("the names never run out"))
    };
    jobs.iter().map(name).collect()
}

/// Refuses outputs that would overwrite an input.
pub fn spare_inputs<'a>(outputs: impl IntoIterator<Item = &'a PathBuf>, jobs: &[Job]) -> Result<(), Usage> {
    let inputs: HashSet<_> = jobs.iter().filter_map(|job| job.path.canonicalize().ok()).collect();
    let taken = outputs.into_iter().find(|path| path.canonicalize().is_ok_and(|path| inputs.contains(&path)));
    taken.map_or(Ok(()), |path| Err(Usage(format!("{} is an input, and would be overwritten", path.display()))))
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    // A device or a pipe must be written, not replaced, and a link must be followed.
    if path.exists() && !path.is_file() {
        return std::fs::write(path, bytes);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
