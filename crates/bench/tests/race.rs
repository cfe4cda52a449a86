//! Runs `race` on a one-routine library of ours that is right, wrong or crashes.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// Builds a library whose `ddot_` ends with `ending`, in a folder of the test's own.
fn library(test: &str, name: &str, ending: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test);
    let (source, library) = (folder.join(format!("{name}.c")), folder.join(format!("{name}.so")));
    fs::create_dir_all(&folder).unwrap();
    let text = format!(
        "#include <unistd.h>
        double ddot_(int *n, double *x, int *incx, double *y, int *incy) {{
            double sum = 0;
            for (int i = 0; i < *n; i++) sum += x[i * *incx] * y[i * *incy];
            {ending};
        }}"
    );
    fs::write(&source, text).unwrap();
    let built =
        Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status();
    assert!(built.unwrap().success());
    library
}

fn race(cases: &str, libraries: &[&Path], options: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_race"));
    let output =
        command.args(["run", "-r1", cases]).args(libraries).args(options).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[test]
fn a_result_that_no_peer_shares_fails() {
    let right = library("differ", "right", "return sum");
    let wrong = library("differ", "wrong", "return sum + 1e-8");
    let (status, text) = race("ddot 2 0 100 0", &[&wrong, &right], &[]);
    assert!(status == 1 && text.contains("RESULTS DIFFER"), "{text}");
    assert_eq!(race("ddot 2 0 100 0", &[&right, &wrong, &right], &[]).0, 0);
    assert_eq!(race("ddot 2 0 100 0", &[&right, &right], &["-m", "inf"]).0, 1);
}

#[test]
fn a_peer_that_dies_sits_out_that_case_alone() {
    let right = library("dies", "right", "return sum");
    let frail = library("dies", "frail", "if (*n == 13) _exit(9); return sum");
    let (status, text) = race("ddot - 0 13 0; ddot - 0 14 0", &[&right, &frail], &[]);
    assert!(status == 0 && text.contains("1 cases"), "{text}");
    let (status, text) = race("ddot - 0 13 0", &[&frail, &right], &[]);
    assert!(status == 2 && text.contains("frail.so lacks ddot or crashed"), "{text}");
}

#[test]
fn a_missing_library_is_named() {
    let (status, text) = race("small", &[Path::new("absent.so"), Path::new("absent.so")], &[]);
    assert!(status == 2 && text.contains("absent.so: cannot open"), "{text}");
}
