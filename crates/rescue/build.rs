fn main() {
    // The kernel holds our handlers, and rewritten code jumps here, so `dlclose` must not unmap us.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
