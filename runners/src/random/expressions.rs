//! Expressions. Every float that one gives is a multiple of a half between -8 and 8.

use rspirv::spirv::{GlslStd450Op as Glsl, Op, PackedVectorFormat, StorageClass};
use tepui_core::op::eval::{encode_float, mask};

use super::module::{GLSL, Id, Kind, Type};
use super::places::Parts;
use super::{Generator, Value};

impl Generator<'_> {
    pub fn op(&mut self, op: Op, ty: Type, operands: &[u32]) -> Value {
        let id = self.module.ty(ty);
        Value { id: self.module.value(op, id, operands), ty }
    }

    /// Applies an op to a value and a constant of its type.
    pub fn with(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let constant = self.module.constant(value.ty, bits);
        self.op(op, value.ty, &[value.id, constant])
    }

    fn glsl(&mut self, op: Glsl, ty: Type, operands: &[Id]) -> Value {
        self.op(Op::ExtInst, ty, &[&[GLSL, op as u32], operands].concat())
    }

    pub fn any_type(&mut self) -> Type {
        let kind = self.pick(&[Kind::Bool, Kind::Float, Kind::Int, Kind::Int, Kind::Int]);
        self.type_of(kind)
    }

    pub fn type_of(&mut self, kind: Kind) -> Type {
        let bits = match kind {
            Kind::Bool => 1,
            Kind::Int => self.pick(&[8, 16, 32, 32, 32, 64]),
            Kind::Float => self.pick(&[16, 32, 32, 64]),
        };
        Type { kind, bits, components: self.pick(&[1, 1, 1, 1, 1, 2, 3, 4]) }
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        let (any, ones) = (self.random.u64(..), mask(self.below(u32::from(ty.bits) + 1) as u8));
        let bits = match ty.kind {
            Kind::Bool => any,
            Kind::Int => {
                self.pick(&[any % 3, any % 70, (any % 20).wrapping_neg(), ones, ones.wrapping_add(1), !ones, any])
            }
            Kind::Float => encode_float((any % 33) as f64 / 2.0 - 8.0, ty.bits),
        };
        Value { id: self.module.constant(ty, bits), ty }
    }

    /// One time in `odds`, what `build` generates is the same in every lane.
    pub fn maybe_uniform<T>(&mut self, odds: u32, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.context.is_uniform;
        self.context.is_uniform |= self.below(odds) == 0;
        let built = build(self);
        self.context.is_uniform = outer;
        built
    }

    pub fn expression(&mut self, ty: Type, depth: u32) -> Value {
        self.node(|this, is_omitted| match is_omitted {
            true => this.constant(ty),
            false => this.maybe_uniform(12, |this| this.any_expression(ty, depth)),
        })
    }

    fn any_expression(&mut self, ty: Type, depth: u32) -> Value {
        let is_uniform = self.context.is_uniform;
        match self.below(if depth == 0 { 6 } else { 31 }) {
            0 => self.constant(ty),
            1 | 2 => {
                // These are the workgroup, the subgroup and the number of workgroups.
                let values = if is_uniform { self.values[1..4].to_vec() } else { self.values.clone() };
                let value = self.pick(&values);
                self.convert(value, ty)
            }
            3..8 => {
                let place = self.any_place(|place| !is_uniform || !place.is_writable);
                let value = self.load(place, depth);
                self.convert(value, ty)
            }
            18 if !is_uniform => {
                let value = self.exchange_own(depth);
                self.convert(value, ty)
            }
            8 | 9 => {
                let other = self.any_type();
                let value = self.expression(other, depth - 1);
                self.convert(value, ty)
            }
            10 | 11 => {
                let condition = self.expression(Type::BOOL.times(ty.components), depth - 1);
                let [a, b] = self.operands(ty, depth);
                self.op(Op::Select, ty, &[condition.id, a, b])
            }
            12 => self.branching(ty, depth),
            13 | 14 => self.subgroup_operation(ty, depth),
            15 => self.call(ty, depth),
            16 | 17 => self.rearrange(ty, depth),
            _ => match ty.kind {
                Kind::Bool => self.condition(ty, depth),
                Kind::Int => self.integer(ty, depth),
                Kind::Float => self.float(ty, depth),
            },
        }
    }

    fn operands<const N: usize>(&mut self, ty: Type, depth: u32) -> [Id; N] {
        std::array::from_fn(|_| self.expression(ty, depth - 1).id)
    }

    pub fn convert(&mut self, mut value: Value, ty: Type) -> Value {
        let signed = self.random.bool();
        if value.ty.components != ty.components {
            let last = value.ty.components - 1;
            let parts: Vec<Id> =
                (0..ty.components).map(|index| self.component(value, last.saturating_sub(index)).id).collect();
            value = match parts[..] {
                [id] => Value { id, ty: value.ty.times(1) },
                _ => self.op(Op::CompositeConstruct, value.ty.times(ty.components), &parts),
            };
        }
        match (value.ty.kind, ty.kind) {
            _ if value.ty == ty => value,
            (Kind::Bool, _) => {
                let operands = [value.id, self.constant(ty).id, self.constant(ty).id];
                self.op(Op::Select, ty, &operands)
            }
            (Kind::Int, Kind::Bool) => {
                let operands =
                    [self.with(Op::BitwiseAnd, value, 1 + 2 * u64::from(signed)).id, self.module.constant(value.ty, 0)];
                self.op(Op::INotEqual, ty, &operands)
            }
            (Kind::Float, Kind::Bool) => {
                let zero = self.module.constant(value.ty, 0);
                self.op(Op::FOrdLessThan, ty, &[value.id, zero])
            }
            (Kind::Int, Kind::Int) => self.op(if signed { Op::SConvert } else { Op::UConvert }, ty, &[value.id]),
            (Kind::Int, Kind::Float) => {
                let small = self.with(
                    if signed { Op::ShiftRightArithmetic } else { Op::BitwiseAnd },
                    value,
                    if signed { u64::from(value.ty.bits) - 4 } else { 7 },
                );
                self.op(if signed { Op::ConvertSToF } else { Op::ConvertUToF }, ty, &[small.id])
            }
            (Kind::Float, Kind::Int) if signed => self.op(Op::ConvertFToS, ty, &[value.id]),
            (Kind::Float, Kind::Int) => {
                let magnitude = self.glsl(Glsl::FAbs, value.ty, &[value.id]);
                self.op(Op::ConvertFToU, ty, &[magnitude.id])
            }
            (Kind::Float, Kind::Float) => self.op(Op::FConvert, ty, &[value.id]),
        }
    }

    pub fn component(&mut self, value: Value, index: u32) -> Value {
        if value.ty.components == 1 {
            value
        } else {
            self.op(Op::CompositeExtract, value.ty.times(1), &[value.id, index])
        }
    }

    fn rearrange(&mut self, ty: Type, depth: u32) -> Value {
        let total = u32::from(ty.bits) * ty.components;
        let bits = self.pick(&[8, 16, 32, 64]);
        let components = total / u32::from(bits);
        if ty.kind == Kind::Int && bits != ty.bits && total.is_power_of_two() && (1..=4).contains(&components) {
            let operands: [Id; 1] = self.operands(Type { bits, components, ..ty }, depth);
            return self.op(Op::Bitcast, ty, &operands);
        }
        let wide = ty.times(ty.components.max(2 + self.below(3)));
        let [vector] = self.operands(wide, depth);
        if ty.components == 1 {
            let index = self.index(wide.components, depth);
            self.op(Op::VectorExtractDynamic, ty, &[vector, index])
        } else if wide == ty && self.random.bool() {
            let ([scalar], index) = (self.operands(ty.times(1), depth), self.index(ty.components, depth));
            self.op(Op::VectorInsertDynamic, ty, &[vector, scalar, index])
        } else {
            let [other] = self.operands(wide, depth);
            let picks: Vec<u32> = (0..ty.components).map(|_| self.below(2 * wide.components)).collect();
            self.op(Op::VectorShuffle, ty, &[&[vector, other], &picks[..]].concat())
        }
    }

    /// An `if` whose arms give values to a phi.
    fn branching(&mut self, ty: Type, depth: u32) -> Value {
        let [condition] = self.operands(Type::BOOL, depth);
        let [first, second, merge] = [(); 3].map(|()| self.module.id());
        self.module.effect(Op::SelectionMerge, &[merge, 0]);
        self.module.effect(Op::BranchConditional, &[condition, first, second]);
        let edges = [first, second].map(|arm| {
            self.module.label(arm);
            let [value] = self.operands(ty, depth);
            self.module.effect(Op::Branch, &[merge]);
            [value, self.module.block]
        });
        self.module.label(merge);
        self.op(Op::Phi, ty, edges.as_flattened())
    }

    fn call(&mut self, ty: Type, depth: u32) -> Value {
        if self.callees.is_empty() {
            return self.constant(ty);
        }
        let callee = self.pick(&self.callees.clone());
        let [argument] = self.operands(callee.parameter, depth);
        let is_word = |parts: &Parts| matches!(parts, Parts::Leaf(Type::U32));
        let word = self.any_place(|place| place.class == StorageClass::Function && is_word(&place.tree.parts));
        let result = self.op(Op::FunctionCall, callee.result, &[callee.id, argument, word.variable]);
        self.convert(result, ty)
    }

    fn condition(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let kind = self.pick(&[Kind::Bool, Kind::Float, Kind::Int, Kind::Int]);
        let op = self.pick(match kind {
            Kind::Bool => &[LogicalAnd, LogicalOr, LogicalEqual, LogicalNotEqual, LogicalNot][..],
            Kind::Int => &[IEqual, INotEqual, ULessThan, UGreaterThanEqual, ULessThanEqual, SLessThan, SGreaterThan],
            Kind::Float => &[FOrdEqual, FUnordNotEqual, FOrdLessThan, FUnordLessThanEqual, FOrdGreaterThanEqual],
        });
        let compared = self.type_of(kind).times(ty.components);
        let operands: [Id; 2] = self.operands(compared, depth);
        self.op(op, ty, &operands[..if op == LogicalNot { 1 } else { 2 }])
    }

    fn integer(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let x = self.expression(ty, depth - 1);
        let y = if self.below(3) == 0 { self.constant(ty) } else { self.expression(ty, depth - 1) };
        match self.below(if ty.bits == 32 { 17 } else { 13 }) {
            0..6 => {
                let op = self.pick(&[IAdd, IAdd, ISub, IMul, BitwiseAnd, BitwiseOr, BitwiseXor]);
                self.op(op, ty, &[x.id, y.id])
            }
            6 | 7 => {
                let op = self.pick(&[ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic]);
                let count = self.with(BitwiseAnd, y, u64::from(ty.bits) - 1);
                self.op(op, ty, &[x.id, count.id])
            }
            8 => {
                // Zero and -1 are the divisors that can be undefined.
                let (op, even) = (self.pick(&[UDiv, UMod, SDiv, SRem, SMod]), self.with(BitwiseAnd, y, !2));
                let one = self.module.constant(ty, 1);
                let divisor = self.glsl(Glsl::UMax, ty, &[even.id, one]);
                self.op(op, ty, &[x.id, divisor.id])
            }
            9 | 10 => {
                let op = self.pick(&[Glsl::UMin, Glsl::UMax, Glsl::SMin, Glsl::SMax]);
                self.glsl(op, ty, &[x.id, y.id])
            }
            11 => match self.below(4) {
                0 => self.op(Not, ty, &[x.id]),
                1 => self.op(SNegate, ty, &[x.id]),
                choice => self.glsl(if choice == 2 { Glsl::SAbs } else { Glsl::SSign }, ty, &[x.id]),
            },
            12 => {
                let (op, half) = (self.pick(&[IAddCarry, ISubBorrow, UMulExtended, SMulExtended]), self.module.ty(ty));
                let pair = self.module.global(TypeStruct, None, &[half, half]);
                let both = self.module.value(op, pair, &[x.id, y.id]);
                self.op(CompositeExtract, ty, &[both, 1])
            }
            13 => match self.below(5) as usize {
                choice @ 0..2 => self.op([BitCount, BitReverse][choice], ty, &[x.id]),
                choice => self.glsl([Glsl::FindILsb, Glsl::FindUMsb, Glsl::FindSMsb][choice - 2], ty, &[x.id]),
            },
            14 => {
                let (op, packed) =
                    (self.pick(&[UDot, SDot, SUDot]), PackedVectorFormat::PackedVectorFormat4x8Bit as u32);
                let operands = [self.component(x, 0).id, self.component(y, 0).id, packed];
                let product = self.op(op, Type::U32, &operands);
                self.convert(product, ty)
            }
            _ => {
                let split = self.below(33);
                let (offset, count) = (self.index(split + 1, depth), self.index(33 - split, depth));
                match self.pick(&[BitFieldUExtract, BitFieldSExtract, BitFieldInsert]) {
                    BitFieldInsert => self.op(BitFieldInsert, ty, &[x.id, y.id, offset, count]),
                    op => self.op(op, ty, &[x.id, offset, count]),
                }
            }
        }
    }

    fn float(&mut self, ty: Type, depth: u32) -> Value {
        let [x, y] = self.operands(ty, depth);
        let large = match self.below(8) {
            0 => return self.op(Op::FNegate, ty, &[x]),
            1 => return self.glsl(Glsl::FAbs, ty, &[x]),
            choice @ 2..4 => return self.glsl(if choice == 2 { Glsl::FMin } else { Glsl::FMax }, ty, &[x, y]),
            4 => self.op(Op::FAdd, ty, &[x, y]),
            5 => self.op(Op::FSub, ty, &[x, y]),
            choice => {
                let ([z], op) = (self.operands(ty, depth), self.pick(&[Op::FAdd, Op::FSub]));
                let product = self.op(Op::FMul, ty, &[x, y]);
                if choice == 6 { self.op(op, ty, &[z, product.id]) } else { self.glsl(Glsl::Fma, ty, &[x, y, z]) }
            }
        };
        self.make_small(large)
    }

    pub fn make_small(&mut self, Value { id, ty }: Value) -> Value {
        let rounding = self.pick(&[Glsl::Floor, Glsl::Ceil, Glsl::Trunc, Glsl::RoundEven]);
        let bounds = self.pick(&[[-8.0, 8.0], [-8.0, 8.0], [0.0, 1.0]]);
        let [low, high] = bounds.map(|bound| self.module.constant(ty, encode_float(bound, ty.bits)));
        let whole = self.glsl(rounding, ty, &[id]);
        self.glsl(Glsl::FClamp, ty, &[whole.id, low, high])
    }
}
