//! Tepui's lowering and optimisation passes. Each is a bevy system in a file of its own.

pub mod alu;
pub mod control;
pub mod cooperative;
pub mod graphics;
pub mod io;
pub mod link;
pub mod memory;
pub mod ssa;
pub mod variables;

use tepui_core::schedule::SystemInfo;

#[cfg(doctest)]
#[doc = include_str!("../../docs/writing-a-system.md")]
struct Guide;

/// Every system of this crate, with the classes that give it work.
pub const SYSTEMS: &[SystemInfo] = tepui_core::systems! {
    control::inline_functions [FUNCTIONS CALL] "Inlines every call, and drops all functions but the entry point";
    control::unroll_loops [LOOP] "Unrolls loops whose iterations can be counted";
    control::opt_licm [CONTROL] "Moves invariant arithmetic out of loops, and loads of inputs out of branches";
    control::opt_dce [] "Removes instructions and control flow that no effect depends on";
    ssa::lower_vars_to_ssa [LOCAL_VARIABLE] "Turns local variables with constant paths into SSA values";
    ssa::convert_from_ssa [] "Replaces phis, or all values, by registers";
    variables::opt_constant_vars [DEREF_ACCESS] "Reads constant data in place instead of from copies, and folds its loads";
    variables::split_var_copies [COPY] "Splits copies of aggregates into copies of scalars and vectors";
    variables::lower_var_copies [COPY] "Turns copies into loads and stores";
    variables::lower_indirect_derefs [INDIRECT] "Replaces dynamic indexing of short arrays by selects";
    variables::lower_memcpy [MEMCPY] "Turns copies of a number of bytes into loads and stores";
    variables::split_struct_vars [DEREF_ACCESS] "Gives each member of a struct variable a variable of its own";
    variables::split_array_vars [DEREF_ACCESS] "Gives each element of an array that only constants index a variable of its own";
    variables::shrink_vec_array_vars [DEREF_ACCESS] "Drops the components and last elements that are not both written and read";
    variables::lower_vec3_to_vec4 [DEREF_ACCESS] "Pads the vectors of three components in variables to four";
    variables::lower_variable_initializers [INITIALIZER] "Replaces initialisers by stores at the start of the entry point";
    variables::opt_copy_prop_vars [DEREF_ACCESS] "Forwards stored, loaded and copied values to later loads";
    variables::opt_dead_write_vars [DEREF_ACCESS] "Removes stores and copies that are overwritten before they are read";
    variables::opt_combine_stores [DEREF_ACCESS] "Joins stores to the components of a vector into one";
    variables::remove_dead_variables [VARIABLE] "Removes variables that are unused, or written but never read";
    cooperative::lower_cooperative_lengths [COOPERATIVE] "Says how many elements of a cooperative matrix each lane holds";
    cooperative::lower_cooperative_matrices [COOPERATIVE] "Turns cooperative matrices into the vectors that each lane holds";
    io::lower_system_values [DEREF_ACCESS SYSTEM_VALUE] "Builds system values from the few that hardware provides";
    io::lower_io_to_temporaries [IO_VARIABLE] "Keeps outputs that are read, indexed or stored conditionally in private variables";
    io::lower_io [IO_VARIABLE] "Turns derefs of inputs and outputs into accesses to slots";
    io::lower_indirect_inputs [INDIRECT] "Replaces dynamic offsets into inputs by selects";
    io::io_add_const_offset_to_base [IO] "Folds constant slot offsets into IO instructions";
    io::lower_io_to_scalar [IO] "Splits IO instructions into one for each component";
    io::lower_color_inputs [FRAGMENTS] "Reads a fragment shader's colours through the hardware's own path for them";
    io::gather_info [] "Records the slots, system values and features that the shader uses";
    graphics::lower_tex [TEXTURE] "Builds projection, offsets, gradients, swizzles, sRGB and YCbCr from simpler sampling";
    graphics::lower_multiview [VERTICES FRAGMENTS] "Draws the views of a render pass as instances, each to its own layer";
    graphics::lower_clip [VERTICES FRAGMENTS] "Computes distances to user clip planes, or discards the fragments behind them";
    graphics::lower_blend [FRAGMENTS] "Does blending, logic ops and colour masks in the fragment shader";
    graphics::lower_two_sided_color [FRAGMENTS] "Chooses between front and back colours by the facing of the primitive";
    graphics::lower_point_size [VERTICES] "Clamps the point size, and writes one where the shader does not";
    graphics::lower_wpos_ytransform [FRAGMENTS] "Flips the window's y axis as the driver says";
    memory::lower_vars_to_explicit_types [UNPLACED_VARIABLE CAST] "Lays out scratch, shared and constant variables";
    memory::lower_mem_constant_vars [UNPLACED_VARIABLE CAST] "Lays out constant variables alone, and writes them to the constant data";
    memory::zero_shared_variables [ZEROED_SHARED] "Clears shared memory if a variable in it starts as zeros";
    memory::lower_image_derefs [IMAGE TEXTURE RAY] "Turns derefs of images, samplers and other descriptors into resources";
    memory::lower_explicit_io [DEREF] "Turns derefs into memory into addresses";
    memory::lower_mem_access_bit_sizes [MEMORY] "Reshapes loads and stores into those that a back end has";
    memory::opt_alias_guard [RESOURCE] "Lets loads pass stores to other bindings, behind a test that they do not overlap";
    memory::opt_load_store_vectorize [MEMORY] "Joins loads and stores of neighbouring bytes";
    memory::lower_buffers_to_global [RESOURCE] "Turns accesses to buffers into those to global addresses, once they are joined and split";
    memory::lower_descriptors [RESOURCE] "Turns sets and bindings into offsets in a driver's tables";
    memory::lower_non_uniform_access [NON_UNIFORM] "Loops over the descriptors that differ between lanes";
    alu::lower_alu_to_scalar [] "Splits vector instructions and phis into scalars, and simplifies everything again";
    alu::lower_alu_width [VECTOR] "Splits vector instructions and phis into pieces as wide as hardware takes";
    alu::lower_matrices [MATRIX] "Expands matrix products into sums of scaled columns";
    alu::lower_bit_size [BITS_8 BITS_16] "Does 8- and 16-bit arithmetic in 32 bits";
    alu::lower_bool_to_int32 [ALU CONTROL SUBGROUP VECTOR] "Combines and carries booleans as 32-bit masks";
    alu::lower_int64 [BITS_64] "Builds 64-bit integer arithmetic from 32-bit halves";
    alu::lower_doubles [BITS_64] "Builds division, roots and rounding of doubles from sums, products and comparisons";
    alu::opt_idiv_const [DIVISION] "Replaces division by a constant by multiplication and shifts";
    alu::opt_pack_16 [BITS_16] "Does pairs of half-precision operations as vectors of two";
    alu::lower_subgroups [SUBGROUP] "Reduces subgroup operations to those on 32 bits";
    alu::lower_alu [DIVISION BITS_8 BITS_16 BITS_64] "Expands division, and the 8-, 16- and 64-bit ops that hardware lacks";
};

/// The default stages of these systems, in TOML. A back end's stages follow them.
pub const SCHEDULE: &str = include_str!("schedule.toml");
