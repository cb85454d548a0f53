//! Geometry, its encodings and its operations, for planish.
