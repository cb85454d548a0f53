//! How a stream is cut into segments and commits for some job, or why that job needs its end.

use std::time::Duration;

use planish_io::drift::Drift;
use planish_io::stream::{Cut, Inbox};
use planish_io::{Error, Format, Target};

use crate::job::Work;
use crate::{Job, Output, Step};

/// How long a message waits for others before it is worked on.
const MAX_DELAY: Duration = Duration::from_millis(100);

/// A round that reaches this size is committed before its time.
const ROUND_SIZE: u64 = 256 << 20;

#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub segments: Segments,
    /// Whether there are commits before the end.
    pub commits_early: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Segments {
    /// Small ones, as the messages come.
    Live,
    /// One to a commit.
    Rounds,
    /// One, of all that there is.
    Whole,
}

impl Pace {
    pub fn of(job: &Job, inbox: &Inbox, is_tapped: bool) -> Result<Self, Error> {
        let until_end = inbox.reading.until_end;
        let is_service = |output: &Output| matches!(output.target, Target::Service(_));
        let obstacle = match is_tapped {
            true => Some("batches are taken to their end".to_owned()),
            false => obstacle(job)?,
        };
        let spans_rows = job.nodes.iter().any(|node| match &node.work {
            Work::Step(Step::Query(query)) => !query.is_row_wise(),
            Work::Step(step) => matches!(step, Step::Merge(_) | Step::Limit { .. }),
            _ => false,
        });
        let is_live = job.rounds.is_none() && !spans_rows && job.sources().count() == 1;
        let is_declared = job.sources().all(|(_, source)| source.typing.is_some());
        let commits_early = match obstacle {
            Some(obstacle) if !until_end => return Err(inbox.is_endless(&obstacle)),
            _ if !is_live && job.rounds.is_none() && !until_end => {
                let cause = "a query that groups, sorts, joins or limits rows needs their end";
                return Err(inbox.is_endless(cause));
            }
            Some(_) => false,
            None => {
                !until_end || (job.outputs().any(is_service) && (is_live || job.rounds.is_some()))
            }
        };
        let segments = match () {
            _ if is_live && (commits_early || is_declared) => Segments::Live,
            _ if commits_early => Segments::Rounds,
            _ => Segments::Whole,
        };
        Ok(Self { segments, commits_early })
    }

    pub fn cut(self, threads: usize, interval: Duration) -> Cut {
        match self.segments {
            Segments::Live => {
                Cut { size: (threads as u64 * 4).clamp(8, 32) << 20, age: interval.min(MAX_DELAY) }
            }
            Segments::Rounds => Cut { size: ROUND_SIZE, age: interval },
            Segments::Whole => Cut::NEVER,
        }
    }

    /// How the types of the job's rows may change.
    pub fn drift(self, job: &Job) -> Drift {
        let flattens = job.nodes.iter().any(
            |node| matches!(&node.work, Work::Step(Step::Flatten(step)) if step.fields.is_empty()),
        );
        let is_learnt =
            job.sources().any(|(_, own)| own.typing.is_none() && !own.format.has_own_type());
        match self.segments {
            Segments::Live if is_learnt => Drift::ByValue { is_flat: flattens },
            _ => job.drift(),
        }
    }
}

/// What keeps the job's outputs from being written for ever, if anything does.
fn obstacle(job: &Job) -> Result<Option<String>, Error> {
    let is_declared = job.sources().all(|(_, source)| source.typing.is_some());
    let renews = job.rounds.as_ref().filter(|rounds| rounds.lifetime.is_zero());
    let next = renews.map(|rounds| (rounds.renew)()).transpose()?;
    let is_renamed = |target: &Target| {
        next.as_ref().is_some_and(|next| next.outputs().all(|output| output.target != *target))
    };
    let obstacle = |Output { target, format, options }: &Output| match (target, format) {
        (Target::Service(_), _) => None,
        _ if options.appends || is_renamed(target) => None,
        _ if target.is_staged() => {
            Some(format!("{} would appear only when it is whole", target.name()))
        }
        (_, Format::Ndjson | Format::Json | Format::Table | Format::Raw) => None,
        (_, Format::Csv) if is_declared => None,
        (_, Format::Csv) => {
            Some("with no --schema, CSV needs every record for its header".to_owned())
        }
        _ => Some(format!("{format} is written to its end")),
    };
    Ok(job.outputs().find_map(obstacle))
}
