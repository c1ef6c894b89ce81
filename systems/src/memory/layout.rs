//! Works out sizes, alignments, offsets and strides.

use serde::Deserialize;
use tepui_core::shader::{Member, Scalar, Type, Types};
use tepui_core::{Error, Result, TypeId, invalid};

/// How a vector is aligned. The rest of a layout follows from that.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// Like its components, which wastes the least.
    #[default]
    Scalar,
    /// To its size, with three components counting as four.
    Std430,
}

/// A type with an explicit layout.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub ty: TypeId,
    pub size: u32,
    pub align: u32,
}

impl Layout {
    /// The distance between elements of this type. It is never 0, which means no layout.
    pub fn stride(self) -> u32 {
        self.size.max(1).next_multiple_of(self.align)
    }
}

/// Refuses sizes that a signed 32-bit offset cannot span.
pub fn bounded(bytes: u64) -> Result<u32> {
    i32::try_from(bytes).map(i32::cast_unsigned).map_err(|_| Error::Limit("variables take 2 GiB or more".into()))
}

/// The bytes between the elements of an array, the columns of a matrix or the components of a vector.
#[inline]
pub fn element_stride(ty: Type) -> Result<u32> {
    match ty {
        Type::Vector { scalar, stride: 0, .. } | Type::Matrix { scalar, row_major: true, stride: 1.., .. } => {
            Ok(scalar.bytes())
        }
        Type::Vector { stride, .. }
        | Type::Matrix { stride: stride @ 1.., .. }
        | Type::Array { stride: stride @ 1.., .. } => Ok(stride),
        _ => Err(invalid!("an array or a matrix in memory has no stride")),
    }
}

#[inline]
pub fn member_offset(member: &Member) -> Result<u32> {
    member.offset.ok_or_else(|| invalid!("a struct member in memory has no offset"))
}

fn length(types: &Types, ty: TypeId) -> Result<u64> {
    types.length(ty).map(u64::from).ok_or_else(|| invalid!("an array of unknown length cannot be laid out"))
}

/// Remembers results by type, because a type can hold the same one exponentially often.
#[derive(Default)]
pub struct Layouts {
    rule: Rule,
    made: Vec<Option<Layout>>,
    measured: Vec<Option<Layout>>,
    /// The members of the structs being laid out, innermost last.
    members: Vec<Member>,
}

impl Layouts {
    pub fn start(&mut self, rule: Rule) {
        self.rule = rule;
        self.made.clear();
        self.measured.clear();
        self.members.clear();
    }

    /// Lays a type out by the rule, whatever layout it had.
    pub fn make(&mut self, types: &mut Types, ty: TypeId) -> Result<Layout> {
        if let Some(&Some(layout)) = self.made.get(ty.index()) {
            return Ok(layout);
        }
        let layout = match types[ty] {
            Type::Image(_) => return Err(invalid!("an image has no layout")),
            Type::Opaque(opaque) => return Err(tepui_core::unsupported!("the type `{opaque}` in memory")),
            Type::Scalar(scalar) => Layout { ty, size: scalar.bytes(), align: scalar.bytes() },
            Type::Vector { scalar, components, .. } => {
                self.vector(types.intern(Type::Vector { scalar, components, stride: 0 }), scalar, components)
            }
            Type::Matrix { scalar, columns, rows, .. } => {
                let column = self.vector(ty, scalar, rows);
                let ty =
                    types.intern(Type::Matrix { scalar, columns, rows, stride: column.stride(), row_major: false });
                Layout { ty, size: u32::from(columns) * column.stride(), align: column.align }
            }
            Type::Array { element, length: count, .. } => {
                let element = self.make(types, element)?;
                let size = bounded(length(types, ty)? * u64::from(element.stride()))?;
                let ty = types.intern(Type::Array { element: element.ty, length: count, stride: element.stride() });
                Layout { ty, size, align: element.align }
            }
            Type::Struct { count, .. } => {
                let (first, mut size, mut align) = (self.members.len(), 0u32, 1);
                for index in 0..count as usize {
                    let member = types.members(ty)[index];
                    let inner = self.make(types, member.ty)?;
                    let offset = size.next_multiple_of(inner.align);
                    (size, align) = (bounded(u64::from(offset) + u64::from(inner.size))?, align.max(inner.align));
                    self.members.push(Member { ty: inner.ty, offset: Some(offset), ..member });
                }
                let ty = types.structure(&self.members[first..]);
                self.members.truncate(first);
                Layout { ty, size: size.next_multiple_of(align), align }
            }
        };
        Ok(remember(&mut self.made, ty, layout))
    }

    /// Finds where the last byte of a type lies in the layout that it has. Offsets need not ascend.
    pub fn measure(&mut self, types: &Types, ty: TypeId) -> Result<Layout> {
        if let Some(&Some(layout)) = self.measured.get(ty.index()) {
            return Ok(layout);
        }
        let span = |count: u64, stride: u32, last: u32| {
            count.checked_sub(1).map_or(0, |gaps| gaps * u64::from(stride) + u64::from(last))
        };
        let (size, align) = match types[ty] {
            Type::Image(_) => return Err(invalid!("an image has no layout")),
            Type::Opaque(opaque) => return Err(tepui_core::unsupported!("the type `{opaque}` in memory")),
            Type::Scalar(scalar) => (scalar.bytes().into(), scalar.bytes()),
            Type::Vector { scalar, components, .. } => {
                (span(components.into(), element_stride(types[ty])?, scalar.bytes()), scalar.bytes())
            }
            Type::Matrix { scalar, columns, rows, stride, row_major } => {
                element_stride(types[ty])?;
                let (vectors, components) = if row_major { (rows, columns) } else { (columns, rows) };
                (span(vectors.into(), stride, u32::from(components) * scalar.bytes()), scalar.bytes())
            }
            Type::Array { element, .. } => {
                let element = self.measure(types, element)?;
                (span(length(types, ty)?, element_stride(types[ty])?, element.size), element.align)
            }
            Type::Struct { .. } => types.members(ty).iter().try_fold((0, 1), |(size, align), member| -> Result<_> {
                let inner = self.measure(types, member.ty)?;
                Ok((size.max(u64::from(member_offset(member)?) + u64::from(inner.size)), align.max(inner.align)))
            })?,
        };
        Ok(remember(&mut self.measured, ty, Layout { ty, size: bounded(size)?, align }))
    }

    fn vector(&self, ty: TypeId, scalar: Scalar, components: u8) -> Layout {
        let size = scalar.bytes() * u32::from(components);
        let align = match self.rule {
            Rule::Scalar => scalar.bytes(),
            Rule::Std430 => size.next_power_of_two(),
        };
        Layout { ty, size, align }
    }
}

fn remember(table: &mut Vec<Option<Layout>>, ty: TypeId, layout: Layout) -> Layout {
    if table.len() <= ty.index() {
        table.resize(ty.index() + 1, None);
    }
    *table[ty.index()].insert(layout)
}
