//! Lines as words. In every format `#` starts a comment, and a backslash joins the next line.

use std::iter::{Peekable, Zip};
use std::ops::RangeFrom;

use super::data::{float, integer};
use crate::device::Stop;

pub struct Lines<'a> {
    lines: Peekable<Zip<RangeFrom<usize>, std::str::Lines<'a>>>,
    /// The number of the line on which the last command began.
    pub number: usize,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Lines<'a> {
        Lines { lines: (1..).zip(text.lines()).peekable(), number: 0 }
    }

    /// The next line that has any words.
    pub fn command(&mut self) -> Option<Words<'a>> {
        let mut words = Vec::new();
        for (number, line) in &mut self.lines {
            if words.is_empty() {
                self.number = number;
            }
            let line = line.split('#').next().unwrap_or(line).trim_end();
            let separates = |c: char| c.is_whitespace() || "(),\\".contains(c);
            words.extend(line.split(separates).filter(|word| !word.is_empty()));
            if !words.is_empty() && !line.ends_with('\\') {
                break;
            }
        }
        (!words.is_empty()).then(|| Words(words.into_iter().peekable()))
    }

    /// The next command of a block, unless that is its `END`.
    pub fn command_in_block(&mut self) -> Result<Option<Words<'a>>, Stop> {
        let mut words = self.command().ok_or(Stop::fail("END is missing"))?;
        Ok((!words.eat("END")).then_some(words))
    }

    /// The lines, as they are, before the first that `ends` the text.
    pub fn text_until(&mut self, ends: impl Fn(&str) -> bool) -> String {
        std::iter::from_fn(|| self.lines.next_if(|(_, line)| !ends(line))).flat_map(|(_, line)| [line, "\n"]).collect()
    }
}

#[derive(Clone)]
pub struct Words<'a>(Peekable<std::vec::IntoIter<&'a str>>);

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        self.0.next()
    }
}

impl<'a> Words<'a> {
    pub fn word(&mut self) -> Result<&'a str, Stop> {
        self.next().ok_or(Stop::fail("the command is cut short"))
    }

    pub fn peek(&mut self) -> Option<&'a str> {
        self.0.peek().copied()
    }

    pub fn eat(&mut self, keyword: &str) -> bool {
        self.0.next_if_eq(&keyword).is_some()
    }

    pub fn expect(&mut self, keyword: &str) -> Result<&mut Self, Stop> {
        if self.eat(keyword) { Ok(self) } else { Err(Stop::Fail(format!("expected {keyword}"))) }
    }

    pub fn number<T: TryFrom<i128>>(&mut self) -> Result<T, Stop> {
        let word = self.word()?;
        integer(word)?.try_into().map_err(|_| Stop::Fail(format!("{word} is out of range")))
    }

    pub fn float(&mut self) -> Result<f32, Stop> {
        float(self.word()?).map(|value| value as f32)
    }

    pub fn floats<const N: usize>(&mut self) -> Result<[f32; N], Stop> {
        let mut values = [0.0; N];
        values.iter_mut().try_for_each(|value| self.float().map(|read| *value = read)).map(|()| values)
    }

    pub fn variant<T: std::str::FromStr>(&mut self) -> Result<T, Stop> {
        let word = self.word()?;
        word.parse().map_err(|_| unknown(word))
    }

    pub fn workgroups(&mut self) -> Result<[u32; 3], Stop> {
        Ok([self.number()?, self.number()?, self.number()?])
    }

    /// The words before the next one that starts with a letter.
    pub fn numerals(&mut self) -> impl Iterator<Item = &'a str> {
        std::iter::from_fn(|| self.0.next_if(|word| !word.starts_with(char::is_alphabetic)))
    }

    pub fn finish(mut self) -> Result<(), Stop> {
        self.next().map_or(Ok(()), |word| Err(unknown(word)))
    }
}

pub fn unknown(word: &str) -> Stop {
    Stop::Fail(format!("unexpected `{word}`"))
}
