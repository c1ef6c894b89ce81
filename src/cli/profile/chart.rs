//! The charts of the report, in SVG.

use maud::{Markup, html};

use super::detail::Instruction;
use super::measure::Profile;

/// How many the style sheet has.
pub const COLOURS: usize = 10;
const WIDTH: f64 = 900.0;
/// The room for the labels of the axes, and as much on the other sides.
const MARGIN: f64 = 56.0;

/// Maps whole powers of ten to a stretch of pixels.
struct LogAxis {
    powers: [i32; 2],
    pixels: [f64; 2],
}

impl LogAxis {
    fn around(values: impl Iterator<Item = f64> + Clone, pixels: [f64; 2]) -> LogAxis {
        let powers = values.map(|value| value.max(1.0).log10());
        let (low, high) = (powers.clone().fold(f64::MAX, f64::min).floor(), powers.fold(0.0, f64::max).ceil());
        LogAxis { powers: [low as i32, high.max(low + 1.0) as i32], pixels }
    }

    fn at(&self, value: f64) -> String {
        let ([low, high], [start, end]) = (self.powers.map(f64::from), self.pixels);
        format!("{:.1}", start + (value.max(1.0).log10() - low) / (high - low) * (end - start))
    }

    fn ticks(&self) -> impl Iterator<Item = (String, String)> {
        (self.powers[0]..=self.powers[1]).map(|power| {
            let label = format!("{}{}", 10u32.pow(power as u32 % 3), ["", "k", "M", "G"][(power as usize / 3).min(3)]);
            (self.at(10f64.powi(power)), label)
        })
    }
}

pub fn time_against_size(profile: &Profile) -> Markup {
    const HEIGHT: f64 = 400.0;
    let shaders = &profile.shaders;
    let x = LogAxis::around(shaders.iter().map(|it| it.input_bytes as f64), [MARGIN, WIDTH - MARGIN / 2.0]);
    let y = LogAxis::around(shaders.iter().map(|it| it.time_us()), [HEIGHT - MARGIN, MARGIN / 4.0]);
    let mut stages = Vec::from_iter(shaders.iter().map(|shader| shader.stage));
    stages.sort_unstable();
    stages.dedup();
    let colour = |stage| format!("c{}", stages.partition_point(|&known| known < stage) % COLOURS);
    html! {
        p.legend { @for &stage in &stages { span { i class=(colour(stage)) {} (stage) } } }
        svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label="Compile time against the size of each input" {
            @for (at, label) in x.ticks() {
                line x1=(at) x2=(at) y1=(y.pixels[0]) y2=(y.pixels[1]) {}
                text x=(at) y=(y.pixels[0] + 18.0) text-anchor="middle" { (label) }
            }
            @for (at, label) in y.ticks() {
                line x1=(x.pixels[0]) x2=(x.pixels[1]) y1=(at) y2=(at) {}
                text x=(MARGIN - 6.0) y=(at) dy="4" text-anchor="end" { (label) }
            }
            text x=(WIDTH / 2.0) y=(HEIGHT - 12.0) text-anchor="middle" { "input, in bytes" }
            text transform={ "translate(12 " ((HEIGHT - MARGIN) / 2.0) ") rotate(-90)" } text-anchor="middle" { "time, in µs" }
            @for shader in shaders {
                circle class=(colour(shader.stage)) cx=(x.at(shader.input_bytes as f64)) cy=(y.at(shader.time_us())) r="4" {
                    title { (shader.name) ": " (format!("{:.1}", shader.time_us())) " µs, " (shader.input_bytes) " bytes" }
                }
            }
        }
    }
}

/// The VGPRs and the SGPRs that are live along the code.
pub fn pressure(code: &[Instruction], most: usize) -> Markup {
    const HEIGHT: f64 = 170.0;
    let (left, right, top, bottom) = (MARGIN, WIDTH - MARGIN / 2.0, 10.0, HEIGHT - 24.0);
    let points = |bank: usize| {
        let point = |(index, live): (usize, [usize; 2])| {
            let x = left + (right - left) * index as f64 / code.len() as f64;
            format!("{x:.1},{:.1} ", bottom - (bottom - top) * live[bank] as f64 / most as f64)
        };
        String::from_iter(code.iter().filter_map(|it| it.live).enumerate().map(point))
    };
    html! {
        p.legend { span { i.c0 {} "live VGPRs" } span { i.c1 {} "live SGPRs" } }
        svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label="Live registers along the code" {
            @for (at, label) in [(top, most), (bottom, 0)] {
                line x1=(left) x2=(right) y1=(at) y2=(at) {}
                text x=(left - 6.0) y=(at) dy="4" text-anchor="end" { (label) }
            }
            text x=(left) y=(HEIGHT - 6.0) { "first instruction" }
            text x=(right) y=(HEIGHT - 6.0) text-anchor="end" { "instruction " (code.len()) }
            polyline.c1 points=(points(1)) {}
            polyline.c0 points=(points(0)) {}
        }
    }
}
