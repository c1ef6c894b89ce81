//! Prints a function. Floating values are spelt out where they are used.

use std::fmt::{self, Display, Formatter, from_fn};

use super::print_shader::Printer;
use super::spelling::{choice, constant, field, list, union, words};
use crate::body::{SourceLine, Tables};
use crate::op::{
    AttrKind, Barrier, Binding, Cooperative, ImageAccess, Memory, RayRead, Reduction, SystemValueRead, Tex,
};
use crate::shader::{Count, Step};
use crate::{Class, Def, Flags, FunctionId, Inst, Op, Shape, View};

pub(super) struct FunctionPrinter<'a> {
    printer: &'a Printer<'a>,
    code: &'a Tables<'a>,
    /// The number of each value, block and loop.
    numbers: Vec<Option<u32>>,
}

fn function_name(function: FunctionId) -> String {
    if function == FunctionId::ENTRY { "main".to_owned() } else { format!("f{}", function.0) }
}

impl<'a> FunctionPrinter<'a> {
    pub(super) fn new(printer: &'a Printer, code: &'a Tables) -> FunctionPrinter<'a> {
        let mut numbers = vec![None; code.rows()];
        let (mut values, mut labels) = (0.., 0..);
        for &inst in code.insts() {
            numbers[inst.index()] = match code.op(inst) {
                Op::Block | Op::Loop => labels.next(),
                op if op.info().has_result => values.next(),
                _ => None,
            };
        }
        FunctionPrinter { printer, code, numbers }
    }

    pub(super) fn write(&self, f: &mut Formatter, function: FunctionId) -> fmt::Result {
        writeln!(f, "fn {} {{", function_name(function))?;
        let mut depth = 1usize;
        for &inst in self.code.insts() {
            let op = self.code.op(inst);
            if matches!(op, Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop) {
                depth = depth.saturating_sub(1);
            }
            f.write_str(&"  ".repeat(depth))?;
            self.instruction(f, inst)?;
            if matches!(op, Op::If | Op::Else | Op::Block | Op::Loop) {
                depth += 1;
            }
        }
        writeln!(f, "}}")
    }

    /// A row that has no place is shown as `?`, so that broken code can be printed too.
    fn number(&self, inst: Inst) -> String {
        self.numbers.get(inst.index()).copied().flatten().map_or("?".to_owned(), |number| number.to_string())
    }

    fn instruction(&self, f: &mut Formatter, inst: Inst) -> fmt::Result {
        let (op, operands) = (self.code.op(inst), self.code.operands(inst));
        match op {
            Op::Block | Op::Loop => write!(f, "^{} = ", self.number(inst))?,
            _ if op.is(Class::DEREF) => write!(f, "%{} = ", self.number(inst))?,
            _ if op.info().has_result => write!(f, "%{}: {} = ", self.number(inst), self.code.shape(inst))?,
            _ => {}
        }
        write!(f, "{}{}", op.name(), if operands.is_empty() { "" } else { " " })?;
        let kinds = op.info().alu.map_or(&[][..], |alu| alu.operands);
        let is_float = |position: usize| kinds.get(position).is_some_and(|kind| kind.is_float());
        list(f, operands.iter().enumerate().map(|(position, &def)| self.operand(def, is_float(position))))?;
        let SourceLine { file, line } = self.code.line(inst);
        let line = from_fn(|f| field(f, "file", file).and_then(|()| field(f, "line", line)));
        let fields = format!("{}{}{line}", from_fn(|f| self.immediate(f, inst)), words(self.code.flags(inst)));
        writeln!(f, "{}{fields}", if operands.is_empty() || fields.is_empty() { "" } else { "," })
    }

    fn operand(&self, def: Def, is_float: bool) -> impl Display {
        from_fn(move |f| self.write_operand(f, def, is_float))
    }

    fn write_operand(&self, f: &mut Formatter, def: Def, is_float: bool) -> fmt::Result {
        let code = self.code;
        if def.index() >= code.rows() {
            return f.write_str("%?");
        }
        match code.op(def) {
            Op::Const => constant(code.attr(def), code.bits(def), is_float).fmt(f),
            Op::ConstVec => {
                f.write_str("(")?;
                list(f, code.operands(def).iter().map(|&scalar| self.operand(scalar, is_float)))?;
                f.write_str(")")
            }
            Op::Undef if code.shape(def) == Shape::B32 => f.write_str("undef"),
            Op::Undef => write!(f, "undef:{}", code.shape(def)),
            Op::VerbatimId => write!(f, "id({})", code.attr::<u32>(def)),
            Op::Spec => Count::Spec(code.attr(def)).fmt(f),
            Op::DerefVar if let Step::Var(var) = self.printer.shader.derefs.of(code, def).step => {
                write!(f, "@{}", self.printer.label(var))
            }
            _ => write!(f, "%{}", self.number(def.inst())),
        }
    }

    fn immediate(&self, f: &mut Formatter, inst: Inst) -> fmt::Result {
        let code = self.code;
        match code.op(inst).info().attr {
            AttrKind::None | AttrKind::Bits | AttrKind::Spec => Ok(()),
            AttrKind::Index => write!(f, " index={}", code.attr::<u32>(inst)),
            AttrKind::Target => write!(f, " target=^{}", self.number(code.attr(inst))),
            AttrKind::Function => write!(f, " function={}", function_name(code.attr(inst))),
            AttrKind::Deref => self.deref(f, inst),
            AttrKind::Io => {
                let slots = self.printer.shader.io.0[code.attr(inst)];
                write!(f, " base={} location={} slots={}", slots.base, slots.location, slots.count)?;
                field(f, "component", slots.component)?;
                field(f, "blend_index", slots.blend_index)?;
                choice(f, "interpolation", slots.interpolation)?;
                choice(f, "sampling", slots.sampling)?;
                choice(f, "kind", slots.kind)?;
                choice(f, "extension", slots.extension)?;
                f.write_str(if slots.per_view { " per_view" } else { "" })
            }
            AttrKind::Memory => {
                let Memory { align_log2, align_offset, atomic } = code.attr(inst);
                atomic.iter().try_for_each(|atomic| write!(f, " op={}", <&str>::from(atomic)))?;
                field(f, "align", if align_log2 == 0 { 0 } else { 1u64 << align_log2.min(63) })?;
                field(f, "align_offset", align_offset)
            }
            AttrKind::Image => {
                let ImageAccess { image, atomic } = code.attr(inst);
                atomic.iter().try_for_each(|atomic| write!(f, " op={}", <&str>::from(atomic)))?;
                write!(f, " {image}")
            }
            AttrKind::Tex => write!(f, " {}", code.attr::<Tex>(inst)),
            AttrKind::Ray => write!(f, " {}", code.attr::<RayRead>(inst)),
            AttrKind::Cooperative => write!(f, " {}", code.attr::<Cooperative>(inst)),
            AttrKind::String => write!(f, " format={}", code.attr::<u32>(inst)),
            AttrKind::Modes => write!(f, " modes={}", union(code.attr::<crate::shader::Modes>(inst))),
            AttrKind::Binding => {
                let Binding { set, binding } = code.attr(inst);
                write!(f, " set={set} binding={binding}")
            }
            AttrKind::Barrier => {
                let Barrier { execution, memory, semantics, modes } = code.attr(inst);
                choice(f, "execution", execution)?;
                choice(f, "memory", memory)?;
                write!(f, " semantics={} modes={}", union(semantics), union(modes))
            }
            AttrKind::SystemValue => {
                let SystemValueRead { value, component, largest } = code.attr(inst);
                write!(f, " value={}", <&str>::from(value))?;
                field(f, "component", component)?;
                if largest == u32::MAX { Ok(()) } else { write!(f, " largest={largest}") }
            }
            AttrKind::Reduction => {
                let Reduction { op, cluster } = code.attr(inst);
                write!(f, " op={}", op.name())?;
                field(f, "cluster", cluster)
            }
        }
    }

    /// Only what the parent does not imply is shown.
    fn deref(&self, f: &mut Formatter, inst: Inst) -> fmt::Result {
        let (code, shader) = (self.code, self.printer.shader);
        let deref = shader.derefs.of(code, inst.def());
        let is_deref = |def: &&Def| def.index() < code.rows() && code.op(**def).is(Class::DEREF);
        let parent = code.operands(inst).first().filter(is_deref).map(|&parent| shader.derefs.of(code, parent));
        let mut inherited = parent.map_or(Flags::empty(), |parent| parent.access);
        match deref.step {
            Step::Var(_) | Step::Element => {}
            Step::Member(index) => {
                let member = parent.and_then(|parent| shader.types.members(parent.ty).get(index as usize));
                inherited |= member.map_or(Flags::empty(), |member| member.access);
                write!(f, " member={index}")?;
            }
            Step::Cast { align } => {
                inherited = Flags::empty();
                write!(f, " modes={} type={}", union(deref.modes), self.printer.ty(deref.ty))?;
                field(f, "align", align)?;
            }
            Step::PtrAsArray { stride } => write!(f, " stride={stride}")?,
        }
        let added = deref.access - inherited;
        if added.is_empty() { Ok(()) } else { write!(f, " access={}", union(added)) }
    }
}
