//! Derefs, whose value is the address of a [`Pointer`], and the instructions that use them.

use tepui_core::op::{SystemValue, eval};
use tepui_core::shader::{self, Deref, Modes, Scalar, Type};
use tepui_core::{Class, Def, Inst, Op, View, limits};

use super::Step;
use super::memory::{Memories, Pointer};
use super::subgroup::{Subgroup, lanes};

impl Subgroup<'_> {
    pub fn describe(&self, deref: Def) -> Deref {
        self.program.shader.derefs.of(&self.code, deref)
    }

    /// A system value's address names the value, as a buffer's names the resource.
    pub fn variable_address(&self, deref: Inst, memories: &Memories) -> u64 {
        let shader::Step::Var(var) = self.describe(deref.def()).step else { return Pointer::NOWHERE };
        let Some(variable) = self.program.shader.variables.get(var) else { return Pointer::NOWHERE };
        match (variable.binding, variable.system_value) {
            (Some(binding), _) => memories.resource(binding) << 32,
            (_, Some(value)) => (value as u64) << 32,
            _ => self.program.layout.offsets.get(&var).map_or(0, |&offset| offset.into()),
        }
    }

    pub fn deref(&mut self, inst: Inst) {
        let (code, layout, types) = (self.code, &self.program.layout, self.program.shader.types);
        let (Deref { step, modes, ty, .. }, parent) = (self.describe(inst.def()), code.operand(inst, 0));
        if let shader::Step::Cast { .. } = step {
            if code.op(parent).is(Class::DEREF) {
                let from = self.describe(parent).modes;
                return self.define_all(inst, |this, _, lane| {
                    this.pointer(from, this.get(parent, 0, lane), lane).value(modes)
                });
            }
            let is_pair = code.shape(parent).components == 2;
            return self.define_all(inst, |this, _, lane| match is_pair {
                true => this.get(parent, 0, lane) << 32 | this.get(parent, 1, lane),
                false => this.get(parent, 0, lane),
            });
        }
        let outer = self.describe(parent).ty;
        let descriptors = self.descriptors_in(inst.def());
        let length = layout.length(types, outer).filter(|_| !modes.intersects(Modes::BUFFER | Modes::GLOBAL));
        self.define_all(inst, |this, _, lane| {
            let pointer = this.pointer(modes, this.get(parent, 0, lane), lane);
            let index =
                code.operands(inst).get(1).map(|&index| eval::sign_extend(this.get(index, 0, lane), code.bits(index)));
            let index = index.unwrap_or(0) as u64;
            let bytes = match step {
                shader::Step::Member(index) => layout.member_offset(outer, index).into(),
                shader::Step::PtrAsArray { stride: 0 } => index.wrapping_mul(layout.size(ty).into()),
                shader::Step::PtrAsArray { stride } => index.wrapping_mul(stride.into()),
                _ if let Some(count) = descriptors => {
                    return pointer.address.wrapping_add(index.wrapping_mul(count) << 32);
                }
                _ if length.is_some_and(|length| index >= length.into()) => return Pointer::NOWHERE,
                _ => index.wrapping_mul(layout.stride(types[outer]).into()),
            };
            pointer.plus(bytes).value(modes)
        });
    }

    /// How many descriptors a deref spans, if it indexes an array of them.
    fn descriptors_in(&self, deref: Def) -> Option<u64> {
        let (Deref { modes, mut ty, .. }, mut root) = (self.describe(deref), deref);
        while self.code.op(root) == Op::DerefArray {
            root = self.code.operand(root, 0);
        }
        let mut count = 1u64;
        while let Type::Array { element, length, .. } = self.program.shader.types[ty] {
            (count, ty) = (count.wrapping_mul(length.map_or(0, |n| self.program.layout.count(n)).into()), element);
        }
        (modes == Modes::IMAGE || modes.intersects(Modes::BUFFER) && self.code.op(root) == Op::DerefVar)
            .then_some(count)
    }

    pub fn access_deref(&mut self, inst: Inst, memories: &mut Memories) -> Step {
        let (code, deref) = (self.code, self.code.operand(inst, 0));
        let Deref { modes, ty, .. } = self.describe(deref);
        let stride = self.program.layout.stride(self.program.shader.types[ty]);
        match code.op(inst) {
            Op::LoadDeref if modes == Modes::SYSTEM_VALUE => self.define(inst, |this, component, lane| {
                let pointer = this.pointer(modes, this.get(deref, 0, lane), lane);
                this.load(pointer.plus(component as u64 * u64::from(stride)), code.bits(inst), memories)
            }),
            Op::LoadDeref | Op::StoreDeref | Op::AtomicDeref => lanes(self.active).try_for_each(|lane| {
                self.access(inst, 1, self.pointer(modes, self.get(deref, 0, lane), lane), Some(stride), memories)
            }),
            Op::LoadDerefBlock | Op::StoreDerefBlock => lanes(self.active).try_for_each(|lane| {
                let at = self.pointer(modes, self.get(deref, 0, lane), lane).plus(lane as u64 * u64::from(stride));
                self.access(inst, 1, at, Some(stride * self.width as u32), memories)
            }),
            Op::DerefModeIs => self.define(inst, |this, _, lane| {
                let found = this.pointer(modes, this.get(deref, 0, lane), lane).modes;
                let found = if Modes::LOCAL.contains(found) { Modes::LOCAL } else { found };
                Ok(found.intersects(code.attr(inst)).into())
            }),
            Op::CopyDeref => self.copy(inst, memories),
            Op::MemcpyDeref => lanes(self.active).try_for_each(|lane| {
                let side = |side: Def| self.pointer(self.describe(side).modes, self.get(side, 0, lane), lane);
                let [to, from] = code.args(inst).map(side);
                (0..self.scalar(inst, 2, lane)).try_for_each(|offset| {
                    let byte = memories.load(from.plus(offset), 8)?;
                    memories.store(to.plus(offset), 8, byte)
                })
            }),
            Op::DerefAddress => self.define(inst, |this, component, lane| {
                let is_resource = modes.intersects(Modes::BUFFER) && component == 0;
                Ok(this.get(deref, 0, lane) >> if is_resource { 32 } else { 0 } & eval::mask(code.bits(inst)))
            }),
            Op::ArrayLength => self.define(inst, |this, _, lane| {
                let address = this.get(deref, 0, lane);
                let bytes = (memories.buffer(address >> 32)?.len() as u64).saturating_sub(address & eval::mask(32));
                Ok(bytes / u64::from(stride.max(1)))
            }),
            _ => self.execute_in_stage(inst, memories),
        }
    }

    fn load(&self, pointer: Pointer, bits: u8, memories: &mut Memories) -> Step<u64> {
        match SystemValue::from_repr((pointer.address >> 32) as u8) {
            Some(value) if pointer.modes == Modes::SYSTEM_VALUE => {
                let component = pointer.address as u32 / u32::from(bits / 8).max(1);
                self.system_value(value, component as usize, bits, pointer.invocation % self.width)
            }
            _ => memories.load(pointer, bits),
        }
    }

    fn copy(&mut self, inst: Inst, memories: &mut Memories) -> Step {
        let sides: [Def; 2] = self.code.args(inst);
        let (written, read) = (self.scalars_behind(sides[0])?, self.scalars_behind(sides[1])?);
        for lane in lanes(self.active) {
            let [to, from] = sides.map(|side| self.pointer(self.describe(side).modes, self.get(side, 0, lane), lane));
            for (&(scalar, to_offset), &(_, from_offset)) in written.iter().zip(&read) {
                let value = self.load(from.plus(from_offset.into()), scalar.bits, memories)?;
                memories.store(to.plus(to_offset.into()), scalar.bits, value)?;
            }
        }
        Ok(())
    }

    /// The scalars that a side of a copy reaches, by offset from its address, for which each wildcard was index 0.
    fn scalars_behind(&self, mut deref: Def) -> Step<Vec<(Scalar, u32)>> {
        let (layout, types) = (&self.program.layout, self.program.shader.types);
        let within_limit =
            |count: usize| if count <= limits::MODULE_BYTES { Ok(()) } else { Err("it copies too much") };
        let mut scalars = Vec::new();
        within_limit(layout.size(self.describe(deref).ty) as usize)?;
        layout.scalars(types, self.describe(deref).ty, 0, &mut scalars);
        while self.code.op(deref).is(Class::DEREF) && !matches!(self.code.op(deref), Op::DerefVar | Op::DerefCast) {
            let parent = self.code.operand(deref, 0);
            if self.code.op(deref) == Op::DerefWildcard {
                let array = self.describe(parent).ty;
                let (length, stride) = (layout.length(types, array).unwrap_or(0), layout.stride(types[array]));
                within_limit(scalars.len().saturating_mul(length as usize))?;
                let starts = (0..length).map(|index| index.wrapping_mul(stride));
                let element =
                    |start: u32| scalars.iter().map(move |&(scalar, offset)| (scalar, start.wrapping_add(offset)));
                scalars = starts.flat_map(element).collect();
            }
            deref = parent;
        }
        Ok(scalars)
    }
}
