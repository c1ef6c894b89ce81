fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // The name that `install` gives it.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libtepui.so.0");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
