//! Stores types, variables and specialisation constants.

use serde::{Deserialize, Serialize};

use super::{Declared, ensure};
use crate::op::eval;
use crate::shader::{Member, SpecExpr, Specs, Type, Types, Variable, Variables};
use crate::{Op, Result, SpecId, TypeId, invalid, limits};

#[derive(Serialize, Deserialize)]
pub(super) struct Declarations {
    /// Each comes after the types within it.
    types: Vec<StoredType>,
    variables: Vec<(Variable, String)>,
    scalars: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredType {
    Plain(Type),
    Struct(Vec<Member>),
}

impl Declarations {
    pub fn new(types: &Types, variables: &Variables) -> Declarations {
        let store = |(id, &ty)| match ty {
            Type::Struct { .. } => StoredType::Struct(types.members(id).to_vec()),
            _ => StoredType::Plain(ty),
        };
        Declarations {
            types: types.iter().map(store).collect(),
            variables: variables.iter().map(|(var, &variable)| (variable, variables.name(var).to_owned())).collect(),
            scalars: variables.scalars.clone(),
        }
    }

    /// Checks what the validator takes for granted.
    pub fn build(self) -> Result<Declared> {
        let (mut types, mut depths) = (Types::default(), Vec::<usize>::new());
        for stored in self.types {
            let around = |part: TypeId| depths.get(part.index()).map(|depth| depth + 1);
            let fits = |count: u8| (1..=limits::COMPONENTS).contains(&count.into()).then_some(0);
            let depth = match &stored {
                StoredType::Struct(members) => members.iter().try_fold(0, |most, it| Some(around(it.ty)?.max(most))),
                StoredType::Plain(Type::Array { element, .. }) => around(*element),
                StoredType::Plain(Type::Vector { components, .. }) => fits(*components).filter(|_| *components > 1),
                StoredType::Plain(Type::Matrix { columns, rows, .. }) => fits(*columns).and(fits(*rows)),
                StoredType::Plain(_) => Some(0),
            };
            let depth = depth.filter(|&depth| depth <= limits::TYPE_NESTING);
            let depth = depth.ok_or_else(|| invalid!("type {} is malformed or too deep", depths.len()))?;
            let id = match stored {
                StoredType::Struct(members) => types.structure(&members),
                StoredType::Plain(ty) => types.intern(ty),
            };
            ensure(id.index() == depths.len(), "a type is there twice")?;
            depths.push(depth);
        }
        let mut variables = Variables::default();
        variables.scalars = self.scalars;
        for (variable, name) in self.variables {
            ensure(variable.ty.index() < types.len(), "a variable has no type")?;
            let var = variables.add(variable);
            variables.set_name(var, &name);
        }
        Ok(Declared { types, variables })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Spec {
    /// It is a literal unless it has an id.
    Value {
        id: Option<u32>,
        bits: u8,
        value: u64,
    },
    Alu {
        op: Op,
        operands: Vec<SpecId>,
    },
}

impl Spec {
    pub fn new(spec: &SpecExpr) -> Spec {
        match *spec {
            SpecExpr::Input { id, bits, default } => Spec::Value { id: Some(id), bits, value: default },
            SpecExpr::Literal { bits, value } => Spec::Value { id: None, bits, value },
            SpecExpr::Alu { op, ref operands, .. } => Spec::Alu { op, operands: operands.to_vec() },
        }
    }

    pub fn add_to(self, Specs(specs): &mut Specs) -> Result<()> {
        specs.push(match self {
            Spec::Value { id, bits, value } => {
                ensure(matches!(bits, 1 | 8 | 16 | 32 | 64), "a specialisation constant has an impossible size")?;
                let value = value & eval::mask(bits);
                id.map_or(SpecExpr::Literal { bits, value }, |id| SpecExpr::Input { id, bits, default: value })
            }
            Spec::Alu { op, operands } => {
                let alu = op.info().alu.filter(|alu| alu.operands.len() == operands.len());
                let alu = alu.filter(|_| operands.iter().all(|operand| operand.index() < specs.len()));
                let alu = alu.ok_or_else(|| invalid!("${} has the wrong op or operands", specs.len()))?;
                let bits = alu.result.bits().unwrap_or(specs[operands[alu.sizing_operand].index()].bits());
                SpecExpr::Alu { op, bits, operands: operands.into_iter().collect() }
            }
        });
        Ok(())
    }
}
