//! The immediate of an instruction on cooperative matrices.

use super::{Attr, Op, Scope};
use crate::shader::{CooperativeMatrix, MatrixUse, Scalar};

/// A matrix, as a value, is a 32-bit handle with no type, so each instruction says what it works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Cooperative {
    /// The type of the result, or of the operand if the result is no matrix.
    pub matrix: CooperativeMatrix,
    /// How the elements of each operand are read, in a product or a conversion.
    pub operands: [Scalar; 3],
    /// The columns of the first factor of a product.
    pub depth: u8,
    /// What `cooperative_alu` does to each element.
    pub alu: Option<Op>,
    /// A load or a store steps by its stride from column to column, and not from row to row.
    pub column_major: bool,
    /// The last addition of a product of integers saturates.
    pub saturates: bool,
}

impl Cooperative {
    pub fn new(matrix: CooperativeMatrix) -> Cooperative {
        let operands = [matrix.scalar; 3];
        Cooperative { matrix, operands, depth: 0, alu: None, column_major: false, saturates: false }
    }
}

/// Stands for no ALU op.
const NO_OP: Op = Op::Undef;

impl Attr for Cooperative {
    fn pack(self) -> u64 {
        let Cooperative { matrix, operands: [a, b, c], .. } = self;
        let flags = u8::from(self.column_major) | u8::from(self.saturates) << 1;
        let alu = self.alu.unwrap_or(NO_OP) as u64;
        // A scalar leaves the top two bits of its byte free.
        let spare = [matrix.role as u8, matrix.scope as u8, flags, (alu >> 8) as u8];
        let scalars = [matrix.scalar, a, b, c];
        let [result, a, b, c] = std::array::from_fn(|place| scalars[place].pack() | spare[place] << 6);
        u64::from_le_bytes([result, a, b, c, matrix.rows, matrix.columns, self.depth, alu as u8])
    }

    fn unpack(word: u64) -> Cooperative {
        let [result, a, b, c, rows, columns, depth, alu] = word.to_le_bytes();
        let role = MatrixUse::from_repr(result >> 6).expect("a packed use");
        let scope = Scope::from_repr(a >> 6).unwrap_or_default();
        Cooperative {
            matrix: CooperativeMatrix { scalar: Scalar::unpack(result), rows, columns, role, scope },
            operands: [a, b, c].map(Scalar::unpack),
            depth,
            alu: Some(Op::ALL[usize::from(c >> 6) << 8 | usize::from(alu)]).filter(|&op| op != NO_OP),
            column_major: b >> 6 & 1 == 1,
            saturates: b >> 7 == 1,
        }
    }
}
