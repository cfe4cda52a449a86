fn main() {
    // Linking against an old glibc, the compiler's own libgcc_s asks for symbols that it lacks.
    // The libgcc_s of the machine that runs the command does not.
    println!("cargo::rustc-link-arg-bins=-Wl,--allow-shlib-undefined");
    println!("cargo::rerun-if-changed=build.rs");
}
