fn main() {
    // Relocating the tables of a position-independent program takes longer than a small shader does to compile.
    let variable = |name| std::env::var(name).unwrap_or_default();
    if variable("TARGET").ends_with("-linux-gnu") && !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
