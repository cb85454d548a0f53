//! Runs a job: settles its schema, makes one pass that writes, and commits the files.

use std::fmt;
use std::sync::atomic::AtomicBool;

use planish_decode::{Framer, Rules};
use planish_io::{Error, Input, PendingFile, Scan};
use planish_schema::{Layout, Scalar, Schema, Selection, Type};

use crate::batches::Tap;
use crate::infer::{Inferred, infer};
use crate::plan::{Plan, Runner};
use crate::{Job, Typing};

/// What a job did. Every record is either good or rejected.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How many records were read.
    pub records: u64,
    /// How many of them were bad.
    pub rejected: u64,
    /// How many rows the good ones gave, over all outputs.
    pub rows: u64,
    /// What the user should be told.
    pub notices: Vec<String>,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { records, rejected, rows, .. } = *self;
        let plural = |count| if count == 1 { "" } else { "s" };
        let good = records - rejected;
        write!(f, "{records} record{} in: {good} good, {rejected} rejected; ", plural(records))?;
        write!(f, "{rows} row{} out", plural(rows))
    }
}

impl Job {
    /// Runs the job to its end. If it fails, no file has been replaced.
    pub fn run(self) -> Result<Summary, Error> {
        self.run_with(None)
    }

    pub(crate) fn run_with(mut self, tap: Option<&Tap>) -> Result<Summary, Error> {
        let framer = self.check()?;
        let selection = self.selection(tap.map(|tap| tap.port));
        if let Some(typing) = &self.source.typing {
            let plan = self.declared_plan(typing, &selection, tap)?;
            return self.write(&framer, plan, tap, &AtomicBool::default());
        }
        self.make_repeatable()?;
        let scan = self.scan(&framer, 0);
        let plan = |Inferred { schema, notices }| -> Result<Plan, Error> {
            let layout = Layout::new(schema, &selection).map_err(Error::Limit)?;
            let mut plan = Plan::new(&self, layout, Rules::INFERRED, tap.map(|tap| tap.port))?;
            plan.notices.splice(..0, notices);
            Ok(plan)
        };

        // Most inputs show their whole schema early. While no row can be seen, it is safe to write
        // on that bet: a record that would widen the schema does not decode, and the job restarts.
        let mut complete = None;
        if tap.is_none() && self.outputs().all(|output| output.target.is_staged()) {
            let size: u64 = self.source.inputs.iter().filter_map(Input::size).sum();
            let max_chunks = (size / scan.chunk_size as u64 / 64).clamp(2, 64);
            let (sample, is_complete) = infer(Scan { max_chunks, ..scan }, &selection)?;
            if is_complete {
                complete = Some(sample);
            } else if is_stable(&sample.schema)
                && let Ok(plan) = plan(sample)
            {
                let outgrown = AtomicBool::default();
                let outcome = self.write(&framer, plan, None, &outgrown);
                if !outgrown.into_inner() {
                    return outcome;
                }
            }
        }
        let inferred = match complete {
            Some(inferred) => inferred,
            None => infer(scan, &selection)?.0,
        };
        self.write(&framer, plan(inferred)?, tap, &AtomicBool::default())
    }

    fn declared_plan(
        &self,
        typing: &Typing,
        selection: &Selection,
        tap: Option<&Tap>,
    ) -> Result<Plan, Error> {
        let plan = |layout| Plan::new(self, layout, typing.rules, tap.map(|tap| tap.port));
        let layout = |selection| Layout::new(typing.schema.clone(), selection);
        // Only against the whole schema can a misspelt path be told its nearest name.
        let whole = (*selection != Selection::All).then(|| layout(&Selection::All).ok()).flatten();
        let notices = whole.map(plan).transpose()?.map(|whole| whole.notices);
        let mut plan = plan(layout(selection).map_err(Error::usage)?)?;
        plan.notices = notices.unwrap_or(plan.notices);
        Ok(plan)
    }

    fn write(
        &self,
        framer: &Framer,
        plan: Plan,
        tap: Option<&Tap>,
        outgrown: &AtomicBool,
    ) -> Result<Summary, Error> {
        // A schema's own faults are found before an output is touched.
        Runner::new(&plan, &[], outgrown)?;
        let (mut sinks, mut files) = (Vec::new(), Vec::new());
        for (output, schema) in self.outputs().zip(&plan.sink_schemas) {
            let (sink, file) = output.format.open(&output.target, schema, output.options)?;
            sinks.push(sink);
            files.extend(file);
        }
        sinks.extend(tap.zip(plan.sink_schemas.last()).map(|(tap, schema)| tap.open(schema)));

        let scan = self.scan(framer, plan.layout.root.width());
        let (runners, _) = scan.run(|| Runner::new(&plan, &sinks, outgrown))?;
        let mut summary = Summary { notices: plan.notices.clone(), ..Summary::default() };
        for Runner { counts, .. } in runners {
            summary.records += counts.records;
            summary.rejected += counts.rejected;
            summary.rows += counts.rows;
        }
        for sink in sinks {
            summary.notices.extend(sink.finish()?);
        }
        // Last added, first committed: rejects are in place before the rows that lack them.
        files.into_iter().rev().try_for_each(PendingFile::commit)?;
        Ok(summary)
    }
}

/// Whether every record that decodes under this inferred schema leaves it as it is. A decimal
/// column takes numbers that could have made it a float.
fn is_stable(schema: &Schema) -> bool {
    fn has_decimal(ty: &Type) -> bool {
        match ty {
            Type::List(inner) | Type::Map(inner) => has_decimal(&inner.ty),
            ty => matches!(ty, Type::Scalar(Scalar::Decimal { .. })),
        }
    }
    !schema
        .records
        .iter()
        .flat_map(|record| &record.fields)
        .any(|field| has_decimal(&field.slot.ty))
}
