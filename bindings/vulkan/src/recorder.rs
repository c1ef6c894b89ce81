//! Saves modules as the application gave them, with a list of their uses for `tepui bench`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::{lock, log};

/// What a module is called in the log and in a recording.
pub fn name_of(code: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(code);
    format!("{:016x}.spv", hasher.finish())
}

pub struct Recorder {
    folder: PathBuf,
    list: File,
    lines: Mutex<HashSet<String>>,
}

impl Recorder {
    pub fn from_environment() -> Option<Recorder> {
        let folder = PathBuf::from(std::env::var_os("TEPUI_LAYER_RECORD").filter(|folder| !folder.is_empty())?);
        report(&folder, Recorder::open(&folder))
    }

    fn open(folder: &Path) -> io::Result<Recorder> {
        // The application may change its working folder.
        let folder = std::path::absolute(folder)?;
        fs::create_dir_all(&folder)?;
        let mut list = File::options().read(true).append(true).create(true).open(folder.join("list.tsv"))?;
        let mut text = String::new();
        list.read_to_string(&mut text)?;
        if !text.is_empty() && !text.ends_with('\n') {
            list.write_all(b"\n")?;
        }
        Ok(Recorder { folder, list, lines: Mutex::new(text.lines().map(str::to_owned).collect()) })
    }

    /// Returns the module's name, if it is in the folder now.
    pub fn save(&self, code: &[u8]) -> Option<String> {
        let name = name_of(code);
        let path = self.folder.join(&name);
        report(&path, self.write_new(&path, code)).map(|()| name)
    }

    /// Other processes may be recording too, so a file appears whole or not at all.
    fn write_new(&self, path: &Path, code: &[u8]) -> io::Result<()> {
        if !path.exists() {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(code)?;
            match file.persist_noclobber(path) {
                Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => {}
                result => return result.map(drop).map_err(|failure| failure.error),
            }
        }
        if fs::read(path)? == code { Ok(()) } else { Err(io::Error::other("another file has this name")) }
    }

    /// Adds a use of a module, unless the list has it.
    pub fn list(&self, name: &str, mut constants: Vec<(u32, u64)>, subgroup_size: u32) {
        constants.sort_unstable();
        let constants: Vec<String> = constants.iter().map(|(id, bits)| format!("{id}={bits}")).collect();
        let line = format!("{name}\t{}\t{subgroup_size}", constants.join(","));
        if lock(&self.lines).insert(line.clone()) {
            report(&self.folder, (&self.list).write_all((line + "\n").as_bytes()));
        }
    }
}

fn report<T>(path: &Path, result: io::Result<T>) -> Option<T> {
    result.inspect_err(|error| log(&format!("cannot record to {}: {error}", path.display()))).ok()
}
