use super::*;
use crate::texel::Format;

/// An image of floats in which each texel holds its own index, counting through the levels with their padding.
fn numbered(dim: Dim, extent: [u32; 3], levels: u32) -> (Grid, Vec<u8>) {
    let grid = Grid { extent, levels, ..Grid::new(Format::named("R32_SFLOAT").unwrap(), dim, 1, 1) };
    (grid, (0..grid.bytes() / 4).flat_map(|index| (index as f32).to_le_bytes()).collect())
}

fn sample((grid, bytes): &(Grid, Vec<u8>), sampler: Sampler, request: Request) -> [f32; 4] {
    Texture { grid: *grid, bytes }.sample(&sampler, &request).map(f32::from_bits)
}

fn at(position: [f32; 3]) -> Request {
    Request { position, ..Request::default() }
}

fn linear() -> Sampler {
    Sampler { magnify: Filter::Linear, minify: Filter::Linear, mipmap: Filter::Linear, ..Sampler::default() }
}

#[test]
fn each_address_mode_wraps_in_its_own_way() {
    let row = |mode| (-5..7).map(|index| wrap(mode, index, 3).map_or(9, |at| at)).collect::<Vec<_>>();
    assert_eq!(row(AddressMode::Repeat), [1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0]);
    assert_eq!(row(AddressMode::MirroredRepeat), [1, 2, 2, 1, 0, 0, 1, 2, 2, 1, 0, 0]);
    assert_eq!(row(AddressMode::ClampToEdge), [0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2]);
    assert_eq!(row(AddressMode::ClampToBorder), [9, 9, 9, 9, 9, 0, 1, 2, 9, 9, 9, 9]);
    assert_eq!(row(AddressMode::MirrorClampToEdge), [2, 2, 2, 1, 0, 0, 1, 2, 2, 2, 2, 2]);
}

#[test]
fn filters_gathers_and_comparisons_share_a_footprint() {
    let (image, between) = (numbered(Dim::Two, [4, 4, 1], 1), at([0.5, 0.25, 0.0]));
    assert_eq!(sample(&image, linear(), between), [3.5, 0.0, 0.0, 1.0]);
    assert_eq!(sample(&image, linear(), Request { gather: Some(0), ..between }), [5.0, 6.0, 2.0, 1.0]);
    assert_eq!(sample(&image, linear(), Request { offset: [1, 2, 0], ..between })[0], 12.5);
    let shadow = Sampler { compare: Some(CompareOp::Less), ..linear() };
    assert_eq!(sample(&image, shadow, Request { comparator: Some(1.5), ..between })[0], 0.75);
}

#[test]
fn gradients_and_bias_choose_the_levels() {
    let image = numbered(Dim::Two, [4, 4, 1], 3);
    let request = Request { lod: Lod::Gradients([[0.5, 0.0, 0.0], [0.0, 0.1, 0.0]]), ..at([0.25, 0.25, 0.0]) };
    assert_eq!(sample(&image, linear(), request)[0], 64.0);
    assert_eq!(sample(&image, linear(), Request { bias: 0.25, ..request })[0], 80.0);
    assert_eq!(sample(&image, Sampler::default(), Request { bias: 9.0, ..request })[0], 128.0);
}

#[test]
fn a_cube_is_filtered_across_its_edges() {
    let image = numbered(Dim::Cube, [2, 2, 6], 1);
    assert_eq!(sample(&image, Sampler::default(), at([-1.0, 0.5, 0.5]))[0], 5.0);
    // Between the first texel of +x and the second of +z.
    assert_eq!(sample(&image, linear(), at([1.0, 0.5, 1.0]))[0], 8.5);
    // Those two meet the last of +y.
    assert!((sample(&image, linear(), at([1.0; 3]))[0] - 28.0 / 3.0).abs() < 1e-5);
}
