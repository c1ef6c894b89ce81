//! A parser for the pseudocode of AMD's instruction set guides.

use std::rc::Rc;

use super::value::{Kind, Value};

#[derive(Debug)]
pub enum Expr {
    Constant(Value),
    Name(String),
    /// `x.u32`: the same bits as another type.
    View(Box<Expr>, Kind, u32),
    /// `32'U(x)`: the same number as another type.
    Cast(Box<Expr>, Kind, u32),
    Index(Box<Expr>, Box<Expr>),
    /// `x[high : low]`.
    Slice(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `x[low +: count]`.
    Field(Box<Expr>, Box<Expr>, Box<Expr>),
    Concatenation(Vec<Expr>),
    Call(String, Vec<Expr>),
    Unary(char, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
}

#[derive(Debug)]
pub enum Statement {
    Assign { place: Expr, operator: Option<&'static str>, value: Expr },
    DeclareArray(String),
    Define(String, Rc<Function>),
    If(Vec<(Expr, Vec<Statement>)>, Vec<Statement>),
    For(String, Expr, Expr, Vec<Statement>),
    Break,
    Return(Expr),
    Nothing,
}

#[derive(Debug)]
pub struct Function {
    pub parameters: Vec<String>,
    pub body: Vec<Statement>,
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!=", "<>"],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/"],
    &["**"],
];

pub fn parse(text: &str) -> Vec<Statement> {
    let mut parser = Parser { tokens: text.lines().flat_map(tokens).rev().collect() };
    let statements = parser.statements();
    assert!(parser.tokens.is_empty(), "cannot parse {text}");
    statements
}

fn tokens(line: &str) -> impl DoubleEndedIterator<Item = &str> {
    let mut rest = line.split("//").next().unwrap().trim();
    let mut all = Vec::new();
    while let Some(first) = rest.chars().next() {
        let is_part = |c: char| c.is_alphanumeric() || c == '_' || (first.is_ascii_digit() && "'.".contains(c));
        let mut pairs = OPERATORS.iter().copied().flatten().chain(&["+=", "-=", "+:"]).filter(|it| it.len() == 2);
        let length = match rest.find(|c| !is_part(c)).unwrap_or(rest.len()) {
            0 if pairs.any(|pair| rest.starts_with(pair)) => 2,
            length => length.max(1),
        };
        all.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    all.into_iter()
}

struct Parser<'a> {
    /// The next one is last.
    tokens: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        self.tokens.last().unwrap_or(&"")
    }

    fn next(&mut self) -> &'a str {
        self.tokens.pop().expect("the pseudocode ends early")
    }

    fn eat(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn expect(&mut self, token: &str) {
        assert_eq!(self.next(), token);
    }

    fn before<T>(&mut self, end: &str, parse: impl FnOnce(&mut Self) -> T) -> T {
        let parsed = parse(self);
        self.expect(end);
        parsed
    }

    fn list(&mut self, end: &str) -> Vec<Expr> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(self.expression());
            self.eat(",");
        }
        items
    }

    fn statements(&mut self) -> Vec<Statement> {
        let mut all = Vec::new();
        while !["", ")", "else", "elsif", "endif", "endfor"].contains(&self.peek()) {
            all.push(self.statement());
        }
        all
    }

    fn statement(&mut self) -> Statement {
        if self.eat(";") {
            Statement::Nothing
        } else if self.eat("break") {
            Statement::Break
        } else if self.eat("return") {
            Statement::Return(self.expression())
        } else if self.eat("declare") {
            let name = self.before(":", Self::next).to_owned();
            self.next();
            if !self.eat("[") {
                return Statement::Nothing;
            }
            self.list("]");
            Statement::DeclareArray(name)
        } else if self.eat("for") {
            let counter = self.before("in", Self::next).to_owned();
            let (first, last) = (self.before(":", Self::expression), self.before("do", Self::expression));
            Statement::For(counter, first, last, self.before("endfor", Self::statements))
        } else if self.peek() == "if" {
            let mut arms = Vec::new();
            while (arms.is_empty() && self.eat("if")) || self.eat("elsif") {
                arms.push((self.before("then", Self::expression), self.statements()));
            }
            self.eat("else");
            Statement::If(arms, self.before("endif", Self::statements))
        } else {
            self.assignment()
        }
    }

    fn assignment(&mut self) -> Statement {
        let place = self.postfix();
        if matches!(&place, Expr::Call(name, _) if name == "s_nop") {
            return Statement::Nothing;
        }
        let operator = match self.next() {
            "+=" => Some("+"),
            "-=" => Some("-"),
            other => (other != "=").then(|| panic!("expected an assignment, found {other}")),
        };
        if let (Expr::Name(name), true) = (&place, self.eat("lambda")) {
            self.expect("(");
            let parameters = std::iter::repeat_with(|| self.next()).take_while(|&token| token != "(");
            let parameters = parameters.filter(|token| !",)".contains(token)).map(str::to_owned).collect();
            let body = self.before(")", |parser| match parser.peek() {
                "if" | "declare" => parser.statements(),
                _ => vec![Statement::Return(parser.expression())],
            });
            return Statement::Define(name.clone(), Rc::new(Function { parameters, body }));
        }
        Statement::Assign { place, operator, value: self.expression() }
    }

    fn expression(&mut self) -> Expr {
        let condition = self.binary(0);
        if !self.eat("?") {
            return condition;
        }
        Expr::Select(condition.into(), self.before(":", Self::expression).into(), self.expression().into())
    }

    fn binary(&mut self, level: usize) -> Expr {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = Expr::Binary(operator, left.into(), self.binary(level + 1).into());
        }
        left
    }

    fn unary(&mut self) -> Expr {
        match ["-", "+", "~", "!"].into_iter().find(|operator| self.eat(operator)) {
            Some(operator) => Expr::Unary(operator.chars().next().unwrap(), self.unary().into()),
            None => self.postfix(),
        }
    }

    fn postfix(&mut self) -> Expr {
        let mut base = self.primary();
        loop {
            if self.eat(".") {
                let (kind, width) = type_named(self.next());
                base = Expr::View(base.into(), kind, width);
            } else if self.eat("[") {
                let first = self.expression().into();
                base = match self.next() {
                    ":" => Expr::Slice(base.into(), first, self.before("]", Self::expression).into()),
                    "+:" => Expr::Field(base.into(), first, self.before("]", Self::expression).into()),
                    _ => Expr::Index(base.into(), first),
                };
            } else {
                return base;
            }
        }
    }

    fn primary(&mut self) -> Expr {
        let token = self.next();
        match token.split_once('\'') {
            _ if token == "(" => self.before(")", Self::expression),
            _ if token == "{" => Expr::Concatenation(self.list("}")),
            Some((width, letter @ ("U" | "I" | "B" | "F"))) => {
                let (kind, width) = type_named(&format!("{}{width}", letter.to_lowercase()));
                Expr::Cast(self.primary().into(), kind, width)
            }
            Some((width, digits)) => Expr::Constant(number(digits, width.parse().ok())),
            None if token.starts_with(|c: char| c.is_ascii_digit()) => Expr::Constant(number(token, None)),
            None if self.eat("(") => Expr::Call(token.to_owned(), self.list(")")),
            None => Expr::Name(token.to_owned()),
        }
    }
}

/// Reads `u32`, `f16` and the like.
pub fn type_named(name: &str) -> (Kind, u32) {
    let kind = match &name[..1] {
        "i" => Kind::Signed,
        "f" => Kind::Float,
        _ => Kind::Unsigned,
    };
    (kind, name.trim_start_matches(char::is_alphabetic).parse().unwrap())
}

fn number(text: &str, width: Option<u32>) -> Value {
    if text.contains('.') {
        let width = width.unwrap_or(if text.ends_with('F') { 32 } else { 64 });
        return Value::float(text.trim_end_matches('F').parse().unwrap(), width);
    }
    let digits = text.trim_end_matches(['U', 'L']);
    let value = digits.strip_prefix("0x").map_or(digits.parse(), |hex| u128::from_str_radix(hex, 16)).unwrap();
    let kind = if text.contains('U') { Kind::Unsigned } else { Kind::Signed };
    Value::new(value, kind, width.unwrap_or(if text.ends_with("LL") { 64 } else { 32 }))
}
