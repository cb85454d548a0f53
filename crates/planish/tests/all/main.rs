//! The tests that use planish from outside. They are one program, so that it is linked once.

mod api;
mod avro;
mod avro_files;
mod cases;
mod csv;
mod druid;
mod flatten;
mod flows;
mod hive;
mod inputs;
mod json_functions;
mod json_path;
mod limits;
mod manual;
mod outputs;
mod parquet;
mod properties;
mod record_path;
mod rejects;
mod services;
mod spl;
mod sql;
mod stores;
mod support;
mod thrift;
