use fastrand::Rng;
use tepui_core::shader::{Dim, Sampling};

use super::*;

const SIDE: u32 = 16;

/// Takes its vertices from a list, and notes each fragment that is not a helper.
#[derive(Default)]
struct Listed {
    positions: Vec<[f32; 4]>,
    seen: Vec<([u32; 2], u32, Barycentrics)>,
}

impl Shading for Listed {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn vertices(&mut self, batch: &VertexBatch, _: &mut Dispatch) -> Result<Vec<Vertex>, Stop> {
        Ok(batch
            .indices
            .iter()
            .map(|&at| Vertex { position: self.positions[at as usize], ..Vertex::default() })
            .collect())
    }

    fn fragments(&mut self, batch: &QuadBatch, _: &mut Dispatch, _: &mut [Fragment]) -> Result<(), Stop> {
        for (quad, lane) in batch.quads.iter().flat_map(|quad| (0..4).map(move |lane| (quad, lane))) {
            let weights = batch.primitives[quad.primitive].at(quad.position(lane, Sampling::Center, batch.samples));
            self.seen.extend((quad.coverage[lane] != 0).then_some((quad.pixel(lane), quad.coverage[lane], weights)));
        }
        Ok(())
    }
}

fn fragments(state: &State, positions: Vec<[f32; 4]>) -> Vec<([u32; 2], u32, Barycentrics)> {
    let draw = Draw { elements: 0..positions.len() as u32, instances: 0..1, size: [SIDE; 2], ..Draw::default() };
    let mut listed = Listed { positions, ..Listed::default() };
    run(&mut listed, state, &draw, &mut Dispatch::default()).unwrap();
    listed.seen
}

#[test]
fn a_fan_covers_each_sample_once() {
    let mut rng = Rng::with_seed(1);
    for samples in [1, 2, 4, 8, 16].repeat(10) {
        // On a grid of sixteenths of a pixel, so that edges run through samples.
        let [x, y] = [(); 2].map(|()| (rng.i32(-15..16) * 8) as f32 / (8 * SIDE) as f32);
        let corners = [[x, y], [-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0]];
        let positions = corners.map(|[x, y]| [x, y, 0.5, 1.0].map(|it| it * 2.0)).to_vec();
        let mut masks = [[0; SIDE as usize]; SIDE as usize];
        for ([x, y], mask, _) in
            fragments(&State { topology: Topology::TriangleFan, samples, ..State::default() }, positions)
        {
            masks[y as usize][x as usize] += mask;
        }
        assert!(masks.as_flattened().iter().all(|&mask| mask == (1 << samples) - 1), "{masks:?}");
    }
}

#[test]
fn weights_lead_back_to_the_pixel_even_if_a_vertex_is_behind_the_eye() {
    let (mut rng, mut count) = (Rng::with_seed(1), 0);
    for _ in 0..200 {
        let positions: Vec<_> = (0..3).map(|_| [(); 4].map(|()| 3.0 * rng.f32() - 1.0)).collect();
        for (pixel, _, Barycentrics { perspective: [i, j], depth, inverse_w, .. }) in
            fragments(&State::default(), positions.clone())
        {
            let clip =
                [0, 1, 2, 3].map(|at| (1.0 - i - j) * positions[0][at] + i * positions[1][at] + j * positions[2][at]);
            let window = [0, 1].map(|axis| (clip[axis] / clip[3] + 1.0) * SIDE as f32 / 2.0 - 0.5);
            assert!((0..2).all(|axis| (window[axis] - pixel[axis] as f32).abs() < 0.01), "{window:?} {pixel:?}");
            assert!((0.0..=1.0).contains(&depth) && (depth - clip[2] * inverse_w).abs() < 1e-3 && i.min(j) >= 0.0);
            count += 1;
        }
    }
    assert!(count > 1000);
}

#[test]
fn no_position_makes_it_panic() {
    let (mut rng, mut count) = (Rng::with_seed(1), 0);
    let odd = [0.0, -0.0, 1.0, -1.0, 0.5, 1e-40, 1e30, -1e30, f32::MAX, f32::INFINITY, f32::NAN];
    for topology in [Topology::PointList, Topology::LineStrip, Topology::TriangleStrip] {
        let positions = (0..3000).map(|_| [(); 4].map(|()| rng.choice(odd).unwrap())).collect();
        count += fragments(&State { topology, ..State::default() }, positions).len();
    }
    assert!(count > 0);
}

#[test]
fn a_target_must_be_the_pipelines_and_lie_within_the_memory() {
    let (format, mut resources) = (Format::named("R8_UNORM").unwrap(), Dispatch::default());
    let target = Target { start: resources.append(&[0; 16]).start, grid: Grid::new(format, Dim::Two, 4, 4) };
    let state = State { colors: vec![Some(ColorState::replacing(format))], ..State::default() };
    let draw = |target, size| Draw { colors: vec![Some(target)], size, ..Draw::default() };
    assert_eq!(draw(target, [4, 4]).validate(&state, &resources), Ok(()));
    assert!(draw(target, [4, 4]).validate(&State::default(), &resources).is_err());
    assert!(draw(target, [4, 5]).validate(&state, &resources).is_err());
    assert!(draw(Target { start: 1, ..target }, [4, 4]).validate(&state, &resources).is_err());
}
