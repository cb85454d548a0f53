//! Decodes messages one at a time, as a stream processor would, and averages each batch.

use planish::MessageDecoder;
use planish::arrow_array::cast::AsArray;
use planish::arrow_array::types::Float64Type;

const READING: &str = "type Reading = rstring[8] sensor, uint8 floor, float64 celsius;";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("mean °C of each poll: {:?}", means()?);
    Ok(())
}

fn means() -> Result<Vec<f64>, Box<dyn std::error::Error>> {
    let polls = [
        [
            r#"{"sensor": "a1", "floor": 2, "celsius": 20.5}"#,
            r#"{"sensor": "b7", "celsius": "19"}"#,
        ],
        [r#"{"sensor": "a1", "floor": -2, "celsius": 4}"#, r#"{"sensor": "c3", "celsius": 22.25}"#],
    ];
    let mut decoder = MessageDecoder::new(planish::spl::parse(READING, None)?)?;
    let mut means = Vec::new();
    for messages in polls {
        for message in messages {
            // A bad message leaves no trace, so the decoder can simply go on.
            if let Err(cause) = decoder.push(message.as_bytes()) {
                eprintln!("skipped a message: {}: {cause}", cause.field);
            }
        }
        let batch = decoder.flush()?;
        let sum: f64 = batch["celsius"].as_primitive::<Float64Type>().values().iter().sum();
        means.push(sum / batch.num_rows() as f64);
    }
    Ok(means)
}

#[test]
fn the_bad_message_has_no_say() {
    assert_eq!(means().unwrap(), [19.75, 22.25]);
}
