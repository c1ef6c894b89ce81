//! The text and binary forms read back, and their readers and the validator name what is wrong.

use bevy_ecs::world::World;
use tepui_core::binary;
use tepui_core::shader::{Shader, ShaderView};
use tepui_core::text::{parse, print};

/// Uses every kind of declaration, operand and immediate.
const EVERYTHING: &str = include_str!("everything.ir");

fn reprint(text: &str) -> Result<String, String> {
    let mut world = World::new();
    let shader = Shader::spawn(&mut world);
    parse(text, &mut world, shader).map_err(|error| error.to_string())?;
    Ok(print(&ShaderView::new(&world, shader)))
}

#[test]
fn printed_text_parses_back() {
    let text = EVERYTHING.replace('\r', "");
    assert_eq!(reprint(&text).as_ref(), Ok(&text));
    assert_eq!(reprint(&format!("\u{feff}; A comment\n\n{text}").replace('\n', "\r\n")), Ok(text));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let cases = [
        ("%a: b32 = iadd %b, 1", "line 4: `%b` is not defined yet"),
        ("%a: b32 = plus 1, 1", "line 4: there is no instruction `plus`"),
        ("%a: b32 = iadd 1", "line 4: `iadd` needs these operands: a, b"),
        ("%a = iadd 1, 1", "line 4: `iadd` needs `%name: shape =` before it"),
        ("%a: b24 = iadd 1, 1", "line 4: there is no type `b24`"),
        ("%a: b8 = iadd 256u8, 1u8", "line 4: `256u8` is no constant, or does not fit its size"),
        ("%a: b32 = iadd 1, 1, fast", "line 4: `fast` is repeated, or does not belong here"),
        ("%a: b32 = not 1\n%a: b32 = not 1", "line 5: `%a` is defined twice"),
        ("%a: b32 = load_shared 0, align=3", "line 4: `align` is no power of two"),
        ("%a = deref_struct @v, member=1", "line 4: its parent has no member 1"),
        ("%a: b32 = resource 0", "line 4: `binding` is missing"),
        ("; skipped\n%a: b32 = iadd 1, 1u16", "line 5: iadd: it has b16 where it needs b32"),
        ("store_deref @v, 1", "line 4: store_deref: its deref does not point at b32"),
        ("if true\n%a: b32 = not 1\nelse\n%b: b32 = not %a", "line 7: not: a not leaves its region without a phi"),
        ("if true\nelse 1\nend_if", "line 6: end_if: its values differ from another edge's"),
        ("^a = block\nbreak true, target=^a\nend_block", "line 6: end_block: it must be flagged unreachable"),
        ("^a = block\nend_block\nbreak true, target=^a", "line 6: break: it is not inside its target"),
        ("%a: b32 = load_image 0, 0, dim=2d texel=f32", "line 4: load_image: its coordinate must be b32x2"),
        ("store_image 0, 0, 0, dim=buffer texel=f32 sampled", "line 4: store_image: it writes a sampled image"),
        ("%a: b32 = image_size_deref @v", "line 4: image_size_deref: its deref does not point at an image"),
        ("%a: b32 = phi", "line 4: phi: it does not follow a marker that feeds it"),
        ("^a = loop", "line 5: a region is never closed"),
        ("}\nvar @u: storage {}\nfn f {", "line 5: variable 1 \"u\" needs a binding"),
        ("}\nfn main {", "line 5: function `main` is defined twice"),
    ];
    for (code, expected) in cases {
        let error = reprint(&format!("shader compute\nvar @v: private {{f32}}\nfn main {{\n{code}\n}}")).unwrap_err();
        assert!(error.starts_with(expected), "{code}\n{error}");
    }
    assert_eq!(reprint("").unwrap_err(), "line 1: the text ends before a function does");
    assert_eq!(reprint("fn main {").unwrap_err(), "line 1: the text must start with `shader`");
    let deep = reprint(&format!("shader compute\ntype #a = {}", "[".repeat(100_000)));
    assert_eq!(deep.unwrap_err(), "line 2: a type is nested over 64 deep");
}

#[test]
fn damaged_text_is_refused_or_round_trips() {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<&str> = EVERYTHING.split_inclusive([' ', '\n', '=']).collect();
    for _ in 0..3000 {
        let mut damaged = words.clone();
        damaged[random.usize(..words.len())] = if random.bool() { "" } else { words[random.usize(..words.len())] };
        match reprint(&damaged.concat()) {
            Ok(text) => assert_eq!(reprint(&text), Ok(text)),
            Err(error) => assert!(error.starts_with("line "), "{error}"),
        }
    }
}

fn store(text: &str) -> Vec<u8> {
    let mut world = World::new();
    let shader = Shader::spawn(&mut world);
    parse(text, &mut world, shader).unwrap();
    binary::write(&ShaderView::new(&world, shader), &Default::default(), None).unwrap()
}

fn print_stored(bytes: &[u8]) -> tepui_core::Result<String> {
    let mut world = World::new();
    let shader = Shader::spawn(&mut world);
    binary::read(bytes, &mut world, shader)?;
    Ok(print(&ShaderView::new(&world, shader)))
}

#[test]
fn the_binary_form_keeps_everything() {
    assert_eq!(print_stored(&store(EVERYTHING)).unwrap(), EVERYTHING.replace('\r', ""));
}

/// Users have files like this one, so it is never written again.
#[test]
fn a_file_of_version_1_opens() {
    assert_eq!(print_stored(include_bytes!("version_1.tir")).ok(), reprint(include_str!("version_1.ir")).ok());
    assert!(print_stored(include_bytes!("version_1.tir")).is_ok());
}

#[test]
fn damaged_binaries_are_refused() {
    let (bytes, mut random) = (store(EVERYTHING), fastrand::Rng::with_seed(1));
    for length in 0..bytes.len() {
        assert!(print_stored(&bytes[..length]).is_err());
    }
    let mut later = bytes.clone();
    later[4] = 200;
    assert!(print_stored(&later).unwrap_err().to_string().starts_with("unsupported: version 200 of the binary IR"));
    let mut accepted = 0;
    for _ in 0..4000 {
        let (mut damaged, place) = (bytes.clone(), random.usize(..bytes.len()));
        damaged[place] ^= if random.bool() { random.u8(1..) } else { random.u8(1..8) };
        assert!(print_stored(&damaged).is_err());
        // What lies behind the checksum must hold too.
        binary::seal(&mut damaged);
        match print_stored(&damaged) {
            Ok(_) => accepted += 1,
            Err(error) => assert!(!error.to_string().contains('\n'), "{error}"),
        }
    }
    assert!((40..2000).contains(&accepted), "{accepted}");
}
