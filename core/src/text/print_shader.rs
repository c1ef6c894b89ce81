//! Prints a shader's declarations.

use std::cell::RefCell;
use std::fmt::{self, Display, Formatter, from_fn};

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::print_function::FunctionPrinter;
use super::spelling::{choice, constant, field, list, words};
use crate::shader::{Count, Initializer, ShaderView, SpecExpr, Type, Var, Variable};
use crate::{FunctionId, TypeId};

/// The text form of a shader. Numbers follow program order, so they do not depend on how the tables were filled.
pub fn print(shader: &ShaderView) -> String {
    let printer = Printer::new(shader);
    // These come first because they find the structs that need declaring.
    let rest = from_fn(|f| printer.variables_and_code(f)).to_string();
    format!("{}{rest}", from_fn(|f| printer.preamble(f)))
}

pub(super) struct Printer<'a> {
    pub(super) shader: &'a ShaderView<'a>,
    /// A variable's own name if that is plain and unique, or else its position.
    labels: FxHashMap<Var, String>,
    /// Structs within structs, inner ones first. Spelling them out at each use could take exponential space.
    declared: RefCell<IndexSet<TypeId>>,
}

impl<'a> Printer<'a> {
    fn new(shader: &'a ShaderView) -> Printer<'a> {
        let variables = shader.variables;
        let mut uses = FxHashMap::<&str, usize>::default();
        variables.iter().for_each(|(var, _)| *uses.entry(variables.name(var)).or_default() += 1);
        let labels = variables.iter().enumerate().map(|(position, (var, _))| {
            let name = variables.name(var);
            let plain = name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            (var, if plain && uses[name] == 1 { name.to_owned() } else { position.to_string() })
        });
        Printer { shader, labels: labels.collect(), declared: RefCell::default() }
    }

    pub(super) fn label(&self, var: Var) -> &str {
        self.labels.get(&var).map_or("?", String::as_str)
    }

    pub(super) fn ty(&self, ty: TypeId) -> impl Display {
        from_fn(move |f| self.write_type(f, ty, false))
    }

    fn write_type(&self, f: &mut Formatter, ty: TypeId, within_struct: bool) -> fmt::Result {
        match self.shader.types[ty] {
            Type::Scalar(scalar) => write!(f, "{scalar}"),
            Type::Vector { scalar, components, stride: 0 } => write!(f, "{scalar}x{components}"),
            Type::Vector { scalar, components, stride } => write!(f, "<{scalar}x{components} stride={stride}>"),
            Type::Matrix { scalar, columns, rows, stride, row_major } => {
                write!(f, "<{scalar}x{rows}; {columns}")?;
                field(f, "stride", stride)?;
                f.write_str(if row_major { " row_major>" } else { ">" })
            }
            Type::Array { element, length, stride } => {
                f.write_str("[")?;
                self.write_type(f, element, within_struct)?;
                length.iter().try_for_each(|length| write!(f, "; {length}"))?;
                field(f, "stride", stride)?;
                f.write_str("]")
            }
            Type::Image(image) => write!(f, "image({image})"),
            Type::Opaque(opaque) => opaque.fmt(f),
            Type::Struct { .. } if within_struct => write!(f, "#{}", self.declare(ty)),
            Type::Struct { .. } => {
                let members = self.shader.types.members(ty).iter().map(|member| {
                    from_fn(move |f| {
                        self.write_type(f, member.ty, true)?;
                        member.offset.iter().try_for_each(|offset| write!(f, " offset={offset}"))?;
                        write!(f, "{}", words(member.access))
                    })
                });
                f.write_str("{")?;
                list(f, members)?;
                f.write_str("}")
            }
        }
    }

    fn declare(&self, ty: TypeId) -> usize {
        if let Some(number) = self.declared.borrow().get_index_of(&ty) {
            return number;
        }
        // Spelling it out declares the structs within it.
        self.ty(ty).to_string();
        self.declared.borrow_mut().insert_full(ty).0
    }

    fn preamble(&self, f: &mut Formatter) -> fmt::Result {
        let ShaderView { info, float_controls, sizes, specs, .. } = self.shader;
        write!(f, "shader {}", <&str>::from(info.stage))?;
        if !info.entry_name.is_empty() {
            write!(f, " entry={:?}", info.entry_name)?;
        }
        if let [x, y, z] = info.workgroup_size
            && [x, y, z] != [Count::default(); 3]
        {
            write!(f, " workgroup=({x}, {y}, {z})")?;
        }
        choice(f, "input", info.execution.input)?;
        choice(f, "output", info.execution.output)?;
        field(f, "vertices", info.execution.vertices)?;
        field(f, "primitives", info.execution.primitives)?;
        field(f, "invocations", info.execution.invocations)?;
        write!(f, "{}", words(info.execution.flags))?;
        if !info.baked.is_empty() {
            write!(f, " baked={}", super::spelling::union(info.baked))?;
        }
        field(f, "subgroup", info.subgroup_size)?;
        field(f, "keep_denormals", float_controls.keep_denormals)?;
        field(f, "flush_denormals", float_controls.flush_denormals)?;
        field(f, "round_towards_zero", float_controls.round_towards_zero)?;
        field(f, "shared", sizes.shared)?;
        field(f, "scratch", sizes.scratch)?;
        field(f, "push_constants", sizes.push_constants)?;
        field(f, "task_payload", sizes.task_payload)?;
        writeln!(f, "{}", if info.robust { " robust" } else { "" })?;
        info.strings.iter().enumerate().try_for_each(|(number, string)| writeln!(f, "string {number} = {string:?}"))?;
        super::usage::print(f, self.shader.usage)?;
        for (number, spec) in specs.0.iter().enumerate() {
            write!(f, "spec ${number} = ")?;
            match *spec {
                SpecExpr::Input { id, bits, default } => {
                    write!(f, "input {}, id={id}", constant(default, bits, false))?
                }
                SpecExpr::Literal { bits, value } => write!(f, "literal {}", constant(value, bits, false))?,
                SpecExpr::Alu { op, ref operands, .. } => {
                    write!(f, "{} ", op.name())?;
                    list(f, operands.iter().map(|&operand| Count::Spec(operand)))?;
                }
            }
            writeln!(f)?;
        }
        let declared = self.declared.borrow().clone();
        declared.iter().enumerate().try_for_each(|(number, &ty)| writeln!(f, "type #{number} = {}", self.ty(ty)))
    }

    fn variables_and_code(&self, f: &mut Formatter) -> fmt::Result {
        for (var, variable) in self.shader.variables.iter() {
            self.variable(f, var, variable)?;
        }
        for range in &self.shader.info.descriptors {
            let crate::shader::DescriptorRange { set, binding, table, offset, stride, count } = range;
            write!(f, "descriptors set={set} binding={binding} table={table} offset={offset} stride={stride}")?;
            count.iter().try_for_each(|count| write!(f, " count={count}"))?;
            writeln!(f)?;
        }
        for line in self.shader.constant_data.0.chunks(16) {
            f.write_str("data")?;
            line.iter().try_for_each(|byte| write!(f, " {byte:02x}"))?;
            writeln!(f)?;
        }
        for (function, code) in self.shader.functions.iter().enumerate() {
            FunctionPrinter::new(self, code).write(f, FunctionId::from(function))?;
        }
        Ok(())
    }

    fn variable(&self, f: &mut Formatter, var: Var, variable: &Variable) -> fmt::Result {
        let (label, name) = (self.label(var), self.shader.variables.name(var));
        write!(f, "var @{label}:{} {}", words(variable.mode), self.ty(variable.ty))?;
        if !name.is_empty() && label.starts_with(|c: char| c.is_ascii_digit()) {
            write!(f, " name={name:?}")?;
        }
        variable.binding.iter().try_for_each(|at| write!(f, " set={} binding={}", at.set, at.binding))?;
        if let Some(io) = variable.io {
            write!(f, " location={}", io.location)?;
            field(f, "component", io.component)?;
            field(f, "blend_index", io.blend_index)?;
            choice(f, "interpolation", io.interpolation)?;
        }
        variable.attachment.iter().try_for_each(|index| write!(f, " attachment={index}"))?;
        variable.system_value.iter().try_for_each(|value| write!(f, " value={}", <&str>::from(value)))?;
        variable.offset.iter().try_for_each(|offset| write!(f, " offset={offset}"))?;
        write!(f, "{}{}", words(variable.access), words(variable.flags))?;
        match variable.initializer {
            Initializer::None => {}
            Initializer::Zero => f.write_str(" zeroed")?,
            Initializer::Scalars { first, count } => {
                let scalars = self.shader.variables.scalars.iter().skip(first as usize).take(count as usize);
                f.write_str(" scalars=(")?;
                list(f, scalars.map(|&bits| if bits < 0x1_0000 { bits.to_string() } else { format!("{bits:#x}") }))?;
                f.write_str(")")?;
            }
        }
        writeln!(f)
    }
}
