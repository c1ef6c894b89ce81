//! Prints and parses the `uses` line.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use super::cursor::{Cursor, Fields, Parsed};
use super::spelling::words;
use crate::shader::{SlotSet, Usage};

fn slot_sets(usage: &mut Usage) -> [(&'static str, &mut SlotSet); 9] {
    [
        ("inputs_read", &mut usage.inputs_read),
        ("outputs_written", &mut usage.outputs_written),
        ("outputs_read", &mut usage.outputs_read),
        ("indirect_inputs", &mut usage.indirect_inputs),
        ("indirect_outputs", &mut usage.indirect_outputs),
        ("patch", &mut usage.patch),
        ("per_primitive", &mut usage.per_primitive),
        ("colors_read", &mut usage.colors_read),
        ("framebuffer_read", &mut usage.framebuffer_read),
    ]
}

pub(super) fn print(f: &mut Formatter, usage: &Usage) -> fmt::Result {
    if *usage == Usage::default() {
        return Ok(());
    }
    f.write_str("uses")?;
    slot_sets(&mut { *usage }).into_iter().try_for_each(|(key, set)| print_set(f, key, set.iter()))?;
    print_set(f, "system_values", usage.system_values.iter().map(<&str>::from))?;
    writeln!(f, "{}", words(usage.flags))
}

fn print_set(f: &mut Formatter, key: &str, members: impl Iterator<Item: Display>) -> fmt::Result {
    members.enumerate().try_for_each(|(index, member)| match index {
        0 => write!(f, " {key}={member}"),
        _ => write!(f, "|{member}"),
    })
}

pub(super) fn parse(line: &mut Cursor) -> Parsed<Usage> {
    let mut fields = line.fields()?;
    let mut usage = Usage { flags: fields.words(), ..Usage::default() };
    for (key, set) in slot_sets(&mut usage) {
        for location in parse_set(&mut fields, key)? {
            set.insert(location).map_err(|error| error.to_string())?;
        }
    }
    parse_set(&mut fields, "system_values")?.into_iter().for_each(|value| usage.system_values.insert(value));
    fields.finish().map(|()| usage)
}

fn parse_set<T: FromStr>(fields: &mut Fields, key: &str) -> Parsed<Vec<T>> {
    let members = fields.with(key, |value| {
        let mut members = vec![value.parse("a member")?];
        while value.eat("|") {
            members.push(value.parse("a member")?);
        }
        Ok(members)
    });
    members.map(Option::unwrap_or_default)
}
