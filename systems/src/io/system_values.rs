//! Builds system values from the few that hardware provides.

use tepui_core::op::{SystemValue, SystemValueRead};
use tepui_core::shader::{Count, Info, Stage};
use tepui_core::{Builder, Def, Flags, Op, Shape, View};

/// A ballot has this many bits.
const LARGEST_SUBGROUP: u32 = 64;

pub struct SystemValues<'a> {
    pub info: &'a Info,
    /// The most workgroups that a dispatch has along each axis.
    pub largest_dispatch: [u32; 3],
}

impl SystemValues<'_> {
    /// One component of a value, of the size that the shader declares.
    pub fn scalar(&self, b: &mut Builder, value: SystemValue, component: u8, bits: u8) -> Def {
        use SystemValue::*;
        let axis = usize::from(component.min(2));
        let integer = match value {
            LocalInvocationId => self.local_id(b, axis),
            LocalInvocationIndex => self.local_index(b),
            WorkgroupSize => self.size(b, axis),
            WorkgroupId => read(b, value, component, self.largest_dispatch[axis].saturating_sub(1)),
            NumWorkgroups => read(b, value, component, self.largest_dispatch[axis]),
            GlobalInvocationId => {
                let (workgroup, size) = (self.scalar(b, WorkgroupId, component, 32), self.size(b, axis));
                let (first, local) = (b.imul(workgroup, size), self.local_id(b, axis));
                b.iadd(first, local)
            }
            SubgroupSize => self.subgroup_size(b),
            SubgroupInvocation => self.lane(b),
            NumSubgroups => self.subgroups(b),
            SubgroupId => {
                let subgroups = self.subgroups(b);
                read(b, value, 0, b.as_const(subgroups).map_or(u32::MAX, |count| (count as u32).saturating_sub(1)))
            }
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                let (mask, start) = (self.lane_mask(b, value), u32::from(component) * u32::from(bits));
                match b.bits(mask) {
                    size if start >= size.into() => b.u32(0),
                    size => b.slice_bits(mask, start, bits.min(size)),
                }
            }
            DeviceIndex => b.u32(0),
            HelperInvocation => return b.intrinsic(Op::IsHelper, Shape::BOOL, &[]),
            _ => {
                let read = SystemValueRead { value, component, largest: u32::MAX };
                return b.emit(Op::SystemValue, Shape::scalar(bits), &[], read, Flags::empty());
            }
        };
        if bits == 1 { b.ine(integer, 0) } else { b.u2u(integer, bits) }
    }

    pub fn local_index(&self, b: &mut Builder) -> Def {
        (0..3).rev().fold(b.u32(0), |outer, axis| {
            let (size, id) = (self.size(b, axis), self.local_id(b, axis));
            let first = b.imul(outer, size);
            b.iadd(first, id)
        })
    }

    /// How many invocations a workgroup has.
    pub fn invocations(&self, b: &mut Builder) -> Def {
        let [x, y, z] = [0, 1, 2].map(|axis| self.size(b, axis));
        let area = b.imul(x, y);
        b.imul(area, z)
    }

    fn size(&self, b: &mut Builder, axis: usize) -> Def {
        match self.info.workgroup_size[axis] {
            Count::Known(size) => b.u32(size),
            Count::Spec(spec) => b.emit(Op::Spec, Shape::B32, &[], spec, Flags::empty()),
        }
    }

    fn local_id(&self, b: &mut Builder, axis: usize) -> Def {
        let largest = self.info.workgroup_size[axis].known().map_or(u32::MAX, |size| size.saturating_sub(1));
        read(b, SystemValue::LocalInvocationId, axis as u8, largest)
    }

    fn subgroup_size(&self, b: &mut Builder) -> Def {
        match self.info.subgroup_size {
            0 => read(b, SystemValue::SubgroupSize, 0, LARGEST_SUBGROUP),
            size => b.u32(size),
        }
    }

    fn largest_subgroup(&self) -> u32 {
        if self.info.subgroup_size == 0 { LARGEST_SUBGROUP } else { self.info.subgroup_size }
    }

    fn subgroups(&self, b: &mut Builder) -> Def {
        let (invocations, size) = (self.invocations(b), self.subgroup_size(b));
        let last = b.isub(invocations, 1);
        let last_subgroup = b.udiv(last, size);
        b.iadd(last_subgroup, 1)
    }

    fn lane(&self, b: &mut Builder) -> Def {
        let mut lanes = self.largest_subgroup();
        if let (Stage::Compute, Some(size)) = (self.info.stage, self.info.known_workgroup_size()) {
            lanes = lanes.min(size.into_iter().fold(1, u32::saturating_mul));
        }
        read(b, SystemValue::SubgroupInvocation, 0, lanes.saturating_sub(1))
    }

    /// In 32 bits if those are enough. Bits past the end of the subgroup are clear.
    fn lane_mask(&self, b: &mut Builder, value: SystemValue) -> Def {
        let bits = if self.largest_subgroup() <= 32 { 32 } else { 64 };
        let lane = self.lane(b);
        let pattern: i64 = match value {
            SystemValue::SubgroupEqMask => 1,
            SystemValue::SubgroupGeMask | SystemValue::SubgroupLtMask => -1,
            _ => -2,
        };
        let pattern = b.constant(bits, pattern as u64);
        let shifted = b.shl(pattern, lane);
        match value {
            SystemValue::SubgroupEqMask => shifted,
            SystemValue::SubgroupLtMask | SystemValue::SubgroupLeMask => b.not(shifted),
            _ => {
                let (ones, size) = (b.constant(bits, u64::MAX), self.subgroup_size(b));
                let spare = b.isub(u32::from(bits), size);
                let subgroup = b.ushr(ones, spare);
                b.and(shifted, subgroup)
            }
        }
    }
}

/// A 32-bit read, with an upper bound.
pub fn read(b: &mut Builder, value: SystemValue, component: u8, largest: u32) -> Def {
    match largest {
        0 => b.u32(0),
        _ => b.emit(Op::SystemValue, Shape::B32, &[], SystemValueRead { value, component, largest }, Flags::empty()),
    }
}
