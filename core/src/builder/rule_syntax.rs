//! Reads `rules.txt`, for the build script and for the tests.

/// The lines that hold rules.
pub fn rules(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with("//"))
}

pub enum Term {
    Op(String, Vec<Term>),
    /// A name, and any bit size that it must have.
    Value(String, Option<String>),
    Constant(String),
    Number(String),
    Rust(String),
}

pub struct Parser<'a>(pub &'a str);

impl Parser<'_> {
    pub fn eat(&mut self, token: &str) -> bool {
        let rest = self.0.trim_start().strip_prefix(token);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    fn word(&mut self) -> String {
        let text = self.0.trim_start();
        let end = text.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).unwrap_or(text.len());
        assert!(end > 0, "expected a name or a number at `{text}`");
        self.0 = &text[end..];
        text[..end].to_owned()
    }

    pub fn term(&mut self) -> Term {
        if self.eat("{") {
            let (code, rest) = self.0.split_once('}').expect("a closing brace");
            self.0 = rest;
            return Term::Rust(code.to_owned());
        }
        if self.eat("#") {
            return Term::Constant(self.word());
        }
        let word = self.word();
        if !word.starts_with(char::is_alphabetic) {
            return Term::Number(word);
        }
        if !self.eat("(") {
            return Term::Value(word, self.eat("@").then(|| self.word()));
        }
        let mut operands = vec![self.term()];
        while self.eat(",") {
            operands.push(self.term());
        }
        assert!(self.eat(")"), "expected `)` at `{}`", self.0);
        Term::Op(word, operands)
    }
}
