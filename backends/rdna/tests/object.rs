//! Code objects, read back by the `object` crate and by LLVM's tools.

use std::process::Command;

use object::{Object, ObjectSection, ObjectSymbol};
use tepui_rdna::isa::{CODE_END, Chip, Inst, Opcode, Reg, encode};
use tepui_rdna::kernel::{Argument, ArgumentKind, Binding, DescriptorKind, Kernel, Launch};
use tepui_rdna::object::{ARGUMENT_POINTER, code_object};

fn kernel(wave_size: u32) -> Kernel {
    let mut words = Vec::new();
    encode(&Inst::with(Opcode::v_mov_b32, &[Reg::vgpr(29)], &[Reg::sgpr(2)]), Chip::Gfx1100, &mut words);
    encode(&Inst::new(Opcode::s_endpgm), Chip::Gfx1100, &mut words);
    words.resize(128, CODE_END);
    words.extend([u32::MAX; 3]);
    let launch = Launch {
        wave_size,
        workgroup_size: [16, 4, 1],
        user_sgprs: ARGUMENT_POINTER.to_vec(),
        workgroup_ids: [true, false, true],
        wave_info: true,
        arguments: vec![
            Argument { kind: ArgumentKind::DescriptorSet(0), offset: 0, size: 16 },
            Argument { kind: ArgumentKind::PushConstants, offset: 16, size: 8 },
        ],
        bindings: vec![Binding { set: 0, binding: 3, kind: DescriptorKind::Buffer, offset: 0, stride: 16, count: 1 }],
        vgprs: 30,
        sgprs: 5,
        lds_bytes: 1000,
        scratch_bytes: 24,
        float_mode: 0xc0,
        ..Launch::default()
    };
    Kernel { words, code_words: 2, data_start: 128, instructions: 2, launch }
}

#[test]
fn the_descriptor_points_at_the_code_whatever_the_name() {
    for (name, symbol) in [("main", "main"), ("a \"b\"\n; ü", "a \"b\"\n; ü"), ("cut\0off", "cut"), ("", "main")] {
        let bytes = code_object(&kernel(32), name);
        let file = object::File::parse(&*bytes).unwrap();
        let address = |name: &str| file.dynamic_symbols().find(|it| it.name() == Ok(name)).unwrap().address();
        let (code, descriptor) = (address(symbol), address(&format!("{symbol}.kd")));
        let fields = file.section_by_name(".rodata").unwrap().data_range(descriptor, 64).unwrap().unwrap();
        assert_eq!(descriptor + u64::from_le_bytes(fields[16..24].try_into().unwrap()), code);
        let text = file.section_by_name(".text").unwrap();
        assert_eq!((text.address(), code % 256, text.size()), (code, 0, 131 * 4));
    }
}

#[test]
#[ignore = "needs llvm-objdump and llvm-readelf 22"]
fn llvm_reads_the_code_the_descriptor_and_the_note() {
    for wave_size in [32, 64] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, code_object(&kernel(wave_size), "shader")).unwrap();
        let expect = |command: &[&str], phrases: &[&str]| {
            let output = Command::new(command[0]).args(&command[1..]).arg(file.path()).output().expect(command[0]);
            assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
            let text = String::from_utf8(output.stdout).unwrap();
            let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
            assert!(!words.contains("Invalid") && !words.contains(".long"), "{text}");
            assert_eq!(phrases.iter().find(|&phrase| !words.contains(phrase)), None, "{text}");
        };
        expect(&["llvm-objdump", "-d"], &["<shader>:", "v_mov_b32_e32 v29, s2", "s_endpgm"]);
        expect(
            &["llvm-objdump", "-D", "-j", ".rodata"],
            &[
                ".amdhsa_kernel shader",
                ".amdhsa_group_segment_fixed_size 1000",
                ".amdhsa_private_segment_fixed_size 24",
                ".amdhsa_kernarg_size 24",
                ".amdhsa_next_free_vgpr 32",
                ".amdhsa_float_denorm_mode_32 0 .amdhsa_float_denorm_mode_16_64 3",
                "id_x 1 .amdhsa_system_sgpr_workgroup_id_y 0 .amdhsa_system_sgpr_workgroup_id_z 1",
                ".amdhsa_system_sgpr_workgroup_info 1 .amdhsa_system_vgpr_workitem_id 1",
                ".amdhsa_user_sgpr_kernarg_segment_ptr 1",
                &format!(".amdhsa_wavefront_size32 {}", u32::from(wave_size == 32)),
            ],
        );
        expect(
            &["llvm-readelf", "--all"],
            &["ABI Version: 3", "gfx1100", "AMDGPU Metadata:", ".name: push_constants", ".symbol: shader.kd"],
        );
    }
}
