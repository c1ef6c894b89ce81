//! Which elements of a matrix each lane holds. It is the layout that `wave_matrix_mul_add` works on.

use tepui_core::builder::Components;
use tepui_core::op::Scope;
use tepui_core::shader::{CooperativeMatrix, MatrixUse};
use tepui_core::{Builder, Def, Result, Shape, unsupported};

pub const SIDE: u8 = 16;

#[derive(Clone, Copy)]
pub struct Layout {
    /// The elements in each lane.
    pub length: u8,
    pub bits: u8,
    /// A factor has a whole row or column in each lane, packed. An accumulator has a dword for each element.
    pub is_factor: bool,
}

impl Layout {
    pub fn of(matrix: CooperativeMatrix, lanes: u32) -> Result<Layout> {
        let CooperativeMatrix { scalar, rows, columns, role, scope } = matrix;
        let (bits, is_factor) = (scalar.bits, role != MatrixUse::Accumulator);
        if (rows, columns, scope) != (SIDE, SIDE, Scope::Subgroup) || !matches!(lanes, 32 | 64) {
            return Err(unsupported!("cooperative matrices other than 16 x 16 in a subgroup of 32 or 64"));
        }
        if !(8..=32).contains(&bits) {
            return Err(unsupported!("cooperative matrices with elements of {bits} bits"));
        }
        Ok(Layout { length: if is_factor { SIDE } else { (256 / lanes) as u8 }, bits, is_factor })
    }

    /// Of a lane's part as one value.
    pub fn shape(self) -> Shape {
        Shape::new(32, if self.is_factor { self.length / (32 / self.bits) } else { self.length })
    }

    pub fn unpack(self, b: &mut Builder, part: Def) -> Components {
        if self.is_factor {
            let elements = b.bitcast(part, self.bits);
            return b.components(elements);
        }
        b.components(part).into_iter().map(|dword| b.u2u(dword, self.bits)).collect()
    }

    pub fn pack(self, b: &mut Builder, elements: &[Def]) -> Def {
        if self.is_factor {
            let vector = b.vec(elements);
            return b.bitcast(vector, 32);
        }
        let dwords: Components = elements.iter().map(|&element| b.u2u(element, 32)).collect();
        b.vec(&dwords)
    }
}
