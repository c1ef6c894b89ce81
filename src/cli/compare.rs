//! `tepui compare`.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write as _;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tepui::Target;
use tepui::rdna::isa::{self, Chip};

use crate::inputs::read_text;
use crate::{Outcome, Usage};

#[derive(clap::Args)]
pub struct Arguments {
    /// The table to compare with, from `tepui bench`, `tepui run --table` or vkpeer
    #[arg(value_name = "A.tsv")]
    before: PathBuf,
    /// The table that is judged
    #[arg(value_name = "B.tsv")]
    after: PathBuf,
    /// The folder of `vkpeer --dump`, from which the instructions of vkpeer's table are counted as ours are
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// The chip of the dumped code
    #[arg(long, value_enum, default_value_t)]
    target: Target,
    /// How many of the worst cases to list for each measure
    #[arg(long, value_name = "N", default_value_t = 3)]
    worst: usize,
}

/// The columns that are compared, and whether more is better.
const MEASURES: [(&str, bool); 9] = [
    ("cpu_us", false),
    ("instructions", false),
    ("executed", false),
    ("cycles", false),
    ("code_size", false),
    ("vgprs", false),
    ("scratch", false),
    ("lds", false),
    ("subgroups_per_simd", true),
];

struct Table {
    /// The figures of each row whose status is `ok`, by its stage and its file, and then by column.
    rows: BTreeMap<(String, String), HashMap<&'static str, f64>>,
    /// A driver's own count has instructions that ours leaves out.
    is_from_driver: bool,
}

pub fn main(arguments: &Arguments) -> Outcome {
    let chip = arguments.target.chip().ok_or_else(|| Usage("--target names the chip of the dumped code".into()))?;
    let read = |path: &PathBuf| read_table(path).with_context(|| path.display().to_string());
    let mut tables = [read(&arguments.before)?, read(&arguments.after)?];
    let shared: Vec<_> = tables[0].rows.keys().filter(|&key| tables[1].rows.contains_key(key)).cloned().collect();
    ensure!(!shared.is_empty(), "the tables have no row in common whose status is ok");
    for table in tables.iter_mut().filter(|table| table.is_from_driver) {
        for (key, figures) in table.rows.iter_mut().filter(|(key, _)| shared.binary_search(key).is_ok()) {
            match &arguments.dump {
                Some(dump) => figures.insert("instructions", recount(dump, &key.1, chip)?),
                None => figures.remove("instructions"),
            };
        }
    }
    let [before, after] = tables.map(|table| table.rows);
    let mut report = String::new();
    for keys in shared.chunk_by(|a, b| a.0 == b.0) {
        writeln!(report, "{}: {} shaders", keys[0].0, keys.len())?;
        let rows = |measure: &str| {
            let figures = |key: &(String, String)| Some([*before[key].get(measure)?, *after[key].get(measure)?]);
            keys.iter().filter_map(|key| Some((key.1.as_str(), figures(key)?))).collect()
        };
        describe_all(&mut report, rows, arguments.worst)?;
    }
    let [only_before, only_after] = [before.len() - shared.len(), after.len() - shared.len()];
    writeln!(report, "{only_before} rows are ok only in A, and {only_after} only in B")?;
    std::io::stdout().write_all(report.as_bytes())?;
    Ok(true)
}

/// A line for each measure. `rows` gives the name and the two figures of each shader that has it.
pub fn describe_all<'a>(
    report: &mut String,
    rows: impl Fn(&str) -> Vec<(&'a str, [f64; 2])>,
    worst: usize,
) -> Result<()> {
    writeln!(
        report,
        "  {:<20}{:>14}{:>14}{:>8}{:>9}{:>8}{:>8}{:>7}",
        "", "A", "B", "B/A", "geomean", "median", "helped", "hurt"
    )?;
    for (measure, more_is_better) in MEASURES {
        let rows = rows(measure);
        if rows.iter().any(|(_, figures)| *figures != [0.0; 2]) {
            describe(report, measure, more_is_better, &rows, worst)?;
        }
    }
    Ok(())
}

fn describe(
    report: &mut String,
    measure: &str,
    more_is_better: bool,
    rows: &[(&str, [f64; 2])],
    worst: usize,
) -> Result<()> {
    let [a, b] = [0, 1].map(|side| rows.iter().map(|(_, figures)| figures[side]).sum::<f64>());
    let mut ratios: Vec<f64> =
        rows.iter().filter(|(_, [a, b])| *a > 0.0 && *b > 0.0).map(|(_, [a, b])| b / a).collect();
    ratios.sort_by(f64::total_cmp);
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let median = ratios.get(ratios.len() / 2).map_or(f64::NAN, |upper| (upper + ratios[(ratios.len() - 1) / 2]) / 2.0);
    let harm = |&(_, [a, b]): &(&str, [f64; 2])| if more_is_better { a / b } else { b / a };
    let helped = rows.iter().filter(|row| harm(row) < 1.0).count();
    let mut hurt: Vec<_> = rows.iter().filter(|row| harm(row) > 1.0).collect();
    hurt.sort_by(|x, y| harm(y).total_cmp(&harm(x)));
    let total = b / a;
    let shown = |ratio: f64| if ratio.is_finite() { format!("{ratio:.3}") } else { "-".to_owned() };
    let ratios = format!("{:>8}{:>9}{:>8}", shown(total), shown(mean), shown(median));
    writeln!(report, "  {measure:<20}{a:>14.0}{b:>14.0}{ratios}{helped:>8}{:>7}", hurt.len())?;
    if measure == "cpu_us" && total.is_finite() && median.is_finite() {
        writeln!(
            report,
            "      B is {:.1} times as fast, by the lower of the totals and the median",
            total.max(median).recip()
        )?;
    }
    for row @ (file, [a, b]) in hurt.into_iter().take(worst) {
        writeln!(report, "      {:>8} worse: {a} to {b} in {file}", shown(harm(row)))?;
    }
    Ok(())
}

fn read_table(path: &Path) -> Result<Table> {
    let text = read_text(path)?.replace('\r', "\n");
    let mut lines = text.lines().filter(|line| !line.trim().is_empty()).map(|line| line.split('\t').map(str::trim));
    let columns: Vec<String> = lines.next().context("the table is empty")?.map(str::to_lowercase).collect();
    let has = |column: &str| columns.iter().any(|name| name == column);
    ensure!(
        has("file") && has("stage") && has("status"),
        "the first line must name the columns file, stage and status, with tabs between them and no quotes"
    );
    let mut rows = BTreeMap::new();
    for cells in lines {
        let row: HashMap<&str, &str> = columns.iter().map(String::as_str).zip(cells).collect();
        let cell = |column: &str| row.get(column).copied().unwrap_or_default();
        let file = cell("file");
        if !cell("status").eq_ignore_ascii_case("ok") {
            continue;
        }
        let mut figures = HashMap::new();
        for (measure, _) in MEASURES.into_iter().filter(|(measure, _)| !cell(measure).is_empty()) {
            let figure = cell(measure).parse().ok().filter(|figure: &f64| figure.is_finite() && *figure >= 0.0);
            figures.insert(measure, figure.with_context(|| format!("the {measure} of {file} is not a number"))?);
        }
        ensure!(rows.insert((cell("stage").to_owned(), file.to_owned()), figures).is_none(), "{file} has two rows");
    }
    Ok(Table { rows, is_from_driver: has("spv_insts") })
}

fn recount(dump: &Path, file: &str, chip: Chip) -> Result<f64> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    let name =
        file.strip_prefix('/').unwrap_or(file).bytes().map(char::from).map(|it| if is_plain(it) { it } else { '_' });
    let path = dump.join(name.collect::<String>() + ".code.bin");
    let count = || -> Result<usize> {
        let words: Vec<u32> =
            std::fs::read(&path)?.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
        Ok(isa::decode_all(&words, chip)
            .map_err(|(_, error)| error)?
            .iter()
            .filter(|(_, decoded)| decoded.inst.op.is_counted())
            .count())
    };
    Ok(count().with_context(|| path.display().to_string())? as f64)
}
