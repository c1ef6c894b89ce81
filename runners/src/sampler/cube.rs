//! Between directions and the faces of a cube.

/// For each face, the axis and the sign of its s, its t and its normal.
const FACES: [[(usize, f32); 3]; 6] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

/// The direction of a place on a face, where s and t run from 0 to 1.
pub fn cube_direction(face: u32, [s, t]: [f32; 2]) -> [f32; 3] {
    let mut direction = [0.0; 3];
    for ((axis, sign), value) in FACES[face as usize % 6].into_iter().zip([2.0 * s - 1.0, 2.0 * t - 1.0, 1.0]) {
        direction[axis] = sign * value;
    }
    direction
}

/// The face that a direction points at, and its s and t there. In a tie z wins, and then y.
pub fn cube_face(direction: [f32; 3]) -> (u32, [f32; 2]) {
    let [x, y, z] = direction.map(f32::abs);
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    let face = 2 * axis as u32 + u32::from(direction[axis] < 0.0);
    let [s, t, normal] = along(face, direction);
    (face, [s, t].map(|side| 0.5 * side / normal + 0.5))
}

/// How s and t change on a face when the direction does.
pub fn gradient(face: u32, direction: [f32; 3], change: [f32; 3]) -> [f32; 3] {
    let (at, by) = (along(face, direction), along(face, change));
    let side = |axis: usize| 0.5 * (at[2] * by[axis] - at[axis] * by[2]) / (at[2] * at[2]);
    [side(0), side(1), 0.0]
}

fn along(face: u32, vector: [f32; 3]) -> [f32; 3] {
    FACES[face as usize].map(|(axis, sign)| sign * vector[axis])
}
