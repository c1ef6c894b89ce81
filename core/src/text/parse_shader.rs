//! Parses a shader's declarations.

use bevy_ecs::prelude::*;
use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Parsed, member, unquote, unsigned};
use super::parse_function::FunctionParser;
use crate::op::Binding;
use crate::shader::{
    Count, Execution, FloatControls, Info, Initializer, Io, Member, MemorySizes, Shader, ShaderView, SpecExpr, Type,
    Var, Variable,
};
use crate::validate::first_violation;
use crate::{Body, FunctionId, Op, Result, SpecId, TypeId, invalid, limits};

/// Replaces the shader that [`Shader::spawn`] made by the one that `text` spells, exactly as it is written, and
/// validates it. An error names the line.
pub fn parse(text: &str, world: &mut World, shader: Entity) -> Result<()> {
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with(';'));
    let mut parser = Parser::default();
    for (_, line) in lines.clone() {
        if let Some(rest) = line.strip_prefix("fn ") {
            let next = parser.names.functions.len().into();
            parser.names.functions.entry(Cursor(rest).peek_word()).or_insert(next);
        }
    }
    let mut last = 1;
    for (number, line) in lines {
        last = number;
        parser.line(number, &mut Cursor(line)).map_err(|cause| invalid!("line {number}: {cause}"))?;
    }
    if parser.open.is_some() || parser.bodies.is_empty() {
        return Err(invalid!("line {last}: the text ends before a function does"));
    }

    let Parser { shader: parsed, bodies, function_lines, variable_lines, .. } = parser;
    parsed.replace(world, shader, bodies);
    first_violation(&ShaderView::new(world, shader)).map_err(|violation| {
        let lines = violation.function.map_or(&variable_lines, |function| &function_lines[function.index()]);
        let line = violation.position.and_then(|position| lines.get(position)).or(lines.last());
        invalid!("line {}: {}", line.unwrap_or(&last), violation.cause)
    })
}

#[derive(Default)]
struct Parser<'a> {
    shader: Shader,
    has_header: bool,
    names: Names<'a>,
    open: Option<FunctionParser<'a>>,
    bodies: Vec<Body>,
    /// The line of each instruction of each function, and that of its closing brace.
    function_lines: Vec<Vec<usize>>,
    variable_lines: Vec<usize>,
}

/// What has been declared outside functions.
#[derive(Default)]
pub(super) struct Names<'a> {
    pub variables: FxHashMap<&'a str, Var>,
    pub functions: FxHashMap<&'a str, FunctionId>,
    /// With the depth of each.
    types: FxHashMap<&'a str, (TypeId, usize)>,
}

impl<'a> Parser<'a> {
    fn line(&mut self, number: usize, line: &mut Cursor<'a>) -> Parsed {
        if let Some(function) = &mut self.open {
            self.function_lines[self.bodies.len()].push(number);
            if line.eat("}") {
                self.bodies.extend(self.open.take().map(FunctionParser::finish));
            } else {
                function.instruction(line, &mut self.shader, &self.names)?;
            }
            return line.end();
        }
        match line.word("a declaration")? {
            "shader" if !self.has_header => self.header(line)?,
            _ if !self.has_header => return Err("the text must start with `shader`".to_owned()),
            "uses" => self.shader.usage = super::usage::parse(line)?,
            "spec" => self.spec(line)?,
            "type" => {
                line.expect("#")?;
                let name = line.word("a name")?;
                line.expect("=")?;
                let ty = self.names.nested_type(line, &mut self.shader, 0)?;
                define(&mut self.names.types, '#', name, ty)?;
            }
            "var" => {
                self.variable_lines.push(number);
                self.variable(line)?;
            }
            "string" => {
                line.expect(&self.shader.info.strings.len().to_string())?;
                line.expect("=")?;
                let string = unquote(std::mem::take(&mut line.0).trim()).ok_or("expected a string")?;
                self.shader.info.strings.push(string);
            }
            "descriptors" => {
                let mut fields = line.fields()?;
                self.shader.info.descriptors.push(crate::shader::DescriptorRange {
                    set: fields.required("set")?,
                    binding: fields.required("binding")?,
                    table: fields.required("table")?,
                    offset: fields.required("offset")?,
                    stride: fields.required("stride")?,
                    count: fields.optional("count")?,
                });
                fields.finish()?;
            }
            "data" => {
                while let Ok(byte) = line.word("a byte") {
                    let value = u8::from_str_radix(byte, 16).map_err(|_| format!("`{byte}` is no byte"))?;
                    self.shader.constant_data.0.push(value);
                }
            }
            "fn" => {
                let name = line.word("a name")?;
                if self.names.functions.get(name) != Some(&self.bodies.len().into()) {
                    return Err(format!("function `{name}` is defined twice"));
                }
                line.expect("{")?;
                self.open = Some(FunctionParser::default());
                self.function_lines.push(Vec::new());
            }
            other => return Err(format!("expected a declaration, found `{other}`")),
        }
        line.end()
    }

    fn header(&mut self, line: &mut Cursor) -> Parsed {
        self.has_header = true;
        let stage = line.parse("a stage")?;
        let mut fields = line.fields()?;
        let workgroup_size = fields.with("workgroup", |value| {
            value.expect("(")?;
            value.list(")", count)?.try_into().map_err(|_| "expected three sizes".to_owned())
        })?;
        self.shader.info = Info {
            stage,
            entry_name: fields.string("entry")?.unwrap_or_default(),
            execution: Execution {
                flags: fields.words(),
                input: fields.or_default("input")?,
                output: fields.or_default("output")?,
                vertices: fields.or_default("vertices")?,
                primitives: fields.or_default("primitives")?,
                invocations: fields.or_default("invocations")?,
            },
            baked: fields.union("baked")?,
            workgroup_size: workgroup_size.unwrap_or_default(),
            subgroup_size: fields.or_default("subgroup")?,
            robust: fields.has("robust"),
            strings: Vec::new(),
            descriptors: Vec::new(),
        };
        self.shader.float_controls = FloatControls {
            keep_denormals: fields.or_default("keep_denormals")?,
            flush_denormals: fields.or_default("flush_denormals")?,
            round_towards_zero: fields.or_default("round_towards_zero")?,
        };
        self.shader.sizes = MemorySizes {
            shared: fields.or_default("shared")?,
            scratch: fields.or_default("scratch")?,
            push_constants: fields.or_default("push_constants")?,
            task_payload: fields.or_default("task_payload")?,
        };
        fields.finish()
    }

    fn spec(&mut self, line: &mut Cursor) -> Parsed {
        let specs = &mut self.shader.specs.0;
        line.expect(&format!("${}", specs.len()))?;
        line.expect("=")?;
        let spec = match line.word("an op")? {
            "input" => {
                let (bits, default) = line.constant()?;
                line.expect(",")?;
                line.expect("id=")?;
                SpecExpr::Input { id: line.parse("an id")?, bits, default }
            }
            "literal" => line.constant().map(|(bits, value)| SpecExpr::Literal { bits, value })?,
            name => {
                let op = Op::from_name(name).filter(|op| op.info().alu.is_some());
                let op = op.ok_or_else(|| format!("there is no ALU op `{name}`"))?;
                let mut operands = arrayvec::ArrayVec::<SpecId, 3>::new();
                for position in 0..op.alu().operands.len() {
                    line.expect(if position == 0 { "" } else { "," })?;
                    operands.push(known_spec(line, specs)?);
                }
                let bits = op.alu().result.bits().unwrap_or(specs[operands[op.alu().sizing_operand].index()].bits());
                SpecExpr::Alu { op, bits, operands }
            }
        };
        specs.push(spec);
        Ok(())
    }

    fn variable(&mut self, line: &mut Cursor<'a>) -> Parsed {
        line.expect("@")?;
        let label = line.word("a name")?;
        line.expect(":")?;
        let mode = member(line.word("a mode")?)?;
        let mut variable = Variable::new(self.names.ty(line, &mut self.shader)?, mode);
        let (mut fields, variables) = (line.fields()?, &mut self.shader.variables);
        if let Some(binding) = fields.optional("binding")? {
            variable.binding = Some(Binding { set: fields.or_default("set")?, binding });
        }
        if let Some(location) = fields.optional("location")? {
            variable.io = Some(Io {
                location,
                component: fields.or_default("component")?,
                blend_index: fields.or_default("blend_index")?,
                interpolation: fields.or_default("interpolation")?,
            });
        }
        (variable.system_value, variable.offset) = (fields.optional("value")?, fields.optional("offset")?);
        variable.attachment = fields.optional("attachment")?;
        (variable.access, variable.flags) = (fields.words(), fields.words());
        let scalars = fields.with("scalars", |value| {
            value.expect("(")?;
            value.list(")", |item| unsigned(item.word("bits")?).ok_or_else(|| "expected unsigned numbers".to_owned()))
        })?;
        if let Some(scalars) = scalars {
            variable.initializer =
                Initializer::Scalars { first: variables.scalars.len() as u32, count: scalars.len() as u32 };
            variables.scalars.extend(scalars);
        } else if fields.has("zeroed") {
            variable.initializer = Initializer::Zero;
        }
        let var = variables.add(variable);
        let own_name = if label.starts_with(|c: char| c.is_ascii_digit()) { "" } else { label };
        variables.set_name(var, fields.string("name")?.as_deref().unwrap_or(own_name));
        define(&mut self.names.variables, '@', label, var)?;
        fields.finish()
    }
}

impl Names<'_> {
    pub fn ty(&self, line: &mut Cursor, shader: &mut Shader) -> Parsed<TypeId> {
        self.nested_type(line, shader, 0).map(|(ty, _)| ty)
    }

    /// A type that is `outer` levels inside another, and its own depth.
    fn nested_type(&self, line: &mut Cursor, shader: &mut Shader, outer: usize) -> Parsed<(TypeId, usize)> {
        let within_limit = |depth: usize| match outer + depth <= limits::TYPE_NESTING {
            true => Ok(depth),
            false => Err(format!("a type is nested over {} deep", limits::TYPE_NESTING)),
        };
        let mut depth = within_limit(0)?;
        let ty = if line.eat("#") {
            let (ty, depth) = look_up(&self.types, '#', line)?;
            return Ok((ty, within_limit(depth)?));
        } else if line.eat("{") {
            let members = line.list("}", |line| {
                let (ty, inner) = self.nested_type(line, shader, outer + 1)?;
                depth = depth.max(inner + 1);
                let mut fields = line.fields()?;
                let member = Member { ty, offset: fields.optional("offset")?, access: fields.words() };
                fields.finish().map(|()| member)
            })?;
            return Ok((shader.types.structure(&members), depth));
        } else if line.eat("[") {
            let (element, inner) = self.nested_type(line, shader, outer + 1)?;
            depth = inner + 1;
            let length = line.eat(";").then(|| count(line)).transpose()?;
            let mut fields = line.fields()?;
            let stride = fields.or_default("stride")?;
            fields.finish().and_then(|()| line.expect("]"))?;
            Type::Array { element, length, stride }
        } else if line.eat("image(") {
            let mut fields = line.fields()?;
            let image = fields.image()?;
            fields.finish().and_then(|()| line.expect(")"))?;
            Type::Image(image)
        } else if let Some(opaque) = line.opaque()? {
            Type::Opaque(opaque)
        } else if line.eat("<") {
            let (scalar, rows) = line.vector()?;
            let columns = line.eat(";").then(|| line.parse("a number of columns")).transpose()?;
            let mut fields = line.fields()?;
            let stride = fields.or_default("stride")?;
            let ty = match columns {
                Some(columns) => Type::Matrix { scalar, columns, rows, stride, row_major: fields.has("row_major") },
                None if rows < 2 => return Err("a column has at least two components".to_owned()),
                None => Type::Vector { scalar, components: rows, stride },
            };
            fields.finish().and_then(|()| line.expect(">"))?;
            ty
        } else {
            let (scalar, components) = line.vector()?;
            return Ok((shader.types.vector(scalar, components), 0));
        };
        Ok((shader.types.intern(ty), depth))
    }
}

fn count(line: &mut Cursor) -> Parsed<Count> {
    Ok(if line.eat("$") { Count::Spec(SpecId(line.parse("a number")?)) } else { Count::Known(line.parse("a count")?) })
}

pub(super) fn known_spec(line: &mut Cursor, specs: &[SpecExpr]) -> Parsed<SpecId> {
    line.expect("$")?;
    let spec = SpecId(line.parse("a number")?);
    if spec.index() < specs.len() { Ok(spec) } else { Err(format!("`${}` is not defined yet", spec.0)) }
}

pub(super) fn define<'a, T>(names: &mut FxHashMap<&'a str, T>, sigil: char, name: &'a str, value: T) -> Parsed {
    names.insert(name, value).map_or(Ok(()), |_| Err(format!("`{sigil}{name}` is defined twice")))
}

/// Reads a name, whose sigil has been read.
pub(super) fn look_up<T: Copy>(names: &FxHashMap<&str, T>, sigil: char, line: &mut Cursor) -> Parsed<T> {
    let name = line.word("a name")?;
    names.get(name).copied().ok_or_else(|| format!("`{sigil}{name}` is not defined yet"))
}
