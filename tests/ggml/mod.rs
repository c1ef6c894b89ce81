//! The kernels of llama.cpp, found through `TEPUI_SHARED` and `TEPUI_GGML`.

use std::path::PathBuf;

use tepui::{Options, SpecValue};

/// The name, the module and the options of each pipeline of llama.cpp.
pub fn ggml_pipelines() -> Vec<(String, Vec<u8>, Options)> {
    let folder = |name: &str| PathBuf::from(std::env::var_os(name).unwrap_or_else(|| panic!("{name} is not set")));
    let list = std::fs::read_to_string(folder("TEPUI_SHARED").join("peers/ggml.tsv")).unwrap();
    let pipeline = |line: &str| {
        let fields: Vec<_> = line.split('\t').collect();
        let values = fields[1].split(',').filter_map(|pair| pair.split_once('='));
        let spec_values =
            values.map(|(id, bits)| (id.parse().unwrap(), SpecValue::Bits(bits.parse().unwrap()))).collect();
        let options = Options { spec_values, subgroup_size: fields[2].parse().unwrap(), ..Options::default() };
        (line.to_owned(), std::fs::read(folder("TEPUI_GGML").join(fields[0])).unwrap(), options)
    };
    let pipelines: Vec<_> = list.lines().filter(|line| !line.starts_with('#')).map(pipeline).collect();
    assert_eq!(pipelines.len(), 303);
    pipelines
}
