//! The Python package of planish.
