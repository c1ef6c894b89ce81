//! A profile as one page of HTML. It has no script and loads nothing, and the templates escape every name.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use similar::ChangeTag;

use super::chart::{self, COLOURS};
use super::detail::{Change, Detail, Instruction};
use super::measure::Profile;
use super::table::{self, SHADER_COLUMNS, SYSTEM_COLUMNS, percent};

/// So that the page of a huge shader still opens.
const MOST_DIFF_LINES: usize = 3000;
const MOST_CODE_LINES: usize = 20_000;

pub fn page(profile: &Profile, detail: &Detail, slowest: usize) -> String {
    let mut sections = vec![
        ("time", "Where the time goes", time(profile)),
        ("size", "Time against size", size(profile, slowest)),
        ("schedule", "The schedule", schedule(profile)),
        ("ir", "The IR after each system", ir(detail)),
    ];
    sections.extend((!detail.code.is_empty()).then(|| ("code", "The final code", code(detail))));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Tepui profile" }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                nav { b { "Tepui profile" } @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
                main {
                    p { (table::summary(profile).replace(" us ", " µs ")) "." }
                    @for (id, title, content) in &sections { section id=(id) { h2 { (title) } (content) } }
                }
            }
        }
    };
    page.into_string()
}

fn header(columns: &[&str]) -> Markup {
    html! { thead { tr { @for column in columns { th { (column.replace(" us", ", µs")) } } } } }
}

fn cells(cells: &[String]) -> Markup {
    html! { @for cell in cells { td { (cell) } } }
}

fn bar(colour: usize, share: f64) -> Markup {
    html! { td.bar { i class={ "c" (colour % COLOURS) } style={ "width:" (percent(share)) } {} } }
}

fn time(profile: &Profile) -> Markup {
    let (stages, whole) = (profile.stages(), profile.total().time_us);
    let longest = profile.systems.iter().map(|(_, figures)| figures.time_us).fold(f64::MIN_POSITIVE, f64::max);
    let shares = stages.iter().map(|(name, places)| (name, percent(profile.sum(places.clone()).time_us / whole)));
    let shares: Vec<_> = (0..COLOURS).cycle().zip(shares).collect();
    html! {
        div.stack { @for (colour, (name, share)) in &shares { i class={ "c" (colour) } style={ "width:" (share) } title=(name) {} } }
        p.legend { @for (colour, (name, share)) in &shares { span { i class={ "c" (colour) } {} (name) " " (share) } } }
        div.wide { table.figures {
            (header(&[&SYSTEM_COLUMNS[..], &[""]].concat()))
            @for (colour, (name, places)) in stages.into_iter().enumerate() {
                tr.stage { (cells(&table::system_cells(name, profile.sum(places.clone()), whole))) td {} }
                @for (place, figures) in &profile.systems[places] {
                    tr.idle[figures.runs == 0] title=(place.system.summary) {
                        (cells(&table::system_cells(place.system.name, *figures, whole)))
                        (bar(colour, figures.time_us / longest))
                    }
                }
            }
        } }
        p.note {
            "The share follows the largest shaders, and the mean share a typical one. Rows are the instructions that a "
            "system was given. An analysis changes nothing."
        }
    }
}

fn size(profile: &Profile, slowest: usize) -> Markup {
    html! {
        (chart::time_against_size(profile))
        div.wide { table.figures.shaders {
            (header(&SHADER_COLUMNS))
            @for shader in profile.slowest().into_iter().take(slowest) { tr { (cells(&table::shader_cells(profile, shader))) } }
        } }
        @if !profile.failures.is_empty() {
            details {
                summary { "Refused inputs: " (profile.failures.len()) }
                ul { @for failure in &profile.failures { li { code { (failure.name) } ": " (failure.cause) } } }
            }
        }
    }
}

fn schedule(profile: &Profile) -> Markup {
    let mut tables = Vec::new();
    for name in profile.systems.iter().flat_map(|(place, _)| place.writes.iter().chain(&place.reads)) {
        tables.extend((!tables.contains(name)).then_some(*name));
    }
    html! {
        p.legend { span { b.write { "W" } " may write" } span { b.read { "R" } " only reads" } }
        div.wide { table.access {
            thead { tr { th {} @for name in &tables { th { span { (name) } } } } }
            @for (name, places) in profile.stages() {
                @let repeats = profile.config.schedule().stages[profile.systems[places.start].0.stage].repeat;
                tr.stage { td colspan=(tables.len() + 1) { (name) @if repeats { ", until nothing changes" } } }
                @for (place, _) in &profile.systems[places] {
                    tr {
                        td title=(place.system.summary) {
                            (place.system.name)
                        }
                        @for name in &tables {
                            @if place.writes.contains(name) { td.write title=(name) { "W" } }
                            @else if place.reads.contains(name) { td.read title=(name) { "R" } }
                            @else { td {} }
                        }
                    }
                }
            }
        } }
    }
}

fn ir(detail: &Detail) -> Markup {
    html! {
        p { "Of " code { (detail.name) } ". Lines that differ only in the numbers of values count as the same." }
        @for change in &detail.changes { (diff(change)) }
    }
}

fn diff(Change { system, hunks }: &Change) -> Markup {
    let count = |tag| hunks.iter().flatten().filter(|line| line.0 == tag).count();
    let lines = hunks.iter().flat_map(|hunk| [None].into_iter().chain(hunk.iter().map(Some))).skip(1);
    html! {
        details {
            summary { code { (system) } span.added { "+" (count(ChangeTag::Insert)) } span.removed { "−" (count(ChangeTag::Delete)) } }
            pre {
                @for line in lines.clone().take(MOST_DIFF_LINES) {
                    @match line {
                        None => span.gap { "⋯" },
                        Some((ChangeTag::Equal, text)) => span { "  " (text) },
                        Some((ChangeTag::Insert, text)) => ins { "+ " (text) },
                        Some((ChangeTag::Delete, text)) => del { "- " (text) },
                    }
                }
            }
            (left_out(lines.count(), MOST_DIFF_LINES))
        }
    }
}

fn left_out(lines: usize, most: usize) -> Markup {
    html! { @if lines > most { p.note { (lines - most) " more lines are left out." } } }
}

fn code(Detail { name, code, .. }: &Detail) -> Markup {
    let most = code.iter().flat_map(|it| it.live).flatten().max().map(|most| most.max(1));
    let (has_source, mut last) = (code.iter().any(|it| it.source.is_some()), None);
    let mut row = |Instruction { offset, text, source, live }: &Instruction| {
        let new = source.as_ref().filter(|&source| last.replace(source.clone()).as_ref() != Some(source));
        html! {
            tr.first[new.is_some()] {
                @if let (Some([vgprs, sgprs]), Some(offset), Some(most)) = (live, offset, most) {
                    td.faint { (format!("{offset:#x}")) } td { (sgprs) } td { (vgprs) } (bar(0, *vgprs as f64 / most as f64))
                }
                td.text { (text) }
                @if has_source { td.text.source { @if let Some((place, text)) = new { span.faint { (place) } " " (text) } } }
            }
        }
    };
    let columns = ["offset", "SGPRs", "VGPRs", "", "instruction", "source"];
    html! {
        p {
            "Of " code { (name) } "."
            @if !has_source { " No source lines are known: glslang keeps them with " code { "-g" } "." }
        }
        @if let Some(most) = most { (chart::pressure(code, most)) }
        div.wide { table.code {
            (header(&columns[if most.is_some() { 0 } else { 4 }..5 + usize::from(has_source)]))
            @for instruction in code.iter().take(MOST_CODE_LINES) { (row(instruction)) }
        } }
        (left_out(code.len(), MOST_CODE_LINES))
    }
}
