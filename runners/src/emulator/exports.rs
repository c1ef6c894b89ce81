//! Exports, and the order that they must come in.

use tepui_core::shader::Stage;
use tepui_rdna::isa::{Chip, ExportFields, ExportTarget, Inst, Reg};
use tepui_rdna::kernel::Launch;

use super::Fault;
use super::error::require;
use super::memory::RING_ADDRESS;
use super::wave::{Vgpr, Wave};

#[derive(Clone)]
pub struct Export {
    pub fields: ExportFields,
    /// `exec` as it was.
    pub lanes: u64,
    pub sources: [Option<Vgpr>; 4],
}

impl Export {
    pub fn lane(&self, lane: usize) -> [Option<u32>; 4] {
        self.sources.each_ref().map(|source| source.as_ref().map(|values| values[lane]))
    }
}

/// What a wave has exported.
#[derive(Clone, Default)]
pub struct Exports {
    pub all: Vec<Export>,
    /// The last position or the last pixel export has been made.
    pub is_done: bool,
    /// The `m0` with which the wave asked for export space.
    pub allocation: Option<u32>,
}

impl Exports {
    pub fn to(&self, target: ExportTarget) -> Option<&Export> {
        self.all.iter().find(|export| export.fields.target == target)
    }
}

pub fn allocate(wave: &mut Wave) -> Result<(), Fault> {
    let exports = &wave.exports;
    require(wave.index == 0 && exports.allocation.is_none(), "only the first wave asks for export space, once")?;
    require(exports.all.is_empty(), "export space is asked for after an export")?;
    wave.exports.allocation = Some(wave.sgpr(Reg::M0, false) as u32);
    Ok(())
}

pub fn execute(inst: &Inst, launch: &Launch, wave: &mut Wave) -> Result<(), Fault> {
    let fields = ExportFields::unpack(inst.imm);
    let is_position = (ExportTarget::position(0)..ExportTarget::PRIMITIVE).contains(&fields.target);
    let is_pixel =
        !is_position && fields.target != ExportTarget::PRIMITIVE && fields.target < ExportTarget::parameter(0);
    require(launch.stage == if is_pixel { Stage::Fragment } else { Stage::Vertex }, "the stage has no such export")?;
    // The hardware skips an export without lanes, unless it ends a fragment wave.
    if wave.exec() == 0 && !(is_pixel && fields.done) {
        return Ok(());
    }
    require(wave.exports.to(fields.target).is_none(), "the target has been exported to before")?;
    if is_pixel || is_position {
        require(!wave.exports.is_done, "an export follows the one with `done`")?;
        wave.exports.is_done = fields.done;
    }
    if is_pixel && fields.done {
        require(launch.chip == Chip::Gfx1100 || fields.valid_mask, "the last pixel export lacks `vm`")?;
    } else if is_position && fields.done {
        let is_storing = wave.pending.unfinished_stores().any(|address| address >= RING_ADDRESS);
        require(!is_storing, "no wait has covered the stores to the attribute ring")?;
    }
    let sources = inst.src.map(|reg| reg.is_vgpr().then(|| *wave.vgpr(reg, 0)));
    wave.exports.all.push(Export { fields, lanes: wave.exec(), sources });
    Ok(())
}
