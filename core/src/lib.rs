//! The IR of the Tepui shader compiler.
