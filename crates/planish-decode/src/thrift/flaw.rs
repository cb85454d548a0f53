//! What is wrong with a message.

use crate::Cause;

pub(crate) type Outcome<T = ()> = Result<T, Box<Flaw>>;

/// Why a message cannot be read.
#[derive(Debug)]
pub struct Flaw {
    /// Whether more bytes could mend it.
    pub(crate) is_cut_short: bool,
    cause: Cause,
}

impl Flaw {
    #[cold]
    pub(crate) fn new(expected: impl ToString, found: impl ToString) -> Box<Self> {
        let cause = Cause::whole(expected.to_string(), found.to_string());
        Box::new(Self { is_cut_short: false, cause })
    }

    #[cold]
    pub(super) fn cut_short() -> Box<Self> {
        let flaw = Self::new("the rest of the message", "the end of the input");
        Box::new(Self { is_cut_short: true, ..*flaw })
    }

    /// The same, seen from the struct or map that has the value under `name`.
    #[cold]
    pub(super) fn under(mut self: Box<Self>, name: &str) -> Box<Self> {
        let field = &mut self.cause.field;
        let dot = if field.is_empty() || field.starts_with('[') { "" } else { "." };
        *field = format!("{name}{dot}{field}");
        self
    }

    #[cold]
    pub(super) fn at_index(self: Box<Self>, index: usize) -> Box<Self> {
        self.under(&format!("[{index}]"))
    }

    pub(crate) fn cause(&self) -> Cause {
        self.cause.clone()
    }
}
