//! Turns nested JSON into flat, typed tables.
//!
//! [`flatten`], [`convert`], [`validate`], [`sql`] and [`run`] each start a [`Task`], which mirrors
//! the command of the same name. A task yields Arrow batches, or writes a file.
//!
//! ```
//! use planish::arrow_array::{cast::AsArray, types::Int64Type};
//!
//! let orders = r#"
//!     {"id": 1, "customer": {"city": "Oslo"}, "items": [{"qty": 2}, {"qty": 7}]}
//!     {"id": 2, "customer": {"city": "Brno"}, "items": []}
//! "#;
//! let mut batches = planish::flatten().bytes("orders", orders).explode("$.items").batches()?;
//!
//! let names: Vec<_> = batches.schema().fields().iter().map(|f| f.name().clone()).collect();
//! assert_eq!(names, ["id", "customer.city", "items.qty"]);
//!
//! let batch = batches.next().unwrap()?;
//! let quantities: Vec<_> = batch["items.qty"].as_primitive::<Int64Type>().iter().collect();
//! assert_eq!(quantities, [Some(2), Some(7), None]);
//! # Ok::<(), planish::Error>(())
//! ```
//!
//! A bad record is an error that says where it is, unless [`Task::rejects`] names a file for it:
//!
//! ```
//! let schema = r#"{"type": "record", "name": "room", "fields": [{"name": "floor", "type": "int"}]}"#;
//! let rooms = planish::convert()
//!     .bytes("rooms", "{\"floor\": 1}\n{\"floor\": \"lobby\"}\n")
//!     .schema(planish::avro::parse(schema, None)?);
//!
//! let Some(Err(planish::Error::BadRecord(bad))) = rooms.batches()?.last() else { panic!() };
//! assert_eq!((bad.reject.record, &*bad.reject.cause.field), (2, "floor"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! SQL sees the inputs as the table `FLOWFILE`, and decodes only the leaves that it names:
//!
//! ```
//! use planish::arrow_array::{cast::AsArray, types::Int64Type};
//!
//! let sales = r#"{"shop": {"city": "Oslo"}, "n": 2} {"shop": {"city": "Oslo"}, "n": 5}"#;
//! let query = "SELECT shop.city, sum(n) AS total FROM FLOWFILE GROUP BY shop.city";
//! let batch = planish::sql(query).bytes("sales", sales).batches()?.next().unwrap()?;
//! assert_eq!(batch["total"].as_primitive::<Int64Type>().value(0), 7);
//! # Ok::<(), planish::Error>(())
//! ```
//!
//! A program that has its own source of messages can feed them to a [`MessageDecoder`].
//!
//! For several outputs, or to decode a text column again, build a [`job::Job`] yourself.

pub mod cli;
mod messages;
mod schemas;
mod task;

pub use messages::MessageDecoder;
pub use planish_decode::{Cause, Rules};
pub use planish_engine::{Batches, Collected, Inferred, InputFormat, Outline, Summary};
pub use planish_io::stream::{Monitor, Settings as KafkaSettings, Share, Start, Status};
pub use planish_io::{BadRecord, Error, Format, Position, Progress, Reject, discard_pending_files};
pub use planish_schema::{Schema, avro, spl};
pub use planish_sql::{Dialect, is_complete as is_complete_sql};
pub use planish_stream::Existing;
pub use schemas::{SchemaForm, arrow_type, is_schema_file, read_schema};
pub use task::{
    Origin, Secret, Split, Streaming, Task, convert, flatten, run, sql, sql_file, validate,
};
pub use {arrow_array, arrow_schema};

/// The graph of steps that every task becomes.
pub mod job {
    pub use planish_engine::{
        Flatten, Fork, Job, Output, Parse, Port, Ports, Settings, Source, Step, Tapped, Typing,
        Update,
    };
    pub use planish_io::{Input, JsonStyle, Options, Target, locate};
    pub use planish_schema::Path;
}
