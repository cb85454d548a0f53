//! Times [`MessageDecoder`] and arrow-json's decoder on the lines of a file, one message at a time,
//! for `bench/spl.py`: `time_messages SCHEMA FILE RUNS`. Prints the best seconds of each.

use std::error::Error;
use std::time::Instant;

use planish::MessageDecoder;
use planish::arrow_array::RecordBatch;

const BATCH_SIZE: usize = 1024;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let [_, schema, file, runs] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: time_messages SCHEMA FILE RUNS".into());
    };
    // Each has an allocation of its own, as those of a queue's client have.
    let messages: Vec<Vec<u8>> = std::fs::read_to_string(file)?.lines().map(Vec::from).collect();
    let mut planish = MessageDecoder::new(planish::read_schema(schema.as_ref(), None)?)?;
    let builder = arrow_json::ReaderBuilder::new(planish.schema()).with_batch_size(BATCH_SIZE);
    let mut arrow = builder.build_decoder()?;

    let mut ours = |messages: &[Vec<u8>]| -> Outcome<RecordBatch> {
        messages.iter().try_for_each(|message| planish.push(message))?;
        Ok(planish.flush()?)
    };
    let mut theirs = |messages: &[Vec<u8>]| -> Outcome<RecordBatch> {
        messages.iter().try_for_each(|message| arrow.decode(message).map(drop))?;
        Ok(arrow.flush()?.ok_or("arrow-json has no rows")?)
    };
    for batch in messages.chunks(BATCH_SIZE) {
        if ours(batch)? != theirs(batch)? {
            return Err("the two decoders' batches differ".into());
        }
    }

    let time = |decode: &mut dyn FnMut(&[Vec<u8>]) -> Outcome<RecordBatch>| {
        let start = Instant::now();
        let outcome = messages.chunks(BATCH_SIZE).try_for_each(|batch| decode(batch).map(drop));
        outcome.map(|()| start.elapsed().as_secs_f64())
    };
    let mut best = (f64::INFINITY, f64::INFINITY);
    for _ in 0..runs.parse()? {
        best = (best.0.min(time(&mut ours)?), best.1.min(time(&mut theirs)?));
    }
    println!("{} {}", best.0, best.1);
    Ok(())
}
