//! Checks the rules that every system may rely on. Rows that are neither placed nor used are ignored.

/// Fails the check with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}

mod declarations;
mod derefs;
mod signatures;
mod structure;

use crate::body::Tables;
use crate::shader::ShaderView;
use crate::{Result, invalid};

/// The error says which rule is broken.
type Check<T = ()> = Result<T, String>;

/// A function being checked.
#[derive(Clone, Copy)]
struct Function<'a> {
    shader: &'a ShaderView<'a>,
    code: &'a Tables<'a>,
}

/// Finds the first rule that a shader breaks. Instructions are counted from 1, as the lines of a printed function.
pub fn validate(shader: &ShaderView) -> Result<()> {
    declarations::check(shader).map_err(|message| invalid!("invalid IR: {message}"))?;
    for (number, code) in shader.functions.iter().enumerate() {
        structure::check(Function { shader, code })
            .map_err(|message| invalid!("invalid IR in function {number}: {message}"))?;
    }
    Ok(())
}
