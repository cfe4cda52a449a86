fn main() {
    // The library must find our error handler, as it finds R's or Octave's.
    println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=xerbla_,--undefined=xerbla_");
    println!("cargo::rerun-if-changed=build.rs");
}
