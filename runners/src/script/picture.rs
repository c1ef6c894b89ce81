//! Images as PNG files.

use std::io::Cursor;

use crate::device::Stop;
use crate::dispatch::Grid;
use crate::texel::{Format, Numeric};

/// Rows of pixels with 8 bits each of red, green, blue and alpha.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub size: [u32; 2],
    pub pixels: Vec<u8>,
}

impl Picture {
    /// The first layer. Floats are clamped to between 0 and 1, and integers to between 0 and 255.
    pub(super) fn new(grid: Grid, bytes: &[u8]) -> Picture {
        let numeric = match grid.format.numeric {
            Numeric::Srgb => Numeric::Srgb,
            numeric if numeric.is_integer() => Numeric::Uint,
            _ => Numeric::Unorm,
        };
        let (format, [width, height, _]) = (Format::new(&[8; 4], numeric).expect("a format"), grid.extent);
        let pixels = grid.resolve(bytes).take((width * height) as usize).flat_map(|mut texel| {
            if grid.format.numeric.is_integer() && grid.format.widths.len() < 4 {
                texel[3] = 255;
            }
            (format.encode(texel) as u32).to_le_bytes()
        });
        Picture { size: [width, height], pixels: pixels.collect() }
    }

    pub fn to_png(&self) -> Result<Vec<u8>, Stop> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header().map_err(Stop::fail)?;
        writer.write_image_data(&self.pixels).and_then(|()| writer.finish()).map_err(Stop::fail)?;
        Ok(file)
    }

    pub fn from_png(file: &[u8]) -> Result<Picture, Stop> {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
        let (mut reader, mut pixels) = (decoder.read_info().map_err(Stop::fail)?, Vec::new());
        super::grow(&mut pixels, reader.output_buffer_size().unwrap_or(usize::MAX))?;
        let frame = reader.next_frame(&mut pixels).map_err(Stop::fail)?;
        if frame.color_type == png::ColorType::GrayscaleAlpha {
            pixels = pixels.chunks_exact(2).flat_map(|pixel| [pixel[0], pixel[0], pixel[0], pixel[1]]).collect();
        }
        Ok(Picture { size: [frame.width, frame.height], pixels })
    }
}
