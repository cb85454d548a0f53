//! What reading and writing Avro files share. The container around the records is handled here, so
//! that blocks are checked, and worked on in parallel.

pub(crate) mod container;
