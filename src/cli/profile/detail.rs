//! One shader on its way through the schedule.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rspirv::dr::Operand;
use rspirv::spirv::Op;
use similar::{Algorithm, ChangeTag};
use tepui::ir::body::SourceLine;
use tepui::ir::text;
use tepui::rdna::inspect;
use tepui::{Compiler, Goal};

use crate::inputs::{Job, read_module};
use crate::session::Session;

/// The lines that a diff shows around a change.
const CONTEXT: usize = 3;
/// After this long, a diff settles for more lines than it needs.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Detail {
    pub name: String,
    /// One for each system that has changed the IR.
    pub changes: Vec<Change>,
    pub code: Vec<Instruction>,
}

pub struct Change {
    pub system: &'static str,
    pub hunks: Vec<Vec<(ChangeTag, String)>>,
}

#[derive(Default)]
pub struct Instruction {
    pub offset: Option<u32>,
    pub text: String,
    /// The file and the line, then that line's text if the module has it.
    pub source: Option<(String, String)>,
    /// The VGPRs and the SGPRs.
    pub live: Option<[usize; 2]>,
}

impl Detail {
    pub fn of(session: &Session, job: &Job, goal: Goal) -> Result<Detail> {
        let spirv = read_module(&job.path)?;
        let detail = tepui::catch_panic(|| -> Result<Detail> {
            let (mut changes, mut before) = (Vec::new(), String::new());
            session.config().compiler()?.run(&spirv, &job.options, goal, |step| {
                let after = text::print(&step.shader());
                let hunks = hunks(&std::mem::replace(&mut before, after.clone()), &after);
                changes.extend((!hunks.is_empty()).then_some(Change { system: step.report.system, hunks }));
                Ok(())
            })?;
            // Lines would clutter the diffs, and never change the code.
            let mut schedule = session.config().schedule().clone();
            schedule.keep_source_lines();
            let code = code(&mut session.config().clone().with_schedule(schedule).compiler()?, &spirv, job, goal)?;
            Ok(Detail { name: job.name.clone(), changes, code })
        });
        detail.with_context(|| job.name.clone())
    }
}

/// The printer numbers values in order, so one new instruction renames all after it. Lines are compared without numbers.
fn hunks(before: &str, after: &str) -> Vec<Vec<(ChangeTag, String)>> {
    let unnumbered = |line: &&str| {
        let pieces = line.trim_start().split_inclusive(['%', '^']).enumerate();
        String::from_iter(pieces.map(|(at, it)| if at == 0 { it } else { it.trim_start_matches(char::is_numeric) }))
    };
    let [old, new] = [before, after].map(|text| Vec::from_iter(text.lines()));
    let [old_keys, new_keys] = [&old, &new].map(|lines| Vec::from_iter(lines.iter().map(unnumbered)));
    let steps =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old_keys, &new_keys, Some(Instant::now() + PATIENCE));
    let line = |change: similar::Change<&str>| {
        (change.tag(), change.new_index().map_or(change.value(), |index| new[index]).to_owned())
    };
    let groups = similar::group_diff_ops(steps, CONTEXT).into_iter();
    groups
        .map(|group| group.iter().flat_map(|step| step.iter_changes(&old[..], &new[..])).map(line).collect())
        .collect()
}

fn code(compiler: &mut Compiler, spirv: &[u8], job: &Job, goal: Goal) -> Result<Vec<Instruction>> {
    let mut annotated = None;
    compiler.run(spirv, &job.options, goal, |step| {
        annotated = inspect::annotate(step.world()).or(annotated.take());
        Ok(())
    })?;
    let (texts, shader) = (embedded_sources(spirv), compiler.shader());
    let source = |SourceLine { file, line }| {
        let file = shader.info.strings.get(file as usize)?;
        let text = texts.get(file).and_then(|lines| lines.get((line as usize).checked_sub(1)?));
        Some((format!("{file}:{line}"), text.map_or("", |text| text.trim()).to_owned()))
    };
    let plain = |text: &str| Instruction { text: text.trim().to_owned(), ..Instruction::default() };
    if let Ok(words) = compiler.module() {
        return Ok(tepui::spirv::listing(words)?.lines().map(plain).collect());
    }
    if let Ok(kernel) = compiler.ptx() {
        let (mut code, mut current) = (Vec::new(), None);
        for line in kernel.text.lines() {
            let numbers =
                line.strip_prefix("\t.loc ").into_iter().flat_map(|it| it.split(' ')).map_while(|it| it.parse().ok());
            match Vec::<u32>::from_iter(numbers)[..] {
                [file @ (1..), line, _] => current = source(SourceLine { file: file - 1, line }),
                _ => code.push(Instruction { source: current.clone(), ..plain(line) }),
            }
        }
        return Ok(code);
    }
    let instruction = |it: inspect::Annotated| Instruction {
        offset: Some(it.offset),
        source: it.source.and_then(source),
        live: Some([it.live_vgprs, it.live_sgprs]),
        text: it.text,
    };
    Ok(annotated.into_iter().flatten().map(instruction).collect())
}

/// The lines of each file that a module holds. No file is opened by a name that a shader gives.
fn embedded_sources(spirv: &[u8]) -> BTreeMap<String, Vec<String>> {
    const DEBUG_SOURCE: u32 = 35;
    let Ok(module) = rspirv::dr::load_bytes(spirv) else { return BTreeMap::new() };
    let strings = module.debug_string_source.iter().filter_map(|inst| match &inst.operands[..] {
        [Operand::LiteralString(text)] => Some((inst.result_id?, text)),
        _ => None,
    });
    let (strings, mut files) = (BTreeMap::from_iter(strings), Vec::<(&String, String)>::new());
    for inst in module.debug_string_source.iter().chain(&module.types_global_values) {
        match (inst.class.opcode, &inst.operands[..]) {
            (Op::Source, [_, _, Operand::IdRef(file), Operand::LiteralString(text)]) => {
                files.extend(strings.get(file).map(|&file| (file, text.clone())));
            }
            (Op::SourceContinued, [Operand::LiteralString(text)]) => {
                files.last_mut().into_iter().for_each(|it| it.1 += text)
            }
            (
                Op::ExtInst,
                [_, Operand::LiteralExtInstInteger(DEBUG_SOURCE), Operand::IdRef(file), Operand::IdRef(text)],
            ) => {
                files.extend(strings.get(file).zip(strings.get(text)).map(|(&file, &text)| (file, text.clone())));
            }
            _ => {}
        }
    }
    // glslang puts its own options first.
    let lines = |text: &str| {
        let own =
            text.split_once("#line 1\n").filter(|_| text.starts_with("// OpModuleProcessed")).map_or(text, |it| it.1);
        own.lines().map(str::to_owned).collect()
    };
    files.into_iter().map(|(file, text)| (file.clone(), lines(&text))).collect()
}
