//! What the instructions of one thread compute, after the PTX manual. Approximate instructions are exact here, and
//! nothing is contracted.

use tepui_core::op::eval::{decode_float, encode_float, f16_towards_zero, mask, sign_extend};

use super::parse::{Instruction, Modifier, Opcode, Type};

/// There is none for a form that is not modelled.
pub fn compute(inst: &Instruction, [a, b, c]: [u64; 3]) -> Option<u64> {
    let [result, ty] = inst.types;
    let value = match inst.opcode {
        Opcode::Mov => a,
        Opcode::Selp => [b, a][c as usize & 1],
        Opcode::Cvt => return convert(inst, a),
        Opcode::Dp4a => {
            let byte = |value: u64, index: u32, ty: Type| number(value >> (8 * index), Type { bits: 8, ..ty });
            c.wrapping_add((0..4).map(|index| byte(a, index, result) * byte(b, index, ty)).sum::<i128>() as u64)
        }
        _ if ty.packed => return Some(float(inst, [a, b, c])? | float(inst, [a, b, c].map(|it| it >> 16))? << 16),
        _ if ty.kind == b'f' => float(inst, [a, b, c])?,
        Opcode::Mad if inst.has(Modifier::Wide) => return Some(c.wrapping_add((number(a, ty) * number(b, ty)) as u64)),
        _ => integer(inst, [a, b, c])?,
    };
    Some(value & mask(ty.bits))
}

pub fn number(value: u64, ty: Type) -> i128 {
    if ty.kind == b's' { sign_extend(value, ty.bits).into() } else { (value & mask(ty.bits)).into() }
}

fn compare<T: PartialOrd>(inst: &Instruction, x: T, y: T) -> Option<u64> {
    let order = x.partial_cmp(&y);
    let holds = match () {
        _ if inst.has(Modifier::Eq) => x == y,
        _ if inst.has(Modifier::Neu) => x != y,
        _ if inst.has(Modifier::Ne) => order.is_some_and(|order| order.is_ne()),
        _ if inst.has(Modifier::Lt) => x < y,
        _ if inst.has(Modifier::Ge) => x >= y,
        _ => return None,
    };
    Some(holds.into())
}

fn integer(inst: &Instruction, [a, b, c]: [u64; 3]) -> Option<u64> {
    let ty = inst.types[1];
    let (x, y, bits) = (number(a, ty), number(b, ty), u32::from(ty.bits));
    Some(match inst.opcode {
        Opcode::Setp => return compare(inst, x, y),
        Opcode::And => x & y,
        Opcode::Or => x | y,
        Opcode::Xor => x ^ y,
        Opcode::Not => !x,
        Opcode::Add => x + y,
        Opcode::Sub => x - y,
        Opcode::Mul if inst.has(Modifier::Hi) => x.wrapping_mul(y) >> bits,
        Opcode::Mul => x.wrapping_mul(y),
        Opcode::Mad => x.wrapping_mul(y).wrapping_add(c.into()),
        Opcode::Div => x.checked_div(y).unwrap_or(-1),
        Opcode::Rem => x.checked_rem(y).unwrap_or(-1),
        Opcode::Abs => x.abs(),
        Opcode::Min => x.min(y),
        Opcode::Max => x.max(y),
        Opcode::Shl => x << (b as u32).min(bits),
        Opcode::Shr => x >> (b as u32).min(bits),
        Opcode::Bfe => match c as u8 {
            0 => 0,
            length => number((x >> (b as u8).min(64)) as u64, Type { bits: length.min(64), ..ty }),
        },
        Opcode::Brev => (a.reverse_bits() >> (64 - bits)).into(),
        Opcode::Popc => x.count_ones().into(),
        Opcode::Bfind => x.max(!x).checked_ilog2().unwrap_or(u32::MAX).into(),
        _ => return None,
    } as u64)
}

/// Flushes a single that is denormal, if the instruction says so.
fn flushed(inst: &Instruction, value: u64, bits: u8) -> u64 {
    let flushes = inst.has(Modifier::Ftz) && bits == 32 && f32::from_bits(value as u32).is_subnormal();
    if flushes { value & 1 << 31 } else { value }
}

fn float(inst: &Instruction, operands: [u64; 3]) -> Option<u64> {
    let bits = inst.types[1].bits;
    let [x, y, z] = operands.map(|value| decode_float(flushed(inst, value, bits), bits));
    let value = match inst.opcode {
        _ if inst.has(Modifier::Rz) => return None,
        Opcode::Setp => return compare(inst, x, y),
        Opcode::Neg => return Some((operands[0] ^ 1 << (bits - 1)) & mask(bits)),
        Opcode::Abs => return Some(operands[0] & mask(bits - 1)),
        Opcode::Add => x + y,
        Opcode::Mul => x * y,
        Opcode::Fma if bits == 32 => (x as f32).mul_add(y as f32, z as f32).into(),
        Opcode::Fma => x.mul_add(y, z),
        Opcode::Div if inst.has(Modifier::Approx) => x * f64::from(y.recip() as f32),
        Opcode::Div => x / y,
        Opcode::Min => libm::fminimum_num(x, y),
        Opcode::Max => libm::fmaximum_num(x, y),
        Opcode::Rcp => x.recip(),
        Opcode::Sqrt => x.sqrt(),
        Opcode::Rsqrt => x.sqrt().recip(),
        Opcode::Ex2 => x.exp2(),
        Opcode::Lg2 => x.log2(),
        Opcode::Sin => x.sin(),
        Opcode::Cos => x.cos(),
        _ => return None,
    };
    Some(flushed(inst, encode_float(value, bits), bits))
}

fn convert(inst: &Instruction, a: u64) -> Option<u64> {
    let [to, from] = inst.types;
    if inst.has(Modifier::Rz) {
        return (to.bits == 16 && from.kind == b'f').then(|| f16_towards_zero(decode_float(a, from.bits)));
    }
    if from.kind != b'f' {
        let x = number(a, from);
        return Some(match (to.kind, to.bits) {
            (b'f', 32) => (x as f32).to_bits().into(),
            (b'f', bits) => encode_float(x as f64, bits),
            (_, bits) => x as u64 & mask(bits),
        });
    }
    let x = decode_float(flushed(inst, a, from.bits), from.bits);
    let x = match () {
        _ if inst.has(Modifier::Rni) => x.round_ties_even(),
        _ if inst.has(Modifier::Rzi) => x.trunc(),
        _ if inst.has(Modifier::Rmi) => x.floor(),
        _ if inst.has(Modifier::Rpi) => x.ceil(),
        _ if inst.has(Modifier::Sat) => {
            if x > 0.0 {
                x.min(1.0)
            } else {
                0.0
            }
        }
        _ => x,
    };
    let most = i128::from(mask(to.bits - u8::from(to.kind == b's')));
    Some(match to.kind {
        b'f' => flushed(inst, encode_float(x, to.bits), to.bits),
        kind => (x as i128).clamp(if kind == b's' { !most } else { 0 }, most) as u64 & mask(to.bits),
    })
}

/// Combines two values as an atomic or a reduction does.
pub fn combine(inst: &Instruction, old: u64, new: u64) -> Option<u64> {
    let ty = inst.types[1];
    let (x, y) = (number(old, ty), number(new, ty));
    let value = match () {
        _ if ty.kind == b'f' => encode_float(decode_float(old, ty.bits) + decode_float(new, ty.bits), ty.bits).into(),
        _ if inst.has(Modifier::Add) => x + y,
        _ if inst.has(Modifier::Min) => x.min(y),
        _ if inst.has(Modifier::Max) => x.max(y),
        _ if inst.has(Modifier::And) => x & y,
        _ if inst.has(Modifier::Or) => x | y,
        _ if inst.has(Modifier::Xor) => x ^ y,
        _ if inst.has(Modifier::Exch) => y,
        _ => return None,
    };
    Some(value as u64 & mask(ty.bits))
}
