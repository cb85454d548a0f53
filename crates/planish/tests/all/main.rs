//! The tests that use planish from outside. They are one program, so that it is linked once.

mod api;
mod avro;
mod cases;
mod flatten;
mod inputs;
mod limits;
mod manual;
mod outputs;
mod properties;
mod rejects;
mod support;
