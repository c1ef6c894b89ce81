//! Where things lie in memory. What has no explicit layout yet is packed, after what has.

use rustc_hash::FxHashMap;
use tepui_core::TypeId;
use tepui_core::op::eval;
use tepui_core::shader::{
    Count, Modes, Opaque, Scalar, ScalarKind, ShaderView, SpecExpr, Type, Types, Var, VariableFlags,
};

/// What a cooperative matrix is in a variable.
const HANDLE: Scalar = Scalar { kind: ScalarKind::Unsigned, bits: 32 };

#[derive(Default)]
pub(super) struct Layout {
    pub specs: Vec<u64>,
    /// By type, as are the offsets of members.
    sizes: Vec<u32>,
    members: Vec<Vec<u32>>,
    pub offsets: FxHashMap<Var, u32>,
    pub shared: u32,
    /// The bytes of all inputs and outputs.
    pub interface: u32,
    pub scratch: u32,
    pub constant: u32,
    pub task_payload: u32,
}

impl Layout {
    pub fn new(shader: &ShaderView) -> Layout {
        let mut layout = Layout::default();
        for spec in &shader.specs.0 {
            layout.specs.push(match spec {
                SpecExpr::Input { default: value, .. } | SpecExpr::Literal { value, .. } => *value,
                SpecExpr::Alu { op, operands, .. } => {
                    let values = [0, 1, 2].map(|at| operands.get(at).map_or(0, |spec| layout.specs[spec.index()]));
                    eval::evaluate(*op, shader.specs.0[operands[op.alu().sizing_operand].index()].bits(), values)
                }
            });
        }
        shader.types.iter().for_each(|(ty, _)| layout.measure(shader.types, ty));
        layout.place_variables(shader);
        layout
    }

    pub fn count(&self, count: Count) -> u32 {
        match count {
            Count::Known(count) => count,
            Count::Spec(spec) => self.specs[spec.index()] as u32,
        }
    }

    pub fn size(&self, ty: TypeId) -> u32 {
        self.sizes[ty.index()]
    }

    pub fn member_offset(&self, ty: TypeId, index: u32) -> u32 {
        self.members[ty.index()][index as usize]
    }

    /// How many elements, columns or components there are, unless they run to the end of a buffer.
    pub fn length(&self, types: &Types, ty: TypeId) -> Option<u32> {
        match types[ty] {
            Type::Array { length, .. } => length.map(|count| self.count(count)),
            _ => types.length(ty),
        }
    }

    /// The bytes between elements, columns or components.
    pub fn stride(&self, ty: Type) -> u32 {
        match ty {
            Type::Matrix { scalar, row_major: true, stride: 1.., .. } => scalar.bytes(),
            Type::Scalar(scalar) | Type::Vector { scalar, stride: 0, .. } => scalar.bytes(),
            Type::Matrix { scalar, rows, stride: 0, .. } => scalar.bytes() * u32::from(rows),
            Type::Array { element, stride: 0, .. } => self.size(element),
            Type::Vector { stride, .. } | Type::Matrix { stride, .. } | Type::Array { stride, .. } => stride,
            Type::Struct { .. } | Type::Image(_) | Type::Opaque(_) => 0,
        }
    }

    /// Lists each scalar of a type and its offset, depth first, matrices by columns.
    pub fn scalars(&self, types: &Types, ty: TypeId, start: u32, found: &mut Vec<(Scalar, u32)>) {
        let stride = self.stride(types[ty]);
        let starts =
            (0..self.length(types, ty).unwrap_or(0)).map(|index| start.wrapping_add(index.wrapping_mul(stride)));
        match types[ty] {
            Type::Opaque(Opaque::Matrix(_)) => found.push((HANDLE, start)),
            Type::Image(_) | Type::Opaque(_) => {}
            Type::Scalar(scalar) => found.push((scalar, start)),
            Type::Vector { scalar, .. } => found.extend(starts.map(|start| (scalar, start))),
            Type::Matrix { scalar, rows, stride, row_major, .. } => {
                let gap = if row_major && stride != 0 { stride } else { scalar.bytes() };
                let column = |start: u32| (0..rows.into()).map(move |row| start.wrapping_add(gap.wrapping_mul(row)));
                found.extend(starts.flat_map(column).map(|offset| (scalar, offset)));
            }
            Type::Array { element, .. } => starts.for_each(|start| self.scalars(types, element, start, found)),
            Type::Struct { .. } => (types.members(ty).iter().zip(&self.members[ty.index()]))
                .for_each(|(member, &offset)| self.scalars(types, member.ty, start.wrapping_add(offset), found)),
        }
    }

    fn measure(&mut self, types: &Types, ty: TypeId) {
        let mut size = match types[ty] {
            Type::Matrix { rows, stride: stride @ 1.., row_major: true, .. } => stride.saturating_mul(rows.into()),
            Type::Scalar(scalar) => scalar.bytes(),
            Type::Opaque(Opaque::Matrix(_)) => HANDLE.bytes(),
            other => self.stride(other).saturating_mul(self.length(types, ty).unwrap_or(0)),
        };
        let offsets = types.members(ty).iter().map(|member| {
            let offset = member.offset.unwrap_or(size);
            size = size.max(offset.saturating_add(self.size(member.ty)));
            offset
        });
        self.members.push(offsets.collect());
        self.sizes.push(size);
    }

    fn place_variables(&mut self, shader: &ShaderView) {
        (self.shared, self.scratch) = (shader.sizes.shared, shader.sizes.scratch);
        self.constant = shader.constant_data.0.len() as u32;
        self.task_payload = shader.sizes.task_payload;
        let is_block = |flags: VariableFlags| flags.contains(VariableFlags::ALIASED_BLOCK);
        let first_block = self.shared.next_multiple_of(16);
        let mut variables: Vec<_> = shader.variables.iter().collect();
        variables.sort_by_key(|(_, variable)| !is_block(variable.flags));
        for (var, variable) in variables {
            let size = self.size(variable.ty);
            if variable.io.is_some() {
                self.offsets.insert(var, self.interface);
                self.interface = self.interface.saturating_add(size);
            }
            let end = match variable.mode {
                Modes::SHARED => &mut self.shared,
                Modes::TASK_PAYLOAD => &mut self.task_payload,
                Modes::CONSTANT => &mut self.constant,
                Modes::FUNCTION | Modes::PRIVATE => &mut self.scratch,
                _ => continue,
            };
            let offset = variable.offset.unwrap_or_else(|| {
                let offset = if is_block(variable.flags) { first_block } else { *end };
                *end = offset.saturating_add(size).max(*end);
                offset
            });
            self.offsets.insert(var, offset);
        }
    }
}
