//! DataFusion's errors, and places in a query's text, as planish's errors.

use datafusion::arrow::error::ArrowError;
use datafusion::common::DataFusionError;
use datafusion::sql::sqlparser::tokenizer::Location;
use planish_decode::Cause;
use planish_engine::failure_after_merge;
use planish_io::Error;
use planish_schema::{excerpt, printable};

/// What is wrong with a query, and where if that is known.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub(crate) struct Mistake {
    pub cause: String,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) enum Place {
    At(Location),
    /// At the first token that spells this.
    Token(String),
    Unknown,
}

impl Mistake {
    pub fn at(location: Location, cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), place: Place::At(location) }
    }

    /// The error, with the place marked in `text`. `find` locates a token.
    pub fn marked(self, text: &str, find: impl Fn(&str) -> Option<Location>) -> Error {
        let cause = self.cause.lines().map(printable).collect::<Vec<_>>().join("\n");
        let location = match self.place {
            Place::At(location) => Some(location),
            Place::Token(token) => find(&token),
            Place::Unknown => None,
        };
        Error::Usage(match location.filter(|location| location.line > 0) {
            Some(at @ Location { line, column }) => {
                format!(
                    "bad query: {cause}\n --> line {line}, column {column}\n{}",
                    excerpt(text, offset(text, at))
                )
            }
            None => format!("bad query: {cause}"),
        })
    }
}

/// The byte of `text` at `location`.
pub(crate) fn offset(text: &str, Location { line, column }: Location) -> usize {
    let start: usize =
        text.split_inclusive('\n').take((line as usize).saturating_sub(1)).map(str::len).sum();
    let rest = &text[start..];
    start
        + rest.char_indices().nth((column as usize).saturating_sub(1)).map_or(rest.len(), |at| at.0)
}

impl From<Mistake> for DataFusionError {
    fn from(mistake: Mistake) -> Self {
        Self::External(mistake.into())
    }
}

impl From<DataFusionError> for Mistake {
    fn from(error: DataFusionError) -> Self {
        if let Some(mistake) = external::<Self>(&error) {
            return mistake.clone();
        }
        let start =
            error.diagnostic().and_then(|diagnostic| diagnostic.span).map(|span| span.start);
        let place = start.map_or(Place::Unknown, |at| Place::At(Location::new(at.line, at.column)));
        Self { cause: message(&error), place }
    }
}

fn external<T: std::error::Error + 'static>(error: &DataFusionError) -> Option<&T> {
    let mut chain =
        std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    chain.find_map(|error| error.downcast_ref())
}

/// The cause alone, without the layers that DataFusion wraps it in.
fn message(error: &DataFusionError) -> String {
    match error.find_root() {
        DataFusionError::ArrowError(error, _) => match &**error {
            ArrowError::DivideByZero => "a division by zero".to_owned(),
            ArrowError::ArithmeticOverflow(sum) => {
                format!("an overflow in {}", sum.trim_start_matches("Overflow happened on: "))
            }
            ArrowError::CastError(cause)
            | ArrowError::ComputeError(cause)
            | ArrowError::ParseError(cause) => cause.clone(),
            other => other.to_string(),
        },
        other if other.message().starts_with("Physical plan does not support") => {
            "a subquery in this form is not supported; write it as a join, or with RPATH".to_owned()
        }
        other => other.message().trim().to_owned(),
    }
}

/// Why an expression, which `shown` spells, has failed on a row.
pub(crate) fn cause(error: &DataFusionError, shown: &str) -> Cause {
    let is_worded = matches!(error.find_root(), DataFusionError::ArrowError(error, _)
        if matches!(**error, ArrowError::DivideByZero | ArrowError::ArithmeticOverflow(_)));
    let found = format!("{}{}", if is_worded { "" } else { "an error: " }, message(error));
    let unknown = || Cause::whole(format!("a value for `{shown}`"), found);
    external(error).cloned().unwrap_or_else(unknown)
}

/// A failure after rows were merged.
pub(crate) fn failure(error: DataFusionError) -> Error {
    Error::Query(match error.find_root() {
        DataFusionError::ResourcesExhausted(detail) => {
            format!(
                "the query needs more memory than --memory-limit allows, for a part that cannot use the disk ({})",
                detail.split(" with ").next().unwrap_or_default()
            )
        }
        _ if let Some(cause) = external::<std::io::Error>(&error) => {
            format!("the temporary folder: {cause}")
        }
        DataFusionError::ArrowError(..) | DataFusionError::External(_) => {
            return failure_after_merge(message(&error));
        }
        _ => message(&error),
    })
}
