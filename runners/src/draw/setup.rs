//! Turns a primitive into the planes that bound it and that interpolate over it.
//!
//! Triangles are set up in homogeneous coordinates, so clipping only adds planes. Positions are snapped to 1/256 of a
//! pixel, which makes the planes of edges exact. Lines are rectangles, as Vulkan's strict ones are.

use std::ops::{Add, Mul};

use super::{Plane, PolygonMode, Primitive, State, Vertex, Viewport};
use crate::texel::Numeric;

/// Beyond this many pixels a position is not snapped.
const GUARD_BAND: f32 = 131_072.0;
const LARGEST_POINT: f32 = 1024.0;

impl Add for Plane {
    type Output = Plane;

    fn add(self, other: Plane) -> Plane {
        Plane([0, 1, 2].map(|at| self.0[at] + other.0[at]))
    }
}

impl Mul<f64> for Plane {
    type Output = Plane;

    fn mul(self, factor: f64) -> Plane {
        Plane(self.0.map(|coefficient| coefficient * factor))
    }
}

impl Plane {
    fn constant(value: f64) -> Plane {
        Plane([0.0, 0.0, value])
    }

    /// It is 0 at `origin`, and grows by 1 with each step of a unit `direction`.
    fn along(origin: [f64; 2], direction: [f64; 2]) -> Plane {
        Plane([direction[0], direction[1], -(origin[0] * direction[0] + origin[1] * direction[1])])
    }

    /// Whether a position is on the positive side. Of those on the line, only those of a top or a left edge are.
    #[inline]
    pub fn admits(self, position: [f64; 2]) -> bool {
        let (value, [a, b, _]) = (self.at(position), self.0);
        value > 0.0 || value == 0.0 && (a > 0.0 || a == 0.0 && b >= 0.0)
    }
}

/// A primitive, and where it is.
pub struct Shape<'a> {
    pub primitive: Primitive<'a>,
    /// It covers what all of them admit.
    pub edges: Vec<Plane>,
    /// The least and the greatest position that it may cover.
    pub bounds: [[f64; 2]; 2],
}

pub struct Setup<'a> {
    pub state: &'a State,
    pub viewport: Viewport,
}

/// How much of each vertex a place on a primitive has, in clip space.
type Mix = [f64; 3];
const CORNERS: [Mix; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

fn mixed(mix: Mix, values: [f32; 3]) -> f64 {
    (0..3).filter(|&vertex| mix[vertex] != 0.0).map(|vertex| mix[vertex] * f64::from(values[vertex])).sum()
}

fn weighted(weights: [Plane; 3], values: [f32; 3]) -> Plane {
    (0..3).fold(Plane::default(), |sum, vertex| sum + weights[vertex] * values[vertex].into())
}

fn coordinate(primitive: &Primitive, axis: usize) -> [f32; 3] {
    primitive.vertices.map(|vertex| vertex.position[axis])
}

fn bounds_of(positions: impl Iterator<Item = [f64; 2]>, margin: f64) -> [[f64; 2]; 2] {
    positions.fold([[f64::MAX; 2], [f64::MIN; 2]], |[least, most], at| {
        [[0, 1].map(|axis| least[axis].min(at[axis] - margin)), [0, 1].map(|axis| most[axis].max(at[axis] + margin))]
    })
}

impl Setup<'_> {
    /// Nothing if it is culled, and three if a triangle is drawn as its edges or its corners.
    pub fn shapes<'v>(&self, vertices: [&'v Vertex; 3], id: u32) -> Vec<Shape<'v>> {
        let is_outside = |at| vertices.iter().all(|it| it.cull_distances.get(at).is_some_and(|&far| far < 0.0));
        let is_finite = vertices.iter().flat_map(|vertex| vertex.position).all(f32::is_finite);
        if !is_finite || (0..vertices[0].cull_distances.len()).any(is_outside) {
            return Vec::new();
        }
        let (weights, depth, point) = Default::default();
        let plain = Primitive { vertices, id, front_facing: true, weights, depth, point };
        let corners = self.state.topology.corners();
        let (mut shapes, bias): (Vec<_>, _) = match corners {
            1 => return self.point(&plain, 0).into_iter().collect(),
            2 => return self.line(&plain, [CORNERS[0], CORNERS[1]]).into_iter().collect(),
            _ => {
                let Some(filled) = self.triangle(plain) else { return Vec::new() };
                let (whole, bias) = (&filled.primitive, self.bias(&filled.primitive));
                let edge = |first: usize| self.line(whole, [CORNERS[first], CORNERS[(first + 1) % 3]]);
                match self.state.polygon_mode {
                    PolygonMode::Fill => (vec![filled], bias),
                    PolygonMode::Line => ((0..3).filter_map(edge).collect(), bias),
                    PolygonMode::Point => ((0..3).filter_map(|corner| self.point(whole, corner)).collect(), bias),
                }
            }
        };
        shapes.iter_mut().for_each(|shape| shape.primitive.depth.0[2] += bias);
        shapes
    }

    /// For each plane that clips the primitive, how far inside it each vertex is.
    fn distances(&self, primitive: &Primitive) -> impl Iterator<Item = [f32; 3]> {
        let (z, w) = (coordinate(primitive, 2), coordinate(primitive, 3));
        let depths = [z, [0, 1, 2].map(|vertex| w[vertex] - z[vertex])].into_iter().filter(|_| !self.state.depth.clamp);
        let own = (0..primitive.vertices[0].clip_distances.len())
            .map(|at| primitive.vertices.map(|vertex| vertex.clip_distances.get(at).copied().unwrap_or(0.0)));
        depths.chain(own).filter(|distances| distances.iter().any(|&distance| distance < 0.0))
    }

    /// Where in the framebuffer a place is, and the inverse of its w.
    fn project(&self, primitive: &Primitive, mix: Mix) -> ([f64; 2], f64) {
        let (Viewport { corner, size, .. }, w) = (self.viewport, mixed(mix, coordinate(primitive, 3)));
        let position = [0, 1].map(|axis| {
            let (unit, half) = ((mixed(mix, coordinate(primitive, axis)) / w) as f32, size[axis] / 2.0);
            (f64::from(unit * half + (corner[axis] + half)) * 256.0).round_ties_even() / 256.0
        });
        (position, 1.0 / w)
    }

    fn with_weights<'v>(&self, primitive: &Primitive<'v>, weights: [Plane; 3]) -> Primitive<'v> {
        let [near, far] = self.viewport.depths.map(f64::from);
        let depth = weighted(weights, coordinate(primitive, 2)) * (far - near) + Plane::constant(near);
        Primitive { weights, depth, ..primitive.clone() }
    }

    fn triangle<'v>(&self, primitive: Primitive<'v>) -> Option<Shape<'v>> {
        let (Viewport { corner, size, .. }, state) = (self.viewport, self.state);
        let projected = CORNERS.map(|mix| self.project(&primitive, mix));
        let is_near =
            |&(at, inverse_w): &([f64; 2], f64)| inverse_w > 0.0 && at.iter().all(|it| it.abs() < GUARD_BAND.into());
        let is_snapped = projected.iter().all(is_near);
        let points =
            [0, 1, 2].map(|vertex| match (projected[vertex], primitive.vertices[vertex].position.map(f64::from)) {
                (([x, y], _), _) if is_snapped => [x, y, 1.0],
                (_, clip @ [.., w]) => {
                    let [x, y] =
                        [0, 1].map(|at| (clip[at] + w) * f64::from(size[at]) / 2.0 + w * f64::from(corner[at]));
                    [x, y, w]
                }
            });
        let opposite = [0, 1, 2].map(|vertex| {
            let (a, b) = (points[(vertex + 1) % 3], points[(vertex + 2) % 3]);
            Plane([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])
        });
        let determinant: f64 = (0..3).map(|at| opposite[0].0[at] * points[0][at]).sum();
        let front_facing = (determinant > 0.0) == state.front_is_clockwise;
        if determinant == 0.0 || if front_facing { state.culls_front } else { state.culls_back } {
            return None;
        }
        let weights = [0, 1, 2].map(|at| opposite[at] * (if is_snapped { projected[at].1 } else { 1.0 } / determinant));
        let mut edges = opposite.map(|edge| edge * determinant.signum()).to_vec();
        edges.extend(self.distances(&primitive).map(|distances| weighted(weights, distances)));

        let ends = [0.0, 1.0].map(|end| [0, 1].map(|axis| f64::from(corner[axis] + end * size[axis])));
        let [least, most] = bounds_of(ends.into_iter(), 0.0);
        let own = if is_snapped { bounds_of(projected.into_iter().map(|(at, _)| at), 0.0) } else { [least, most] };
        for (axis, direction) in [[1.0, 0.0], [0.0, 1.0]].into_iter().enumerate() {
            edges.extend((own[0][axis] < least[axis] || !is_snapped).then(|| Plane::along(least, direction)));
            edges.extend((own[1][axis] > most[axis] || !is_snapped).then(|| Plane::along(most, direction) * -1.0));
        }
        Some(Shape {
            primitive: Primitive { front_facing, ..self.with_weights(&primitive, weights) },
            edges,
            bounds: own,
        })
    }

    fn line<'v>(&self, primitive: &Primitive<'v>, mut ends: [Mix; 2]) -> Option<Shape<'v>> {
        let w = coordinate(primitive, 3);
        let side = |(axis, sign): (usize, f32)| [0, 1, 2].map(|at| w[at] + sign * coordinate(primitive, axis)[at]);
        for distances in
            [(0, 1.0), (0, -1.0), (1, 1.0), (1, -1.0)].map(side).into_iter().chain(self.distances(primitive))
        {
            let [first, second] = ends.map(|end| mixed(end, distances));
            let crossing = [0, 1, 2].map(|at| (ends[0][at] * second - ends[1][at] * first) / (second - first));
            match (first < 0.0, second < 0.0) {
                (true, true) => return None,
                (false, false) => {}
                (_, is_second) => ends[usize::from(is_second)] = crossing,
            }
        }
        let [(from, first), (to, second)] = ends.map(|end| self.project(primitive, end));
        let step = [to[0] - from[0], to[1] - from[1]];
        let (length, radius) = (step[0].hypot(step[1]), f64::from(self.state.line_width) / 2.0);
        if !length.is_normal() {
            return None;
        }
        let (progress, across) = (Plane::along(from, step), Plane::along(from, [-step[1], step[0]]));
        let (left, margin) = (Plane::along(to, step) * -1.0, Plane::constant(radius * length));
        let weights =
            [0, 1, 2].map(|at| (left * (first * ends[0][at]) + progress * (second * ends[1][at])) * length.powi(-2));
        let edges = vec![progress, left, across + margin, across * -1.0 + margin];
        Some(Shape {
            primitive: self.with_weights(primitive, weights),
            edges,
            bounds: bounds_of([from, to].into_iter(), radius),
        })
    }

    fn point<'v>(&self, primitive: &Primitive<'v>, corner: usize) -> Option<Shape<'v>> {
        let (vertex, (center, inverse_w)) = (primitive.vertices[corner], self.project(primitive, CORNERS[corner]));
        let [x, y, _, w] = vertex.position;
        if w <= 0.0 || x.abs().max(y.abs()) > w || self.distances(primitive).any(|distances| distances[corner] < 0.0) {
            return None;
        }
        let size = vertex.point_size.filter(|size| !size.is_nan()).map_or(1.0, |size| size.clamp(1.0, LARGEST_POINT));
        let (size, axes) = (f64::from(size), [[1.0, 0.0], [0.0, 1.0]].map(|axis| Plane::along(center, axis)));
        let edges = axes.iter().flat_map(|&axis| [axis, axis * -1.0]).map(|side| side + Plane::constant(size / 2.0));
        let point = axes.map(|axis| axis * size.recip() + Plane::constant(0.5));
        let weights = CORNERS[corner].map(|share| Plane::constant(share * inverse_w));
        let primitive = Primitive { point, ..self.with_weights(primitive, weights) };
        Some(Shape { primitive, edges: edges.collect(), bounds: bounds_of([center].into_iter(), size / 2.0) })
    }

    /// What is added to the depths of a triangle.
    fn bias(&self, triangle: &Primitive) -> f64 {
        let (Some(bias), Some(format)) = (self.state.depth.bias, self.state.depth.format) else { return 0.0 };
        let resolvable = match format.numeric {
            Numeric::Float => {
                let depths = CORNERS.map(|mix| triangle.depth.at(self.project(triangle, mix).0).abs() as f32);
                let largest = depths.into_iter().fold(0.0, f32::max);
                f64::from(f32::from_bits(largest.to_bits() & 0x7f80_0000) * f32::EPSILON)
            }
            // The most that Vulkan allows, which rounding to a float cannot hide.
            _ => 2.0 / f64::from(1u32 << format.widths[0]),
        };
        let slope = triangle.depth.0[0].abs().max(triangle.depth.0[1].abs());
        let (offset, limit) =
            (slope * f64::from(bias.slope) + resolvable * f64::from(bias.constant), bias.clamp.into());
        match bias.clamp {
            0.0 => offset,
            0.0.. => offset.min(limit),
            _ => offset.max(limit),
        }
    }
}
