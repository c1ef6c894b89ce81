//! Reads the words, constants and fields of one line.

use std::str::FromStr;

use crate::op::eval;
use crate::shader::{Image, Location, Scalar, ScalarKind};
use crate::{Shape, limits};

/// The error is the cause, to which the caller adds the line.
pub(super) type Parsed<T = ()> = Result<T, String>;

/// The rest of a line.
pub(super) struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    pub fn at(&self, token: &str) -> bool {
        self.0.trim_start().starts_with(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let rest = self.0.trim_start().strip_prefix(token);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    pub fn expect(&mut self, token: &str) -> Parsed {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn expected(&self, what: &str) -> String {
        match self.0.split_whitespace().next() {
            Some(found) => format!("expected {what}, found `{found}`"),
            None => format!("expected {what}"),
        }
    }

    pub fn end(&self) -> Parsed {
        if self.0.trim().is_empty() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// The name or the number that comes next, which may be empty.
    pub fn peek_word(&self) -> &'a str {
        let text = self.0.trim_start();
        &text[..text.find(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c)).unwrap_or(text.len())]
    }

    pub fn word(&mut self, what: &str) -> Parsed<&'a str> {
        let word = self.peek_word();
        if !word.is_empty() && self.eat(word) { Ok(word) } else { Err(self.expected(what)) }
    }

    pub fn parse<T: FromStr>(&mut self, what: &str) -> Parsed<T> {
        let word = self.word(what)?;
        word.parse().map_err(|_| format!("expected {what}, found `{word}`"))
    }

    /// Items with commas between them, up to `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.at(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// A scalar or a vector type, as its scalar and its number of components.
    pub fn vector(&mut self) -> Parsed<(Scalar, u8)> {
        let word = self.word("a type")?;
        vector(word).ok_or_else(|| format!("there is no type `{word}`"))
    }

    /// A shape. The name of any type of its size will do.
    pub fn shape(&mut self) -> Parsed<Shape> {
        self.vector().map(|(scalar, components)| Shape::new(scalar.bits, components))
    }

    /// A scalar constant, as its size and its bits.
    pub fn constant(&mut self) -> Parsed<(u8, u64)> {
        let word = self.word("a constant")?;
        constant(word).ok_or_else(|| format!("`{word}` is no constant, or does not fit its size"))
    }

    /// Reads words and `key=value` pairs for as long as they come.
    pub fn fields(&mut self) -> Parsed<Fields<'a>> {
        let mut fields = Vec::new();
        while !self.peek_word().is_empty() {
            let key = self.word("a field")?;
            fields.push((key, self.eat("=").then(|| self.value())));
        }
        Ok(Fields(fields))
    }

    /// The text up to a separator that is outside brackets and quotes.
    fn value(&mut self) -> &'a str {
        let (mut depth, mut quoted, mut escaped) = (0usize, false, false);
        let end = self.0.find(|c: char| {
            match c {
                _ if escaped => escaped = false,
                '"' => quoted = !quoted,
                _ if quoted => escaped = c == '\\',
                '(' | '[' | '{' | '<' => depth += 1,
                ')' | ']' | '}' | '>' | ',' | ' ' | '\t' if depth == 0 => return true,
                ')' | ']' | '}' | '>' => depth -= 1,
                _ => {}
            }
            false
        });
        let value;
        (value, self.0) = self.0.split_at(end.unwrap_or(self.0.len()));
        value
    }
}

fn vector(word: &str) -> Option<(Scalar, u8)> {
    let (scalar, components) = word.split_once('x').unwrap_or((word, "1"));
    let components = components.parse().ok().filter(|&count| (1..=limits::COMPONENTS).contains(&usize::from(count)))?;
    let (kind, bits) = match scalar.split_at_checked(1)? {
        ("b", "ool") => return Some((Scalar { kind: ScalarKind::Bool, bits: 1 }, components)),
        ("b", "f16") => (ScalarKind::BFloat, "16"),
        ("b" | "u", bits) => (ScalarKind::Unsigned, bits),
        ("i", bits) => (ScalarKind::Signed, bits),
        ("f", bits) if bits != "8" => (ScalarKind::Float, bits),
        _ => return None,
    };
    Some((Scalar { kind, bits: size(bits)? }, components))
}

fn size(digits: &str) -> Option<u8> {
    digits.parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))
}

fn constant(word: &str) -> Option<(u8, u64)> {
    if let Ok(truth) = word.parse::<bool>() {
        return Some((1, truth.into()));
    }
    let is_float = !word.starts_with("0x") && word.contains(['.', 'e', 'f']);
    let (number, bits) = word.split_once(if is_float { 'f' } else { 'u' }).unwrap_or((word, "32"));
    let bits = size(bits)?;
    let value = match bits {
        8 if is_float => return None,
        // Going through a double would round twice.
        32 if is_float => number.parse::<f32>().ok()?.to_bits().into(),
        _ if is_float => eval::encode_float(number.parse().ok()?, bits),
        _ if number.starts_with('-') => {
            let value = number.parse::<i64>().ok()?;
            (eval::sign_extend(value as u64, bits) == value).then_some(value as u64 & eval::mask(bits))?
        }
        _ => unsigned(number).filter(|&value| value <= eval::mask(bits))?,
    };
    Some((bits, value))
}

pub(super) fn unsigned(number: &str) -> Option<u64> {
    number.strip_prefix("0x").map_or_else(|| number.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
}

/// Undoes the quoting of `{:?}`.
pub(super) fn unquote(text: &str) -> Option<String> {
    let mut pieces = text.strip_prefix('"')?.strip_suffix('"')?.chars();
    let mut plain = String::new();
    while let Some(c) = pieces.next() {
        plain.push(match (c == '\\').then(|| pieces.next()) {
            None => c,
            Some(Some('n')) => '\n',
            Some(Some('r')) => '\r',
            Some(Some('t')) => '\t',
            Some(Some('0')) => '\0',
            Some(Some('u')) => {
                let digits: String = pieces.by_ref().skip(1).take_while(|&c| c != '}').collect();
                char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
            }
            Some(literal) => literal?,
        });
    }
    Some(plain)
}

impl FromStr for Location {
    type Err = strum::ParseError;

    fn from_str(word: &str) -> Result<Location, Self::Err> {
        word.parse().map(Location::User).or_else(|_| word.parse().map(Location::Builtin))
    }
}

/// The fields that have not been asked for yet, in any order.
pub(super) struct Fields<'a>(Vec<(&'a str, Option<&'a str>)>);

impl<'a> Fields<'a> {
    /// Reads the value of a field, if it is there.
    pub fn with<T>(&mut self, key: &str, read: impl FnOnce(&mut Cursor<'a>) -> Parsed<T>) -> Parsed<Option<T>> {
        let Some(position) = self.0.iter().position(|field| field.0 == key) else { return Ok(None) };
        let mut value = Cursor(self.0.remove(position).1.unwrap_or(""));
        let outcome = read(&mut value).and_then(|read| value.end().map(|()| Some(read)));
        outcome.map_err(|cause| format!("in `{key}`: {cause}"))
    }

    pub fn optional<T: FromStr>(&mut self, key: &str) -> Parsed<Option<T>> {
        self.with(key, |value| value.parse("a value that it can have"))
    }

    pub fn or_default<T: FromStr + Default>(&mut self, key: &str) -> Parsed<T> {
        self.optional(key).map(Option::unwrap_or_default)
    }

    pub fn required<T: FromStr>(&mut self, key: &str) -> Parsed<T> {
        self.required_with(key, |value| value.parse("a value that it can have"))
    }

    pub fn required_with<T>(&mut self, key: &str, read: impl FnOnce(&mut Cursor<'a>) -> Parsed<T>) -> Parsed<T> {
        self.with(key, read)?.ok_or_else(|| format!("`{key}` is missing"))
    }

    pub fn string(&mut self, key: &str) -> Parsed<Option<String>> {
        self.with(key, |value| unquote(std::mem::take(&mut value.0)).ok_or_else(|| "expected a string".to_owned()))
    }

    /// A set that is written `key=a|b`. It is empty if the field is not there.
    pub fn union<T: bitflags::Flags>(&mut self, key: &str) -> Parsed<T> {
        let read = |value: &mut Cursor| {
            let mut names = std::mem::take(&mut value.0).split('|').filter(|&name| name != "none");
            names.try_fold(T::empty(), |set, name| Ok(set.union(member(name)?)))
        };
        Ok(self.with(key, read)?.unwrap_or_else(T::empty))
    }

    /// Takes the words that name members of a set.
    pub fn words<T: bitflags::Flags>(&mut self) -> T {
        let mut set = T::empty();
        self.0.retain(|&(key, value)| value.is_some() || member(key).map(|flag| set.insert(flag)).is_err());
        set
    }

    /// Takes the fields that describe an image.
    pub fn image(&mut self) -> Parsed<Image> {
        let (texel, 1) = self.required_with("texel", Cursor::vector)? else {
            return Err("`texel` is not a scalar".to_owned());
        };
        Ok(Image {
            dim: self.required("dim")?,
            arrayed: self.has("arrayed"),
            multisampled: self.has("multisampled"),
            sampled: self.has("sampled"),
            texel,
            format: self.or_default("format")?,
        })
    }

    pub fn has(&mut self, word: &str) -> bool {
        self.0.extract_if(.., |field| *field == (word, None)).count() > 0
    }

    pub fn finish(self) -> Parsed {
        self.0.first().map_or(Ok(()), |(key, _)| Err(format!("`{key}` is repeated, or does not belong here")))
    }
}

pub(super) fn member<T: bitflags::Flags>(name: &str) -> Parsed<T> {
    T::from_name(&name.to_uppercase()).ok_or_else(|| format!("`{name}` means nothing here"))
}
