//! What reading and writing Avro files share. `arrow-avro` decodes and encodes the records. The
//! container around them is handled here, so that blocks are checked, and worked on in parallel.

pub(crate) mod container;
pub(crate) mod relabel;
