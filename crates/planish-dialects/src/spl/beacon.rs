//! A Beacon as a source: its tuples are written as JSON while they are read.

use std::io::{self, Read};
use std::sync::Arc;

use planish_decode::{Decoder, Rules};
use planish_engine::{Source, Typing};
use planish_io::Input;
use planish_schema::spl::{Tuple, Type};
use planish_schema::{Layout, Schema, Selection};

use super::Checked;
use super::clauses::Clauses;
use super::expression::Expr;

pub(super) const PARAMETERS: &[&str] = &["iterations", "period", "initDelay"];

/// A literal is no message: a blob is a list of bytes, and a null is never left out.
const LITERALS: Rules = Rules { byte_arrays: true, drops_nulls: false, ..Rules::SPL };

#[derive(Clone, Debug)]
struct Beacon {
    output: Expr,
    ty: Type,
    /// The iterations that are still to come.
    counts: std::ops::Range<u64>,
    unread: io::Cursor<Vec<u8>>,
}

pub(super) fn source(clauses: &Clauses, tuple: &Arc<Tuple>) -> Checked<Source> {
    let iterations = clauses.count("iterations")?;
    let iterations =
        iterations.ok_or_else(|| clauses.refuse("without `iterations` it never ends"))?;
    let (output, ty) = (clauses.output()?, Type::Tuple(tuple.clone()));
    let schema = Arc::new(Schema::from(tuple.clone()));

    // What is wrong with the first tuple is wrong with the definition.
    let mut first = Vec::new();
    output.value.write(&ty, 0, &mut first).map_err(|cause| clauses.fault(output.at, cause))?;
    let layout = Layout::new(schema.clone(), &Selection::All)?;
    let mut decoder = Decoder::new(&layout, LITERALS).map_err(|error| clauses.refuse(error))?;
    decoder
        .push(&first)
        .map_err(|cause| clauses.fault(output.at, format!("`{}`: {cause}", cause.field)))?;

    let beacon = Beacon {
        output: output.value,
        ty,
        counts: 0..iterations.value,
        unread: Default::default(),
    };
    let input = Input::generated(format!("Beacon {}", clauses.invocation.name), beacon);
    Ok(Source { typing: Some(Typing { schema, rules: LITERALS }), ..Source::new(vec![input]) })
}

impl Read for Beacon {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64
            && let Some(count) = self.counts.next()
        {
            self.unread.set_position(0);
            let line = self.unread.get_mut();
            line.clear();
            self.output.write(&self.ty, count, line).map_err(io::Error::other)?;
            line.push(b'\n');
        }
        self.unread.read(buffer)
    }
}
