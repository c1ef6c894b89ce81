//! Reads small modules, and interprets the IR that the front end alone makes of them.

mod assembler;
mod control;
mod extensions;
mod harness;
mod images;
mod layout;
mod math;
mod memory;
mod producers;
mod refusals;
mod specialization;
mod stages;
mod textures;
mod values;
mod verbatim;
