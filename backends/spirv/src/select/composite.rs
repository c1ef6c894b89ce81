//! Chooses the shortest way to build a vector or an aggregate, and to take one apart.

use arrayvec::ArrayVec;
use rspirv::spirv::Op as Spv;
use tepui_core::shader::verbatim::Id;
use tepui_core::{Def, Inst, Op, Result, View};

use super::{Piece, Selector};

impl Selector<'_> {
    /// The vector or the aggregate that a value is taken from, and the index.
    #[inline]
    fn source(&self, def: Def) -> Option<(Def, u32)> {
        match self.code.op(def) {
            Op::Extract => Some((self.code.operand(def, 0), self.code.attr(def))),
            Op::Part => Some((self.code.operand(def, 0), self.code.attr(self.code.operand(def, 1)))),
            _ => None,
        }
    }

    fn component_source(&self, scalar: Def) -> Option<(Def, u32)> {
        self.source(scalar).filter(|_| self.code.op(scalar) == Op::Extract)
    }

    /// Adds a scalar or a vector that has the same scalars as this type.
    fn push_alike(&mut self, def: Def, ty: Id) {
        let ty = self.globals.vector(self.globals.get(ty).element, self.code.shape(def).components);
        self.push(def, ty);
    }

    /// One instruction takes a whole path of indices.
    pub(super) fn select_extract(&mut self, mut def: Def) -> Spv {
        let first_piece = self.out.pieces.len();
        while let Some((whole, index)) = self.source(def) {
            self.push_literal(index);
            def = whole;
        }
        let ty = self.type_of(def);
        self.push(def, ty);
        self.out.pieces[first_piece..].reverse();
        Spv::CompositeExtract
    }

    pub(super) fn select_vector(&mut self, inst: Inst, ty: Id) -> Spv {
        let scalars = self.code.operands(inst);
        if self.select_shuffle(scalars, ty).is_some() {
            return Spv::VectorShuffle;
        }
        let constituents = self.constituents(scalars);
        let is_from = |whole: Def, scalar: Def| {
            self.code.op(scalar) == Op::Extract && self.code.shape(whole) == self.code.shape(inst)
        };
        if constituents.iter().any(|&def| self.code.op(def) == Op::Extract)
            && let Some((whole, index)) = self.sole_change(scalars, is_from)
        {
            self.push_alike(scalars[index], ty);
            return self.finish_insert(whole, index, ty);
        }
        constituents.into_iter().for_each(|def| self.push_alike(def, ty));
        Spv::CompositeConstruct
    }

    /// Spells a vector whose components come from two others at most. Its constants count as one.
    fn select_shuffle(&mut self, scalars: &[Def], ty: Id) -> Option<()> {
        let code = self.code;
        let mut sources = ArrayVec::<Option<Def>, 2>::new();
        for &scalar in scalars.iter().filter(|&&scalar| code.op(scalar) != Op::Undef) {
            let source = if code.op(scalar) == Op::Const { None } else { Some(self.component_source(scalar)?.0) };
            if !sources.contains(&source) {
                sources.try_push(source).ok()?;
            }
        }
        let pair = [*sources.first()?, *sources.last()?];
        for source in pair {
            match source {
                Some(vector) => self.push_alike(vector, ty),
                None => {
                    let values = scalars.iter().map(|&scalar| code.as_const(scalar).unwrap_or(0));
                    self.out.pieces.push(Piece::Literal(self.globals.numbers(ty, values)));
                }
            }
        }
        let split = pair[0].map_or(scalars.len() as u32, |vector| code.shape(vector).components.into());
        for (position, &scalar) in (0..).zip(scalars) {
            let (source, index) =
                self.component_source(scalar).map_or((None, position), |(vector, index)| (Some(vector), index));
            self.push_literal(match code.op(scalar) {
                Op::Undef => 0,
                _ if source == pair[0] => index,
                _ => split + index,
            });
        }
        Some(())
    }

    /// The scalars, with each run that is all of a vector as that vector.
    fn constituents(&self, mut scalars: &[Def]) -> ArrayVec<Def, 4> {
        let mut constituents = ArrayVec::new();
        while let Some(&first) = scalars.first() {
            let is_run = |&(vector, _): &(Def, u32)| {
                let count = usize::from(self.code.shape(vector).components);
                (0..count)
                    .all(|at| scalars.get(at).and_then(|&it| self.component_source(it)) == Some((vector, at as u32)))
            };
            let constituent = self.component_source(first).filter(is_run).map_or(first, |(vector, _)| vector);
            constituents.push(constituent);
            scalars = &scalars[self.code.shape(constituent).components.into()..];
        }
        constituents
    }

    /// A composite that has all these parts but one, and the index of that one.
    fn sole_change(&self, parts: &[Def], is_from: impl Fn(Def, Def) -> bool) -> Option<(Def, usize)> {
        let in_place = |index: usize| {
            let (whole, at) = self.source(parts[index])?;
            (at as usize == index && is_from(whole, parts[index])).then_some(whole)
        };
        (0..parts.len()).filter_map(in_place).take(2).find_map(|whole| {
            let mut changed =
                (0..parts.len()).filter(|&at| in_place(at) != Some(whole) && self.code.op(parts[at]) != Op::Undef);
            changed.next().filter(|_| changed.next().is_none()).map(|index| (whole, index))
        })
    }

    fn finish_insert(&mut self, whole: Def, index: usize, ty: Id) -> Spv {
        self.push(whole, ty);
        self.push_literal(index as u32);
        Spv::CompositeInsert
    }

    pub(super) fn select_aggregate(&mut self, inst: Inst, ty: Id) -> Result<Spv> {
        let (code, parts) = (self.code, self.code.operands(inst));
        let is_from = |_, part: Def| code.op(part) == Op::Part && code.attr::<u32>(part) == code.attr::<u32>(inst);
        if let Some((whole, index)) = self.sole_change(parts, is_from)
            && self.type_of(whole) == ty
        {
            self.push(parts[index], self.globals.part_type(ty, index as u32)?);
            return Ok(self.finish_insert(whole, index, ty));
        }
        for (index, &part) in (0..).zip(parts) {
            self.push(part, self.globals.part_type(ty, index)?);
        }
        Ok(Spv::CompositeConstruct)
    }
}
