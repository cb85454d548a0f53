//! The short cuts for numbers and escapes, against the standard library and serde_json.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use planish_decode::json::write;
use planish_decode::{Decoder, Rules};
use planish_schema::{Layout, Selection};

use super::decoding::levels;
use crate::support::{self, logical};

fn decoder(ty: &str, rules: Rules) -> Decoder {
    let schema = support::record(&format!(r#"{{"name": "a", "type": {ty}}}"#));
    let schema = planish::avro::parse(&schema, None).unwrap();
    Decoder::new(&Layout::new(schema.into(), &Selection::All).unwrap(), rules).unwrap()
}

fn digits(random: &mut fastrand::Rng, most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| random.digit(10)).collect()
}

#[test]
fn a_double_is_the_nearest_to_its_digits() {
    let (mut random, mut decoder) =
        (fastrand::Rng::with_seed(1), decoder(r#""double""#, Rules::STRICT));
    let mut spell = |_| {
        let whole = random.u64(..) >> random.u32(4..64) >> random.u32(..20);
        let zeros = "0".repeat(random.usize(..12).saturating_sub(4));
        let exponent = match random.u8(..4) {
            0 => format!("e-{:02}", random.u8(..30)),
            1 => format!("E{}{}", random.choice(["", "+"]).unwrap(), random.u8(..20)),
            _ => String::new(),
        };
        let sign = random.choice(["", "-"]).unwrap();
        format!("{sign}{whole}.{zeros}{}{exponent}", digits(&mut random, 19))
    };
    let texts = Vec::from_iter((0..100_000).map(&mut spell));
    for text in &texts {
        decoder.push(format!("{{\"a\":{text}}}").as_bytes()).unwrap();
    }
    let batch = decoder.finish().unwrap();
    for (text, got) in texts.iter().zip(batch.column(0).as_primitive::<Float64Type>().values()) {
        assert_eq!(got.to_bits(), text.parse::<f64>().unwrap().to_bits(), "{text}");
    }
}

#[test]
fn numbers_are_written_as_serde_json_writes_them() {
    let mut random = fastrand::Rng::with_seed(1);
    let edges = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10_i64.pow(power) + step));
    let mut integers = Vec::from_iter(edges.chain([i64::MIN, i64::MAX]));
    integers.extend((0..30_000).map(|_| random.i64(..) >> random.u32(..64)));
    for integer in integers {
        let mut out = Vec::new();
        write::integer(integer, &mut out);
        assert_eq!(String::from_utf8(out).unwrap(), integer.to_string());
        for scale in [0, 4, 7, random.u8(..20)] {
            let (float, mut out) =
                (format!("{integer}e-{scale}").parse::<f64>().unwrap(), Vec::new());
            write::float(float, &mut out);
            assert_eq!(String::from_utf8(out).unwrap(), serde_json::to_string(&float).unwrap());
        }
    }
}

#[test]
fn text_that_is_mostly_escapes_is_read_as_serde_json_reads_it() {
    let mut random = fastrand::Rng::with_seed(1);
    let others = [
        " ",
        "é",
        "u",
        "\\\\",
        "\\\\u0430",
        "\\n",
        "\\\"",
        "\\/",
        "\\t",
        "n",
        "\\\\n",
        "\\ud83d\\uDE00",
        "plain words",
    ];
    let broken = ["\\u04g0", "\\u04", "\\U0430", "\t", "\\ud800", "\""];
    let mut piece = |_| match random.u16(..200) {
        0 => random.choice(broken).unwrap().to_owned(),
        1..80 => random.choice(others).unwrap().to_owned(),
        80..100 => format!("\\u{:04X}", random.choice([0x7f, 0x80, 0x7ff, 0x800, 0xd7ff]).unwrap()),
        100..110 => format!("\\u{:04x}", random.u16(0xe000..)),
        _ => format!("\\u{:04x}", random.u16(..0xd800) >> random.u8(..8)),
    };
    let mut text = |at| format!("\"{}\"", String::from_iter((0..at % 90).map(&mut piece)));
    let texts = Vec::from_iter((0..2000).map(&mut text));
    let want =
        Vec::from_iter(texts.iter().filter_map(|text| serde_json::from_str::<String>(text).ok()));
    for level in levels() {
        let mut decoder = decoder(r#""string""#, Rules::STRICT).with_level(level);
        texts.iter().for_each(|text| _ = decoder.push(format!("{{\"a\":{text}}}").as_bytes()));
        let batch = decoder.finish().unwrap();
        assert!(batch.column(0).as_string::<i32>().iter().flatten().eq(&want), "{level:?}");
    }
}

/// A duplicate key sends a record to the plain reading, which has no short cut.
#[test]
fn a_scalar_is_coerced_alike_by_both_readings() {
    let plain = ["int", "long", "float", "double", "boolean", "string", "bytes"];
    let types = plain.map(|name| format!("\"{name}\"")).into_iter().chain([
        logical("bytes", "decimal", r#", "precision": 12, "scale": 2"#),
        logical("int", "date", ""),
        logical("int", "time-millis", ""),
        logical("long", "timestamp-millis", ""),
        logical("long", "local-timestamp-nanos", ""),
        logical("string", "uuid", ""),
    ]);
    let bare = "0 -0 7 -12 007 1.50 1.505 2e2 15e-1 2147483648 9007199254740993 253402300800000 \
        9223372036854775807 9223372036854775808 -9223372036854775808 true True 7x 12:30:01.5 2024-02-29 \
        2023-02-29 2024-03-01T09:15:00.123Z 2024-03-01T09:15:00+01:00 AQID \\u0037 \
        123e4567-e89b-12d3-a456-426614174000 123e4567-e89b-12d3-a456_426614174000";
    let bare = bare.split(' ').chain(["", " ", " 7", "7 "]);
    let values = Vec::from_iter(bare.flat_map(|text| [text.to_owned(), format!("\"{text}\"")]));
    for ty in types.flat_map(|ty| [format!(r#"["null", {ty}]"#), ty]) {
        for rules in [Rules::STRICT, Rules::READER, Rules::SPL, Rules::DELIMITED, Rules::INFERRED] {
            let (mut fast, mut plain) = (decoder(&ty, rules), decoder(&ty, rules));
            for value in &values {
                let once = fast.push(format!(r#"{{"a":{value}}}"#).as_bytes());
                let twice = plain.push(format!(r#"{{"a":{value},"a":{value}}}"#).as_bytes());
                assert_eq!(once.is_ok(), twice.is_ok(), "{value} as {ty} under {rules:?}");
            }
            assert_eq!(fast.finish().unwrap(), plain.finish().unwrap(), "{ty} under {rules:?}");
        }
    }
}
