//! Adds a system, an intrinsic, a schedule and a back end from outside the compiler.
//!
//! The made-up GPU has one instruction for `exp2(a * b)`, and its code is a listing.
//!
//!     cargo run --example extend

use std::fmt::Write;

// The derive macros look for this name.
use tepui::ecs as bevy_ecs;
use tepui::ecs::prelude::*;
use tepui::ir::body::BodyRef;
use tepui::ir::schedule::SystemInfo;
use tepui::ir::shader::{Functions, Info};
use tepui::ir::{Class, Edit, Flags, FunctionId, Op, Progress, Rewriter, View, systems, unsupported};
use tepui::{Backend, Compiled, Config, LOWERING_STAGES, Options, READ_STAGE, Result};

/// The driver numbers its own intrinsics. The shared systems merge, move and drop them like any other value.
const SCALED_EXP2: u32 = 0;

/// A system's parameters say which tables it reads and writes.
fn fuse_exp2(mut rewriter: Rewriter) -> Progress {
    rewriter.edit(Class::FLOAT, |b, inst| {
        let product = b.matches(inst.def(), Op::FExp2).filter(|&[it]| !b.flags(it).contains(Flags::EXACT));
        let Some(factors) = product.and_then(|[product]| b.matches::<2>(product, Op::FMul)) else {
            return Ok(Edit::Keep);
        };
        Ok(Edit::Replace(b.emit(Op::DriverValue, b.shape(inst), &factors, SCALED_EXP2, Flags::empty())))
    })
}

/// A system may take options from the schedule.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Lanes {
    lanes: u32,
}

fn fix_subgroup_size(options: InMut<Lanes>, mut info: Single<&mut Info>) -> Progress {
    if ![0, options.lanes].contains(&info.subgroup_size) {
        return Err(unsupported!("subgroups of {} lanes on the toy", info.subgroup_size));
    }
    Ok(std::mem::replace(&mut info.subgroup_size, options.lanes) == 0)
}

/// What the back end makes.
#[derive(Resource, Default)]
struct Listing {
    text: String,
    registers: u32,
}

/// Gives each value a register of its own.
fn write_listing(functions: Single<&Functions>, bodies: Query<BodyRef>, mut listing: ResMut<Listing>) -> Progress {
    let code = bodies.get(functions.entity(FunctionId::ENTRY)).expect("a function entity");
    let mut registers = vec![0; code.rows()];
    for &inst in code.insts() {
        let mut line = match code.op(inst) {
            Op::DriverValue if code.attr::<u32>(inst) == SCALED_EXP2 => "scaled_exp2".to_owned(),
            op if op.is(Class::DRIVER | Class::RAY) => return Err(unsupported!("`{}` on the toy", op.name())),
            op => op.name().to_owned(),
        };
        if !code.shape(inst).is_void() {
            registers[inst.index()] = listing.registers;
            line = format!("r{} = {line}", listing.registers);
            listing.registers += 1;
        }
        for &operand in code.operands(inst) {
            match code.as_const(operand) {
                Some(bits) => write!(line, " {bits:#x}"),
                None => write!(line, " r{}", registers[operand.index()]),
            }
            .expect("a string takes any text");
        }
        listing.text += &(line + "\n");
    }
    Ok(false)
}

struct Toy;

impl Backend for Toy {
    fn name(&self) -> &str {
        "toy"
    }

    fn systems(&self) -> &'static [SystemInfo] {
        systems! {
            self::fix_subgroup_size [] "Gives subgroups the only size that there is";
            self::write_listing [] "Writes the code";
        }
    }

    fn schedule(&self) -> String {
        let configure = "[[stage]]\nname = 'configure'\nsystems = [{ name = 'fix_subgroup_size', lanes = 16 }]";
        let backend = "[[stage]]\nname = 'backend'\nsystems = ['write_listing']";
        [READ_STAGE, configure, LOWERING_STAGES, backend].join("\n")
    }

    fn install(&self, world: &mut World) {
        world.init_resource::<Listing>();
    }

    fn start(&self, world: &mut World, _: &Options) -> Result<()> {
        *world.resource_mut() = Listing::default();
        Ok(())
    }

    fn describe(&self, world: &World, result: &mut Compiled) -> Result<()> {
        let listing = world.resource::<Listing>();
        (result.code, result.vector_registers) = (listing.text.clone().into_bytes(), listing.registers);
        Ok(())
    }
}

/// These two steps add a system to `Config::new(Target::Gfx1100)` just as well.
fn with_fusion(config: Config) -> Result<Config> {
    let mut schedule = config.schedule().clone();
    schedule.insert_before("opt_dce", "fuse_exp2")?;
    // It is skipped for a shader that has no op of the class `FLOAT`.
    let added = systems! { self::fuse_exp2 [FLOAT] "Joins a product and its exponential"; };
    Ok(config.with_systems(added).with_schedule(schedule))
}

fn compile_softmax(config: &Config) -> Result<Compiled> {
    config.compiler()?.build(include_bytes!("softmax.comp.spv"), &Options::default())
}

fn main() -> Result<()> {
    let shader = compile_softmax(&with_fusion(Config::for_backend(Toy)?)?)?;
    print!("{}", String::from_utf8_lossy(&shader.code));
    println!("; {} registers, key {}", shader.vector_registers, shader.key);
    Ok(())
}

#[test]
fn the_intrinsic_reaches_the_back_end() -> Result<()> {
    let config = Config::for_backend(Toy)?;
    let (plain, fused) = (compile_softmax(&config)?, compile_softmax(&with_fusion(config)?)?);
    let count = |shader: &Compiled, name| String::from_utf8_lossy(&shader.code).matches(name).count();
    assert!(count(&plain, "= fexp2") > 0 && fused.vector_registers < plain.vector_registers);
    assert_eq!((count(&fused, "= scaled_exp2"), count(&fused, "= fexp2")), (count(&plain, "= fexp2"), 0));
    assert!(fused.key != plain.key && fused.subgroup_size == 16);
    Ok(())
}
