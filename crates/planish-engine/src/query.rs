//! How a query language joins the engine, which knows none.

use std::fmt::{Debug, Display};
use std::sync::Arc;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::SchemaRef;
use planish_decode::Cause;
use planish_io::Error;
use planish_schema::Selection;

use crate::Step;

/// A query, before the columns of its tables are known.
pub trait Query: Debug + Display + Send + Sync {
    /// The most that it can read of a table. No other part needs a type.
    fn reads(&self) -> Selection {
        Selection::All
    }

    /// Whether each row of its result comes of one row of one table, so that it needs no end.
    fn is_row_wise(&self) -> bool {
        false
    }

    /// Checks the query against `tables`, and says how it is run. `sizes` has about how many
    /// bytes of input lie behind each.
    fn compile(&self, tables: &[SchemaRef], sizes: &[u64]) -> Result<Compiled, Error>;
}

/// A query as steps.
pub struct Compiled {
    /// Parts of it that others read as tables, numbered on from its own. They have no such parts.
    pub earlier: Vec<Compiled>,
    /// What the user should be told.
    pub notices: Vec<String>,
    /// For each reading of a table: the table's number, and what is done with its rows one by one.
    pub feeds: Vec<(usize, Vec<Step>)>,
    /// What is then done with the rows of all feeds. Without it, the one feed is the result.
    pub merge: Option<Arc<dyn Merge>>,
}

impl Compiled {
    /// A query of one part.
    pub fn new(feeds: Vec<(usize, Vec<Step>)>, merge: Option<Arc<dyn Merge>>) -> Self {
        Self { earlier: Vec::new(), notices: Vec::new(), feeds, merge }
    }
}

/// Work on each row, for any table that has the parts that it reads.
pub trait Compute: Debug + Display + Send + Sync {
    /// What it reads of a row, if `wanted` is read of its result.
    fn reads(&self, wanted: &Selection) -> Selection;

    /// Compiles it for `input`.
    fn bind(&self, input: &SchemaRef) -> Result<Box<dyn Transform>, Error>;
}

/// Compiled work on each row.
pub trait Transform: Send + Sync {
    /// The columns of the result.
    fn schema(&self) -> SchemaRef;

    /// Fails if any row does. The engine then finds which, by halving the batch.
    fn apply(&self, batch: &RecordBatch) -> Result<Applied, Cause>;

    /// For each row of `part`, which has some of the input's columns: whether a row with those values
    /// might be kept. `None` if any might.
    fn might_keep(&self, _part: &RecordBatch) -> Option<BooleanArray> {
        None
    }
}

/// What a [`Transform`] has made of a batch.
pub struct Applied {
    /// The result.
    pub batch: RecordBatch,
    /// Which rows of the input it has, unless it has all.
    pub kept: Option<BooleanArray>,
    /// Those of the others that are bad, and why. Unlike a failure of the whole batch, this leaves
    /// their records in the job's other branches.
    pub failed: Vec<(usize, Cause)>,
}

impl Applied {
    /// `batch`, which has the `kept` rows of the input.
    pub fn keeping(batch: RecordBatch, kept: BooleanArray) -> Self {
        Self { kept: Some(kept), ..batch.into() }
    }
}

impl From<RecordBatch> for Applied {
    fn from(batch: RecordBatch) -> Self {
        Self { batch, kept: None, failed: Vec::new() }
    }
}

/// Batches, each with the number of its feed. An error says that the rest will never come.
pub type Feeds = Box<dyn Iterator<Item = Result<(usize, RecordBatch), Error>> + Send>;

/// The result of a [`Merge`].
pub type Merged = Box<dyn Iterator<Item = Result<RecordBatch, Error>> + Send>;

/// A join, an aggregate, a sort, or anything else that needs more than one row at a time.
pub trait Merge: Debug + Display + Send + Sync {
    /// The columns of the result.
    fn schema(&self) -> SchemaRef;

    /// Whether it gives no row before its feeds have ended.
    fn is_blocking(&self) -> bool;

    /// Whether it gives no rows, but builds what later steps look into. It ends before any source
    /// that feeds no such merge is read, and before the feeds of any later merge end.
    fn is_lookup(&self) -> bool {
        false
    }

    /// Starts it. Beyond `memory_limit` bytes, it keeps rows on disk.
    fn run(&self, feeds: Feeds, memory_limit: usize) -> Result<Merged, Error>;
}
