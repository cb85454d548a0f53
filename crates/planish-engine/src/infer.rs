//! A pass over the inputs that learns their schema.

use std::sync::Arc;

use planish_decode::{Inferrer, Records};
use planish_io::{Error, Origins, Outlet, Scan, Stopped, Worker};
use planish_schema::{Layout, Schema, Selection};

use crate::Job;

/// A schema that was learnt from records.
#[derive(Clone, Debug)]
pub struct Inferred {
    /// The schema.
    pub schema: Arc<Schema>,
    /// What the user should be told about it.
    pub notices: Vec<String>,
}

impl Job {
    /// Learns the type of the source's good records, whatever type the job declares. A bad record
    /// is passed over if something takes the source's bad output, and is an error otherwise.
    pub fn infer(&mut self) -> Result<Inferred, Error> {
        let framer = self.check()?;
        if framer.lenient {
            self.make_repeatable()?;
        }
        let (inferred, _) = infer(self.scan(&framer, 0), &Selection::All)?;
        Layout::new(inferred.schema.clone(), &Selection::All).map_err(Error::Limit)?;
        Ok(inferred)
    }

    pub(crate) fn make_repeatable(&mut self) -> Result<(), Error> {
        self.source.inputs.iter_mut().try_for_each(|input| input.make_repeatable(&self.progress))
    }
}

/// Returns the schema, and whether `scan` saw every record.
pub(crate) fn infer(scan: Scan, selection: &Selection) -> Result<(Inferred, bool), Error> {
    let selection = Arc::new(selection.clone());
    let lenient = scan.framer.lenient;
    let (learners, is_complete) =
        scan.run(|| Ok(Learner { inferrer: Inferrer::new(selection.clone()), lenient }))?;
    let mut merged = Inferrer::new(selection);
    learners.into_iter().for_each(|learner| merged.merge(learner.inferrer));
    let (schema, maps) = merged.finish();
    let notice =
        |path| format!("`{path}` has over 1,000 distinct keys, so it is one column, a map");
    Ok((
        Inferred { schema: schema.into(), notices: maps.into_iter().map(notice).collect() },
        is_complete,
    ))
}

struct Learner {
    inferrer: Inferrer,
    lenient: bool,
}

impl Worker<'_> for Learner {
    fn records(&mut self) -> &mut dyn Records {
        &mut self.inferrer
    }

    fn take(&mut self, origins: &Origins, outlet: &Outlet) -> Result<(), Stopped> {
        self.inferrer.settle(outlet.chunk()).map_err(Error::Limit)?;
        match origins.faults().first() {
            Some(fault) if !self.lenient => Err(origins.error(fault, true).into()),
            _ => Ok(()),
        }
    }
}
