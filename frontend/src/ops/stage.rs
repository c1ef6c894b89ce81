//! The instructions of geometry, task, mesh and ray tracing shaders, and ray queries.

use arrayvec::ArrayVec;
use rspirv::spirv::Op as Spv;
use tepui_core::op::{RayRead, RayValue};
use tepui_core::shader::{Modes, Opaque, Stage, Type};
use tepui_core::{Def, Flags, Op, Shape};

use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::Kind;
use crate::reader::Reader;

impl Reader<'_> {
    fn need_stage(&self, stage: Stage) -> Result {
        ensure!(self.m.stage == stage, "it belongs in a {} shader", <&str>::from(stage));
        Ok(())
    }

    /// Builds an op without a result from the first operands of an instruction of one stage.
    pub fn read_stage_op(&mut self, stage: Stage, op: Op, i: Instruction) -> Result {
        self.need_stage(stage)?;
        self.emit_with(op, Shape::VOID, &[], i.rest(1)).map(drop)
    }

    /// Builds an op from some defs, and then as many ids as it has further operands.
    fn emit_with(&mut self, op: Op, shape: Shape, first: &[Def], ids: &[Id]) -> Result<Def> {
        let mut operands: ArrayVec<Def, 12> = first.iter().copied().collect();
        let names = &op.info().operands[first.len()..];
        ensure!(ids.len() >= names.len(), "an operand is missing");
        for (&name, &id) in names.iter().zip(ids) {
            operands.push(match name {
                "structure" => self.acceleration_structure(id)?,
                "origin" | "direction" => self.shaped(id, Shape::new(32, 3))?,
                _ => self.shaped(id, Shape::B32)?,
            });
        }
        Ok(self.b.intrinsic(op, shape, &operands))
    }

    pub(super) fn read_emission(&mut self, op: Op, stream: Option<Id>) -> Result {
        self.need_stage(Stage::Geometry)?;
        let stream = stream.map_or(Ok(0), |id| self.m.known(id))?;
        self.b.emit(op, Shape::VOID, &[], stream, Flags::empty());
        Ok(())
    }

    fn acceleration_structure(&mut self, id: Id) -> Result<Def> {
        if self.m.entry(id).kind == Kind::Value {
            return self.shaped(id, Shape::B64);
        }
        let deref = self.descriptor(id)?;
        let flags = self.check_opaque(deref, Opaque::AccelerationStructure)? | self.access_of(id);
        Ok(self.b.emit(Op::AccelerationStructureDeref, Shape::B64, &[deref], (), flags & Flags::NON_UNIFORM))
    }

    /// Returns the deref's qualifiers.
    fn check_opaque(&self, deref: Def, opaque: Opaque) -> Result<Flags> {
        let deref = self.derefs.of(self.b, deref);
        ensure!(self.types[deref.ty] == Type::Opaque(opaque), "an operand is no {opaque}");
        Ok(deref.access)
    }

    pub(super) fn read_structure_address(&mut self, i: Instruction) -> Result {
        let [ty, id, address] = i.operands()?;
        let (ty, address) = (self.m.ty(ty)?, self.integer(address)?);
        let is_address = tepui_core::View::shape(self.b, address).total_bits() == 64;
        let is_structure = self.types[self.m[ty].bare] == Type::Opaque(Opaque::AccelerationStructure);
        ensure!(is_address && is_structure, "it needs a 64-bit address, and gives an acceleration structure");
        let address = self.b.bitcast(address, 64);
        self.m.define(id, Kind::Value, ty, 0, address)
    }

    /// Reads an instruction whose last operand is a payload.
    pub(super) fn read_shader_call(&mut self, op: Op, i: Instruction) -> Result {
        let payload = self.pointer(i.word(op.info().operands.len())?)?;
        let is_payload = self.derefs.of(self.b, payload).modes.intersects(Modes::PAYLOAD);
        ensure!(is_payload && self.m.stage.is_ray_tracing(), "it needs a payload, in a ray tracing shader");
        self.emit_with(op, Shape::VOID, &[payload], i.rest(1)).map(drop)
    }

    pub(super) fn read_report(&mut self, i: Instruction) -> Result {
        self.need_stage(Stage::Intersection)?;
        let is_accepted = self.emit_with(Op::ReportIntersection, Shape::BOOL, &[], i.rest(3))?;
        self.define(i, is_accepted)
    }

    fn ray_query(&mut self, id: Id) -> Result<Def> {
        let query = self.pointer(id)?;
        self.check_opaque(query, Opaque::RayQuery).map(|_| query)
    }

    pub(super) fn read_query_step(&mut self, op: Op, i: Instruction) -> Result {
        let has_result = op.info().has_result;
        let query = self.ray_query(i.word(if has_result { 3 } else { 1 })?)?;
        if has_result {
            let result = self.b.intrinsic(op, Shape::BOOL, &[query]);
            self.define(i, result)
        } else if i.is(Spv::RayQueryGenerateIntersectionKHR) {
            let distance = self.shaped(i.word(2)?, Shape::B32)?;
            self.b.intrinsic(op, Shape::VOID, &[query, distance]);
            Ok(())
        } else {
            self.emit_with(op, Shape::VOID, &[query], i.rest(2)).map(drop)
        }
    }

    pub(super) fn read_query_value(&mut self, value: RayValue, i: Instruction) -> Result {
        let query = self.ray_query(i.word(3)?)?;
        let committed = value.describes_intersection() && self.m.known(i.word(4)?)? != 0;
        let read = |column| {
            self.b.emit(Op::RayQueryRead, value.shape(), &[query], RayRead { value, committed, column }, Flags::empty())
        };
        let columns: ArrayVec<Def, 4> = (0..value.columns()).map(read).collect();
        self.define_checked(i, &columns)
    }
}

pub(super) fn ray_value(op: Spv) -> Option<RayValue> {
    Some(match op {
        Spv::RayQueryGetRayTMinKHR => RayValue::Tmin,
        Spv::RayQueryGetRayFlagsKHR => RayValue::Flags,
        Spv::RayQueryGetWorldRayOriginKHR => RayValue::WorldOrigin,
        Spv::RayQueryGetWorldRayDirectionKHR => RayValue::WorldDirection,
        Spv::RayQueryGetIntersectionCandidateAABBOpaqueKHR => RayValue::AabbIsOpaque,
        Spv::RayQueryGetIntersectionTypeKHR => RayValue::Kind,
        Spv::RayQueryGetIntersectionTKHR => RayValue::T,
        Spv::RayQueryGetIntersectionInstanceCustomIndexKHR => RayValue::InstanceCustomIndex,
        Spv::RayQueryGetIntersectionInstanceIdKHR => RayValue::InstanceId,
        Spv::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => RayValue::RecordOffset,
        Spv::RayQueryGetIntersectionGeometryIndexKHR => RayValue::GeometryIndex,
        Spv::RayQueryGetIntersectionPrimitiveIndexKHR => RayValue::PrimitiveIndex,
        Spv::RayQueryGetIntersectionBarycentricsKHR => RayValue::Barycentrics,
        Spv::RayQueryGetIntersectionFrontFaceKHR => RayValue::FrontFace,
        Spv::RayQueryGetIntersectionObjectRayOriginKHR => RayValue::ObjectOrigin,
        Spv::RayQueryGetIntersectionObjectRayDirectionKHR => RayValue::ObjectDirection,
        Spv::RayQueryGetIntersectionObjectToWorldKHR => RayValue::ObjectToWorld,
        Spv::RayQueryGetIntersectionWorldToObjectKHR => RayValue::WorldToObject,
        Spv::RayQueryGetIntersectionTriangleVertexPositionsKHR => RayValue::VertexPositions,
        _ => return None,
    })
}
