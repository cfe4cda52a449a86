//! The files that a target may load. Only a Python interpreter is run to find them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH};

use crate::cpu::Arch;
use crate::elf::{self, Elf};
use crate::{files, julia};

#[derive(Default)]
pub struct Found {
    pub files: BTreeSet<PathBuf>,
    /// Libraries that are needed but nowhere to be found.
    pub missing: BTreeSet<String>,
}

pub fn locate(target: &Path) -> Result<Found> {
    let path = if target.exists() { Some(target.to_owned()) } else { files::which(target) };
    let path = path.filter(|path| path.exists()).context("no such file or program")?;
    let mut roots = Vec::new();
    if path.is_dir() {
        walk(&path, &mut roots);
    } else if is_python(&path) {
        python_paths(&path)?.iter().for_each(|entry| walk(entry, &mut roots));
    } else {
        Elf::parse(&elf::map(&path)?)?;
        if julia::is_julia(&path) {
            roots = julia::libraries(&path);
        }
        roots.push(path);
    }
    Ok(with_dependencies(roots))
}

/// `python`, `python3.11`, `pypy3`, `python3.13t` and the like.
fn is_python(path: &Path) -> bool {
    let name = files::name(path);
    let version = name.strip_prefix("python").or(name.strip_prefix("pypy"));
    let is_version = |text: &str| text.chars().all(|c| c.is_ascii_digit() || ".dmt".contains(c));
    version.is_some_and(is_version) && files::is_executable(path)
}

/// The interpreter's real file, and the directories that it imports from.
fn python_paths(python: &Path) -> Result<Vec<PathBuf>> {
    // Only `sys` is imported, which nothing in the current directory can stand in for. The NUL in
    // front parts the list from anything that a site's start-up files print.
    const SCRIPT: &str = "import sys; e = sys.getfilesystemencoding(); \
        sys.stdout.buffer.write('\\0'.join(['', sys.executable] + sys.path).encode(e, 'surrogateescape'))";
    let mut command = Command::new(std::path::absolute(python)?);
    let output = command.args(["-c", SCRIPT]).stderr(Stdio::inherit()).output();
    let output = output.context("cannot run it; give its site-packages directory instead")?;
    ensure!(output.status.success(), "it failed to list its search path ({})", output.status);
    let entries = output.stdout.split(|&byte| byte == 0).skip(1).filter(|entry| !entry.is_empty());
    Ok(entries.map(|entry| OsStr::from_bytes(entry).into()).collect())
}

/// Collects the shared libraries under a directory, or the file itself.
fn walk(path: &Path, libraries: &mut Vec<PathBuf>) {
    if path.is_file() && path.extension() != Some("zip".as_ref()) {
        libraries.push(path.to_owned());
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        let (path, name) = (entry.path(), files::name(&entry.path()));
        // Links to directories are not followed, since they may form a loop.
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            walk(&path, libraries);
        } else if name.ends_with(".so") || name.contains(".so.") {
            libraries.push(path);
        }
    }
}

/// Follows `DT_NEEDED` as the loader would, without running anything as `ldd` does.
fn with_dependencies(roots: Vec<PathBuf>) -> Found {
    let user: Vec<_> = env::var_os("LD_LIBRARY_PATH").iter().flat_map(env::split_paths).collect();
    let system = system_directories();
    let mut found = Found::default();
    // Each file comes with the `DT_RPATH` of those that load it.
    let mut pending: Vec<_> = roots.into_iter().map(|root| (root, Vec::new())).collect();
    while let Some((path, inherited)) = pending.pop() {
        let Ok(path) = path.canonicalize() else { continue };
        if !found.files.insert(path.clone()) {
            continue;
        }
        let Ok(data) = elf::map(&path) else { continue };
        let Ok(elf) = Elf::parse(&data) else { continue };
        let origin = path.parent().unwrap_or(&path);
        let directories = |tag| -> Vec<_> {
            let lists = elf.dynamic(tag).into_iter();
            lists.flat_map(|list| list.split(|&b| b == b':')).map(|d| expand(d, origin)).collect()
        };
        let runpath = directories(DT_RUNPATH);
        let rpath =
            if runpath.is_empty() { [directories(DT_RPATH), inherited].concat() } else { vec![] };
        for needed in elf.dynamic(DT_NEEDED) {
            let name = expand(needed, origin);
            let search = [&rpath, &user, &runpath, &system].into_iter().flatten();
            match search.map(|directory| directory.join(&name)).find(|p| is_for(p, elf.arch)) {
                Some(library) => pending.push((library, rpath.clone())),
                None => _ = found.missing.insert(files::name(&name)),
            }
        }
    }
    // One package often counts on another having loaded the library already.
    let names: BTreeSet<_> = found.files.iter().map(|path| files::name(path)).collect();
    found.missing.retain(|name| !names.contains(name));
    found
}

fn expand(entry: &[u8], origin: &Path) -> PathBuf {
    let rest = entry.strip_prefix(b"$ORIGIN").or(entry.strip_prefix(b"${ORIGIN}"));
    let bytes = rest.map_or(entry.to_vec(), |rest| [origin.as_os_str().as_bytes(), rest].concat());
    OsStr::from_bytes(&bytes).into()
}

fn is_for(path: &Path, arch: Arch) -> bool {
    elf::map(path).is_ok_and(|data| Elf::parse(&data).is_ok_and(|elf| elf.arch == arch))
}

fn system_directories() -> Vec<PathBuf> {
    let included = fs::read_dir("/etc/ld.so.conf.d").into_iter().flatten().flatten();
    let mut lists: Vec<_> = included.map(|entry| entry.path()).collect();
    lists.retain(|path| path.extension() == Some("conf".as_ref()));
    lists.sort();
    lists.push("/etc/ld.so.conf".into());
    let lists: Vec<_> = lists.iter().filter_map(|list| fs::read_to_string(list).ok()).collect();
    let listed = lists.iter().flat_map(|list| list.lines()).filter(|line| line.starts_with('/'));
    listed
        .map(str::trim)
        .chain(["/lib64", "/usr/lib64", "/lib", "/usr/lib"])
        .map(PathBuf::from)
        .collect()
}
