//! A data-oriented GPU shader compiler.
