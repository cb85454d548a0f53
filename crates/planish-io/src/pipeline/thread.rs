//! The loop that each thread of a scan runs.

use std::sync::atomic::Ordering::Relaxed;

use planish_decode::{Cause, Fault, Findings, Framer, Halt, Span, State, Survey};

use super::chunk::{Chunk, Cursor, Opening, Place};
use super::parts::OnPanic;
use super::relay::Baton;
use super::{Origins, Outlet, Shared, Stopped, Worker};
use crate::Error;

/// What is held beyond a record's size while its end is sought: the look-ahead of framing.
const SLACK: usize = 8 << 20;

/// A record over a lower limit than this is still held whole, so that it can be rejected.
const MIN_HELD_FOR_REJECTS: usize = 64 << 20;

/// Takes chunks until there are none or the scan fails. `on_more_input` is called once, if the
/// first chunk is not the only one.
pub(super) fn work<'a>(
    shared: &Shared<'_, 'a>,
    worker: &mut impl Worker<'a>,
    on_more_input: &mut dyn FnMut(),
) {
    let _guard = OnPanic(|| {
        shared.relay.end();
        shared.sequence.stop();
    });
    let (mut chunk, mut findings) = (Chunk::default(), Findings::default());
    loop {
        let mut chunker = shared.chunker.lock();
        if !chunker.next(&mut chunk, shared.record_size.load(Relaxed)) {
            return;
        }
        let is_first_of_many = chunk.number == 0 && !chunker.is_exhausted();
        drop(chunker);
        if is_first_of_many {
            on_more_input();
        }

        let outlet = shared.sequence.outlet(chunk.number);
        let outcome = process(shared, worker, &mut chunk, &mut findings, &outlet);
        if outlet.close(outcome).is_err() {
            return shared.relay.end();
        }
    }
}

fn process<'a>(
    shared: &Shared<'_, 'a>,
    worker: &mut impl Worker<'a>,
    chunk: &mut Chunk,
    findings: &mut Findings,
    outlet: &Outlet<'_, 'a>,
) -> Result<(), Stopped> {
    let framer = shared.scan.framer;
    findings.restart();
    let opening = chunk.pieces.first().map_or(Opening::Unknown, |first| first.opening);
    let guess = match opening {
        Opening::Input | Opening::BetweenDocuments => Some(State::default()),
        Opening::WithState => shared.cut_state.lock().clone(),
        Opening::Unknown => None,
    };
    let attempt = guess.clone().map(|state| {
        let mut cursor = chunk.cursor(state);
        (chunk.read(framer, &mut cursor, worker.records(), findings), cursor)
    });

    let mut baton = shared.relay.take(chunk.number).ok_or(Stopped::Overtaken)?;
    // Only in its turn: an error that ended the relay before an earlier chunk's would never be delivered.
    shared.scan.progress.check()?;
    let Some(first) = chunk.pieces.first() else {
        return Err(chunk.error.take().map_or(Stopped::Overtaken, Stopped::Failed));
    };
    let guessed_right =
        baton.place.offset == first.place.offset && Some(&baton.state) == guess.as_ref();
    let (mut halt, mut cursor) = match attempt {
        Some(attempt) if guessed_right => attempt,
        _ => {
            worker.records().clear();
            chunk.notes.clear();
            findings.restart();
            if !first.is_last && baton.unread.len() + first.end < baton.wanted {
                baton.unread.extend_from_slice(&chunk.buffer[..first.stop]);
                shared.relay.pass(baton);
                return Ok(());
            }
            chunk.start_at(baton.place, baton.unread);
            (Halt::Full, chunk.cursor(baton.state))
        }
    };
    chunk.pieces[0].place = baton.place;

    // The next thread is waiting, so what is left to decode is first only measured.
    let mut rest = Findings { count: findings.count, ..Findings::default() };
    let (ending, end) = match halt {
        Halt::Full => survey(framer, chunk, cursor.clone(), &mut rest),
        _ => (halt, cursor.clone()),
    };
    // A refusal and a heading are no records, yet must be read.
    let is_rest_empty =
        rest.count == findings.count && rest.faults.is_empty() && rest.headings.is_empty();
    let count = rest.count;
    let mut failure = pass_on(shared, chunk, ending, end, count);

    loop {
        for (piece, note) in chunk.notes.drain(..) {
            worker.note(&shared.scan.inputs[chunk.pieces[piece].input], note);
        }
        if let Some(fault) = findings.faults.pop_if(|_| halt == Halt::Refused) {
            failure = Some(Origins::new(shared.scan.inputs, chunk, findings).error(&fault, false));
        }
        if findings.spans.len() + findings.faults.len() + findings.headings.len() > 0 {
            let largest = findings.spans.iter().map(|span| span.range().len()).max();
            shared.record_size.store(largest.unwrap_or(0), Relaxed);
            worker.take(&Origins::new(shared.scan.inputs, chunk, findings), outlet)?;
            findings.spans.clear();
            findings.faults.clear();
            findings.headings.clear();
        }
        if halt != Halt::Full || is_rest_empty {
            assert_eq!(findings.count, count, "where records end depends on syntax alone");
            return failure.map_or(Ok(()), |error| Err(error.into()));
        }
        halt = chunk.read(framer, &mut cursor, worker.records(), findings);
    }
}

/// How and where the chunk ends.
fn survey(
    framer: &Framer,
    chunk: &mut Chunk,
    mut cursor: Cursor,
    findings: &mut Findings,
) -> (Halt, Cursor) {
    loop {
        match chunk.read(framer, &mut cursor, &mut Survey, findings) {
            Halt::Full => findings.faults.clear(),
            halt => return (halt, cursor),
        }
    }
}

/// Ends the chunk at `end`, and gives the next its turn. Returns the error that follows the
/// chunk's records, if one does.
fn pass_on(
    shared: &Shared,
    chunk: &mut Chunk,
    ending: Halt,
    end: Cursor,
    count: u64,
) -> Option<Error> {
    let framer = shared.scan.framer;
    let piece = &chunk.pieces[end.piece];
    if matches!(ending, Halt::Failed | Halt::Refused) || chunk.error.is_some() {
        shared.relay.end();
        return chunk.error.take();
    }
    if piece.is_last {
        shared.relay.pass(Baton::default());
        return None;
    }

    let stop = piece.stop;
    let unfinished = if ending == Halt::Starved { piece.end - end.at } else { 0 };
    let held =
        framer.max_record_size.max(if framer.lenient { MIN_HELD_FOR_REJECTS } else { 0 }) + SLACK;
    if unfinished > held {
        shared.relay.end();
        let start = piece.end - chunk.buffer[end.at..piece.end].trim_ascii_start().len();
        let span = Span { start, end: piece.end.min(start + 1024), ordinal: count };
        let fault = Fault { span, at: start, cause: Cause::too_large(framer.max_record_size) };
        return Some(
            Origins::new(shared.scan.inputs, chunk, &Findings::default()).error(&fault, false),
        );
    }

    let records = piece.place.records + count - piece.first_ordinal;
    let place = Place { records, ..piece.place.after(&chunk.buffer[piece.start..end.at]) };
    let wanted = if unfinished > held / 4 { held + 1 } else { 2 * unfinished };
    let mut unread = Vec::new();
    if end.at == 0 && count == 0 {
        // All of it is the head of one record, and too large to copy.
        unread = std::mem::take(&mut chunk.buffer);
        unread.truncate(stop);
    } else if end.at < stop {
        unread.extend_from_slice(&chunk.buffer[end.at..stop]);
    }
    if !unread.is_empty() {
        unread.reserve_exact(wanted - unread.len().min(wanted) + shared.scan.chunk_size);
    }
    if end.at == stop && end.state != State::default() {
        *shared.cut_state.lock() = Some(end.state.clone());
    }
    shared.relay.pass(Baton { place, state: end.state, unread, wanted });
    None
}
