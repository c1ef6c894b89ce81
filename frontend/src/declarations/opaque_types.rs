//! Reads the types of descriptors, ray queries and cooperative matrices.

use rspirv::spirv::{Dim as SpvDim, Op as Spv};
use serde::Deserialize;
use tepui_core::Shape;
use tepui_core::shader::{CooperativeMatrix, Dim, Image, ImageFormat, MatrixUse, Opaque, Scalar, Type};

use super::Declarations;
use super::types::leaf;
use crate::error::Result;
use crate::instruction::Instruction;
use crate::module::{Kind, Literal, TypeInfo, TypeKind};

/// The bytes that each kind of descriptor takes in a heap.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DescriptorSizes {
    image: u32,
    sampler: u32,
    /// Also of an acceleration structure.
    buffer: u32,
}

impl Default for DescriptorSizes {
    fn default() -> DescriptorSizes {
        DescriptorSizes { image: 32, sampler: 16, buffer: 16 }
    }
}

impl Declarations<'_> {
    pub(super) fn opaque_type(&mut self, op: Spv, i: Instruction) -> Result<TypeInfo> {
        let ty = match op {
            Spv::TypeImage => Type::Image(self.image(i)?),
            Spv::TypeSampledImage => {
                let image = self.r.m[self.r.m.ty(i.word(2)?)?];
                ensure!(matches!(self.r.types[image.bare], Type::Image(_)), "%{} is not an image", image.id);
                return Ok(TypeInfo { kind: TypeKind::SampledImage, ..image });
            }
            Spv::TypeSampler => Type::Opaque(Opaque::Sampler),
            Spv::TypeAccelerationStructureKHR => Type::Opaque(Opaque::AccelerationStructure),
            Spv::TypeRayQueryKHR => Type::Opaque(Opaque::RayQuery),
            Spv::TypeBufferEXT => return Ok(self.dataless(TypeKind::BufferDescriptor)),
            Spv::TypeCooperativeMatrixKHR => return self.cooperative_matrix(i),
            _ => unsupported!("Op{op:?}"),
        };
        Ok(TypeInfo { leaves: 0, ..leaf(TypeKind::Image, Shape::VOID, self.r.types.intern(ty)) })
    }

    /// Whether an image holds depths is left out: each instruction says whether it compares.
    fn image(&mut self, i: Instruction) -> Result<Image> {
        let [texel, dim, _is_depth, arrayed, multisampled, usage, format] = i.words(2)?;
        let dim = match enumerant!(Dim, dim) {
            SpvDim::Dim1D => Dim::One,
            SpvDim::Dim2D => Dim::Two,
            SpvDim::Dim3D => Dim::Three,
            SpvDim::DimCube => Dim::Cube,
            SpvDim::DimBuffer => Dim::Buffer,
            SpvDim::DimSubpassData => Dim::Subpass,
            other => unsupported!("images of the dimension {other:?}"),
        };
        ensure!(matches!(usage, 1 | 2), "an image is for neither sampling nor storage");
        let texel = match self.r.types[self.r.m[self.r.m.ty(texel)?].bare] {
            Type::Scalar(scalar @ Scalar { bits: 32, .. }) => scalar,
            Type::Scalar(Scalar { bits: bits @ 8.., .. }) => unsupported!("images of {bits}-bit values"),
            _ => bail!("the values of an image are not numbers"),
        };
        let Some(format) = u8::try_from(format).ok().and_then(ImageFormat::from_repr) else {
            unsupported!("the image format {:?}", enumerant!(ImageFormat, format));
        };
        let sampled = usage == 1 || dim == Dim::Subpass;
        let image = Image { dim, arrayed: arrayed != 0, multisampled: multisampled != 0, sampled, texel, format };
        ensure!(image.is_possible(), "an image of this dimension cannot have layers or samples");
        Ok(image)
    }

    fn cooperative_matrix(&mut self, i: Instruction) -> Result<TypeInfo> {
        let [element, scope, rows, columns, role] = i.words(2)?;
        let (element, scope) = (self.r.m.ty(element)?, self.r.scope(scope)?);
        let (TypeKind::Int | TypeKind::Float, Type::Scalar(scalar)) =
            (self.r.m[element].kind, self.r.types[self.r.m[element].bare])
        else {
            bail!("the elements of a cooperative matrix are not numbers");
        };
        let [Ok(rows @ 1..), Ok(columns @ 1..)] = [self.r.m.known(rows)?, self.r.m.known(columns)?].map(u8::try_from)
        else {
            unsupported!("a cooperative matrix with no rows or columns, or with over 255");
        };
        let Some(role) = u8::try_from(self.r.m.known(role)?).ok().and_then(MatrixUse::from_repr) else {
            bail!("a cooperative matrix has no such use");
        };
        self.r.m.has_rare_types = true;
        let matrix = Opaque::Matrix(CooperativeMatrix { scalar, rows, columns, role, scope });
        Ok(leaf(TypeKind::Cooperative { element }, Shape::B32, self.r.types.intern(Type::Opaque(matrix))))
    }

    pub(super) fn read_descriptor_size(&mut self, i: Instruction) -> Result {
        let [ty, id, descriptor] = i.operands()?;
        let (ty, descriptor) = (self.r.m.ty(ty)?, self.r.m[self.r.m.ty(descriptor)?]);
        ensure!(self.r.m[ty].kind == TypeKind::Int && self.r.m[ty].shape.bits >= 32, "a size is not an integer");
        let sizes = self.options.descriptor_sizes;
        let bytes = match (descriptor.kind, self.r.types[descriptor.bare]) {
            (TypeKind::BufferDescriptor, _) | (_, Type::Opaque(Opaque::AccelerationStructure)) => sizes.buffer,
            (_, Type::Opaque(Opaque::Sampler)) => sizes.sampler,
            (_, Type::Image(_)) => sizes.image,
            _ => bail!("%{} is not the type of a descriptor", descriptor.id),
        };
        self.r.m.literals.push(Literal::Known(bytes.into()));
        self.r.m.declare(id, Kind::Constant, ty, self.r.m.literals.len() - 1)
    }
}
