//! Reads the functions that the entry point can reach.

mod blocks;
mod control;
mod switch;

use bevy_ecs::prelude::*;
pub use blocks::{Block, Function};
pub use control::Open;
use rspirv::spirv::Op as Spv;
pub use switch::Cases;
use tepui_core::shader::verbatim::Verbatim;
use tepui_core::shader::{Info, Modes, Opaque, Type, Variable, VariableFlags};
use tepui_core::{Flags, FunctionId, Op, Progress, Rewriter, Shape};

use crate::Source;
use crate::error::Result;
use crate::instruction::{Id, Instruction};
use crate::module::{Kind, Module, Ty, TypeKind};
use crate::reader::{Reader, Returns, Scratch, ShaderTables};

/// Builds the entry point, then each function that live code calls.
pub fn read_functions(
    source: Res<Source>,
    mut module: ResMut<Module>,
    mut tables: Single<ShaderTables>,
    mut info: Single<&mut Info>,
    mut rewriter: Rewriter,
    mut kept: ResMut<Verbatim>,
    mut scratch: Local<Scratch>,
) -> Progress {
    if source.is_read {
        return Ok(false);
    }
    if !std::mem::take(&mut module.is_declared) {
        return Err(tepui_core::invalid!("`read_functions` runs once, after `read_declarations`"));
    }
    rewriter.functions_mut().resize(module.functions.len(), |_| unreachable!("the declarations made the entities"));
    let entry_point = module.entry(module.entry_point).data;
    module.functions[entry_point as usize].id = Some(FunctionId::ENTRY);
    scratch.reached.clear();
    scratch.reached.push(entry_point);
    let mut built = 0;
    while let Some(&place) = scratch.reached.get(built) {
        module.owner += 1;
        let function = module.functions[place as usize];
        rewriter.build(built.into(), |b, _| {
            Reader::new(b, &mut module, &mut tables, &mut scratch, source.words()).run(|r| r.read_function(function))
        })?;
        built += 1;
    }
    rewriter.functions_mut().truncate(built);
    let strings = module.strings.iter().filter_map(|&position| Instruction::at(source.words(), position as usize).ok());
    info.strings.extend(strings.map(|string| string.text(2)));
    if module.is_verbatim {
        let Module { kept: read, strings, functions, .. } = &mut *module;
        read.strings.extend(strings.iter().map(|&position| source.words()[position as usize + 1]));
        read.function = Instruction::at(source.words(), functions[entry_point as usize].position)
            .and_then(Instruction::operands)
            .map_err(|error| *error)?;
        std::mem::swap(read, &mut kept);
    }
    Ok(true)
}

impl Reader<'_> {
    fn read_function(&mut self, function: Function) -> Result {
        let i = self.fetch(function.position)?;
        let ty = self.m.ty(i.word(1)?)?;
        let Some(first_block) = function.first_block else { unsupported!("a function that is defined elsewhere") };
        self.b.float_flags = self.m.float_flags;
        let mut params = 0;
        let mut result = None;
        if self.holds_images(ty) {
            unsupported!("a function that returns an image");
        }
        if self.m[ty].leaves > 0 {
            let (pointer, of_result) = (self.param(&mut params, Shape::B32), self.type_of_result(ty));
            result = Some(self.cast_to(pointer, of_result, Modes::FUNCTION, Flags::empty()));
        }
        let mut position = function.position + i.len();
        while let Some(parameter) = self.next_parameter(&mut position)? {
            self.read_parameter(parameter, &mut params)?;
        }
        if function.id == Some(FunctionId::ENTRY) {
            ensure!(params == 0, "the entry point has parameters or a result");
            for place in 0..self.m.initializers.len() {
                let (variable, value) = self.m.initializers[place];
                if self.m.is_verbatim {
                    self.store_local(variable, value, Flags::REORDERABLE)?
                } else {
                    self.store(variable, value, &[])?
                }
            }
        }
        self.returns = Some(Returns { label: self.b.begin_block(), ty, result });
        ensure!(!self.m.blocks[first_block as usize].has_phis(), "the first block has phis");
        self.read_blocks(first_block)?;
        self.b.end_block(&[]);
        Ok(())
    }

    /// The type of the variable that a function's result comes back in. A handle stays whole.
    fn type_of_result(&mut self, ty: Ty) -> tepui_core::TypeId {
        if self.m.is_verbatim { self.types.of_shape(self.m[ty].shape) } else { self.m[ty].bare }
    }

    fn param(&mut self, count: &mut u32, shape: Shape) -> tepui_core::Def {
        *count += 1;
        self.b.emit(Op::Param, shape, &[], *count - 1, Flags::empty())
    }

    /// Steps over the `OpFunctionParameter` at or after `position`, and returns its type and its id.
    fn next_parameter(&self, position: &mut usize) -> Result<Option<(Ty, Id)>> {
        loop {
            let i = Instruction::at(self.words, *position)?;
            if i.is(Spv::Label) || i.is(Spv::FunctionEnd) {
                return Ok(None);
            }
            *position += i.len();
            if i.is(Spv::FunctionParameter) {
                return Ok(Some((self.m.ty(i.word(1)?)?, i.word(2)?)));
            }
        }
    }

    /// A physical pointer is a value like any other.
    fn is_passed_as_deref(&self, ty: Ty) -> bool {
        if self.m.is_verbatim {
            return self.is_local_pointer(ty);
        }
        matches!(self.m[ty].kind, TypeKind::Pointer { .. }) && self.m[ty].shape != Shape::B64
    }

    fn read_parameter(&mut self, (ty, id): (Ty, Id), params: &mut u32) -> Result {
        if self.is_passed_as_deref(ty) {
            let pointer = self.param(params, Shape::B32);
            // `Restrict` here says nothing about the memory outside this function.
            let deref = self.cast(pointer, ty, self.access_of(id) - Flags::RESTRICT)?;
            return self.m.define(id, Kind::Pointer, ty, 0, deref);
        }
        if self.holds_images(ty) {
            let pointer = self.param(params, Shape::B32);
            let deref = self.cast_to(pointer, self.m[ty].bare, Modes::IMAGE, self.access_of(id) - Flags::RESTRICT);
            if self.m[ty].kind != TypeKind::SampledImage {
                return self.define_image(id, ty, deref);
            }
            let (pointer, ty_of_sampler) =
                (self.param(params, Shape::B32), self.types.intern(Type::Opaque(Opaque::Sampler)));
            let sampler = self.cast_to(pointer, ty_of_sampler, Modes::IMAGE, Flags::empty());
            return self.m.define(id, Kind::Image, ty, sampler.index(), deref);
        }
        if self.is_passed_in_memory(ty) {
            let pointer = self.param(params, Shape::B32);
            let deref = self.cast_to(pointer, self.m[ty].bare, Modes::FUNCTION, Flags::empty());
            return self.m.define(id, Kind::Stored, ty, 0, deref);
        }
        let base = self.scratch.stack.len();
        self.for_each_leaf(ty, &mut |r, leaf| {
            let param = r.param(params, r.m[leaf].shape);
            r.scratch.stack.push(param);
        })?;
        self.define_from_stack(id, ty, base)
    }

    fn is_passed_in_memory(&self, ty: Ty) -> bool {
        self.m[ty].leaves > crate::ops::MOST_LEAVES
    }

    pub fn read_call(&mut self, i: Instruction) -> Result {
        let [ty, id, callee] = i.operands()?;
        let (ty, place) = (self.m.ty(ty)?, self.m.expect(callee, Kind::Function, "a function")?.data);
        let function = &mut self.m.functions[place as usize];
        let callee = *function.id.get_or_insert_with(|| {
            self.scratch.reached.push(place);
            FunctionId::from(self.scratch.reached.len() - 1)
        });
        ensure!(callee != FunctionId::ENTRY, "the entry point is called");
        let mut position = function.position;
        self.m.check_alike(ty, self.m.ty(Instruction::at(self.words, position)?.word(1)?)?)?;

        let base = self.scratch.stack.len();
        let result = (self.m[ty].leaves > 0).then(|| self.type_of_result(ty));
        let result = result.map(|ty| self.temporary(ty, VariableFlags::empty()));
        self.scratch.stack.extend(result);
        let mut arguments = i.rest(4).iter();
        while let Some((parameter, _)) = self.next_parameter(&mut position)? {
            let Some(&argument) = arguments.next() else { bail!("an argument is missing") };
            self.push_argument(argument, parameter)?;
        }
        ensure!(arguments.next().is_none(), "there are too many arguments");
        self.b.emit(Op::Call, Shape::VOID, &self.scratch.stack[base..], callee, Flags::empty());
        self.scratch.stack.truncate(base);
        match result {
            Some(result) => self.load_as(id, ty, result, Flags::empty()).and_then(|()| self.mark_non_uniform(id)),
            None => self.define_from_stack(id, ty, base),
        }
    }

    fn push_argument(&mut self, id: Id, parameter: Ty) -> Result {
        let deref = if self.is_passed_as_deref(parameter) {
            self.check_same_pointer(self.m.type_of(id)?, parameter)?;
            self.pointer(id)?
        } else if self.holds_images(parameter) {
            self.m.check_alike(self.m.type_of(id)?, parameter)?;
            let deref = self.descriptor(id)?;
            if self.m[parameter].kind == TypeKind::SampledImage {
                self.scratch.stack.push(deref);
                self.sampler(id)?
            } else {
                deref
            }
        } else if self.is_passed_in_memory(parameter) {
            let copy = self.temporary(self.m[parameter].bare, VariableFlags::empty());
            self.store_as(copy, parameter, id, Flags::empty())?;
            copy
        } else {
            return self.push_leaves(id, parameter);
        };
        self.scratch.stack.push(deref);
        Ok(())
    }

    pub fn read_local_variable(&mut self, i: Instruction) -> Result {
        let [ty, id, class] = i.operands()?;
        let ty = self.m.ty(ty)?;
        let (pointee, mode) = self.variable_type(ty, class)?;
        ensure!(mode == Modes::FUNCTION, "a variable in a function has another storage class");
        let mode = self.types.handle_mode(self.m[pointee].bare).unwrap_or(mode);
        if mode == Modes::IMAGE {
            return self.m.define(id, Kind::Holder, ty, 0, tepui_core::Def::NONE);
        }
        let var = self.add_named(id, Variable::new(self.m[pointee].bare, mode));
        let deref = self.derefs.var(self.b, self.variables, var);
        self.m.define(id, Kind::Pointer, ty, 0, deref)?;
        i.rest(4).first().map_or(Ok(()), |&value| self.store_as(deref, pointee, value, Flags::empty()))
    }
}
