//! The schema languages, and patterns of dates.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use planish_decode::{Decoder, Rules, ThriftDecoder};
use planish_schema::thrift::{self, Types};
use planish_schema::{DatePattern, Schema, SchemaError, Zone, avro, hive, iso_time, spl};

use super::batches::{rows, whole};

/// Avro, Thrift IDL and Hive's DDL; or a date pattern, and on the next line a date.
pub fn schemas(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    check(avro::parse(text, None));
    check(idl(text).map(Schema::from));
    check(hive::Table::find(text, None).map(|table| table.schema(&table.columns)));
    check(hive::parse_columns(text));

    let (pattern, date) = text.split_once('\n').unwrap_or((text, ""));
    let zone = pattern.parse().unwrap_or(Zone::UTC);
    let stated = iso_time(date, &['T', ' '], zone);
    for parse in [DatePattern::java, DatePattern::joda, DatePattern::simple] {
        let Ok(pattern) = parse(pattern) else { continue };
        for instant in pattern.read(date, zone).into_iter().chain(stated) {
            pattern.read(&pattern.display(instant, zone).to_string(), zone);
        }
    }
}

/// Every file that it includes has the same text.
fn idl(text: &str) -> Result<Types, SchemaError> {
    let read = |file: &Path| match file.iter().count() {
        1 => Ok(text.to_owned()),
        _ => Err(io::ErrorKind::NotFound.into()),
    };
    thrift::from_idl("root.thrift".as_ref(), None, &read)
}

/// A schema decodes its defaults, and whatever is printed of it can be read back.
pub fn check(schema: Result<Schema, SchemaError>) {
    let Some(layout) = schema.map_err(|error| error.to_string()).ok().and_then(whole) else {
        return;
    };
    if let Ok(mut decoder) = Decoder::new(&layout, Rules::READER) {
        _ = decoder.push(b"{}");
        rows(&decoder.finish().unwrap());
    }
    ThriftDecoder::new(&layout);

    let schema = &layout.schema;
    let reads_back = |text: &str, read: fn(&str) -> Result<(), SchemaError>| {
        read(text).unwrap_or_else(|error| panic!("{error}, in\n{text}\nof\n{schema}"));
    };
    reads_back(&avro::print(schema), |text| avro::parse(text, None).map(drop));
    if let Ok(text) = thrift::to_idl(schema) {
        reads_back(&text, |text| idl(text).map(drop));
    }
    if let Ok(text) = spl::print(schema) {
        reads_back(&text, |text| spl::parse(text, None).map(drop));
    }
    if let Ok(ddl) = hive::to_ddl(Arc::clone(schema), "t", None, &[]) {
        reads_back(&ddl.text, |text| hive::Table::find(text, None).map(drop));
    }
}

static CLASSES: LazyLock<BTreeMap<String, Vec<u8>>> = LazyLock::new(|| {
    let jar = include_bytes!("../../crates/planish/tests/data/orchard.jar");
    let mut jar = zip::ZipArchive::new(Cursor::new(jar)).unwrap();
    let count = jar.len();
    let entry = |index| {
        let (mut entry, mut bytes) = (jar.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        (entry.name().to_owned(), bytes)
    };
    (0..count).map(entry).filter(|(name, _)| name.ends_with(".class")).collect()
});

/// A class file, in place of the one in the tests' jar that is nearest to it in size.
pub fn jar(bytes: &[u8]) {
    thrift::is_struct_class(bytes);
    let nearest = CLASSES.iter().min_by_key(|(_, class)| class.len().abs_diff(bytes.len()));
    let (replaced, _) = nearest.unwrap();
    let mut load = |entry: &str| {
        Ok(if entry == replaced { Some(bytes.to_vec()) } else { CLASSES.get(entry).cloned() })
    };
    let outer = replaced.split(['$', '.']).next().unwrap();
    check(thrift::from_classes(outer, &mut load).map(Schema::from));
}
