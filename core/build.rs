//! Compiles `src/builder/rules.txt` to a matcher.

#[path = "src/builder/rule_syntax.rs"]
mod rule_syntax;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use rule_syntax::{Parser, Term};

const RULES: &str = "src/builder/rules.txt";
const OPS: &str = "src/op/table.rs";

/// Turns one rule into the clauses of an `if let` chain.
struct Rule<'a> {
    variants: &'a BTreeMap<&'a str, &'a str>,
    inexact: bool,
    clauses: Vec<String>,
    /// The Rust variable that holds each name of the pattern.
    names: BTreeMap<String, String>,
}

impl Rule<'_> {
    fn pattern(&mut self, term: &Term, def: &str) {
        match term {
            Term::Op(op, operands) => {
                let defs: Vec<String> = (0..operands.len()).map(|position| format!("{def}{position}")).collect();
                let variant = self.variants[op.as_str()];
                self.clauses.push(format!("let Some([{}]) = b.matches({def}, Op::{variant})", defs.join(", ")));
                if self.inexact {
                    self.clauses.push(format!("is_loose(b.flags({def}))"));
                }
                operands.iter().zip(&defs).for_each(|(operand, def)| self.pattern(operand, def));
            }
            Term::Value(name, _) if name == "undef" => self.clauses.push(format!("b.op({def}) == Op::Undef")),
            Term::Value(name, bits) => {
                match self.names.get(name) {
                    Some(first) => self.clauses.push(format!("{def} == {first}")),
                    None => drop(self.names.insert(name.clone(), def.to_owned())),
                }
                self.clauses.extend(bits.iter().map(|bits| format!("b.bits({def}) == {bits}")));
            }
            Term::Constant(name) => {
                self.clauses.push(format!("let Some({name}) = b.as_const({def})"));
                self.names.insert(name.clone(), def.to_owned());
            }
            Term::Number(number) if number.contains('.') => self.clauses.push(format!("is_float(b, {def}, {number})")),
            Term::Number(number) => self.clauses.push(format!("is_int(b, {def}, {number})")),
            Term::Rust(_) => panic!("Rust in a pattern"),
        }
    }

    fn rust(&self, code: &str) -> String {
        self.names.iter().fold(code.to_owned(), |code, (name, def)| {
            code.replace(&format!("ones!({name})"), &format!("b.possible_ones({def})"))
                .replace(&format!("size!({name})"), &format!("b.bits({def})"))
        })
    }

    /// An expression of type `Arg`.
    fn replacement(&self, term: &Term) -> String {
        match term {
            Term::Op(op, operands) => {
                let args: Vec<String> = operands.iter().map(|operand| self.replacement(operand)).collect();
                let variant = self.variants[op.as_str()];
                format!("{{ let args = [{}]; Arg::Def(b.alu_with(Op::{variant}, bits, args)) }}", args.join(", "))
            }
            Term::Value(name, _) | Term::Constant(name) => format!("Arg::Def({})", self.names[name]),
            Term::Number(number) => format!("Arg::from({number})"),
            Term::Rust(code) => format!("Arg::Int({})", self.rust(code)),
        }
    }
}

/// Returns the rule's outermost op and its code.
fn compile(line: &str, variants: &BTreeMap<&str, &str>) -> (String, String) {
    let mut parser = Parser(line);
    let inexact = parser.eat("~");
    let mut rule = Rule { variants, inexact, clauses: Vec::new(), names: BTreeMap::new() };
    let Term::Op(op, operands) = parser.term() else { panic!("`{line}` does not start with an op") };
    for (position, operand) in operands.iter().enumerate() {
        rule.pattern(operand, &format!("v{position}"));
    }
    if inexact {
        rule.clauses.push("is_loose(b.float_flags)".to_owned());
    }
    if parser.eat("if") {
        let Term::Rust(condition) = parser.term() else { panic!("`{line}` has a condition without braces") };
        rule.clauses.push(rule.rust(&condition));
    }
    assert!(parser.eat("=>"), "`{line}` has no replacement");
    let replacement = rule.replacement(&parser.term());
    (
        op,
        format!(
            "    if {} {{\n        note_applied({line:?});\n        return Some({replacement});\n    }}\n",
            rule.clauses.join(" && ")
        ),
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={RULES}\ncargo::rerun-if-changed={OPS}");
    // Each row of the op table starts with the op's variant and its name.
    let table = std::fs::read_to_string(OPS)?;
    let rows = table.lines().filter_map(|line| line.split_once('(')?.0.trim().split_once(' '));
    let variants: BTreeMap<&str, &str> = rows.map(|(variant, name)| (name, variant)).collect();

    let mut by_op = BTreeMap::<String, String>::new();
    for line in rule_syntax::rules(&std::fs::read_to_string(RULES)?) {
        let (op, code) = compile(line, &variants);
        by_op.entry(op).or_default().push_str(&code);
    }

    let (mut arms, mut functions) = (String::new(), String::new());
    for (op, code) in &by_op {
        writeln!(arms, "        Op::{} => simplify_{op}(b, bits, operands),", variants[op.as_str()])?;
        writeln!(functions, "#[allow(unused_variables, clippy::all)]")?;
        writeln!(functions, "fn simplify_{op}(b: &mut Builder, bits: u8, [v0, v1, v2]: [Def; 3]) -> Option<Arg> {{")?;
        writeln!(functions, "{code}    None\n}}\n")?;
    }
    let matcher = format!(
        "#[inline]
pub(super) fn simplify(b: &mut Builder, op: Op, bits: u8, operands: [Def; 3]) -> Option<Def> {{
    let simpler = match op {{
{arms}        _ => None,
    }}?;
    Some(b.materialize(simpler, op.alu().result.bits().unwrap_or(bits)))
}}

{functions}"
    );
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("rules.rs"), matcher)?)
}
