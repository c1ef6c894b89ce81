//! Finds the phis and selects that pass matrices on. A handle has no type, so only its neighbours tell.

use tepui_core::body::Tables;
use tepui_core::{Class, Def, Inst, Op, Shape, View};

#[derive(Default)]
pub struct Handles {
    /// For each value, another of its web, or itself.
    parents: Vec<Def>,
    /// For the root of each web, the shape that its matrices take; void if it has none.
    shapes: Vec<Shape>,
    /// For a marker, the position of the one that its phis follow. For an opener, that of its end.
    ends: Vec<u32>,
    open: Vec<(usize, Option<Inst>)>,
}

impl Handles {
    pub fn link(&mut self, code: &Tables) {
        self.parents.clear();
        self.parents.extend((0..code.rows()).map(Def::from));
        self.shapes.clear();
        self.shapes.resize(code.rows(), Shape::VOID);
        self.pair_markers(code);
        for (position, &inst) in code.insts().iter().enumerate() {
            let (results, values) = match code.op(inst) {
                Op::Select => (&[inst, inst][..], &code.operands(inst)[1..]),
                _ => self.edge(code, position),
            };
            for (result, &value) in results.iter().zip(values).filter(|&(_, &it)| !code.op(it).is(Class::FLOATING)) {
                let [first, second] = [result.def(), value].map(|def| self.root(def));
                self.parents[first.index()] = second;
            }
        }
    }

    fn pair_markers(&mut self, code: &Tables) {
        self.ends.resize(code.rows().max(self.ends.len()), 0);
        for (position, &inst) in code.insts().iter().enumerate() {
            match code.op(inst) {
                Op::Block | Op::If | Op::Loop => self.open.push((position, None)),
                Op::Else => self.open.last_mut().expect("an open if").1 = Some(inst),
                op @ (Op::EndBlock | Op::EndIf | Op::EndLoop) => {
                    let (start, middle) = self.open.pop().expect("markers are balanced");
                    middle
                        .into_iter()
                        .chain([code.insts()[start]])
                        .for_each(|it| self.ends[it.index()] = position as u32);
                    self.ends[inst.index()] = if op == Op::EndLoop { start } else { position } as u32;
                }
                _ => {}
            }
        }
    }

    /// The phis that the instruction at this position feeds, and what it gives them.
    pub fn edge<'a>(&self, code: &'a Tables, position: usize) -> (&'a [Inst], &'a [Def]) {
        let inst = code.insts()[position];
        let (marker, skipped) = match code.op(inst) {
            Op::Loop => (position, 0),
            Op::Break => (self.ends[code.attr::<Inst>(inst).index()] as usize, 1),
            Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop => (self.ends[inst.index()] as usize, 0),
            _ => return (&[], &[]),
        };
        let values = &code.operands(inst)[skipped..];
        (&code.insts()[marker + 1..][..values.len()], values)
    }

    fn root(&mut self, mut def: Def) -> Def {
        while self.parents[def.index()] != def {
            let next = self.parents[self.parents[def.index()].index()];
            (self.parents[def.index()], def) = (next, next);
        }
        def
    }

    pub fn set_shape(&mut self, matrix: Def, shape: Shape) {
        let root = self.root(matrix);
        self.shapes[root.index()] = shape;
    }

    /// The shape that a value will have, if it is a matrix.
    pub fn shape(&mut self, def: Def) -> Option<Shape> {
        let root = self.root(def);
        Some(self.shapes[root.index()]).filter(|shape| !shape.is_void())
    }
}
