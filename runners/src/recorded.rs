//! Recorded dispatches: `NAME.json` describes one, and `NAME.bin` holds its memory and the expected results.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use serde::Deserialize;
use serde_json::json;

use crate::device::{Device, Pipeline, Stop};
use crate::dispatch::{Buffer, Dispatch};

/// A dispatch of the entry point `main`, and what it must leave in memory.
#[derive(Clone, Debug)]
pub struct Case {
    /// The file name of the SPIR-V module.
    pub kernel: String,
    pub spec_constants: BTreeMap<u32, u32>,
    /// The subgroup size that it was recorded for.
    pub subgroup_size: u32,
    /// The subgroup sizes at which the expectation holds.
    pub valid_at: Vec<u32>,
    /// If not, it holds at every other size too.
    pub uses_subgroups: bool,
    pub dispatch: Dispatch,
    outputs: Vec<Output>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {reason}", .path.display())]
pub struct ReadError {
    pub path: PathBuf,
    pub reason: String,
}

/// Why a result is wrong.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    #[error("the memory has {actual} bytes instead of {expected}")]
    Size { expected: usize, actual: usize },
    #[error("byte {0} of the memory changed, and is in no output")]
    StrayWrite(usize),
    #[error(
        "binding {binding}: {metric} is {error:.3e}, above {tolerance:e}; element {element} is {actual}, not {expected}"
    )]
    Output { binding: usize, metric: Metric, error: f64, tolerance: f64, element: usize, expected: f64, actual: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    /// The squared error over the squared expectation. Infinities must match, and a NaN fails.
    Nmse,
    /// The fraction of elements that differ.
    Mismatch,
}

impl std::fmt::Display for Metric {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(if *self == Metric::Nmse { "nmse" } else { "mismatch" })
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Element {
    F32,
    F16,
    Bf16,
    I32,
    Bytes,
}

#[derive(Deserialize)]
struct Description {
    kernel: String,
    spec_constants: BTreeMap<u32, u32>,
    #[serde(with = "hex")]
    push_constants: Vec<u8>,
    workgroups: [u32; 3],
    subgroup_size: u32,
    valid_at: Vec<u32>,
    uses_subgroups: Option<bool>,
    memory_size: usize,
    bindings: Vec<[usize; 2]>,
    /// The binding and the element of each buffer, where they are not simply bindings 0, 1, and so on.
    #[serde(default)]
    descriptors: Vec<[u32; 2]>,
    outputs: Vec<OutputDescription>,
}

#[derive(Clone, Debug, Deserialize)]
struct OutputDescription {
    binding: usize,
    #[serde(rename = "type")]
    element: Element,
    /// An offset in the `.bin` file.
    expected: usize,
    metric: Metric,
    tolerance: f64,
}

#[derive(Clone, Debug)]
struct Output {
    description: OutputDescription,
    range: Range<usize>,
    expected: Vec<u8>,
}

impl Case {
    /// Reads a `.json` file and the `.bin` file beside it.
    pub fn read(path: &Path) -> Result<Case, ReadError> {
        let error = |path: &Path, reason: String| ReadError { path: path.to_owned(), reason };
        let read = |path: &Path| std::fs::read(path).map_err(|cause| error(path, cause.to_string()));
        let description = serde_json::from_slice(&read(path)?).map_err(|cause| error(path, cause.to_string()))?;
        Case::new(description, &read(&path.with_extension("bin"))?).map_err(|reason| error(path, reason))
    }

    fn new(description: Description, data: &[u8]) -> Result<Case, String> {
        let slice = |what: &str, start: usize, size: usize| {
            let bytes = data.get(start..start.saturating_add(size)).map(<[u8]>::to_vec);
            bytes.ok_or_else(|| format!("{what} ends beyond the {} bytes of the .bin file", data.len()))
        };
        let buffers = description.bindings.iter().zip(0..).map(|(&[offset, size], index)| {
            let [binding, element] = description.descriptors.get(index as usize).copied().unwrap_or([index, 0]);
            Buffer { set: 0, binding, element, range: offset..offset.saturating_add(size) }
        });
        let dispatch = Dispatch {
            images: Vec::new(),
            memory: slice("the memory", 0, description.memory_size)?,
            buffers: buffers.collect(),
            push_constants: description.push_constants,
            workgroups: description.workgroups,
            ..Dispatch::default()
        };
        dispatch.validate().map_err(|error| error.to_string())?;
        let outputs = description.outputs.into_iter().map(|description| {
            let binding = description.binding;
            let range =
                dispatch.buffers.get(binding).ok_or(format!("output binding {binding} is not bound"))?.range.clone();
            if range.len() % description.element.size() != 0 {
                return Err(format!("output binding {binding} does not hold a whole number of elements"));
            }
            Ok(Output { expected: slice("an expected output", description.expected, range.len())?, description, range })
        });
        let outputs = outputs.collect::<Result<Vec<_>, String>>()?;
        if outputs.is_empty() || description.valid_at.is_empty() {
            return Err("the case has no outputs, or allows no subgroup size".to_owned());
        }
        let Description { kernel, spec_constants, subgroup_size, valid_at, uses_subgroups, .. } = description;
        let uses_subgroups = uses_subgroups.unwrap_or(true);
        Ok(Case { kernel, spec_constants, subgroup_size, valid_at, uses_subgroups, dispatch, outputs })
    }

    /// The pipeline as a line of the lists that `tepui compile -l` reads.
    pub fn list_line(&self, subgroup_size: u32) -> String {
        self.pipeline(Vec::new()).list_line(&self.kernel, subgroup_size)
    }

    /// The pipeline, given the module that [`Case::kernel`] names.
    pub fn pipeline(&self, spirv: Vec<u8>) -> Pipeline {
        let subgroup_sizes = if self.uses_subgroups { self.valid_at.clone() } else { Vec::new() };
        let (entry, spec_constants) = ("main".to_owned(), self.spec_constants.clone());
        Pipeline { spirv, entry, spec_constants, subgroup_sizes, ..Pipeline::default() }
    }

    pub fn run(&self, pipeline: &Pipeline, device: &mut dyn Device) -> Result<(), Stop> {
        let mut dispatch = self.dispatch.clone();
        device.run(pipeline, &mut dispatch)?;
        self.judge(&dispatch.memory).map_err(Stop::fail)
    }

    /// Judges the memory that a runner left.
    pub fn judge(&self, memory: &[u8]) -> Result<(), Mismatch> {
        let before = &self.dispatch.memory;
        if memory.len() != before.len() {
            return Err(Mismatch::Size { expected: before.len(), actual: memory.len() });
        }
        self.outputs.iter().try_for_each(|output| output.judge(&memory[output.range.clone()]))?;
        let is_output = |offset: &usize| self.outputs.iter().any(|output| output.range.contains(offset));
        let stray = (0..memory.len()).find(|&offset| memory[offset] != before[offset] && !is_output(&offset));
        stray.map_or(Ok(()), |offset| Err(Mismatch::StrayWrite(offset)))
    }
}

/// The `.json` and `.bin` files of a case whose buffers, all of set 0, must end as they are in `expected`.
pub fn exact_case(kernel: &str, dispatch: &Dispatch, subgroup_size: u32, expected: &[u8]) -> (String, Vec<u8>) {
    let memory_size = dispatch.memory.len();
    let outputs = dispatch.buffers.iter().enumerate().map(|(binding, Buffer { range, .. })| {
        let expected = memory_size + range.start;
        json!({ "binding": binding, "type": "bytes", "expected": expected, "metric": "mismatch", "tolerance": 0 })
    });
    let description = json!({
        "kernel": kernel,
        "spec_constants": {},
        "push_constants": hex::encode(&dispatch.push_constants),
        "workgroups": dispatch.workgroups,
        "subgroup_size": subgroup_size,
        "valid_at": [subgroup_size],
        "memory_size": memory_size,
        "bindings": dispatch.buffers.iter().map(|buffer| [buffer.range.start, buffer.range.len()]).collect::<Vec<_>>(),
        "descriptors": dispatch.buffers.iter().map(|buffer| [buffer.binding, buffer.element]).collect::<Vec<_>>(),
        "outputs": outputs.collect::<Vec<_>>(),
    });
    (description.to_string(), [&dispatch.memory, expected].concat())
}

impl Output {
    fn judge(&self, actual: &[u8]) -> Result<(), Mismatch> {
        let OutputDescription { binding, element, metric, tolerance, .. } = self.description;
        let pairs: Vec<(f64, f64)> = element.values(&self.expected).zip(element.values(actual)).collect();
        let error = match metric {
            Metric::Nmse => {
                let squared_error: f64 = pairs.iter().map(|&pair| distance(pair).powi(2)).sum();
                let energy: f64 = pairs.iter().filter(|pair| pair.0.is_finite()).map(|pair| pair.0.powi(2)).sum();
                if squared_error == 0.0 { 0.0 } else { squared_error / energy }
            }
            Metric::Mismatch => pairs.iter().filter(|pair| pair.0 != pair.1).count() as f64 / pairs.len().max(1) as f64,
        };
        let worst = pairs.iter().enumerate().rev().max_by(|a, b| distance(*a.1).total_cmp(&distance(*b.1)));
        match worst {
            Some((element, &(expected, actual))) if error > tolerance => {
                Err(Mismatch::Output { binding, metric, error, tolerance, element, expected, actual })
            }
            _ => Ok(()),
        }
    }
}

/// Zero between equal infinities, and infinite if either is a NaN.
fn distance((expected, actual): (f64, f64)) -> f64 {
    if expected == actual { 0.0 } else { (expected - actual).abs().min(f64::INFINITY) }
}

impl Element {
    fn size(self) -> usize {
        match self {
            Element::F32 | Element::I32 => 4,
            Element::F16 | Element::Bf16 => 2,
            Element::Bytes => 1,
        }
    }

    fn values(self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        bytes.chunks_exact(self.size()).map(move |bytes| {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
            match self {
                Element::F32 => f32::from_bits(bits).into(),
                Element::F16 => f16::from_bits(bits as u16).into(),
                Element::Bf16 => bf16::from_bits(bits as u16).into(),
                Element::I32 | Element::Bytes => (bits as i32).into(),
            }
        })
    }
}
