//! The metadata note of a code object, as MessagePack.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tepui_core::shader::Stage;

use crate::kernel::{ArgumentKind, Binding, Chip, FragmentLaunch, Kernel, UserSgpr, VertexLaunch};

pub fn target(chip: Chip) -> String {
    format!("amdgcn-amd-amdhsa--{}", chip.name())
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelMetadata>,
    #[serde(rename = "amdhsa.target")]
    pub target: String,
    #[serde(rename = "amdhsa.version")]
    pub version: [u32; 2],
    /// Absent from other compilers' objects.
    #[serde(rename = "tepui.layout")]
    pub layout: Option<Layout>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct KernelMetadata {
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".args")]
    pub arguments: Vec<ArgumentMetadata>,
    #[serde(rename = ".kernarg_segment_size")]
    pub argument_bytes: u32,
    #[serde(rename = ".kernarg_segment_align")]
    pub argument_alignment: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    pub workgroup_size: [u32; 3],
    #[serde(rename = ".max_flat_workgroup_size")]
    pub invocations: u32,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: u32,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: u32,
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ArgumentMetadata {
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    pub value_kind: String,
}

/// What a Vulkan shader needs and the AMDHSA keys cannot say.
#[derive(Debug, Serialize, Deserialize)]
pub struct Layout {
    pub bindings: Vec<Binding>,
    /// Where the constant data starts in `.text`, in bytes.
    pub constants: u32,
    /// Present only if the user SGPRs hold more than the argument pointer. No HSA runtime can launch such a kernel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_sgprs: Option<Vec<UserSgpr>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub graphics: Option<Graphics>,
}

/// The rest of the launch state of a vertex or a fragment shader.
#[derive(Debug, Serialize, Deserialize)]
pub struct Graphics {
    pub stage: Stage,
    pub vertex: VertexLaunch,
    pub fragment: FragmentLaunch,
    pub registers: BTreeMap<String, u32>,
}

impl Metadata {
    pub(super) fn new(kernel: &Kernel, name: &str) -> Metadata {
        let launch = &kernel.launch;
        let arguments = launch.arguments.iter().map(|argument| ArgumentMetadata {
            name: argument.kind.name(),
            offset: argument.offset,
            size: argument.size,
            value_kind: "by_value".to_owned(),
        });
        let argument_end = launch.arguments.iter().map(|argument| argument.offset + argument.size).max();
        let after_pointer = launch.user_sgprs.strip_prefix(&super::ARGUMENT_POINTER).unwrap_or(&launch.user_sgprs);
        let after_pointer = after_pointer.strip_prefix(&super::SCRATCH_POINTER).unwrap_or(after_pointer);
        let is_compute = launch.stage == Stage::Compute;
        let follows_hsa = is_compute && after_pointer.iter().all(|&sgpr| sgpr == UserSgpr::Unused);
        Metadata {
            kernels: vec![KernelMetadata {
                name: name.to_owned(),
                symbol: format!("{name}.kd"),
                arguments: arguments.collect(),
                argument_bytes: argument_end.unwrap_or(0).next_multiple_of(4),
                argument_alignment: 16,
                lds_bytes: launch.lds_bytes,
                scratch_bytes: launch.scratch_bytes,
                workgroup_size: launch.workgroup_size,
                invocations: launch.invocations(),
                wave_size: launch.wave_size,
                sgprs: launch.sgprs,
                vgprs: launch.vgprs,
            }],
            target: target(launch.chip),
            version: [1, 2],
            layout: Some(Layout {
                bindings: launch.bindings.clone(),
                constants: kernel.data_start * 4,
                user_sgprs: (!follows_hsa).then(|| launch.user_sgprs.clone()),
                graphics: (!is_compute).then(|| Graphics {
                    stage: launch.stage,
                    vertex: launch.vertex.clone(),
                    fragment: launch.fragment.clone(),
                    registers: launch.registers().into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
                }),
            }),
        }
    }
}

impl ArgumentKind {
    /// The argument's name in a code object.
    pub fn name(self) -> String {
        match self {
            ArgumentKind::DescriptorSet(set) => format!("set{set}"),
            ArgumentKind::PushConstants => "push_constants".to_owned(),
            ArgumentKind::WorkgroupCounts => "workgroup_counts".to_owned(),
        }
    }

    pub fn from_name(name: &str) -> Option<ArgumentKind> {
        let set = name.strip_prefix("set").and_then(|number| number.parse().ok()).map(ArgumentKind::DescriptorSet);
        set.or([ArgumentKind::PushConstants, ArgumentKind::WorkgroupCounts].into_iter().find(|it| it.name() == name))
    }
}
