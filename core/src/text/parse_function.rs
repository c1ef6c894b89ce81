//! Parses a function. Rows are added as they are written, without the builder, so that nothing is simplified.

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Fields, Parsed};
use super::parse_shader::{Names, define, known_spec, look_up};
use crate::body::SourceLine;
use crate::op::{Attr, AttrKind, Barrier, Binding, ImageAccess, Memory, Reduction, SystemValueRead};
use crate::shader::{Deref, IoSlots, Shader, Step};
use crate::{Body, Class, Def, Flags, Inst, Op, Shape, View, limits};

#[derive(Default)]
pub(super) struct FunctionParser<'a> {
    body: Body,
    values: FxHashMap<&'a str, Def>,
    labels: FxHashMap<&'a str, Inst>,
    /// Equal floating values share a row, as they do when they are built.
    floating: FxHashMap<(Op, Shape, u64, Vec<Def>), Def>,
    depth: usize,
}

impl<'a> FunctionParser<'a> {
    pub fn finish(self) -> Body {
        self.body
    }

    pub fn instruction(&mut self, line: &mut Cursor<'a>, shader: &mut Shader, names: &Names) -> Parsed {
        let label = line.eat("^").then(|| line.word("a name")).transpose()?;
        let value = (label.is_none() && line.eat("%")).then(|| line.word("a name")).transpose()?;
        let shape = (value.is_some() && line.eat(":")).then(|| line.shape()).transpose()?;
        line.expect(if label.or(value).is_some() { "=" } else { "" })?;
        let name = line.word("an op")?;
        let op = Op::from_name(name).filter(|op| !op.is(Class::FLOATING));
        let op = op.ok_or_else(|| format!("there is no instruction `{name}`"))?;
        let shape = match (op.info().has_result, value, shape) {
            (false, None, _) => Shape::VOID,
            (false, Some(_), _) => return Err(format!("`{name}` has no result")),
            (true, _, Some(shape)) => shape,
            (true, Some(_), None) if op.is(Class::DEREF) => Shape::B32,
            (true, ..) => return Err(format!("`{name}` needs `%name: shape =` before it")),
        };

        let mut operands = Vec::new();
        while starts_operand(line) {
            operands.push(self.operand(line, shader, names)?);
            if !line.eat(",") {
                break;
            }
        }
        if operands.len() < op.info().operands.len() {
            return Err(format!("`{name}` needs these operands: {}", op.info().operands.join(", ")));
        }
        let mut fields = line.fields()?;
        let attr = self.immediate(op, &operands, &mut fields, shader, names)?;
        let line = SourceLine { file: fields.or_default("file")?, line: fields.or_default("line")? };
        self.body.set_line(line);
        let inst = self.body.add_row(op, shape, &operands, attr, fields.words());
        self.body.order.insts.push(inst);
        fields.finish()?;

        match op {
            Op::Block | Op::If | Op::Loop => self.depth += 1,
            Op::EndBlock | Op::EndIf | Op::EndLoop => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        if self.depth > limits::NESTING {
            return Err(format!("control flow is nested over {} deep", limits::NESTING));
        }
        value.map_or(Ok(()), |name| define(&mut self.values, '%', name, inst.def()))?;
        label.map_or(Ok(()), |name| define(&mut self.labels, '^', name, inst))
    }

    fn operand(&mut self, line: &mut Cursor, shader: &mut Shader, names: &Names) -> Parsed<Def> {
        if line.eat("%") {
            look_up(&self.values, '%', line)
        } else if line.eat("@") {
            let var = look_up(&names.variables, '@', line)?;
            let variable = &shader.variables[var];
            let deref =
                Deref { step: Step::Var(var), ty: variable.ty, modes: variable.mode, access: variable.deref_access() };
            Ok(self.floating(Op::DerefVar, Shape::B32, shader.derefs.table.intern(deref), Vec::new()))
        } else if line.at("$") {
            let spec = known_spec(line, &shader.specs.0)?;
            Ok(self.floating(Op::Spec, Shape::scalar(shader.specs.0[spec.index()].bits()), spec, Vec::new()))
        } else if line.eat("(") {
            let scalars = line.list(")", |line| self.literal(line))?;
            if !(2..=limits::COMPONENTS).contains(&scalars.len()) {
                return Err(format!("a vector has 2 to {} components", limits::COMPONENTS));
            }
            Ok(self.floating(Op::ConstVec, Shape::new(self.body.bits(scalars[0]), scalars.len() as u8), (), scalars))
        } else {
            self.literal(line)
        }
    }

    fn literal(&mut self, line: &mut Cursor) -> Parsed<Def> {
        if line.eat("undef") {
            let shape = if line.eat(":") { line.shape()? } else { Shape::B32 };
            return Ok(self.floating(Op::Undef, shape, (), Vec::new()));
        }
        let (bits, value) = line.constant()?;
        Ok(self.floating(Op::Const, Shape::scalar(bits), value, Vec::new()))
    }

    fn floating(&mut self, op: Op, shape: Shape, attr: impl Attr, operands: Vec<Def>) -> Def {
        *self.floating.entry((op, shape, attr.pack(), operands)).or_insert_with_key(|(_, _, attr, operands)| {
            self.body.add_row(op, shape, operands, *attr, Flags::empty()).def()
        })
    }

    fn immediate(
        &self,
        op: Op,
        operands: &[Def],
        fields: &mut Fields,
        shader: &mut Shader,
        names: &Names,
    ) -> Parsed<u64> {
        if op.is(crate::Class::VERBATIM) {
            return Err(format!("`{}` needs the SPIR-V module that it was read from", op.name()));
        }
        Ok(match op.info().attr {
            AttrKind::None | AttrKind::Bits | AttrKind::Spec => 0,
            AttrKind::Index => fields.required::<u32>("index")?.pack(),
            AttrKind::Target => {
                let read = |value: &mut Cursor| value.expect("^").and_then(|()| look_up(&self.labels, '^', value));
                fields.required_with("target", read)?.pack()
            }
            AttrKind::Function => {
                let name: String = fields.required("function")?;
                names.functions.get(name.as_str()).ok_or_else(|| format!("there is no function `{name}`"))?.pack()
            }
            AttrKind::Deref => {
                let mut deref = self.deref(op, operands[0], fields, shader, names)?;
                deref.access |= fields.union("access")?;
                shader.derefs.table.intern(deref).pack()
            }
            AttrKind::Io => (shader.io.0)
                .intern(IoSlots {
                    base: fields.required("base")?,
                    location: fields.required("location")?,
                    count: fields.required("slots")?,
                    component: fields.or_default("component")?,
                    blend_index: fields.or_default("blend_index")?,
                    per_view: fields.has("per_view"),
                    interpolation: fields.or_default("interpolation")?,
                    sampling: fields.or_default("sampling")?,
                    kind: fields.or_default("kind")?,
                    extension: fields.or_default("extension")?,
                })
                .pack(),
            AttrKind::Memory => {
                let align = Some(fields.optional("align")?.unwrap_or(1u32)).filter(|align| align.is_power_of_two());
                let align_log2 = align.ok_or("`align` is no power of two")?.ilog2() as u8;
                Memory { align_log2, align_offset: fields.or_default("align_offset")?, atomic: fields.optional("op")? }
                    .pack()
            }
            AttrKind::Image => ImageAccess { image: fields.image()?, atomic: fields.optional("op")? }.pack(),
            AttrKind::Tex => fields.tex()?.pack(),
            AttrKind::Ray => fields.ray_read()?.pack(),
            AttrKind::Cooperative => fields.cooperative()?.pack(),
            AttrKind::String => fields.required::<u32>("format")?.pack(),
            AttrKind::Modes => fields.union::<crate::shader::Modes>("modes")?.pack(),
            AttrKind::Binding => {
                Binding { set: fields.or_default("set")?, binding: fields.required("binding")? }.pack()
            }
            AttrKind::Barrier => Barrier {
                execution: fields.or_default("execution")?,
                memory: fields.or_default("memory")?,
                semantics: fields.union("semantics")?,
                modes: fields.union("modes")?,
            }
            .pack(),
            AttrKind::SystemValue => SystemValueRead {
                value: fields.required("value")?,
                component: fields.or_default("component")?,
                largest: fields.optional("largest")?.unwrap_or(u32::MAX),
            }
            .pack(),
            AttrKind::Reduction => {
                let name: String = fields.required("op")?;
                let op = Op::from_name(&name).ok_or_else(|| format!("there is no op `{name}`"))?;
                Reduction { op, cluster: fields.or_default("cluster")? }.pack()
            }
        })
    }

    /// What a step leads to follows from its parent.
    fn deref(&self, op: Op, parent: Def, fields: &mut Fields, shader: &mut Shader, names: &Names) -> Parsed<Deref> {
        if op == Op::DerefCast {
            let (step, modes) = (Step::Cast { align: fields.or_default("align")? }, fields.union("modes")?);
            let ty = fields.required_with("type", |value| names.ty(value, shader))?;
            return Ok(Deref { step, ty, modes, access: Flags::empty() });
        }
        if !self.body.op(parent).is(Class::DEREF) {
            return Err("its parent is not a deref".to_owned());
        }
        let outer = shader.derefs.of(&self.body, parent);
        Ok(match op {
            Op::DerefPtrAsArray => Deref { step: Step::PtrAsArray { stride: fields.required("stride")? }, ..outer },
            Op::DerefStruct => {
                let index = fields.required("member")?;
                let member = shader.types.members(outer.ty).get(index as usize);
                let member = member.ok_or_else(|| format!("its parent has no member {index}"))?;
                Deref { step: Step::Member(index), ty: member.ty, access: outer.access | member.access, ..outer }
            }
            _ => {
                let ty = shader.types.element(outer.ty).ok_or("its parent has no elements")?;
                Deref { step: Step::Element, ty, ..outer }
            }
        })
    }
}

fn starts_operand(line: &Cursor) -> bool {
    matches!(line.peek_word(), "undef" | "true" | "false")
        || line.0.trim_start().starts_with(|c: char| c.is_ascii_digit() || "%@$(-".contains(c))
}
