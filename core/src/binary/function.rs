//! Stores functions. Rows keep their relative order, so that the systems after them do as they would have done.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use slotmap::SecondaryMap;

use super::ensure;
use crate::body::{SourceLine, Tables};
use crate::op::{Attr, AttrKind, Barrier, Cooperative, ImageAccess, Memory, RayRead, Reduction, SystemValueRead, Tex};
use crate::shader::{Deref, IoSlots, Modes, Shader, ShaderView, Step, Var};
use crate::{Body, Class, Def, Error, Flags, Inst, Op, Result, Shape, TypeId, View, invalid, limits, unsupported};

#[derive(Serialize, Deserialize)]
pub(super) struct Code {
    /// Each distinct pair of an op and an immediate that is more than a number.
    kinds: Vec<(Op, Immediate)>,
    functions: Vec<Function>,
}

#[derive(Serialize, Deserialize)]
struct Function {
    rows: Vec<Row>,
    /// The lists of all rows, one after another.
    operands: Vec<u32>,
    order: Vec<u32>,
    /// The first row, the file and the line of each run.
    lines: Vec<[u32; 3]>,
    /// They may be more than its rows have. The systems that they name would still have run.
    classes: u64,
}

#[derive(Serialize, Deserialize)]
struct Row {
    kind: u32,
    bits: u8,
    components: u8,
    flags: Flags,
    operands: u32,
    /// The immediate, if it is a number.
    number: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Immediate {
    Number,
    /// The op says whether `step` is a variable's position, a member, an alignment or a stride.
    Deref {
        step: u32,
        ty: TypeId,
        modes: Modes,
        access: Flags,
    },
    Io(IoSlots),
    Memory(Memory),
    Image(ImageAccess),
    Tex(Tex),
    Ray(RayRead),
    Cooperative(Cooperative),
    Modes(Modes),
    Barrier(Barrier),
    SystemValue(SystemValueRead),
    Reduction(Reduction),
}

/// The bits that an immediate can have, if it is only a number.
fn number_mask(kind: AttrKind) -> Option<u64> {
    use AttrKind::*;
    match kind {
        None => Some(0),
        Bits | Binding => Some(u64::MAX),
        Index | Spec | Target | Function | String => Some(u32::MAX.into()),
        Deref | Io | Memory | Image | Tex | Ray | Cooperative | Modes | Barrier | SystemValue | Reduction => {
            Option::None
        }
    }
}

impl Immediate {
    fn new(op: Op, word: u64, shader: &ShaderView, positions: &SecondaryMap<Var, u32>) -> Immediate {
        match op.info().attr {
            AttrKind::Deref => {
                let Deref { step, ty, modes, access } = shader.derefs.table[Attr::unpack(word)];
                let step = match step {
                    Step::Var(var) => positions.get(var).copied().unwrap_or(u32::MAX),
                    Step::Element => 0,
                    Step::Member(number) | Step::Cast { align: number } | Step::PtrAsArray { stride: number } => number,
                };
                Immediate::Deref { step, ty, modes, access }
            }
            AttrKind::Io => Immediate::Io(shader.io.0[Attr::unpack(word)]),
            AttrKind::Memory => Immediate::Memory(Attr::unpack(word)),
            AttrKind::Image => Immediate::Image(Attr::unpack(word)),
            AttrKind::Tex => Immediate::Tex(Attr::unpack(word)),
            AttrKind::Ray => Immediate::Ray(Attr::unpack(word)),
            AttrKind::Cooperative => Immediate::Cooperative(Attr::unpack(word)),
            AttrKind::Modes => Immediate::Modes(Attr::unpack(word)),
            AttrKind::Barrier => Immediate::Barrier(Attr::unpack(word)),
            AttrKind::SystemValue => Immediate::SystemValue(Attr::unpack(word)),
            AttrKind::Reduction => Immediate::Reduction(Attr::unpack(word)),
            _ => Immediate::Number,
        }
    }

    fn pack(self, op: Op, shader: &mut Shader, vars: &[Var]) -> Result<u64> {
        ensure(!op.is(Class::VERBATIM), "an op is verbatim")?;
        Ok(match (op.info().attr, self) {
            (kind, Immediate::Number) if number_mask(kind).is_some() => 0,
            (AttrKind::Deref, Immediate::Deref { step, ty, modes, access }) => {
                ensure(ty.index() < shader.types.len(), "a deref has no type")?;
                let step = match op {
                    Op::DerefVar => Step::Var(*vars.get(step as usize).ok_or_else(|| invalid!("no variable {step}"))?),
                    Op::DerefStruct => Step::Member(step),
                    Op::DerefCast => Step::Cast { align: step },
                    Op::DerefPtrAsArray => Step::PtrAsArray { stride: step },
                    _ => Step::Element,
                };
                shader.derefs.table.intern(Deref { step, ty, modes, access }).pack()
            }
            (AttrKind::Io, Immediate::Io(slots)) => shader.io.0.intern(slots).pack(),
            (AttrKind::Memory, Immediate::Memory(memory)) => memory.pack(),
            (AttrKind::Image, Immediate::Image(access)) => access.pack(),
            (AttrKind::Tex, Immediate::Tex(tex)) => tex.pack(),
            (AttrKind::Ray, Immediate::Ray(read)) => read.pack(),
            (AttrKind::Cooperative, Immediate::Cooperative(cooperative)) => cooperative.pack(),
            (AttrKind::Modes, Immediate::Modes(modes)) => modes.pack(),
            (AttrKind::Barrier, Immediate::Barrier(barrier)) => barrier.pack(),
            (AttrKind::SystemValue, Immediate::SystemValue(read)) => read.pack(),
            (AttrKind::Reduction, Immediate::Reduction(reduction)) => reduction.pack(),
            _ => return Err(invalid!("`{}` has the wrong kind of immediate", op.name())),
        })
    }
}

impl Code {
    pub fn new(shader: &ShaderView) -> Result<Code> {
        let mut kinds = IndexSet::<(Op, u64), FxBuildHasher>::default();
        let functions = shader.functions.iter().map(|code| Function::new(code, &mut kinds)).collect();
        if kinds.iter().any(|(op, _)| op.is(Class::VERBATIM)) {
            return Err(unsupported!("storing IR that was read verbatim, which needs its module"));
        }
        let positions = shader.variables.iter().map(|(var, _)| var).zip(0..).collect();
        let kinds = kinds.into_iter().map(|(op, word)| (op, Immediate::new(op, word, shader, &positions))).collect();
        Ok(Code { kinds, functions })
    }

    pub fn build(self, shader: &mut Shader) -> Result<Vec<Body>> {
        ensure(!self.functions.is_empty(), "there is no function")?;
        let vars: Vec<Var> = shader.variables.iter().map(|(var, _)| var).collect();
        let pack = |(op, immediate): (Op, Immediate)| Ok((op, immediate.pack(op, shader, &vars)?));
        let kinds = self.kinds.into_iter().map(pack).collect::<Result<Vec<_>>>()?;
        self.functions.into_iter().map(|function| function.build(&kinds)).collect()
    }
}

/// Which rows are placed, or float and are used by such a row.
fn live_rows(code: &impl View) -> Vec<bool> {
    let mut is_live = vec![false; code.rows()];
    for &inst in code.insts() {
        is_live[inst.index()] = true;
        for &operand in code.operands(inst) {
            is_live[operand.index()] = true;
            if code.op(operand) == Op::ConstVec {
                code.operands(operand).iter().for_each(|scalar| is_live[scalar.index()] = true);
            }
        }
    }
    is_live
}

impl Function {
    fn new(code: &Tables, kinds: &mut IndexSet<(Op, u64), FxBuildHasher>) -> Function {
        let is_live = live_rows(code);
        let count = |next: &mut u32, &is_live: &bool| Some(std::mem::replace(next, *next + u32::from(is_live)));
        let numbers: Vec<u32> = is_live.iter().scan(0, count).collect();
        let order = code.insts().iter().map(|inst| numbers[inst.index()]).collect();
        let (mut rows, mut operands, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        let mut last_line = SourceLine::default();
        for inst in (0..code.rows()).filter(|&row| is_live[row]).map(Inst::from) {
            let (op, Shape { bits, components }, word) = (code.op(inst), code.shape(inst), code.attr::<u64>(inst));
            let (packed, number) = match number_mask(op.info().attr) {
                _ if op.info().attr == AttrKind::Target => (0, numbers[word as usize].into()),
                Some(mask) => (0, word & mask),
                None => (word, 0),
            };
            let (kind, list) = (kinds.insert_full((op, packed)).0 as u32, code.operands(inst));
            rows.push(Row { kind, bits, components, flags: code.flags(inst), operands: list.len() as u32, number });
            operands.extend(list.iter().map(|operand| numbers[operand.index()]));
            let line = code.line(inst);
            if std::mem::replace(&mut last_line, line) != line {
                lines.push([numbers[inst.index()], line.file, line.line]);
            }
        }
        Function { rows, operands, order, lines, classes: code.classes().bits() }
    }

    /// Checks what the validator takes for granted.
    fn build(self, kinds: &[(Op, u64)]) -> Result<Body> {
        if self.rows.len() > limits::INSTRUCTIONS {
            return Err(Error::Limit(format!("a function has at most {} instructions", limits::INSTRUCTIONS)));
        }
        ensure(
            self.operands.iter().chain(&self.order).all(|&row| (row as usize) < self.rows.len()),
            "a row is missing",
        )?;
        let (mut body, pool) = (Body::default(), self.operands.into_iter().map(Def).collect::<Vec<_>>());
        let mut pool = &pool[..];
        for row in &self.rows {
            let &(op, packed) = kinds.get(row.kind as usize).ok_or_else(|| invalid!("a row has no op"))?;
            let (info, operands) = (op.info(), pool.split_off(..row.operands as usize));
            let arity = info.operands.len();
            let operands = operands.filter(|list| list.len() == arity || info.variadic && list.len() > arity);
            let operands = operands.ok_or_else(|| invalid!("`{}` has the wrong number of operands", op.name()))?;
            ensure(op != Op::ConstVec || operands.len() <= limits::COMPONENTS, "a constant vector is too long")?;
            ensure(row.number & !number_mask(info.attr).unwrap_or(0) == 0, "an immediate is too large")?;
            let flags = if op.is(Class::FLOATING) { Flags::empty() } else { row.flags };
            body.push_row(op, Shape::new(row.bits, row.components), operands, packed | row.number, flags);
        }
        body.order.insts = self.order.into_iter().map(Inst).collect();
        ensure(!live_rows(&body).contains(&false), "a row is neither placed nor used")?;
        check_nesting(&body)?;
        body.order.classes = Class::from_bits_truncate(self.classes) - Class::VERBATIM;
        for inst in (0..body.rows()).map(Inst::from) {
            body.note_classes(inst, body.op(inst), body.shape(inst));
        }
        ensure(self.lines.is_sorted_by_key(|[row, ..]| row), "the source lines are out of order")?;
        body.order.lines = self.lines.iter().map(|&[row, file, line]| (Inst(row), SourceLine { file, line })).collect();
        Ok(body)
    }
}

fn check_nesting(body: &Body) -> Result<()> {
    let mut depth = 0usize;
    for &inst in body.insts() {
        match body.op(inst) {
            Op::Block | Op::If | Op::Loop => depth += 1,
            Op::EndBlock | Op::EndIf | Op::EndLoop => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limits::NESTING {
            return Err(Error::Limit(format!("control flow is nested over {} deep", limits::NESTING)));
        }
    }
    Ok(())
}
