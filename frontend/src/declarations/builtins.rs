//! Says what each built-in is in each stage.

use rspirv::spirv::BuiltIn as Spv;
use tepui_core::op::SystemValue;
use tepui_core::shader::{BuiltinSlot, Stage};

use crate::error::Result;

pub(super) enum Builtin {
    Value(SystemValue),
    Slot(BuiltinSlot),
}

pub(super) fn classify(builtin: Spv, is_input: bool, stage: Stage) -> Result<Builtin> {
    let value = system_value(builtin, stage).filter(|_| is_input).map(Builtin::Value);
    value.or_else(|| slot(builtin, is_input, stage).map(Builtin::Slot)).map_or_else(
        || {
            let (direction, stage): (_, &str) = (if is_input { "input" } else { "output" }, stage.into());
            unsupported!("the built-in {builtin:?} as a {stage} {direction}")
        },
        Ok,
    )
}

fn slot(builtin: Spv, is_input: bool, stage: Stage) -> Option<BuiltinSlot> {
    use BuiltinSlot::*;
    let reads_vertices = matches!(stage, Stage::TessControl | Stage::TessEval | Stage::Geometry);
    let of_vertex = if is_input { reads_vertices } else { stage.writes_vertices() };
    let [to_fragment, from_fragment] = [is_input, !is_input].map(|direction| direction && stage == Stage::Fragment);
    let of_patch = stage == if is_input { Stage::TessEval } else { Stage::TessControl };
    let of_mesh = stage == Stage::Mesh && !is_input;
    let (slot, exists) = match builtin {
        Spv::Position => (Position, of_vertex),
        Spv::PointSize => (PointSize, of_vertex),
        Spv::ClipDistance => (ClipDistance, of_vertex || to_fragment),
        Spv::CullDistance => (CullDistance, of_vertex || to_fragment),
        Spv::Layer => (Layer, of_vertex || to_fragment),
        Spv::ViewportIndex => (ViewportIndex, of_vertex || to_fragment),
        Spv::PrimitiveId => (PrimitiveId, of_vertex || to_fragment),
        Spv::PrimitiveShadingRateKHR => (PrimitiveShadingRate, of_vertex),
        Spv::TessLevelOuter => (TessLevelOuter, of_patch),
        Spv::TessLevelInner => (TessLevelInner, of_patch),
        Spv::PrimitivePointIndicesEXT | Spv::PrimitiveLineIndicesEXT | Spv::PrimitiveTriangleIndicesEXT => {
            (PrimitiveIndices, of_mesh)
        }
        Spv::CullPrimitiveEXT => (CullPrimitive, of_mesh),
        Spv::FragDepth => (FragDepth, from_fragment),
        Spv::FragStencilRefEXT => (FragStencil, from_fragment),
        Spv::SampleMask => (SampleMask, from_fragment),
        _ => return None,
    };
    exists.then_some(slot)
}

fn system_value(builtin: Spv, stage: Stage) -> Option<SystemValue> {
    use SystemValue::*;
    let (groups, rays) = (stage.has_workgroups(), stage.is_ray_tracing());
    let (vertex, fragment) = (stage == Stage::Vertex, stage == Stage::Fragment);
    let patches = matches!(stage, Stage::TessControl | Stage::TessEval);
    let (value, exists) = match builtin {
        Spv::LocalInvocationId => (LocalInvocationId, groups),
        Spv::LocalInvocationIndex => (LocalInvocationIndex, groups),
        Spv::GlobalInvocationId => (GlobalInvocationId, groups),
        Spv::WorkgroupId => (WorkgroupId, groups),
        Spv::WorkgroupSize => (WorkgroupSize, groups),
        Spv::NumWorkgroups => (NumWorkgroups, groups),
        Spv::SubgroupId => (SubgroupId, groups),
        Spv::NumSubgroups => (NumSubgroups, groups),
        Spv::SubgroupSize => (SubgroupSize, true),
        Spv::SubgroupLocalInvocationId => (SubgroupInvocation, true),
        Spv::SubgroupEqMask => (SubgroupEqMask, true),
        Spv::SubgroupGeMask => (SubgroupGeMask, true),
        Spv::SubgroupGtMask => (SubgroupGtMask, true),
        Spv::SubgroupLeMask => (SubgroupLeMask, true),
        Spv::SubgroupLtMask => (SubgroupLtMask, true),
        Spv::DeviceIndex => (DeviceIndex, true),
        Spv::ViewIndex => (ViewIndex, fragment || stage.writes_vertices()),
        Spv::VertexIndex => (VertexIndex, vertex),
        Spv::InstanceIndex => (InstanceIndex, vertex),
        Spv::BaseVertex => (BaseVertex, vertex),
        Spv::BaseInstance => (BaseInstance, vertex),
        Spv::DrawIndex => (DrawIndex, matches!(stage, Stage::Vertex | Stage::Task | Stage::Mesh)),
        Spv::InvocationId => (InvocationId, matches!(stage, Stage::TessControl | Stage::Geometry)),
        Spv::PrimitiveId => (PrimitiveId, patches || rays || stage == Stage::Geometry),
        Spv::PatchVertices => (PatchVertices, patches),
        Spv::TessCoord => (TessCoord, stage == Stage::TessEval),
        Spv::FragCoord => (FragCoord, fragment),
        Spv::FrontFacing => (FrontFacing, fragment),
        Spv::PointCoord => (PointCoord, fragment),
        Spv::SampleId => (SampleId, fragment),
        Spv::SamplePosition => (SamplePosition, fragment),
        Spv::SampleMask => (SampleMaskIn, fragment),
        Spv::HelperInvocation => (HelperInvocation, fragment),
        Spv::BaryCoordKHR => (BaryCoord, fragment),
        Spv::BaryCoordNoPerspKHR => (BaryCoordNoPerspective, fragment),
        Spv::ShadingRateKHR => (ShadingRate, fragment),
        Spv::FullyCoveredEXT => (FullyCovered, fragment),
        Spv::FragSizeEXT => (FragSize, fragment),
        Spv::FragInvocationCountEXT => (FragInvocationCount, fragment),
        Spv::LaunchIdKHR => (LaunchId, rays),
        Spv::LaunchSizeKHR => (LaunchSize, rays),
        Spv::WorldRayOriginKHR => (WorldRayOrigin, rays),
        Spv::WorldRayDirectionKHR => (WorldRayDirection, rays),
        Spv::ObjectRayOriginKHR => (ObjectRayOrigin, rays),
        Spv::ObjectRayDirectionKHR => (ObjectRayDirection, rays),
        Spv::RayTminKHR => (RayTmin, rays),
        Spv::RayTmaxKHR => (RayTmax, rays),
        Spv::IncomingRayFlagsKHR => (RayFlags, rays),
        Spv::CullMaskKHR => (CullMask, rays),
        Spv::InstanceId => (InstanceId, rays),
        Spv::InstanceCustomIndexKHR => (InstanceCustomIndex, rays),
        Spv::RayGeometryIndexKHR => (GeometryIndex, rays),
        Spv::ObjectToWorldKHR => (ObjectToWorld, rays),
        Spv::WorldToObjectKHR => (WorldToObject, rays),
        Spv::HitKindKHR => (HitKind, rays),
        Spv::HitTriangleVertexPositionsKHR => (HitVertexPositions, rays),
        _ => return None,
    };
    exists.then_some(value)
}
