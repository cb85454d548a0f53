//! A pass over the messages in hand, a block to a thread. A message needs no guess of where it
//! ends, so this is simpler than a pass over a file.

use arrow_array::ArrayRef;
use parking_lot::Mutex;
use planish_decode::{Fault, Findings, Halt};

use super::{Inbox, Message, Part, Partition};
use crate::reject::MessagePlace;
use crate::{Error, Input, Origins, Outlet, Reject, Scan, Stopped, Worker, run_parts};

/// The messages that some records were found in.
pub(crate) struct Mail<'a> {
    input: &'a Input,
    block: &'a [u8],
    partitions: &'a [Partition],
    /// For each message so far: where it starts, and how many records came before it.
    starts: Vec<(usize, u64)>,
}

impl<'a> Mail<'a> {
    /// The message of the record with this ordinal, and how many of its records come before that.
    fn message(&self, ordinal: u64) -> (Message<'a>, u64) {
        let (start, first) = self.starts[self.starts.partition_point(|own| own.1 <= ordinal) - 1];
        (Message::read(&mut &self.block[start..]).unwrap_or_default(), ordinal - first)
    }

    pub(crate) fn reject(&self, fault: &Fault) -> Reject {
        let (message, before) = self.message(fault.span.ordinal);
        // A column of messages has no partitions.
        let place = self.partitions.get(message.partition as usize).map(|partition| MessagePlace {
            partition: partition.clone(),
            sequence: String::from_utf8_lossy(message.sequence).into_owned(),
            offset: message.offset,
        });
        Reject {
            input: self.input.name().to_owned(),
            record: 1 + if place.is_some() { before } else { message.offset as u64 },
            position: None,
            offset: None,
            message: place.map(Box::new),
            cause: fault.cause.clone(),
            bytes: self.block[fault.span.range()].to_vec(),
        }
    }

    pub(crate) fn block(&self) -> &'a [u8] {
        self.block
    }

    /// A column for each of `parts`, with a row for each of the records with these ordinals.
    pub(crate) fn columns<'p>(
        &self,
        parts: impl Iterator<Item = &'p Part>,
        ordinals: impl Iterator<Item = u64>,
    ) -> Vec<ArrayRef> {
        let messages: Vec<_> = ordinals.map(|ordinal| self.message(ordinal).0).collect();
        parts.map(|part| part.column(&messages, self.partitions)).collect()
    }
}

/// As [`Scan::run`], for the one input that `inbox` is.
pub(crate) fn scan<'a, W: Worker<'a>>(
    scan: Scan,
    inbox: &Inbox,
    new_worker: impl Fn() -> Result<W, Error> + Sync,
) -> Result<Vec<W>, Error> {
    inbox.fill(&scan.progress.monitor())?;
    let (segment, idle) = (inbox.segment().unwrap_or_default(), Mutex::new(Vec::new()));
    let blocks = segment.blocks().map(|block| block.map_err(|source| inbox.error(source)));
    run_parts(blocks, scan.threads, |block, outlet| {
        let worker = idle.lock().pop();
        let mut worker = worker.map_or_else(&new_worker, Ok)?;
        let (input, partitions) = (&scan.inputs[0], &segment.partitions[..]);
        read(
            scan,
            Mail { input, block: &block, partitions, starts: Vec::new() },
            &mut worker,
            outlet,
        )?;
        idle.lock().push(worker);
        Ok(())
    })?;
    Ok(idle.into_inner())
}

fn read<'a>(
    scan: Scan,
    mut mail: Mail,
    worker: &mut impl Worker<'a>,
    outlet: &Outlet<'_, 'a>,
) -> Result<(), Stopped> {
    let (block, mut rest, mut findings) = (mail.block, mail.block, Findings::default());
    loop {
        let start = block.len() - rest.len();
        let Some(message) = Message::read(&mut rest) else { break };
        let end = block.len() - rest.len();
        mail.starts.push((start, findings.count));
        let mut reading = scan.framer.message(block, end - message.value.len()..end);
        while reading.read(worker.records(), &mut findings) == Halt::Full {
            take(&mail, &mut findings, worker, outlet)?;
        }
    }
    take(&mail, &mut findings, worker, outlet)
}

fn take<'a>(
    mail: &Mail,
    findings: &mut Findings,
    worker: &mut impl Worker<'a>,
    outlet: &Outlet<'_, 'a>,
) -> Result<(), Stopped> {
    findings.notes.drain(..).for_each(|note| worker.note(mail.input, note));
    worker.take(&Origins::of_messages(mail, findings), outlet)?;
    findings.spans.clear();
    findings.faults.clear();
    findings.headings.clear();
    Ok(())
}
