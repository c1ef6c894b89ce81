//! Pipeline state under the names of Vulkan's structures, as VkScript and VkRunner set it.

use std::str::FromStr;

use super::data::integer;
use super::graphics::Settings;
use super::words::{Words, unknown};
use crate::device::Stop;
use crate::draw::{BlendOp, Factor, LogicOp, PolygonMode, StencilOp, Topology};
use crate::sampler::CompareOp;

#[rustfmt::skip]
const LOGIC_OPS: [&str; 16] = [
    "CLEAR", "AND", "AND_REVERSE", "COPY", "AND_INVERTED", "NO_OP", "XOR", "OR",
    "NOR", "EQUIVALENT", "INVERT", "OR_REVERSE", "COPY_INVERTED", "OR_INVERTED", "NAND", "SET",
];

/// The value of one of Vulkan's constants.
fn constant(word: &str) -> Option<usize> {
    fn of<T: FromStr>(word: &str, prefix: &str) -> Option<T> {
        word.strip_prefix(prefix)?.parse().ok()
    }
    let among = |prefix: &str, names: &[&str]| names.iter().position(|name| word.strip_prefix(prefix) == Some(name));
    (among("", &["false", "true"]).or(among("VK_", &["FALSE", "TRUE"])))
        .or(among("VK_LOGIC_OP_", &LOGIC_OPS))
        .or(among("VK_CULL_MODE_", &["NONE", "FRONT_BIT", "BACK_BIT", "FRONT_AND_BACK"]))
        .or(among("VK_FRONT_FACE_", &["COUNTER_CLOCKWISE", "CLOCKWISE"]))
        .or(among("VK_COLOR_COMPONENT_", &["R_BIT", "G_BIT", "B_BIT", "A_BIT"]).map(|channel| 1 << channel))
        .or(of::<PolygonMode>(word, "VK_POLYGON_MODE_").map(|it| it as usize))
        .or(of::<Topology>(word, "VK_PRIMITIVE_TOPOLOGY_").map(|it| it as usize))
        .or(of::<Factor>(word, "VK_BLEND_FACTOR_").map(|it| it as usize))
        .or(of::<BlendOp>(word, "VK_BLEND_OP_").map(|it| it as usize))
        .or(of::<CompareOp>(word, "VK_COMPARE_OP_").map(|it| it as usize))
        .or(of::<StencilOp>(word, "VK_STENCIL_OP_").map(|it| it as usize))
}

/// Constants and numbers, joined by `|`.
fn bits(words: &mut Words) -> Result<usize, Stop> {
    let first = words.word()?;
    let mut terms = [first].into_iter().chain(words).flat_map(|word| word.split('|')).filter(|term| !term.is_empty());
    terms.try_fold(0, |bits, term| match constant(term) {
        Some(value) => Ok(bits | value),
        None if term.starts_with("VK_") => Err(Stop::unsupported(term)),
        None => Ok(bits | integer(term)? as usize),
    })
}

fn variant<T>(words: &mut Words, from_number: fn(usize) -> Option<T>) -> Result<T, Stop> {
    let number = bits(words)?;
    from_number(number).ok_or_else(|| Stop::Fail(format!("{number} is out of range")))
}

impl Settings {
    pub fn set(&mut self, name: &str, words: &mut Words) -> Result<(), Stop> {
        let (state, flag) = (&mut self.state, |words| bits(words).map(|bits| bits != 0));
        let equation = &mut self.blend.1[usize::from(name.to_lowercase().contains("alpha"))];
        let face = &mut state.stencil.faces[usize::from(name.starts_with("back."))];
        match name {
            "primitiveRestartEnable" => state.primitive_restart = flag(words)?,
            "depthClampEnable" => state.depth.clamp = flag(words)?,
            "rasterizerDiscardEnable" => state.discards_primitives = flag(words)?,
            "depthBiasEnable" => self.bias.0 = flag(words)?,
            "logicOpEnable" => self.logic_op.0 = flag(words)?,
            "blendEnable" => self.blend.0 = flag(words)?,
            "depthTestEnable" => state.depth.test = flag(words)?,
            "depthWriteEnable" => state.depth.write = flag(words)?,
            "depthBoundsTestEnable" => self.bounds.0 = flag(words)?,
            "stencilTestEnable" => state.stencil.test = flag(words)?,
            "frontFace" => state.front_is_clockwise = flag(words)?,
            // Each draw has its own.
            "topology" => _ = bits(words)?,
            "patchControlPoints" => state.patch_control_points = words.number()?,
            "polygonMode" => state.polygon_mode = variant(words, PolygonMode::from_repr)?,
            "logicOp" => self.logic_op.1 = variant(words, |op| (op < 16).then_some(LogicOp(op as u8)))?,
            "cullMode" => (state.culls_front, state.culls_back) = bits(words).map(|it| (it & 1 != 0, it & 2 != 0))?,
            "depthBiasConstantFactor" => self.bias.1.constant = words.float()?,
            "depthBiasClamp" => self.bias.1.clamp = words.float()?,
            "depthBiasSlopeFactor" => self.bias.1.slope = words.float()?,
            "lineWidth" => state.line_width = words.float()?,
            "minDepthBounds" => self.bounds.1[0] = words.float()?,
            "maxDepthBounds" => self.bounds.1[1] = words.float()?,
            "srcColorBlendFactor" | "srcAlphaBlendFactor" => equation.source = variant(words, Factor::from_repr)?,
            "dstColorBlendFactor" | "dstAlphaBlendFactor" => equation.destination = variant(words, Factor::from_repr)?,
            "colorBlendOp" | "alphaBlendOp" => equation.op = variant(words, BlendOp::from_repr)?,
            "colorWriteMask" => self.write_mask = bits(words)? as u8 & 15,
            "depthCompareOp" => state.depth.compare = variant(words, CompareOp::from_repr)?,
            _ => match name.strip_prefix("front.").or(name.strip_prefix("back.")) {
                Some("compareOp") => face.compare = variant(words, CompareOp::from_repr)?,
                Some("failOp") => face.fail = variant(words, StencilOp::from_repr)?,
                Some("passOp") => face.pass = variant(words, StencilOp::from_repr)?,
                Some("depthFailOp") => face.depth_fail = variant(words, StencilOp::from_repr)?,
                Some("compareMask") => face.compare_mask = bits(words)? as u8,
                Some("writeMask") => face.write_mask = bits(words)? as u8,
                Some("reference") => face.reference = bits(words)? as u8,
                _ => return Err(unknown(name)),
            },
        }
        Ok(())
    }
}
