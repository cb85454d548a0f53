//! The Avro decoder against arrow-avro's encoder, whole and damaged.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_avro::schema::SCHEMA_METADATA_KEY;
use arrow_avro::writer::WriterBuilder;
use arrow_avro::writer::format::AvroBinaryFormat;
use planish::arrow_array::RecordBatch;
use planish_decode::AvroDecoder;
use planish_schema::avro::Writer;
use planish_schema::{Layout, Selection};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;

use super::decoding::{expected, rows};
use super::generate::{record, schema};
use super::seeded;

/// Records of [`schema`], as JSON and as arrow-avro encodes what arrow-json reads of that.
fn written(texts: &[String]) -> (Vec<Value>, Vec<Vec<u8>>) {
    let values: Vec<_> = texts.iter().filter_map(|text| expected(text.as_bytes()).ok()?).collect();
    let mut header = b"Obj\x01\x02\x16avro.schema".to_vec();
    let text = schema().to_string();
    header.extend([(text.len() << 1) as u8 | 0x80, (text.len() >> 6) as u8]);
    header.extend(text.bytes().chain([0; 17]));
    let columns = arrow_avro::reader::ReaderBuilder::new().build(&header[..]).unwrap().schema();
    let columns =
        (*columns).clone().with_metadata(HashMap::from([(SCHEMA_METADATA_KEY.to_owned(), text)]));

    let mut json = arrow_json::ReaderBuilder::new(columns.clone().into()).build_decoder().unwrap();
    json.serialize(&values).unwrap();
    let batch =
        json.flush().unwrap().unwrap_or_else(|| RecordBatch::new_empty(columns.clone().into()));
    let mut encoder = WriterBuilder::new(columns).build_encoder::<AvroBinaryFormat>().unwrap();
    encoder.encode(&batch).unwrap();
    (values, encoder.flush().iter().map(|row| row.to_vec()).collect())
}

fn decoder(selection: &Selection) -> AvroDecoder {
    let writer = Arc::new(Writer::parse(&schema().to_string()).unwrap());
    AvroDecoder::new(&writer, &Layout::new(writer.schema.clone(), selection).unwrap()).unwrap()
}

fn keep_selected(value: &mut Value, selection: &Selection) {
    match value {
        Value::Object(members) if *selection != Selection::All => members.retain(|name, member| {
            selection.member(name).map(|below| keep_selected(member, below)).is_some()
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| keep_selected(item, selection)),
        _ => {}
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn records_are_read_as_they_were_written_whichever_leaves_are_skipped(
        texts in vec(record(), 1..8),
        kept in any::<[u8; 3]>(),
    ) {
        let ((mut want, records), mut selection) = (written(&texts), Selection::nothing());
        for (above, kept) in [None, Some("child"), Some("children")].into_iter().zip(kept) {
            for (bit, leaf) in ["text", "long", "double", "flag", "texts", "map"].into_iter().enumerate() {
                if (kept | 2) >> bit & 1 == 1 {
                    selection.add(above.into_iter().chain([leaf]), &Selection::All);
                }
            }
        }
        want.iter_mut().for_each(|row| keep_selected(row, &selection));
        let (mut decoder, block) = (decoder(&selection), records.concat());
        let end = records.iter().fold(0, |at, _| decoder.read(&block, at).unwrap());
        prop_assert_eq!(end, block.len());
        prop_assert_eq!(rows(&[decoder.finish().unwrap()]), want);
    }

    #[test]
    fn a_damaged_record_is_refused_or_read_and_spoils_no_other(
        texts in vec(record(), 1..8),
        (at, bytes) in (any::<Index>(), vec(prop_oneof![any::<u8>(), Just(0xff)], 0..10)),
    ) {
        let ((want, records), mut decoder) = (written(&texts), decoder(&Selection::All));
        let mut is_whole = Vec::new();
        for record in &records {
            let (mut damaged, at) = (record.clone(), at.index(record.len()));
            damaged.splice(at..=at, bytes.iter().copied());
            is_whole.extend(decoder.push(&damaged).ok().map(|()| false));
            is_whole.push(decoder.push(record).is_ok());
        }
        let got = rows(&[decoder.finish().unwrap()]).into_iter().zip(is_whole);
        prop_assert_eq!(Vec::from_iter(got.filter_map(|(row, is_whole)| is_whole.then_some(row))), want);
    }
}
