//! The image instructions that have a sampler.

use tepui_rdna::isa::{Chip, Dim, ImageFields, ImageOperands as Operands, Inst, MemoryFlags, Opcode, Reg};

use super::Fault;
use super::descriptors::{View, read_sampler};
use super::memory::Memory;
use super::texels::{Address, write_channels};
use super::wave::{Wave, lanes_of};
use crate::sampler::{Lod, Request, Texture, cube_direction};
use crate::texel::Numeric;

pub fn execute(inst: &Inst, wave: &mut Wave, memory: &Memory) -> Result<(), Fault> {
    let ImageFields { dmask, unorm, .. } = ImageFields::unpack(inst.imm);
    let gathered = inst.op.info().image.contains(Operands::GATHER).then_some(dmask.trailing_zeros() as usize);
    let mask = if gathered.is_some() { 15 } else { dmask };
    let Some(View { base, grid, selectors }) = View::read(inst, wave)? else {
        lanes_of(wave.exec()).for_each(|lane| write_channels(inst, lane, [0; 4], mask, Numeric::Uint, wave));
        return Ok(());
    };
    let texture = Texture { grid, bytes: memory.slice(base, grid.bytes())? };
    let mut sampler =
        read_sampler(wave.descriptor(inst.src[2])).ok_or(Fault::Forbidden("no sampler is bound there"))?;
    sampler.unnormalized |= unorm;
    let one = grid.format.one();
    for (lane, request) in requests(inst, wave) {
        let channels = match gathered.map(|channel| (channel, selectors.field(channel))) {
            _ if inst.op == Opcode::image_get_lod => {
                let [level, lod] = texture.query_lod(&sampler, &request).map(f32::to_bits);
                [level, lod, 0, 0]
            }
            None => selectors.apply(texture.sample(&sampler, &request), one),
            Some((_, Some(field))) => texture.sample(&sampler, &Request { gather: Some(field as u8), ..request }),
            Some((channel, None)) => [selectors.apply([0; 4], one)[channel]; 4],
        };
        write_channels(inst, lane, channels, mask, grid.format.numeric, wave);
    }
    Ok(())
}

/// What each active lane asks for. Implicit gradients come from its quad's first three lanes, active or not.
fn requests(inst: &Inst, wave: &Wave) -> Vec<(usize, Request)> {
    let registers: Vec<Reg> = inst.image_address().collect();
    let read = |lane| request(inst, wave.chip, Address::new(&registers, lane, wave));
    let mut requests = Vec::new();
    for first in (0..wave.lanes).step_by(4).filter(|first| wave.exec() >> first & 15 != 0) {
        let mut quad: [Request; 4] = std::array::from_fn(|lane| read(first + lane));
        if inst.op.has_implicit_gradients() {
            let gradients = [1, 2].map(|lane| difference(quad[lane].position, quad[0].position));
            quad.iter_mut().for_each(|request| request.lod = Lod::Gradients(gradients));
        }
        requests.extend((first..).zip(quad).filter(|(lane, _)| wave.exec() >> lane & 1 != 0));
    }
    requests
}

fn difference(to: [f32; 3], from: [f32; 3]) -> [f32; 3] {
    std::array::from_fn(|axis| to[axis] - from[axis])
}

fn request(inst: &Inst, chip: Chip, mut address: Address) -> Request {
    let (operands, dim) = (inst.op.info().image, ImageFields::unpack(inst.imm).dim);
    let (axes, is_half) = (dim.axes() as usize, inst.memory.contains(MemoryFlags::A16));
    let vector = |address: &mut Address, count: usize, is_half| -> [f32; 3] {
        std::array::from_fn(|axis| if axis < count { address.float(is_half) } else { 0.0 })
    };
    let mut request = Request::default();
    if operands.contains(Operands::OFFSET) {
        let offsets = address.bits(false) as i32;
        request.offset = [26, 18, 10].map(|unused| offsets << unused >> 26);
    }
    if operands.contains(Operands::BIAS) {
        request.bias = address.float(is_half);
        address.finish_dword();
    }
    request.comparator = operands.contains(Operands::COMPARE).then(|| address.float(false));
    let mut gradients = operands.contains(Operands::GRADIENTS).then(|| {
        [(); 2].map(|()| (vector(&mut address, axes, operands.contains(Operands::G16)), address.finish_dword()).0)
    });
    request.position = vector(&mut address, axes, is_half);
    let layer = if dim.address_dwords() as usize > axes { address.float(is_half) } else { 0.0 };
    // Only gfx1100 rounds the layer as Vulkan asks.
    request.layer = if chip == Chip::Gfx1100 { layer } else { layer.floor() };
    if dim == Dim::Cube {
        // A face runs from 1 to 2, and the third coordinate is the face plus eight times the layer.
        let [s, t, _] = request.position;
        let direction =
            |[ds, dt, _]: [f32; 3]| cube_direction(layer.rem_euclid(8.0) as u32, [s - 1.0 + ds, t - 1.0 + dt]);
        (request.position, request.layer) = (direction([0.0; 3]), (layer / 8.0).floor());
        gradients = gradients.map(|both| both.map(|step| difference(direction(step), request.position)));
    }
    request.lod = gradients.map_or(Lod::Level(0.0), Lod::Gradients);
    if operands.contains(Operands::LEVEL) {
        request.lod = Lod::Level(address.float(is_half));
    } else if operands.contains(Operands::CLAMP) {
        request.min_lod = address.float(is_half);
    }
    request
}
