//! Prints and parses opaque types, and the immediates of the instructions on them and on textures.

use std::fmt::{self, Display, Formatter};

use super::cursor::{Cursor, Fields, Parsed};
use super::spelling::{field, list, union};
use crate::Op;
use crate::op::{Cooperative, RayRead, Tex};
use crate::shader::{CooperativeMatrix, Opaque, Scalar};

const NAMES: [(&str, Opaque); 3] = [
    ("sampler", Opaque::Sampler),
    ("acceleration_structure", Opaque::AccelerationStructure),
    ("ray_query", Opaque::RayQuery),
];

fn word(f: &mut Formatter, word: &str, is_there: bool) -> fmt::Result {
    if is_there { write!(f, " {word}") } else { Ok(()) }
}

impl Display for Opaque {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Opaque::Matrix(matrix) => write!(f, "cooperative({matrix})"),
            _ => NAMES.iter().filter(|(_, opaque)| opaque == self).try_for_each(|(name, _)| f.write_str(name)),
        }
    }
}

impl Display for CooperativeMatrix {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (role, scope): (&str, &str) = (self.role.into(), self.scope.into());
        write!(f, "element={} rows={} columns={} use={role} scope={scope}", self.scalar, self.rows, self.columns)
    }
}

impl Display for Cooperative {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.alu.iter().try_for_each(|op| write!(f, "op={} ", op.name()))?;
        self.matrix.fmt(f)?;
        field(f, "depth", self.depth)?;
        if self.operands != [self.matrix.scalar; 3] {
            f.write_str(" operands=(")?;
            list(f, self.operands)?;
            f.write_str(")")?;
        }
        word(f, "column_major", self.column_major)?;
        word(f, "saturates", self.saturates)
    }
}

impl Display for Tex {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "op={} sources={} {}", <&str>::from(self.op), union(self.sources), self.image)?;
        field(f, "channel", self.channel)?;
        word(f, "sparse", self.sparse)
    }
}

impl Display for RayRead {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "value={}", <&str>::from(self.value))?;
        field(f, "column", self.column)?;
        word(f, "committed", self.committed)
    }
}

impl Cursor<'_> {
    /// Reads an opaque type, if one comes next.
    pub(super) fn opaque(&mut self) -> Parsed<Option<Opaque>> {
        if !self.eat("cooperative(") {
            return Ok(NAMES.into_iter().find(|(name, _)| self.eat(name)).map(|(_, opaque)| opaque));
        }
        let mut fields = self.fields()?;
        let matrix = fields.matrix()?;
        fields.finish().and_then(|()| self.expect(")")).map(|()| Some(Opaque::Matrix(matrix)))
    }

    fn scalar(&mut self) -> Parsed<Scalar> {
        match self.vector()? {
            (scalar, 1) => Ok(scalar),
            _ => Err("expected a scalar".to_owned()),
        }
    }
}

impl Fields<'_> {
    fn matrix(&mut self) -> Parsed<CooperativeMatrix> {
        Ok(CooperativeMatrix {
            scalar: self.required_with("element", Cursor::scalar)?,
            rows: self.required("rows")?,
            columns: self.required("columns")?,
            role: self.required("use")?,
            scope: self.required("scope")?,
        })
    }

    pub(super) fn cooperative(&mut self) -> Parsed<Cooperative> {
        let matrix = self.matrix()?;
        let operands = self.with("operands", |value| {
            value.expect("(")?;
            value.list(")", Cursor::scalar)?.try_into().map_err(|_| "expected three scalars".to_owned())
        })?;
        Ok(Cooperative {
            matrix,
            operands: operands.unwrap_or([matrix.scalar; 3]),
            depth: self.or_default("depth")?,
            alu: self.with("op", |value| Op::from_name(value.word("an op")?).ok_or("there is no such op".into()))?,
            column_major: self.has("column_major"),
            saturates: self.has("saturates"),
        })
    }

    pub(super) fn tex(&mut self) -> Parsed<Tex> {
        Ok(Tex {
            op: self.required("op")?,
            sources: self.union("sources")?,
            image: self.image()?,
            channel: self.or_default("channel")?,
            sparse: self.has("sparse"),
        })
    }

    pub(super) fn ray_read(&mut self) -> Parsed<RayRead> {
        Ok(RayRead {
            value: self.required("value")?,
            committed: self.has("committed"),
            column: self.or_default("column")?,
        })
    }
}
