//! Checks the rules that every system may rely on. Rows that are neither placed nor used are ignored.

/// Fails the check with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*).into());
        }
    };
}

mod declarations;
mod derefs;
mod images;
mod opaque;
mod signatures;
mod structure;

use crate::body::Tables;
use crate::shader::ShaderView;
use crate::{FunctionId, Result, invalid};

/// The error says which rule is broken.
type Check<T = ()> = Result<T, String>;

/// A function being checked.
#[derive(Clone, Copy)]
struct Function<'a> {
    shader: &'a ShaderView<'a>,
    code: &'a Tables<'a>,
}

/// A broken rule, and where.
pub(crate) struct Violation {
    pub function: Option<FunctionId>,
    /// Of the instruction in its function, or else of the variable.
    pub position: Option<usize>,
    pub cause: String,
}

impl From<String> for Violation {
    fn from(cause: String) -> Violation {
        Violation { function: None, position: None, cause }
    }
}

/// Finds the first rule that a shader breaks. Instructions are counted from 1, as the lines of a printed function.
pub fn validate(shader: &ShaderView) -> Result<()> {
    first_violation(shader).map_err(|Violation { function, position, cause }| match (function, position) {
        (Some(function), Some(position)) => {
            invalid!("invalid IR in function {}, instruction {}: {cause}", function.0, position + 1)
        }
        (Some(function), None) => invalid!("invalid IR in function {}: {cause}", function.0),
        (None, _) => invalid!("invalid IR: {cause}"),
    })
}

pub(crate) fn first_violation(shader: &ShaderView) -> Result<(), Violation> {
    declarations::check(shader)?;
    shader.functions.iter().enumerate().try_for_each(|(number, code)| {
        let in_function = |violation| Violation { function: Some(number.into()), ..violation };
        structure::check(Function { shader, code }).map_err(in_function)
    })
}
