//! The op table. The builder, folder, printer, parser and validator all derive from it.

use super::Kind::{Bits, Bool, Float, Int};
use super::eval::{self, Args};
use super::{Alu, AttrKind, Class, Info, Kind};
use crate::builder::Arg;
use crate::{Builder, Def};

const I8: Kind = Kind::SizedInt(8);
const I16: Kind = Kind::SizedInt(16);
const I32: Kind = Kind::SizedInt(32);
const I64: Kind = Kind::SizedInt(64);
const F16: Kind = Kind::SizedFloat(16);
const F32: Kind = Kind::SizedFloat(32);
const F64: Kind = Kind::SizedFloat(64);

const fn sizing_operand(operands: &[Kind]) -> usize {
    let mut position = 0;
    while position < operands.len() {
        if operands[position].bits().is_none() {
            return position;
        }
        position += 1;
    }
    0
}

macro_rules! ops {
    (
        intrinsics {$(
            $(#[$doc:meta])*
            $op:ident $name:ident($($operand:ident),* $(; $more:tt)?) $(<$attr:ident>)? $(-> $result:ident)?
            [$($class:ident)*];
        )*}
        alu {$(
            $(#[$alu_doc:meta])*
            $alu:ident $method:ident($($arg:ident: $kind:ident),*) -> $alu_result:ident [$($alu_class:ident)*]
            $evaluate:expr;
        )*}
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum Op {
            $($(#[$doc])* $op,)*
            $($(#[$alu_doc])* $alu,)*
        }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op,)* $(Op::$alu,)*];
        }

        /// Apart from `INFO`, so that walks touch few cache lines.
        pub(super) static CLASSES: [Class; Op::ALL.len()] = [
            $(Class::empty()$(.union(Class::$class))*,)*
            $(Class::ALU$(.union(Class::$alu_class))*,)*
        ];

        pub(super) static INFO: [Info; Op::ALL.len()] = [
            $(Info {
                name: stringify!($name),
                class: CLASSES[Op::$op as usize],
                operands: &[$(stringify!($operand)),*],
                variadic: !stringify!($($more)?).is_empty(),
                has_result: !stringify!($($result)?).is_empty(),
                attr: [$(AttrKind::$attr,)? AttrKind::None][0],
                alu: None,
            },)*
            $(Info {
                name: stringify!($method),
                class: CLASSES[Op::$alu as usize],
                operands: &[$(stringify!($arg)),*],
                variadic: false,
                has_result: true,
                attr: AttrKind::None,
                alu: Some(Alu {
                    operands: &[$($kind),*],
                    result: $alu_result,
                    sizing_operand: sizing_operand(&[$($kind),*]),
                    evaluate: $evaluate,
                }),
            },)*
        ];

        /// A method for each ALU op. An operand is a def or a number, which takes the shape that the op needs.
        impl Builder {
            $($(#[$alu_doc])*
            #[inline]
            pub fn $method(&mut self, $($arg: impl Into<Arg>),*) -> Def {
                self.alu_with(Op::$alu, 32, [$($arg.into()),*])
            })*
        }
    };
}

ops! {
    intrinsics {
        /// A scalar constant.
        Const constant()<Bits> -> value [FLOATING];
        /// A vector of scalar constants and undefined values.
        ConstVec constant_vec(; ..) -> value [FLOATING];
        Undef undef() -> value [FLOATING];
        /// A scalar that specialisation will decide.
        Spec spec()<Spec> -> value [FLOATING SPEC];
        /// A parameter of the function. A pointer arrives as a deref, which the callee casts to learn its type.
        Param param()<Index> -> value [];
        /// A vector of scalars.
        Vec vec(; ..) -> value [];
        Extract extract(vector)<Index> -> value [];
        /// The product of two float matrices, each a vector of its scalars by columns. The three shapes decide the
        /// [dimensions](super::product_dimensions). Sums run in order, and are fused unless it is exact.
        MatrixMultiply matrix_multiply(left, right) -> value [MATRIX];

        /// A register of this shape, which holds a value for each lane. It is undefined until it is stored to.
        DeclReg decl_reg() -> value [REGISTER EFFECT];
        LoadReg load_reg(register) -> value [REGISTER READS];
        StoreReg store_reg(register, value) [REGISTER EFFECT];

        /// Opens a region that breaks can leave.
        Block block() [CONTROL];
        /// Its operands are the values that falling through gives to the phis after it.
        EndBlock end_block(; ..) [CONTROL];
        If if(condition) [CONTROL];
        /// Its operands are the values that the first arm gives to the phis after `EndIf`.
        Else else(; ..) [CONTROL];
        EndIf end_if(; ..) [CONTROL];
        /// Opens a loop. Its operands are the first values of the phis after it.
        Loop loop(; ..) [CONTROL LOOP];
        /// Starts the next iteration, with new values for the loop's phis. The phis after it are fed by breaks.
        EndLoop end_loop(; ..) [CONTROL];
        /// Where the condition holds, leaves an enclosing block or loop, with values for the phis after its end.
        Break break(condition; ..)<Target> [CONTROL];
        /// The value, at its position, from whichever edge reached the marker before it.
        Phi phi() -> value [CONTROL PHI];
        /// Results come back through pointer parameters.
        Call call(; ..)<Function> [CALL EFFECT];
        /// Ends the invocation where the condition holds.
        Terminate terminate(condition) [EFFECT];
        /// Makes the invocation a helper where the condition holds.
        Demote demote(condition) [EFFECT];
        IsHelper is_helper() -> value [READS];
        /// Brackets the critical section of a fragment shader.
        BeginInterlock begin_interlock() [EFFECT CONVERGENT];
        EndInterlock end_interlock() [EFFECT CONVERGENT];
        /// Adds the outputs as a vertex to the stream that the index names, and leaves them undefined.
        EmitVertex emit_vertex()<Index> [READS EFFECT];
        EndPrimitive end_primitive()<Index> [EFFECT];
        SetMeshOutputs set_mesh_outputs(vertices, primitives) [EFFECT CONVERGENT];
        /// Starts workgroups of mesh shaders with the task payload, and ends the invocation.
        EmitMeshTasks emit_mesh_tasks(x, y, z) [READS EFFECT CONVERGENT];

        DerefVar deref_var()<Deref> -> value [FLOATING DEREF];
        /// An element of an array, a column of a matrix or a component of a vector. The index is signed.
        DerefArray deref_array(parent, index)<Deref> -> value [DEREF];
        /// Every element of an array, in a copy.
        DerefWildcard deref_wildcard(parent)<Deref> -> value [DEREF];
        DerefStruct deref_struct(parent)<Deref> -> value [DEREF];
        /// Gives a type to a deref, a parameter or an address.
        DerefCast deref_cast(pointer)<Deref> -> value [DEREF CAST];
        /// Steps a pointer by whole objects.
        DerefPtrAsArray deref_ptr_as_array(parent, index)<Deref> -> value [DEREF];
        /// A pointer as a plain value, in the address shape of its mode.
        DerefAddress deref_address(deref) -> value [DEREF_ACCESS];
        LoadDeref load_deref(deref) -> value [DEREF_ACCESS READS];
        StoreDeref store_deref(deref, value) [DEREF_ACCESS EFFECT];
        /// The two types may differ in layout.
        CopyDeref copy_deref(destination, source) [DEREF_ACCESS COPY READS EFFECT];
        /// Copies a number of bytes, whatever the types, between ranges that do not overlap.
        MemcpyDeref memcpy_deref(destination, source, bytes) [DEREF_ACCESS MEMCPY READS EFFECT];
        /// A compare-and-swap has the expected value as its last operand, like the other atomics.
        AtomicDeref atomic_deref(deref, value; ..)<Memory> -> value [DEREF_ACCESS READS EFFECT];
        /// How many elements of a runtime array fit in its buffer.
        ArrayLength array_length(deref) -> value [DEREF_ACCESS];
        /// Whether a generic pointer is in one of these kinds of memory. Function and private memory are one kind.
        DerefModeIs deref_mode_is(deref)<Modes> -> value [DEREF_ACCESS];
        /// Reads scalars that follow each other from the deref on. The lanes of the subgroup take one each in turn.
        LoadDerefBlock load_deref_block(deref) -> value [DEREF_ACCESS READS];
        StoreDerefBlock store_deref_block(deref, value) [DEREF_ACCESS EFFECT];
        InterpDerefAtCentroid interp_deref_at_centroid(deref) -> value [DEREF_ACCESS];
        InterpDerefAtSample interp_deref_at_sample(deref, sample) -> value [DEREF_ACCESS];
        InterpDerefAtOffset interp_deref_at_offset(deref, offset) -> value [DEREF_ACCESS CONVERGENT];

        /// A 32-bit handle to one element of a binding.
        Resource resource(index)<Binding> -> value [RESOURCE];
        /// A handle to the descriptor at an offset in the driver's table that the index names.
        Descriptor descriptor(offset)<Index> -> value [RESOURCE];
        BufferSize buffer_size(resource) -> value [RESOURCE];
        /// Where a buffer starts in global memory.
        BufferAddress buffer_address(resource) -> value [RESOURCE];
        /// Where one kind of memory starts in global memory, for this invocation.
        BaseAddress base_address()<Modes> -> value [];
        LoadBuffer load_buffer(resource, offset)<Memory> -> value [MEMORY RESOURCE READS];
        StoreBuffer store_buffer(resource, offset, value)<Memory> [MEMORY RESOURCE EFFECT];
        AtomicBuffer atomic_buffer(resource, offset, value; ..)<Memory> -> value [MEMORY RESOURCE READS EFFECT];
        /// The offset is an address of 32 or 64 bits.
        LoadGlobal load_global(offset)<Memory> -> value [MEMORY READS];
        StoreGlobal store_global(offset, value)<Memory> [MEMORY EFFECT];
        AtomicGlobal atomic_global(offset, value; ..)<Memory> -> value [MEMORY READS EFFECT];
        LoadShared load_shared(offset)<Memory> -> value [MEMORY READS];
        StoreShared store_shared(offset, value)<Memory> [MEMORY EFFECT];
        AtomicShared atomic_shared(offset, value; ..)<Memory> -> value [MEMORY READS EFFECT];
        LoadScratch load_scratch(offset)<Memory> -> value [MEMORY READS];
        StoreScratch store_scratch(offset, value)<Memory> [MEMORY EFFECT];
        LoadTaskPayload load_task_payload(offset)<Memory> -> value [MEMORY READS];
        StoreTaskPayload store_task_payload(offset, value)<Memory> [MEMORY EFFECT];
        AtomicTaskPayload atomic_task_payload(offset, value; ..)<Memory> -> value [MEMORY READS EFFECT];
        LoadPushConstant load_push_constant(offset)<Memory> -> value [MEMORY];
        /// Reads the shader's constant data.
        LoadConstant load_constant(offset)<Memory> -> value [MEMORY];
        Barrier barrier()<Barrier> [EFFECT CONVERGENT];

        /// The first channels of a texel, converted from the format of what is bound. A missing channel is 0, or 1 if it
        /// is the fourth. Out of range, a texel has all its bits clear, and is not written.
        LoadImageDeref load_image_deref(deref, coordinate) -> value [IMAGE DEREF_ACCESS READS];
        StoreImageDeref store_image_deref(deref, coordinate, texel) [IMAGE DEREF_ACCESS EFFECT];
        AtomicImageDeref atomic_image_deref(deref, coordinate, value; ..)<Memory> -> value
            [IMAGE DEREF_ACCESS READS EFFECT];
        ImageSizeDeref image_size_deref(deref) -> value [IMAGE DEREF_ACCESS];
        ImageSamplesDeref image_samples_deref(deref) -> value [IMAGE DEREF_ACCESS];
        LoadImage load_image(resource, coordinate)<Image> -> value [IMAGE RESOURCE READS];
        StoreImage store_image(resource, coordinate, texel)<Image> [IMAGE RESOURCE EFFECT];
        AtomicImage atomic_image(resource, coordinate, value; ..)<Image> -> value [IMAGE RESOURCE READS EFFECT];
        ImageSize image_size(resource)<Image> -> value [IMAGE RESOURCE];
        ImageSamples image_samples(resource)<Image> -> value [IMAGE RESOURCE];

        /// The immediate names the other operands. [`TexInst`](super::TexInst) reads and builds all four ops.
        TexDeref tex_deref(deref; ..)<Tex> -> value [TEXTURE DEREF_ACCESS READS];
        /// Takes derivatives of its coordinate.
        ImplicitTexDeref implicit_tex_deref(deref; ..)<Tex> -> value [TEXTURE DEREF_ACCESS READS CONVERGENT];
        Tex tex(resource; ..)<Tex> -> value [TEXTURE READS];
        ImplicitTex implicit_tex(resource; ..)<Tex> -> value [TEXTURE READS CONVERGENT];
        /// Whether all the texels behind the last component of a sparse result have memory.
        IsResident is_resident(code) -> value [];
        /// A resource like any other, whose descriptor is this many bytes into the resource heap or the sampler heap.
        HeapResource heap_resource(offset) -> value [];
        HeapSampler heap_sampler(offset) -> value [];

        /// The 64-bit address of an acceleration structure.
        AccelerationStructureDeref acceleration_structure_deref(deref) -> value [RAY DEREF_ACCESS];
        AccelerationStructure acceleration_structure(resource) -> value [RAY];
        /// Runs other shaders, which read and write the payload that the deref points at.
        TraceRay trace_ray(deref, structure, flags, mask, record_offset, record_stride, miss, origin, tmin, direction,
            tmax) [RAY DEREF_ACCESS READS EFFECT CONVERGENT];
        ExecuteCallable execute_callable(deref, record) [RAY DEREF_ACCESS READS EFFECT CONVERGENT];
        /// Offers a hit with the hit attributes, and gives whether it is accepted.
        ReportIntersection report_intersection(t, kind) -> value [RAY READS EFFECT CONVERGENT];
        /// Each of these two ends an any-hit invocation.
        IgnoreIntersection ignore_intersection() [RAY READS EFFECT];
        TerminateRay terminate_ray() [RAY READS EFFECT];
        RayQueryInitialize ray_query_initialize(deref, structure, flags, mask, origin, tmin, direction, tmax)
            [RAY DEREF_ACCESS EFFECT];
        /// Goes on to the next candidate, and gives whether there is one.
        RayQueryProceed ray_query_proceed(deref) -> value [RAY DEREF_ACCESS READS EFFECT];
        /// Commits the candidate: a triangle, or with one more operand, a generated hit at that distance.
        RayQueryCommit ray_query_commit(deref; ..) [RAY DEREF_ACCESS READS EFFECT];
        RayQueryTerminate ray_query_terminate(deref) [RAY DEREF_ACCESS EFFECT];
        RayQueryRead ray_query_read(deref)<Ray> -> value [RAY DEREF_ACCESS READS];

        /// The deref points at the first element. The stride counts objects of the deref's type.
        CooperativeLoad cooperative_load(deref, stride)<Cooperative> -> value
            [COOPERATIVE DEREF_ACCESS READS CONVERGENT];
        CooperativeStore cooperative_store(deref, stride, matrix)<Cooperative>
            [COOPERATIVE DEREF_ACCESS EFFECT CONVERGENT];
        CooperativeMulAdd cooperative_mul_add(a, b, c)<Cooperative> -> value [COOPERATIVE CONVERGENT];
        /// Converts each element by value.
        CooperativeConvert cooperative_convert(matrix)<Cooperative> -> value [COOPERATIVE CONVERGENT];
        CooperativeAlu cooperative_alu(matrix; ..)<Cooperative> -> value [COOPERATIVE];
        CooperativeSplat cooperative_splat(element)<Cooperative> -> value [COOPERATIVE];
        /// How many elements each invocation holds. The index of the next two ops counts among those.
        CooperativeLength cooperative_length()<Cooperative> -> value [COOPERATIVE];
        CooperativeExtract cooperative_extract(matrix, index)<Cooperative> -> value [COOPERATIVE];
        CooperativeInsert cooperative_insert(matrix, index, element)<Cooperative> -> value [COOPERATIVE];
        /// A product of 16 x 16 matrices, on each lane's dwords. Lane `l` has row `l % 16` of `a` and that column of `b`,
        /// packed. Its dword `i` of `c` and of the result has, in its low bits, element `i * lanes + l` by rows.
        WaveMatrixMulAdd wave_matrix_mul_add(a, b, c)<Cooperative> -> value [CONVERGENT];

        /// A constant or a global variable of the [module that was read](crate::shader::verbatim), by its id.
        VerbatimId verbatim_id()<Index> -> value [FLOATING VERBATIM];
        /// An instruction of that module, by its template. One that reads no memory is flagged reorderable.
        Verbatim verbatim(; ..)<Index> -> value [VERBATIM READS];
        VerbatimConvergent verbatim_convergent(; ..)<Index> -> value [VERBATIM READS CONVERGENT];
        /// Its value means nothing if the instruction has no result.
        VerbatimEffect verbatim_effect(; ..)<Index> -> value [VERBATIM READS EFFECT CONVERGENT];
        /// The handle of a struct, an array or a matrix. The immediate of these two ops is the aggregate's type.
        Compose compose(; ..)<Index> -> value [VERBATIM];
        /// The index is a constant.
        Part part(aggregate, index)<Index> -> value [VERBATIM];
        LoadAggregate load_aggregate(deref) -> value [VERBATIM DEREF_ACCESS READS];
        StoreAggregate store_aggregate(deref, aggregate) [VERBATIM DEREF_ACCESS EFFECT];

        /// An intrinsic of a driver's own, which the index names. Its value depends on its operands alone.
        DriverValue driver_value(; ..)<Index> -> value [DRIVER];
        /// One that may read or write anything, and may depend on the active lanes. Its value need not be used.
        DriverEffect driver_effect(; ..)<Index> -> value [DRIVER READS EFFECT CONVERGENT];

        /// Prints its operands by a format like that of `printf`.
        DebugPrint debug_print(; ..)<String> [EFFECT];

        /// Reads an input as it is. In every IO op, the offset counts slots from the first that the immediate names.
        LoadInput load_input(offset)<Io> -> value [IO];
        LoadPerVertexInput load_per_vertex_input(offset, vertex)<Io> -> value [IO];
        LoadInterpolatedInput load_interpolated_input(offset)<Io> -> value [IO];
        InterpInputAtSample interp_input_at_sample(offset, sample)<Io> -> value [IO];
        /// The position is in pixels, from the centre of this one.
        InterpInputAtOffset interp_input_at_offset(offset, position)<Io> -> value [IO CONVERGENT];
        LoadOutput load_output(offset)<Io> -> value [IO READS];
        StoreOutput store_output(offset, value)<Io> [IO EFFECT];
        /// For the outputs that a mesh shader has for each primitive, `vertex` names a primitive.
        LoadPerVertexOutput load_per_vertex_output(offset, vertex)<Io> -> value [IO READS];
        StorePerVertexOutput store_per_vertex_output(offset, value, vertex)<Io> [IO EFFECT];

        /// One scalar of a system value.
        SystemValue system_value()<SystemValue> -> value [SYSTEM_VALUE];

        /// A 64-bit mask of the active lanes where the condition holds.
        Ballot ballot(condition) -> value [SUBGROUP CONVERGENT];
        VoteAny vote_any(condition) -> value [SUBGROUP CONVERGENT];
        VoteAll vote_all(condition) -> value [SUBGROUP CONVERGENT];
        /// True in the lowest active lane.
        Elect elect() -> value [SUBGROUP CONVERGENT];
        ReadFirstLane read_first_lane(value) -> value [SUBGROUP CONVERGENT];
        /// All active lanes name the same lane.
        ReadLane read_lane(value, lane) -> value [SUBGROUP CONVERGENT];
        Shuffle shuffle(value, lane) -> value [SUBGROUP CONVERGENT];
        ShuffleXor shuffle_xor(value, mask) -> value [SUBGROUP CONVERGENT];
        Reduce reduce(value)<Reduction> -> value [SUBGROUP CONVERGENT];
        InclusiveScan inclusive_scan(value)<Reduction> -> value [SUBGROUP CONVERGENT];
        ExclusiveScan exclusive_scan(value)<Reduction> -> value [SUBGROUP CONVERGENT];
        DdxCoarse ddx_coarse(value) -> value [CONVERGENT];
        DdyCoarse ddy_coarse(value) -> value [CONVERGENT];
        DdxFine ddx_fine(value) -> value [CONVERGENT];
        DdyFine ddy_fine(value) -> value [CONVERGENT];
    }

    alu {
        Select select(condition: Bool, a: Bits, b: Bits) -> Bits [] |x| if x.u(0) != 0 { x.u(1) } else { x.u(2) };
        And and(a: Bits, b: Bits) -> Bits [COMMUTATIVE] |x| x.u(0) & x.u(1);
        Or or(a: Bits, b: Bits) -> Bits [COMMUTATIVE] |x| x.u(0) | x.u(1);
        Xor xor(a: Bits, b: Bits) -> Bits [COMMUTATIVE] |x| x.u(0) ^ x.u(1);
        Not not(a: Bits) -> Bits [] |x| !x.u(0);

        IAdd iadd(a: Int, b: Int) -> Int [COMMUTATIVE] |x| x.u(0).wrapping_add(x.u(1));
        ISub isub(a: Int, b: Int) -> Int [] |x| x.u(0).wrapping_sub(x.u(1));
        IMul imul(a: Int, b: Int) -> Int [COMMUTATIVE] |x| x.u(0).wrapping_mul(x.u(1));
        UMulHigh umul_high(a: Int, b: Int) -> Int [COMMUTATIVE]
            |x| ((u128::from(x.u(0)) * u128::from(x.u(1))) >> x.bits) as u64;
        IMulHigh imul_high(a: Int, b: Int) -> Int [COMMUTATIVE]
            |x| ((i128::from(x.i(0)) * i128::from(x.i(1))) >> x.bits) as u64;
        /// Division by zero gives an unspecified value, here and in the remainders.
        UDiv udiv(a: Int, b: Int) -> Int [DIVISION] |x| x.u(0).checked_div(x.u(1)).unwrap_or(0);
        UMod umod(a: Int, b: Int) -> Int [DIVISION] |x| x.u(0).checked_rem(x.u(1)).unwrap_or(0);
        IDiv idiv(a: Int, b: Int) -> Int [DIVISION] |x| if x.u(1) == 0 { 0 } else { x.i(0).wrapping_div(x.i(1)) as u64 };
        /// The remainder with the sign of the dividend.
        IRem irem(a: Int, b: Int) -> Int [DIVISION] |x| x.i(0).checked_rem(x.i(1)).unwrap_or(0) as u64;
        /// The remainder with the sign of the divisor.
        IMod imod(a: Int, b: Int) -> Int [DIVISION] |x| eval::floored_remainder(x.i(0), x.i(1)) as u64;
        IAbs iabs(a: Int) -> Int [] |x| x.i(0).unsigned_abs();
        IMin imin(a: Int, b: Int) -> Int [COMMUTATIVE] |x| x.i(0).min(x.i(1)) as u64;
        IMax imax(a: Int, b: Int) -> Int [COMMUTATIVE] |x| x.i(0).max(x.i(1)) as u64;
        UMin umin(a: Int, b: Int) -> Int [COMMUTATIVE] |x| x.u(0).min(x.u(1));
        UMax umax(a: Int, b: Int) -> Int [COMMUTATIVE] |x| x.u(0).max(x.u(1));
        /// Shifts take the count modulo the bit size.
        Shl shl(a: Int, count: I32) -> Int [] |x| x.u(0) << x.shift(1);
        UShr ushr(a: Int, count: I32) -> Int [] |x| x.u(0) >> x.shift(1);
        IShr ishr(a: Int, count: I32) -> Int [] |x| (x.i(0) >> x.shift(1)) as u64;
        /// Extracts a bit field. The offset and the count are taken modulo 32.
        UBfe ubfe(a: I32, offset: I32, count: I32) -> I32 [] |x| (x.u(0) >> x.shift(1)) & ((1 << x.shift(2)) - 1);
        IBfe ibfe(a: I32, offset: I32, count: I32) -> I32 [] |x| match x.shift(2) {
            0 => 0,
            count => eval::sign_extend((x.i(0) >> x.shift(1)) as u64, count) as u64,
        };
        BitReverse bit_reverse(a: Int) -> Int [] |x| x.u(0).reverse_bits() >> (64 - x.bits);
        BitCount bit_count(a: Int) -> I32 [] |x| x.u(0).count_ones().into();
        /// The searches give -1 if there is no such bit.
        FindLsb find_lsb(a: Int) -> I32 [] |x| if x.u(0) == 0 { u64::MAX } else { x.u(0).trailing_zeros().into() };
        UFindMsb ufind_msb(a: Int) -> I32 [] |x| x.u(0).checked_ilog2().map_or(u64::MAX, u64::from);
        /// The highest bit that differs from the sign.
        IFindMsb ifind_msb(a: Int) -> I32 [] |x| x.i(0).max(!x.i(0)).checked_ilog2().map_or(u64::MAX, u64::from);
        /// Adds to `sum` the dot product of four packed bytes.
        UDot4x8 udot_4x8(a: I32, b: I32, sum: I32) -> I32 [COMMUTATIVE] |x| x.dot_4x8(false, false);
        SDot4x8 sdot_4x8(a: I32, b: I32, sum: I32) -> I32 [COMMUTATIVE] |x| x.dot_4x8(true, true);
        SUDot4x8 sudot_4x8(a: I32, b: I32, sum: I32) -> I32 [] |x| x.dot_4x8(true, false);

        IEq ieq(a: Int, b: Int) -> Bool [COMMUTATIVE] |x| (x.u(0) == x.u(1)).into();
        INe ine(a: Int, b: Int) -> Bool [COMMUTATIVE] |x| (x.u(0) != x.u(1)).into();
        ILt ilt(a: Int, b: Int) -> Bool [] |x| (x.i(0) < x.i(1)).into();
        IGe ige(a: Int, b: Int) -> Bool [] |x| (x.i(0) >= x.i(1)).into();
        ULt ult(a: Int, b: Int) -> Bool [] |x| (x.u(0) < x.u(1)).into();
        UGe uge(a: Int, b: Int) -> Bool [] |x| (x.u(0) >= x.u(1)).into();
        FEq feq(a: Float, b: Float) -> Bool [FLOAT COMMUTATIVE] |x| (x.f(0) == x.f(1)).into();
        /// Unlike the other comparisons, it holds if an operand is NaN.
        FNeu fneu(a: Float, b: Float) -> Bool [FLOAT COMMUTATIVE] |x| (x.f(0) != x.f(1)).into();
        FLt flt(a: Float, b: Float) -> Bool [FLOAT] |x| (x.f(0) < x.f(1)).into();
        FGe fge(a: Float, b: Float) -> Bool [FLOAT] |x| (x.f(0) >= x.f(1)).into();

        FNeg fneg(a: Float) -> Float [FLOAT] |x| x.u(0) ^ (1 << (x.bits - 1));
        FAbs fabs(a: Float) -> Float [FLOAT] |x| x.u(0) & !(1 << (x.bits - 1));
        FAdd fadd(a: Float, b: Float) -> Float [FLOAT COMMUTATIVE] |x| x.round(x.f(0) + x.f(1));
        FMul fmul(a: Float, b: Float) -> Float [FLOAT COMMUTATIVE] |x| x.round(x.f(0) * x.f(1));
        /// Rounds once.
        FFma ffma(a: Float, b: Float, c: Float) -> Float [FLOAT COMMUTATIVE] Args::fma;
        FDiv fdiv(a: Float, b: Float) -> Float [FLOAT DIVISION] |x| x.round(x.f(0) / x.f(1));
        /// Minimum and maximum drop a NaN, and put -0 below +0.
        FMin fmin(a: Float, b: Float) -> Float [FLOAT COMMUTATIVE] |x| x.round(libm::fminimum_num(x.f(0), x.f(1)));
        FMax fmax(a: Float, b: Float) -> Float [FLOAT COMMUTATIVE] |x| x.round(libm::fmaximum_num(x.f(0), x.f(1)));
        /// Clamps between 0 and 1. NaN gives 0.
        FSat fsat(a: Float) -> Float [FLOAT] |x| x.round(if x.f(0) > 0.0 { x.f(0).min(1.0) } else { 0.0 });
        FFloor ffloor(a: Float) -> Float [FLOAT] |x| x.round(x.f(0).floor());
        FCeil fceil(a: Float) -> Float [FLOAT] |x| x.round(x.f(0).ceil());
        FTrunc ftrunc(a: Float) -> Float [FLOAT] |x| x.round(x.f(0).trunc());
        FRoundEven fround_even(a: Float) -> Float [FLOAT] |x| x.round(x.f(0).round_ties_even());
        FFract ffract(a: Float) -> Float [FLOAT] |x| x.round(x.f(0) - x.f(0).floor());
        FRcp frcp(a: Float) -> Float [FLOAT] |x| x.round(x.f(0).recip());
        FSqrt fsqrt(a: Float) -> Float [FLOAT] |x| x.round(x.f(0).sqrt());
        FRsq frsq(a: Float) -> Float [FLOAT] |x| x.round(x.f(0).sqrt().recip());
        FExp2 fexp2(a: Float) -> Float [FLOAT] |x| x.round(libm::exp2(x.f(0)));
        FLog2 flog2(a: Float) -> Float [FLOAT] |x| x.round(libm::log2(x.f(0)));
        FSin fsin(radians: Float) -> Float [FLOAT] |x| x.round(libm::sin(x.f(0)));
        FCos fcos(radians: Float) -> Float [FLOAT] |x| x.round(libm::cos(x.f(0)));
        Ldexp ldexp(a: Float, exponent: I32) -> Float [FLOAT] |x| x.round(libm::ldexp(x.f(0), x.u(1) as i32));
        FrexpMantissa frexp_mantissa(a: Float) -> Float [FLOAT] |x| x.round(libm::frexp(x.f(0)).0);
        FrexpExponent frexp_exponent(a: Float) -> I32 [FLOAT] |x| libm::frexp(x.f(0)).1 as u64;

        /// Truncates, or extends with zeros.
        U2U8 u2u8(a: Int) -> I8 [] |x| x.u(0);
        U2U16 u2u16(a: Int) -> I16 [] |x| x.u(0);
        U2U32 u2u32(a: Int) -> I32 [] |x| x.u(0);
        U2U64 u2u64(a: Int) -> I64 [] |x| x.u(0);
        /// Truncates, or extends with the sign.
        I2I16 i2i16(a: Int) -> I16 [] |x| x.i(0) as u64;
        I2I32 i2i32(a: Int) -> I32 [] |x| x.i(0) as u64;
        I2I64 i2i64(a: Int) -> I64 [] |x| x.i(0) as u64;
        F2F16 f2f16(a: Float) -> F16 [FLOAT] |x| eval::encode_float(x.f(0), 16);
        /// Rounds towards zero.
        F2F16Rtz f2f16_rtz(a: F32) -> F16 [FLOAT] |x| eval::f16_towards_zero(x.f(0));
        F2F32 f2f32(a: Float) -> F32 [FLOAT] |x| eval::encode_float(x.f(0), 32);
        F2F64 f2f64(a: Float) -> F64 [FLOAT] |x| x.f(0).to_bits();
        U2F16 u2f16(a: Int) -> F16 [FLOAT] |x| eval::encode_float(x.u(0) as f64, 16);
        U2F32 u2f32(a: Int) -> F32 [FLOAT] |x| (x.u(0) as f32).to_bits().into();
        U2F64 u2f64(a: Int) -> F64 [FLOAT] |x| (x.u(0) as f64).to_bits();
        I2F16 i2f16(a: Int) -> F16 [FLOAT] |x| eval::encode_float(x.i(0) as f64, 16);
        I2F32 i2f32(a: Int) -> F32 [FLOAT] |x| (x.i(0) as f32).to_bits().into();
        I2F64 i2f64(a: Int) -> F64 [FLOAT] |x| (x.i(0) as f64).to_bits();
        /// Conversions to integers round towards zero. Out of range, the result is unspecified.
        F2U32 f2u32(a: Float) -> I32 [FLOAT] |x| (x.f(0) as u32).into();
        F2U64 f2u64(a: Float) -> I64 [FLOAT] |x| x.f(0) as u64;
        F2I32 f2i32(a: Float) -> I32 [FLOAT] |x| x.f(0) as i32 as u64;
        F2I64 f2i64(a: Float) -> I64 [FLOAT] |x| x.f(0) as i64 as u64;
        Pack32 pack32(low: I16, high: I16) -> I32 [] |x| x.u(0) | x.u(1) << 16;
        Pack64 pack64(low: I32, high: I32) -> I64 [] |x| x.u(0) | x.u(1) << 32;
        /// The upper half. `U2U32` gives the lower.
        High32 high32(a: I64) -> I32 [] |x| x.u(0) >> 32;
    }
}
