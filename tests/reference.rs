//! Generates `docs/systems.md` from the registry, and from the comments on each system and its options.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use tepui::Target;
use tepui_core::schedule::{Options, SystemInfo};

const PREAMBLE: &str = "# Systems

A [schedule](architecture.md#systems-and-schedules) names a system alone, or in a table with its options:

```toml
systems = [\"opt_dce\", { name = \"remove_dead_variables\", modes = [\"function\"] }]
```

A system is skipped, by one test of a mask, unless the shader has one of its [classes](../core/src/op/mod.rs). Those
without classes always have work, or test a mask that depends on their options. `Modes` and other sets are lists of
names in lower case. An option that shows no default is false, zero, empty or its type's default.

This page is generated: `TEPUI_BLESS=1 cargo test --test reference` rewrites it.
";

#[test]
fn the_reference_page_is_up_to_date() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut sources = Sources(Vec::new());
    for folder in ["systems/src", "frontend/src", "backends", "core/src"] {
        sources.read(root, Path::new(folder));
    }
    let (page, path) = (page(&sources), root.join("docs/systems.md"));
    if std::env::var_os("TEPUI_BLESS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let is_fresh = std::fs::read_to_string(path).is_ok_and(|old| old.lines().eq(page.lines()));
    assert!(is_fresh, "docs/systems.md is stale; TEPUI_BLESS=1 rewrites it");
}

fn page(sources: &Sources) -> String {
    let systems: Vec<&SystemInfo> = Target::default()
        .systems()
        .into_iter()
        .flatten()
        .chain(tepui::spirv::SYSTEMS)
        .chain(tepui::ptx::SYSTEMS)
        .collect();
    let mut page = format!("{PREAMBLE}\n| System | Summary | Classes |\n|---|---|---|\n");
    for SystemInfo { name, summary, classes, .. } in &systems {
        let classes: Vec<_> = classes.iter_names().map(|(class, _)| class.to_lowercase()).collect();
        writeln!(page, "| [`{name}`](#{name}) | {summary} | {} |", classes.join(", ")).unwrap();
    }
    systems.iter().for_each(|system| describe_system(&mut page, system, sources));
    page
}

fn describe_system(page: &mut String, system: &SystemInfo, sources: &Sources) {
    let name = system.name;
    let function = sources.find(None, &format!("pub fn {name}(")).unwrap_or_else(|| panic!("{name} has no source"));
    let link = function.file.path.to_string_lossy().replace('\\', "/");
    let text = Some(function.comment()).filter(|text| !text.is_empty()).unwrap_or(format!("{}.", system.summary));
    writeln!(page, "\n## {name}\n\n{text}\n\n[Source](../{link})").unwrap();

    let signature = function.text().split('{').next().unwrap();
    let options = signature.split_once("InMut<").and_then(|(_, rest)| rest.split('>').next());
    let Some(options) = options.and_then(|ty| sources.find_type(function.file, ty)) else {
        return assert!(accepted_options(system).is_empty(), "the options of {name} were not found");
    };
    let entries = options.entries();
    let missing = accepted_options(system).into_iter().find(|it| entries.iter().all(|entry| entry.name != *it));
    assert_eq!(missing, None, "an option of {name} was not found");
    let mut types = vec![(String::new(), options)];
    let mut next = 0;
    while let Some((title, item)) = types.get(next).cloned() {
        describe_type(page, &title, item, sources);
        for ty in item.entries().iter().flat_map(|entry| words(&entry.ty)) {
            let inner = sources.find_type(item.file, ty).filter(|_| types.iter().all(|(known, _)| known != ty));
            types.extend(inner.filter(|inner| inner.is_deserialized()).map(|inner| (ty.to_owned(), inner)));
        }
        next += 1;
    }
}

/// A system lists the options that it takes when it refuses one.
fn accepted_options(system: &SystemInfo) -> Vec<String> {
    let unknown = Options::from_iter([("?".to_owned(), true.into())]);
    let Err(refusal) = (system.build)(&unknown) else { panic!("{} takes unknown options", system.name) };
    refusal.to_string().split('`').skip(3).step_by(2).map(str::to_owned).collect()
}

fn describe_type(page: &mut String, title: &str, item: Item, sources: &Sources) {
    let heading = if title.is_empty() { item.comment() } else { format!("**`{title}`** {}", item.comment()) };
    if !heading.is_empty() {
        writeln!(page, "\n{}", heading.trim_end()).unwrap();
    }
    let is_enum = item.text().lines().next().unwrap().contains("enum ");
    page.push_str(if is_enum {
        "\n| Value | Meaning |\n|---|---|\n"
    } else {
        "\n| Option | Type | Default | Meaning |\n|---|---|---|---|\n"
    });
    for Entry { name, ty, comment } in item.entries() {
        let default = item.default_of(&name).map(|value| format!("`{}`", sources.spell(item.file, value)));
        let cells = match is_enum {
            true if ty.is_empty() => vec![format!("`{name}`"), comment],
            true => vec![format!("`{name} = {ty}`"), comment],
            false => vec![format!("`{name}`"), format!("`{ty}`"), default.unwrap_or_default(), comment],
        };
        writeln!(
            page,
            "| {} |",
            cells.iter().map(|cell| cell.replace('|', "\\|").replace('\n', " ")).collect::<Vec<_>>().join(" | ")
        )
        .unwrap();
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn snake_case(name: &str) -> String {
    let is_camel_case = name.contains(char::is_lowercase);
    let letters = name.char_indices().map(|(at, c)| match c.is_uppercase() && at > 0 && is_camel_case {
        true => format!("_{c}"),
        false => c.to_string(),
    });
    letters.collect::<String>().to_lowercase()
}

/// The text up to the first of `ends` that is outside brackets.
fn up_to<'a>(text: &'a str, ends: &[char]) -> &'a str {
    let mut depth = 0;
    let is_end = |c: char| {
        let is_end = depth == 0 && ends.contains(&c);
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        is_end
    };
    text.split(is_end).next().unwrap().trim()
}

struct File {
    path: PathBuf,
    text: String,
}

/// The source files, which rustfmt has made regular enough to be read by lines.
struct Sources(Vec<File>);

impl Sources {
    fn read(&mut self, root: &Path, path: &Path) {
        if let Ok(entries) = std::fs::read_dir(root.join(path)) {
            let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
            names.sort();
            names.iter().for_each(|name| self.read(root, &path.join(name)));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(root.join(path)).unwrap().replace('\r', "");
            self.0.push(File { path: path.to_owned(), text });
        }
    }

    /// The line that holds a pattern, in the nearest file that has one.
    fn find<'a>(&'a self, near: Option<&'a File>, pattern: &str) -> Option<Item<'a>> {
        let siblings = self.0.iter().filter(|file| near.is_some_and(|near| near.path.parent() == file.path.parent()));
        near.into_iter().chain(siblings).chain(&self.0).find_map(|file| {
            let found = file.text.find(pattern)?;
            Some(Item { file, start: file.text[..found].rfind('\n').map_or(0, |end| end + 1) })
        })
    }

    fn find_type<'a>(&'a self, near: &'a File, name: &str) -> Option<Item<'a>> {
        let found =
            ["struct", "enum"].into_iter().filter_map(|kind| self.find(Some(near), &format!("{kind} {name} {{")));
        found.min_by_key(|item| (item.file.path != near.path, item.file.path.parent() != near.path.parent()))
    }

    /// A default as a schedule would have it, or else as the source does.
    fn spell(&self, near: &File, value: &str) -> String {
        let value = value.split_whitespace().collect::<Vec<_>>().join(" ");
        let (owner, name) = value.split_once("::").unwrap_or(("", &value));
        let is_word = words(name).eq([name]) && name.starts_with(char::is_uppercase);
        let constant = format!("const {name}: {}", if owner == "Modes" { owner } else { "" });
        let constant = self.find(Some(near), &constant).filter(|_| is_word && matches!(owner, "" | "Modes"));
        if let Some((_, rest)) = constant.and_then(|item| item.text().split_once('=')) {
            return self.spell(near, up_to(rest, &[';']));
        }
        let united = value.replace(" .", ".").replace(".union(", "|");
        if united.contains('|') && !united.contains("()") {
            let parts = united.split('|').map(|part| self.spell(near, part.trim().trim_end_matches(')')));
            return format!("[{}]", parts.collect::<Vec<_>>().join(", ").replace(['[', ']'], ""));
        }
        match name {
            "empty()" | "new()" => "[]".to_owned(),
            "all()" => "all".to_owned(),
            _ if is_word && owner == "Modes" => format!("[\"{}\"]", snake_case(name)),
            _ if is_word && !owner.is_empty() && owner.starts_with(char::is_uppercase) => {
                format!("\"{}\"", snake_case(name))
            }
            _ => value.replace("vec!", ""),
        }
    }
}

/// A declaration.
#[derive(Clone, Copy)]
struct Item<'a> {
    file: &'a File,
    start: usize,
}

/// A field or a variant.
struct Entry {
    name: String,
    ty: String,
    comment: String,
}

impl<'a> Item<'a> {
    /// From its first line to the end of the file.
    fn text(self) -> &'a str {
        &self.file.text[self.start..]
    }

    /// Its comments and attributes, last first.
    fn lines_above(self) -> impl Iterator<Item = &'a str> {
        self.file.text[..self.start].lines().rev().map(str::trim).take_while(|line| line.starts_with(['/', '#']))
    }

    fn comment(self) -> String {
        let lines: Vec<_> = self.lines_above().filter_map(|line| line.strip_prefix("///")).map(str::trim).collect();
        lines.into_iter().rev().collect::<Vec<_>>().join("\n").replace("[`", "`").replace("`]", "`")
    }

    fn is_deserialized(self) -> bool {
        self.lines_above().any(|line| line.contains("Deserialize"))
    }

    fn entries(self) -> Vec<Entry> {
        let opening = self.text().find('{').unwrap() + 1;
        let body = &self.text()[opening..];
        let is_one_line = !body.starts_with('\n');
        let (mut entries, mut start) = (Vec::new(), self.start + opening);
        for line in body.split(if is_one_line { "}" } else { "\n}" }).next().unwrap().lines() {
            let here = Item { start, ..self };
            start += line.len() + 1;
            let line = if is_one_line { Some(line.trim()) } else { line.strip_prefix("    ") };
            // Short variants may share a line.
            let mut rest = line.unwrap_or_default();
            while rest.starts_with(char::is_alphabetic) {
                let text = up_to(rest, &[',']);
                entries.push(self.entry(here, text));
                rest = rest[text.len()..].trim_start_matches([',', ' ']);
            }
        }
        entries
    }

    fn entry(self, line: Item, text: &str) -> Entry {
        let after_visibility = text.strip_prefix("pub").filter(|rest| rest.starts_with([' ', '(']));
        let text = after_visibility.map_or(text, |rest| rest.split_once(' ').unwrap().1);
        let name = words(text).next().unwrap();
        let ty = text[name.len()..].trim_matches([':', ' ']).to_owned();
        let name = match line.lines_above().find_map(|line| line.split_once("rename = \"")?.1.split('"').next()) {
            Some(renamed) => renamed.to_owned(),
            None if self.lines_above().any(|line| line.contains("\"lowercase\"")) => name.to_lowercase(),
            None => snake_case(name),
        };
        let is_default = line.lines_above().any(|line| line == "#[default]");
        let comment = format!("{}{}", line.comment(), if is_default { " The default." } else { "" });
        Entry { name, ty, comment: comment.trim().to_owned() }
    }

    /// What the type's own `impl Default` gives a field. One that is derived leaves it false, zero or empty.
    fn default_of(self, field: &str) -> Option<&'a str> {
        let name = words(self.text().split('{').next()?).last()?;
        let (_, rest) = self.file.text.split_once(&format!("impl Default for {name} {{"))?;
        let (_, rest) = rest.split("\n}").next()?.split_once(&format!(" {field}: "))?;
        Some(up_to(rest, &[',', '}'])).filter(|value| !value.ends_with("default()"))
    }
}
