//! The numbers by which descriptors and typed loads name the uncompressed colour formats.

pub use tepui_core::texel::Numeric;

use super::Chip;

/// The widths of the channels from the lowest bits up, and then for each chip the number that the first kind has.
type Row = (&'static [u8], &'static [Numeric], [u8; Chip::ALL.len()]);

const ROWS: &[Row] = {
    use Numeric::*;
    const FIXED: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
    const EVERY: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
    const WIDE: &[Numeric] = &[Uint, Sint, Float];
    &[
        (&[32], WIDE, [20, 20]),
        (&[32, 32], WIDE, [48, 62]),
        (&[32, 32, 32], WIDE, [58, 72]),
        (&[32, 32, 32, 32], WIDE, [61, 75]),
        (&[8], FIXED, [1, 1]),
        (&[8, 8], FIXED, [14, 14]),
        (&[8, 8, 8, 8], FIXED, [42, 56]),
        (&[16], EVERY, [7, 7]),
        (&[16, 16], EVERY, [23, 23]),
        (&[16, 16, 16, 16], EVERY, [51, 65]),
        (&[10, 10, 10, 2], FIXED, [36, 50]),
        (&[11, 11, 10], &[Float], [30, 36]),
        (&[8], &[Srgb], [64, 128]),
        (&[8, 8], &[Srgb], [65, 129]),
        (&[8, 8, 8, 8], &[Srgb], [66, 130]),
        (&[24], &[Unorm], [76, 141]),
        (&[5, 6, 5], &[Unorm], [68, 133]),
        (&[5, 5, 5, 1], &[Unorm], [69, 134]),
        (&[1, 5, 5, 5], &[Unorm], [70, 135]),
        (&[4, 4, 4, 4], &[Unorm], [71, 136]),
    ]
};

impl Chip {
    /// The number of the format whose channels have these widths, from the lowest bits up.
    pub fn format_number(self, widths: &[u8], numeric: Numeric) -> Option<u8> {
        ROWS.iter().filter(|row| row.0 == widths).find_map(|(_, kinds, first)| {
            Some(first[self as usize] + kinds.iter().position(|&kind| kind == numeric)? as u8)
        })
    }

    /// The inverse of [`Chip::format_number`].
    pub fn format_of(self, number: u8) -> Option<(&'static [u8], Numeric)> {
        ROWS.iter().find_map(|&(widths, kinds, first)| {
            Some((widths, *kinds.get(usize::from(number.checked_sub(first[self as usize])?))?))
        })
    }
}
