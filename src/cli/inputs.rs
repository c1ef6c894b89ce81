//! Turns files, folders and lists into jobs.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tepui::{Options, PipelineState, SpecValue, Stage};

#[derive(clap::Args)]
pub struct Inputs {
    /// SPIR-V files, IR as text or in its binary form, or folders to search for *.spv
    #[arg(value_name = "INPUT", required_unless_present = "list")]
    paths: Vec<PathBuf>,
    /// A list with a file on each line, then optionally, after tabs: ID=VALUE,... and a subgroup size
    #[arg(short, long, value_name = "LIST")]
    list: Vec<PathBuf>,
    /// The folder that the inputs, and the files in a list, are relative to
    #[arg(short = 'C', value_name = "DIR")]
    directory: Option<PathBuf>,
    /// The entry point [default: the only one, or else main]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The stage of the entry point, if its name does not tell
    #[arg(long, value_parser = PossibleValuesParser::new(Stage::NAMES).try_map(|name| name.parse::<Stage>()))]
    stage: Option<Stage>,
    /// Specialisation constants. A value is an integer, which gives the bits, a float such as 2.0, true or false
    #[arg(long, value_name = "ID=VALUE,...", value_delimiter = ',', value_parser = parse_spec)]
    spec: Vec<(u32, SpecValue)>,
    /// The lanes in a subgroup, where a list does not say [default: the target chooses]
    #[arg(long, value_name = "N", value_parser = parse_subgroup_size)]
    subgroup: Option<u32>,
    /// Make buffer accesses out of range read zero and write nothing
    #[arg(long)]
    robust: bool,
    /// Descriptor layouts, vertex formats and target formats, in TOML [default: derived from each shader]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
}

/// One compile.
pub struct Job {
    /// As the user spelt it. A file's second appearance is `FILE#2`.
    pub name: String,
    pub path: PathBuf,
    /// Where its output goes within a folder, before any extension is chosen.
    pub relative: PathBuf,
    pub options: Options,
}

impl Inputs {
    /// Whether the inputs are of a kind that may be several, however many there turn out to be.
    pub fn is_batch(&self) -> bool {
        !matches!((&*self.paths, &*self.list), ([only], []) if !self.resolve(only).is_dir())
    }

    /// The paths on the command line, unless there is a list too.
    pub fn named(&self) -> Option<&[PathBuf]> {
        self.list.is_empty().then_some(&self.paths)
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        let read_state = |path: &PathBuf| -> Result<PipelineState> { Ok(read_text(path)?.parse()?) };
        let state = self.state.as_ref().map(|path| read_state(path).with_context(|| path.display().to_string()));
        let options = Options {
            entry: self.entry.clone(),
            stage: self.stage,
            spec_values: self.spec.clone(),
            subgroup_size: self.subgroup.unwrap_or(0),
            robust: self.robust,
            state: state.transpose()?.unwrap_or_default(),
        };
        let mut jobs = Vec::new();
        for path in &self.paths {
            if !self.resolve(path).is_dir() {
                jobs.push(self.job(path, options.clone()));
                continue;
            }
            for relative in files_in(&self.resolve(path), &["spv"])? {
                jobs.push(Job { relative: relative.clone(), ..self.job(&path.join(relative), options.clone()) });
            }
        }
        for list in &self.list {
            self.read_list(list, &options, &mut jobs).with_context(|| list.display().to_string())?;
        }
        let mut uses = HashMap::new();
        for job in &mut jobs {
            let count = *uses.entry(job.name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if count > 1 {
                job.name = format!("{}#{count}", job.name);
            }
        }
        Ok(jobs)
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        self.directory.as_deref().unwrap_or(Path::new("")).join(path)
    }

    fn job(&self, path: &Path, options: Options) -> Job {
        let relative = path.file_name().unwrap_or_default().into();
        Job { name: one_line(&path.display().to_string()), path: self.resolve(path), relative, options }
    }

    fn read_list(&self, list: &Path, options: &Options, jobs: &mut Vec<Job>) -> Result<()> {
        let text = read_text(list)?.replace("\r\n", "\n").replace('\r', "\n");
        let first = jobs.len();
        for (number, line) in (1..).zip(text.lines()) {
            let mut fields = line.split('\t').map(str::trim);
            let file = fields.next().unwrap_or_default();
            if line.trim().is_empty() || file.starts_with('#') {
                continue;
            }
            let mut job = || {
                anyhow::ensure!(!file.is_empty(), "the file is missing");
                let mut options = options.clone();
                for spec in fields.next().unwrap_or_default().split(',').filter(|spec| !spec.trim().is_empty()) {
                    options.spec_values.push(parse_spec(spec)?);
                }
                match fields.next().unwrap_or_default() {
                    "" | "0" => {}
                    size => options.subgroup_size = parse_subgroup_size(size)?,
                }
                Ok(self.job(Path::new(file), options))
            };
            jobs.push(job().with_context(|| format!("line {number}"))?);
        }
        anyhow::ensure!(jobs.len() > first, "the list names no files");
        Ok(())
    }
}

/// The files with one of these extensions in a folder and below it, relative to it and in order.
pub fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry.with_context(|| folder.display().to_string())?.into_path();
        if path.extension().is_some_and(|found| extensions.iter().any(|it| found.eq_ignore_ascii_case(it)))
            && !path.is_dir()
        {
            files.push(path.strip_prefix(folder)?.to_owned());
        }
    }
    anyhow::ensure!(!files.is_empty(), "{}: the folder has no .{} files", folder.display(), extensions.join(" or ."));
    Ok(files)
}

/// Reads a module. Of a file that is too large, it reads only enough for the compiler to say so.
pub fn read_module(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(1 << 16);
    std::fs::File::open(path)?.take(tepui::ir::limits::MODULE_BYTES as u64 + 4).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads UTF-8, with or without a byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}').to_owned())
}

/// Keeps a message or a name from breaking a line or a column.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn parse_spec(text: &str) -> Result<(u32, SpecValue)> {
    let (id, value) = text.split_once('=').ok_or_else(|| anyhow!("`{text}` is not ID=VALUE"))?;
    let (id, value) = (id.trim(), value.trim());
    let id = id.parse().map_err(|_| anyhow!("`{id}` is not the id of a specialisation constant"))?;
    let bits = match value.to_ascii_lowercase().as_str() {
        "true" => Some(1),
        "false" => Some(0),
        hex if hex.starts_with("0x") => u64::from_str_radix(&hex[2..], 16).ok(),
        decimal => decimal.parse().ok().or_else(|| decimal.parse::<i64>().ok().map(i64::cast_unsigned)),
    };
    let is_integer = value.trim_start_matches(['-', '+']).bytes().all(|byte| byte.is_ascii_digit());
    match (bits, value.parse()) {
        (Some(bits), _) => Ok((id, SpecValue::Bits(bits))),
        (None, Ok(float)) if !is_integer => Ok((id, SpecValue::Float(float))),
        _ => bail!("`{value}` is not a 64-bit integer, a float, true or false"),
    }
}

pub fn parse_subgroup_size(text: &str) -> Result<u32> {
    match text.parse() {
        Ok(size @ (0 | 4 | 8 | 16 | 32 | 64)) => Ok(size),
        _ => bail!("`{text}` is not a subgroup size, which is a power of two from 4 to 64"),
    }
}
