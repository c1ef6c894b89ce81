//! Reads Vulkan's arrays and chains of structures.

use std::ffi::c_void;

use ash::vk::{self, TaggedStructure};

/// An empty array's pointer may be anything.
pub unsafe fn array<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if count == 0 || first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

pub type Link<'a> = *const vk::BaseInStructure<'a>;

/// Each structure of a chain, with its type.
pub unsafe fn links<'a>(first: *const c_void) -> impl Iterator<Item = (vk::StructureType, Link<'a>)> {
    let read = |link: Link<'a>| (!link.is_null()).then(|| (unsafe { (*link).s_type }, link));
    std::iter::successors(read(first.cast()), move |&(_, link)| read(unsafe { (*link).p_next }))
}

pub unsafe fn find<'a, T: TaggedStructure>(first: *const c_void) -> Option<&'a T> {
    unsafe { links(first).find(|&(kind, _)| kind == T::STRUCTURE_TYPE).map(|(_, link)| &*link.cast()) }
}
