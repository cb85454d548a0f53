//! Whole inputs: each gives the same rows and rejects wherever its chunks end, and loses no record.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use arrow_array::RecordBatch;
use arrow_schema::ArrowError;
use planish_decode::{
    CsvDialect, Decoder, Findings, Framer, Halt, Inferrer, Records, Rules, State, Survey, Text,
    ThriftDecoder,
};
use planish_io::{
    Input, Origins, Outlet, Progress, Reject, Scan, Stopped, Worker, avro_blocks, avro_schema,
};
use planish_schema::hive::{Delimiters, Format};
use planish_schema::{Layout, Schema, Selection};

use super::batches::{DECLARED, assert_same, pick, rows, whole};

/// Small enough for an input to reach.
pub const MAX_RECORD_SIZE: usize = 700;

/// Takes what has been read, as rows.
type Take<R> = fn(&mut R, &Origins) -> Vec<String>;

pub struct Reader<R> {
    pub records: R,
    take: Take<R>,
    rows: Vec<String>,
    rejects: Vec<Reject>,
}

impl<'a, R: Records + Send> Worker<'a> for Reader<R> {
    fn records(&mut self) -> &mut dyn Records {
        &mut self.records
    }

    fn take(&mut self, origins: &Origins, _: &Outlet<'_, 'a>) -> Result<(), Stopped> {
        self.rows.extend((self.take)(&mut self.records, origins));
        self.rejects.extend(origins.faults().iter().map(|fault| origins.reject(fault)));
        Ok(())
    }
}

/// Reads `bytes` in one chunk and in many. Returns both readers, unless they are refused.
pub fn scan<R: Records + Send>(
    bytes: &[u8],
    framer: &Framer,
    new: impl Fn() -> R + Sync,
    take: Take<R>,
) -> Option<[Reader<R>; 2]> {
    let (inputs, progress) = ([Input::from_bytes("input", bytes.to_vec())], Progress::default());
    let read = |chunk_size| {
        let (inputs, progress, max_chunks) = (&inputs, &progress, u64::MAX);
        let scan = Scan { inputs, framer, threads: 1, chunk_size, max_chunks, progress };
        let reader = || Ok(Reader { records: new(), take, rows: Vec::new(), rejects: Vec::new() });
        scan.run(reader).map(|(mut all, _)| all.remove(0)).map_err(|error| error.to_string())
    };
    let sizes =
        [5, 16, 23, 41, 64, 97, 150, 256, 300, 511, 900].map(|size| size + bytes.len() / 64);
    match (read(4 * bytes.len() + 16), read(pick(bytes, &sizes))) {
        (Ok(serial), Ok(cut)) => {
            assert_same(&serial.rejects, &cut.rejects);
            assert_same(&serial.rows, &cut.rows);
            Some([serial, cut])
        }
        (serial, cut) => {
            assert_eq!(serial.is_ok(), cut.is_ok(), "{:?} {:?}", serial.err(), cut.err());
            None
        }
    }
}

/// The rows of a decoder's batch, of which there is one for each good record.
pub fn batch_rows(batch: Result<RecordBatch, ArrowError>, origins: &Origins) -> Vec<String> {
    let rows = rows(&batch.unwrap());
    assert_eq!(rows.len(), origins.runs().iter().map(|run| run.1).sum::<usize>());
    rows
}

/// Reads `bytes` under `layout`. Returns how many records are good, and how many bad.
fn decode(bytes: &[u8], framer: &Framer, layout: &Layout, rules: Rules) -> Option<[usize; 2]> {
    let new = || Decoder::new(layout, rules).unwrap();
    let [read, _] = scan(bytes, framer, new, |own, from| batch_rows(own.finish(), from))?;
    Some([read.rows.len(), read.rejects.len()])
}

/// Every record fits the schema that it has taught, and is found under any other.
fn infer_and_decode(bytes: &[u8], framer: &Framer) -> Option<()> {
    let new = || Inferrer::new(Selection::All.into());
    let settle: Take<Inferrer> = |own, _| own.settle(0).err().iter().map(<_>::to_string).collect();
    let [serial, cut] = scan(bytes, framer, new, settle)?;
    let (schema, _) = serial.records.finish();
    assert_eq!(schema, cut.records.finish().0);
    let [good, bad] = decode(bytes, framer, &whole(schema)?, Rules::INFERRED)?;
    assert_eq!(bad, serial.rejects.len());
    let declared = decode(bytes, framer, &DECLARED[0], Rules::READER)?;
    assert_eq!(declared.iter().sum::<usize>(), good + bad);
    Some(())
}

/// JSON in any layout, with and without a path to its records.
pub fn framing(bytes: &[u8]) {
    let path = pick(bytes, &[None, None, None, None, Some("$.a"), Some("$.r[*].a"), Some("$[1]")]);
    let records = path.map(|path| path.parse().unwrap());
    let framer = Framer::new(records.as_ref(), MAX_RECORD_SIZE, true).unwrap();
    infer_and_decode(bytes, &framer);
    if records.is_none() {
        check_nothing_is_skipped(bytes, &framer);
    }
}

/// Each byte is part of one record, good or bad, or of the arrays and space around them.
fn check_nothing_is_skipped(bytes: &[u8], framer: &Framer) {
    let text = Text { bytes, start: 0, stop: bytes.len(), is_first: true, is_last: true };
    let mut found = Findings::default();
    if framer.read(&text, &mut 0, &mut State::default(), &mut Survey, &mut found) != Halt::Reached {
        return;
    }
    let (mut spans, mut rest) = (found.spans, bytes.to_vec());
    spans.extend(found.faults.iter().map(|fault| fault.span));
    spans.sort_by_key(|span| span.ordinal);
    assert!(spans.iter().map(|span| span.ordinal).eq(0..found.count));
    assert!(spans.is_sorted_by(|first, next| first.end <= next.start), "{spans:?}");
    spans.iter().for_each(|span| rest[span.range()].fill(b' '));
    let is_mark = |byte: &u8| b" \t\r\n[],\x1e\xef\xbb\xbf".contains(byte);
    assert!(rest.iter().all(is_mark), "{} is in no record", rest.escape_ascii());
}

/// CSV under a header, and Hive's delimited text.
pub fn csv(bytes: &[u8]) {
    infer_and_decode(bytes, &Framer::csv(MAX_RECORD_SIZE, true));
    let (layout, format) = (&DECLARED[0], Format::default());
    let delimiters = match pick(bytes, &[true, false]) {
        true => Delimiters { escape: Some(b'\\'), ..Delimiters::plain(&format).unwrap() },
        false => Delimiters::quoted(&format).unwrap(),
    };
    let dialect = CsvDialect::hive(layout.schema.clone(), delimiters, pick(bytes, &[0, 0, 1]));
    decode(bytes, &Framer::stated_csv(dialect, MAX_RECORD_SIZE, true), layout, Rules::DELIMITED);
}

/// A struct with every Thrift type, as it is and as Druid sees it: read whole, and all skipped.
static STRUCTS: LazyLock<[[Layout; 2]; 2]> = LazyLock::new(|| {
    let read = |_: &Path| Ok(include_str!("../samples/every.thrift").to_owned());
    let types = planish_schema::thrift::from_idl("every.thrift".as_ref(), None, &read).unwrap();
    [Schema::from(types.clone()), types.into_druid_schema()].map(Arc::new).map(|schema| {
        [Selection::All, Selection::nothing()]
            .map(|read| Layout::new(schema.clone(), &read).unwrap())
    })
});

/// Thrift's binary, compact and JSON protocols, and base64.
pub fn thrift(bytes: &[u8]) {
    let count = |layout: &Layout| {
        let framer = Framer::thrift(&layout.schema, MAX_RECORD_SIZE, true).unwrap();
        let new = || ThriftDecoder::new(layout).unwrap();
        let read = scan(bytes, &framer, new, |own, from| batch_rows(own.finish(), from));
        read.map(|[read, _]| read.rows.len() + read.rejects.len())
    };
    let [read, skipped] = &STRUCTS[pick(bytes, &[0, 1])];
    assert_eq!(count(read), count(skipped));
}

/// An Avro container file, under its own schema.
pub fn avro(bytes: &[u8]) {
    let (inputs, progress) = ([Input::from_bytes("input", bytes.to_vec())], Progress::default());
    let Some(layout) = avro_schema(&inputs).ok().and_then(whole) else { return };
    for blocks in avro_blocks(&inputs, &progress).map_while(Result::ok) {
        // A record may take no bytes, so a few can rightly count millions.
        for stored in blocks.read(&layout).unwrap().map_while(Result::ok).take(100) {
            rows(&stored.batch.slice(0, stored.batch.num_rows().min(1000)));
        }
    }
}
