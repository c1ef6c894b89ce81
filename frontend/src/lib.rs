//! Reads SPIR-V into Tepui's IR.
