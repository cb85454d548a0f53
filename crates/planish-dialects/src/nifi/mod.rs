//! Apache NiFi flows: templates in XML, and flow definitions in JSON.
//!
//! NiFi moves files with attributes from processor to processor. Attributes depend on nothing but
//! a file's name, so they are worked out here, and each file's way through the flow is one job.
//! Where no step can tell the files apart, they all share one.

mod expression;
mod flow;
mod hdfs;
mod json;
mod kafka;
mod processors;
mod properties;
mod services;
mod sinks;
mod sources;
mod template;
mod walk;

use std::sync::Arc;
use std::time::Duration;

use planish_engine::{Job, Rounds};
use planish_io::{Error, Target};

use crate::Setup;
pub(crate) use flow::Flow;
use walk::{Mode, Walk};

pub(crate) fn jobs(flow: &Flow, setup: &Setup) -> Result<Vec<Job>, Error> {
    let mut jobs = file_jobs(flow, setup)?;
    let stream = jobs.iter().flat_map(Job::inputs).find(|input| input.inbox().is_some()).cloned();
    if let ([job], Some(stream)) = (&mut jobs[..], stream) {
        // The messages of each round are one of NiFi's files, with a name of its own.
        let is_file = |target: &Target| !matches!(target, Target::Service(_) | Target::Stdout);
        let names_files = !setup.replaces_sinks
            && job.outputs().any(|own| is_file(&own.target) && setup.rejects.as_ref() != Some(own));
        let (flow, setup) = (flow.clone(), Setup { inputs: Some(vec![stream]), ..setup.clone() });
        let renew = Arc::new(move || Ok(file_jobs(&flow, &setup)?.pop().unwrap_or_default()));
        job.rounds = Some(Rounds {
            lifetime: if names_files { Duration::ZERO } else { Duration::MAX },
            renew,
        });
    }
    Ok(jobs)
}

fn file_jobs(flow: &Flow, setup: &Setup) -> Result<Vec<Job>, Error> {
    let mut jobs = Vec::new();
    // Every fault of the flow is found before any source is looked at.
    let sketches = sketch(flow, setup)?;
    if let Some(lack) = sketches.iter().flat_map(|sketch| &sketch.lacks).next() {
        return Err(Error::usage(lack));
    }
    for (entry, sketch) in flow.entries(setup)?.into_iter().zip(sketches) {
        let mut files = sources::files(flow, entry, setup)?;
        if sketch.rereads {
            files
                .iter_mut()
                .try_for_each(|file| file.input.make_repeatable(&setup.settings.progress))?;
        }
        if !sketch.tells_files_apart || (files.is_empty() && sketch.prints) {
            let inputs = files.iter().map(|file| file.input.clone()).collect();
            let attributes =
                files.pop().unwrap_or_else(|| sources::any_file(entry, setup)).attributes;
            jobs.push(Walk::run(flow, setup, entry, inputs, attributes, Mode::Real(None))?.job);
            continue;
        }
        // One output needs one set of columns, so its types are inferred from all the files.
        let mut shared = (sketch.prints && files.len() > 1).then(|| walk::Shared::new(&files));
        for file in files {
            jobs.push(
                Walk::run(
                    flow,
                    setup,
                    entry,
                    vec![file.input],
                    file.attributes,
                    Mode::Real(shared.as_mut()),
                )?
                .job,
            );
        }
    }
    Ok(jobs)
}

pub(crate) fn explain(flow: &Flow, setup: &Setup) -> Result<String, Error> {
    let mut text = String::new();
    for sketch in sketch(flow, setup)? {
        text += &sketch.job.explain()?;
        if sketch.tells_files_apart {
            text += "Each file goes through these steps on its own.\n";
        }
        sketch
            .lacks
            .iter()
            .for_each(|lack| text += &format!("To run it: {}.\n", planish_schema::printable(lack)));
    }
    Ok(text)
}

/// The job of each source, for a file that stands for any.
fn sketch(flow: &Flow, setup: &Setup) -> Result<Vec<walk::Walked>, Error> {
    if setup.schema.is_some() {
        return Err(Error::usage("a flow says itself how its input is read"));
    }
    let sketch = |entry| {
        let file = sources::any_file(entry, setup);
        Walk::run(flow, setup, entry, vec![file.input], file.attributes, Mode::Sketch)
    };
    flow.entries(setup)?.into_iter().map(sketch).collect()
}
