//! Cooperative matrices. A value is one def, a handle, so phis, calls and variables need no case for them.

use rspirv::spirv::{CooperativeMatrixOperands as Operands, Op as Spv};
use tepui_core::op::Cooperative;
use tepui_core::shader::{CooperativeMatrix, MatrixUse, Modes, Opaque, Scalar, ScalarKind, Type};
use tepui_core::{Def, Flags, Op, Shape};

use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Ty, TypeKind};
use crate::reader::Reader;

impl Reader<'_> {
    #[inline]
    pub fn is_cooperative(&self, ty: Ty) -> bool {
        matches!(self.m[ty].kind, TypeKind::Cooperative { .. })
    }

    fn matrix_type(&self, ty: Ty) -> Result<CooperativeMatrix> {
        match self.types[self.m[ty].bare] {
            Type::Opaque(Opaque::Matrix(matrix)) => Ok(matrix),
            _ => bail!("%{} is not a cooperative matrix type", self.m[ty].id),
        }
    }

    fn matrix(&mut self, id: Id) -> Result<(Def, CooperativeMatrix)> {
        let matrix = self.matrix_type(self.m.type_of(id)?)?;
        Ok((self.value(id)?, matrix))
    }

    fn emit_matrix(&mut self, op: Op, operands: &[Def], attr: Cooperative) -> Def {
        let is_float = matches!(attr.matrix.scalar.kind, ScalarKind::Float | ScalarKind::BFloat);
        let computes = matches!(op, Op::CooperativeAlu | Op::CooperativeMulAdd | Op::CooperativeConvert);
        self.b.emit(
            op,
            Shape::B32,
            operands,
            attr,
            if is_float && computes { self.b.float_flags } else { Flags::empty() },
        )
    }

    /// A matrix of a cooperative type whose elements are all the same.
    pub fn splat_matrix(&mut self, ty: Ty, element: Def) -> Def {
        let matrix = self.matrix_type(ty).expect("a cooperative type");
        self.emit_matrix(Op::CooperativeSplat, &[element], Cooperative::new(matrix))
    }

    pub(super) fn matrix_element(&mut self, ty: Ty, matrix: Def, index: Def) -> Result<Def> {
        let attr = Cooperative::new(self.matrix_type(ty)?);
        let shape = Shape::scalar(attr.matrix.scalar.bits);
        Ok(self.b.emit(Op::CooperativeExtract, shape, &[matrix, index], attr, Flags::empty()))
    }

    pub(super) fn with_matrix_element(&mut self, ty: Ty, operands: [Def; 3]) -> Result<Def> {
        Ok(self.emit_matrix(Op::CooperativeInsert, &operands, Cooperative::new(self.matrix_type(ty)?)))
    }

    pub(super) fn read_matrix_length(&mut self, i: Instruction) -> Result {
        let attr = Cooperative::new(self.matrix_type(self.m.ty(i.word(3)?)?)?);
        let length = self.emit_matrix(Op::CooperativeLength, &[], attr);
        self.define(i, length)
    }

    pub(super) fn read_matrix_transfer(&mut self, is_store: bool, i: Instruction) -> Result {
        let (pointer, ty, first) = match is_store {
            true => (i.word(1)?, self.m.type_of(i.word(2)?)?, 3),
            false => (i.word(3)?, self.m.ty(i.word(1)?)?, 4),
        };
        let mut attr = Cooperative::new(self.matrix_type(ty)?);
        let [layout, stride] = i.words(first)?;
        attr.column_major = match self.m.known(layout)? {
            layout @ (0 | 1) => layout == 1,
            layout => unsupported!("the cooperative matrix layout {:?}", enumerant!(CooperativeMatrixLayout, layout)),
        };
        let (pointer, stride) = (self.typed(pointer, self.m.part(ty, 0)?.ty)?, self.index32(stride)?);
        let (deref, flags) = self.access(pointer, &mut i.rest(first + 2))?;
        let step = self.derefs.of(self.b, deref);
        let is_shared = (Modes::STORAGE | Modes::SHARED | Modes::GLOBAL).contains(step.modes);
        ensure!(is_shared && self.types.shape(step.ty).is_some(), "it needs a number in a buffer or workgroup memory");
        if is_store {
            let matrix = self.value(i.word(2)?)?;
            self.b.emit(Op::CooperativeStore, Shape::VOID, &[deref, stride, matrix], attr, flags | step.access);
            return Ok(());
        }
        let matrix = self.b.emit(Op::CooperativeLoad, Shape::B32, &[deref, stride], attr, flags | step.access);
        self.define(i, matrix)
    }

    /// The value of an instruction that gives a matrix of type `ty`, unless it only moves one.
    pub(super) fn cooperative_result(&mut self, op: Spv, ty: Ty, i: Instruction) -> Result<Option<Def>> {
        use ScalarKind::{Signed, Unsigned};
        let matrix = self.matrix_type(ty)?;
        let (attr, element) = (Cooperative::new(matrix), Shape::scalar(matrix.scalar.bits));
        Ok(Some(match op {
            Spv::CompositeExtract | Spv::CompositeInsert | Spv::CopyObject | Spv::Select => return Ok(None),
            Spv::CompositeConstruct => self.shaped(i.word(3)?, element).map(|value| self.splat_matrix(ty, value))?,
            Spv::CooperativeMatrixMulAddKHR => self.mul_add(attr, i)?,
            Spv::Bitcast => self.matrix(i.word(3)?)?.0,
            Spv::FConvert => self.convert_matrix(matrix, [None, None], i)?,
            Spv::ConvertFToU => self.convert_matrix(matrix, [None, Some(Unsigned)], i)?,
            Spv::ConvertFToS => self.convert_matrix(matrix, [None, Some(Signed)], i)?,
            Spv::ConvertUToF => self.convert_matrix(matrix, [Some(Unsigned), None], i)?,
            Spv::ConvertSToF => self.convert_matrix(matrix, [Some(Signed), None], i)?,
            Spv::UConvert => self.convert_matrix(matrix, [Some(Unsigned); 2], i)?,
            Spv::SConvert => self.convert_matrix(matrix, [Some(Signed); 2], i)?,
            _ => self.elementwise(op, ty, attr, i)?,
        }))
    }

    fn elementwise(&mut self, op: Spv, ty: Ty, attr: Cooperative, i: Instruction) -> Result<Def> {
        let Scalar { kind, bits } = attr.matrix.scalar;
        let applying = |op| Cooperative { alu: Some(op), ..attr };
        let alu = match op {
            Spv::FNegate => Op::FNeg,
            Spv::FAdd | Spv::FSub => Op::FAdd,
            Spv::IAdd => Op::IAdd,
            Spv::ISub | Spv::SNegate => Op::ISub,
            Spv::MatrixTimesScalar if kind == ScalarKind::Float => Op::FMul,
            Spv::FMul => Op::FMul,
            Spv::IMul | Spv::MatrixTimesScalar => Op::IMul,
            Spv::FDiv => Op::FDiv,
            Spv::SDiv => Op::IDiv,
            Spv::UDiv => Op::UDiv,
            _ => unsupported!("Op{op:?}"),
        };
        ensure!(kind != ScalarKind::BFloat, "there is no arithmetic on bfloat16");
        let first = self.matrix(i.word(3)?)?.0;
        let operands = match op {
            Spv::FNegate => return Ok(self.emit_matrix(Op::CooperativeAlu, &[first], applying(alu))),
            Spv::SNegate => {
                let zero = self.b.constant(bits, 0);
                [self.splat_matrix(ty, zero), first]
            }
            Spv::MatrixTimesScalar => {
                let factor = self.shaped(i.word(4)?, Shape::scalar(bits))?;
                [first, self.splat_matrix(ty, factor)]
            }
            Spv::FSub => {
                let second = self.matrix(i.word(4)?)?.0;
                [first, self.emit_matrix(Op::CooperativeAlu, &[second], applying(Op::FNeg))]
            }
            _ => [first, self.matrix(i.word(4)?)?.0],
        };
        Ok(self.emit_matrix(Op::CooperativeAlu, &operands, applying(alu)))
    }

    /// The opcode gives the signedness of each side that is an integer.
    fn convert_matrix(
        &mut self,
        mut to: CooperativeMatrix,
        kinds: [Option<ScalarKind>; 2],
        i: Instruction,
    ) -> Result<Def> {
        let (value, from) = self.matrix(i.word(3)?)?;
        if (from.rows, from.columns, from.role) != (to.rows, to.columns, to.role) {
            unsupported!("a conversion that changes the use of a cooperative matrix");
        }
        to.scalar.kind = kinds[1].unwrap_or(to.scalar.kind);
        let mut attr = Cooperative::new(to);
        attr.operands[0] = Scalar { kind: kinds[0].unwrap_or(from.scalar.kind), ..from.scalar };
        Ok(self.emit_matrix(Op::CooperativeConvert, &[value], attr))
    }

    fn mul_add(&mut self, mut attr: Cooperative, i: Instruction) -> Result<Def> {
        let [a, b, c] = i.words(3)?;
        let [(a, left), (b, right), (c, sum)] = [self.matrix(a)?, self.matrix(b)?, self.matrix(c)?];
        let fit = [left.role, right.role, sum.role] == [MatrixUse::A, MatrixUse::B, MatrixUse::Accumulator]
            && (left.rows, left.columns, right.columns) == (sum.rows, right.rows, sum.columns)
            && (sum.rows, sum.columns) == (attr.matrix.rows, attr.matrix.columns);
        ensure!(fit, "the matrices do not fit each other");
        let mask = Operands::from_bits_retain(i.rest(6).first().copied().unwrap_or(0));
        let read = |scalar: Scalar, signed| match scalar.kind {
            ScalarKind::Float | ScalarKind::BFloat => scalar,
            _ => {
                Scalar { kind: if mask.contains(signed) { ScalarKind::Signed } else { ScalarKind::Unsigned }, ..scalar }
            }
        };
        attr.operands = [
            read(left.scalar, Operands::MATRIX_A_SIGNED_COMPONENTS_KHR),
            read(right.scalar, Operands::MATRIX_B_SIGNED_COMPONENTS_KHR),
            read(sum.scalar, Operands::MATRIX_C_SIGNED_COMPONENTS_KHR),
        ];
        attr.matrix.scalar = read(attr.matrix.scalar, Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR);
        (attr.depth, attr.saturates) = (left.columns, mask.contains(Operands::SATURATING_ACCUMULATION_KHR));
        Ok(self.emit_matrix(Op::CooperativeMulAdd, &[a, b, c], attr))
    }
}
