//! The C library, as C calls it. The ignored tests need cbindgen, a C and a C++ compiler, pkg-config and valgrind.

#![allow(unsafe_code, reason = "it calls a foreign interface")]

use std::ffi::CStr;
use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};

use tepui::rdna::kernel::DescriptorKind;
use tepui::{Compiler, Options, SpecValue, Target};
use tepui_c::*;

const SOFTMAX: &[u8] = include_bytes!("../../../examples/softmax.comp.spv");

fn softmax() -> TepuiRequest {
    TepuiRequest { bytes: SOFTMAX.as_ptr().cast(), size: SOFTMAX.len(), ..unsafe { std::mem::zeroed() } }
}

/// The result, or the status and the message.
fn compile(target: &CStr, request: *const TepuiRequest) -> Result<&'static TepuiResult, (TepuiStatus, String)> {
    let (mut compiler, mut result, mut error) = (null_mut(), null_mut(), null_mut());
    unsafe {
        let mut status = tepui_compiler_create(target.as_ptr(), null(), &mut compiler, &mut error);
        if status == TepuiStatus::Ok {
            status = tepui_compile(compiler, request, null(), &mut result, &mut error);
        }
        tepui_compiler_destroy(compiler);
        result.as_ref().ok_or_else(|| (status, CStr::from_ptr(error).to_str().unwrap().to_owned()))
    }
}

#[test]
fn a_request_gives_what_the_same_options_do() {
    let layout = |binding, kind, offset| TepuiBindingLayout { set: 0, binding, kind: kind as u32, count: 1, offset };
    let bindings =
        [layout(0, TepuiDescriptorKind::Buffer, 64), layout(1, TepuiDescriptorKind::DynamicBuffer, TEPUI_NEXT_OFFSET)];
    let state = TepuiPipelineState { bindings: bindings.as_ptr(), binding_count: 2, ..unsafe { std::mem::zeroed() } };
    let request = TepuiRequest {
        entry: c"main".as_ptr(),
        stage: TepuiStage::Compute as u32,
        subgroup_size: 32,
        spec_values: &TepuiSpecValue { id: 0, bits: 128 },
        spec_value_count: 1,
        robust: true,
        state: &state,
        ..softmax()
    };
    let state = "bindings = [{ binding = 0, kind = 'buffer', offset = 64 }, { binding = 1, kind = 'dynamic_buffer' }]";
    let options = Options {
        entry: Some("main".into()),
        stage: Some(tepui::Stage::Compute),
        spec_values: vec![(0, SpecValue::Bits(128))],
        subgroup_size: 32,
        robust: true,
        state: state.parse().unwrap(),
    };
    let expected = Compiler::new(Target::Gfx1030).build(SOFTMAX, &options).unwrap();
    let result = compile(c"gfx1030", &request).unwrap();
    let info = tepui_result_info(result);
    assert_eq!((info.key.bytes, info.stage, info.workgroup_size), (expected.key.0, TepuiStage::Compute, [128, 1, 1]));
    assert_eq!(unsafe { std::slice::from_raw_parts(info.code, info.code_size) }, expected.code);

    let mut room = [0, 0, 0].map(|_| layout(9, TepuiDescriptorKind::Sampler, 0));
    assert_eq!(unsafe { tepui_rdna_layout(result, room.as_mut_ptr(), 1) }, 2);
    assert_eq!([room[0].offset, room[1].binding], [64, 9]);
    unsafe { tepui_rdna_layout(result, room.as_mut_ptr(), 3) };
    assert_eq!(expected.rdna.unwrap().bindings[1].kind, DescriptorKind::DynamicBuffer);
    assert_eq!(room[1].kind, TepuiDescriptorKind::DynamicBuffer as u32);
}

#[test]
fn wrong_arguments_get_errors() {
    let refusal = |target, request| compile(target, request).err().unwrap();
    let invalid = |message: &str| (TepuiStatus::Invalid, message.to_owned());
    assert_eq!(refusal(c"gfx1100", null()), invalid("`request` is NULL"));
    for (request, message) in [
        (TepuiRequest { bytes: null(), ..softmax() }, "`bytes` is NULL"),
        (TepuiRequest { size: 0, ..softmax() }, "not SPIR-V: the file is empty"),
        (TepuiRequest { stage: 99, ..softmax() }, "99 is no TepuiStage"),
        (TepuiRequest { spec_value_count: 1, ..softmax() }, "`spec_values` is NULL"),
        (TepuiRequest { entry: c"\xff".as_ptr(), ..softmax() }, "`entry` is not UTF-8"),
    ] {
        assert_eq!(compile(c"spirv", &request).err(), Some(invalid(message)));
    }
    let (status, message) = refusal(c"gfx900", &softmax());
    assert!(status == TepuiStatus::Unsupported && message.contains("this build has gfx1100, gfx1030"), "{message}");
    assert_eq!(
        unsafe { tepui_compiler_create(c"spirv".as_ptr(), null(), null_mut(), null_mut()) },
        TepuiStatus::Invalid
    );
}

/// What a script prints. It must succeed, and print no errors.
fn run(script: &str, prefix: &Path) -> String {
    let built = std::env::current_exe().unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-euc", script]).current_dir(env!("CARGO_MANIFEST_DIR")).env("BUILT", built.parent().unwrap());
    shell.env("prefix", prefix).env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")).env_remove("LD_LIBRARY_PATH");
    let output = shell.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs cbindgen"]
fn the_header_is_current() {
    let (header, path) = (run("cbindgen --quiet --config cbindgen.toml src/lib.rs", "".as_ref()), "include/tepui.h");
    if std::env::var_os("TEPUI_BLESS").is_some() {
        std::fs::write(path, &header).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == header, "run this test with TEPUI_BLESS=1");
}

#[test]
#[ignore = "needs C and C++ compilers, pkg-config and valgrind"]
fn the_example_runs_clean_under_valgrind_with_either_library() {
    let script = r#"
        ./install "$prefix"
        cc="cc -std=c11 -Wall -Wextra -pedantic -Werror example.c -pthread"
        $cc $(pkg-config --cflags --libs tepui) -Wl,-rpath,"$prefix/lib" -o "$prefix/shared"
        $cc $(pkg-config --static --cflags --libs tepui | sed s/-ltepui/-l:libtepui.a/) -Wl,--gc-sections,-S -o "$prefix/static"
        c++ -Wall -Werror -fsyntax-only -x c++ "$prefix/include/tepui.h"
        shaders=$(echo ../../examples/{softmax.comp,skinned.vert,lit.frag}.spv)
        pkg-config --modversion tepui
        valgrind --quiet --leak-check=full --error-exitcode=1 "$prefix/shared" $shaders >"$prefix/printed"
        rm "$prefix"/lib/libtepui.so*
        valgrind --quiet --leak-check=full --error-exitcode=1 "$prefix/static" $shaders | cmp - "$prefix/printed"
        cat "$prefix/printed""#;
    let printed = run(script, tempfile::tempdir().unwrap().path());
    let starts = [
        env!("CARGO_PKG_VERSION"),
        concat!("Tepui ", env!("CARGO_PKG_VERSION")),
        "half a module: invalid SPIR-V: ",
        "compute: ",
        "specialised: workgroups of 128",
        "specialised: workgroups of 256",
        "vertex: ",
        "fragment: ",
        "varyings: 4",
    ];
    assert_eq!(printed.lines().count(), starts.len(), "{printed}");
    assert!(printed.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{printed}");
    assert!(printed.contains("bindings 0.0 0.1, RSRC1 = "), "{printed}");
}
