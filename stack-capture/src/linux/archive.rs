//! Writes the bundle, so that it is either whole or not there.

use super::clock::host_name;
use super::target::plain;
use crate::{Destination, Error};
use flate2::Compression;
use flate2::write::GzEncoder;
use stack_collect::bundle::{MANIFEST_NAME, Manifest};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

/// Where the bundle goes, for an `output` that is a folder or a new file.
pub(super) fn destination(output: &Path) -> Destination {
    if !output.is_dir() && !output.to_string_lossy().ends_with('/') {
        return Destination { path: output.to_owned(), fallbacks: Vec::new() };
    }
    let time = jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S");
    let stem = format!("whystuck-{}-{time}", plain(&host_name()));
    let suffixes = std::iter::once(String::new()).chain((2..100).map(|n| format!("-{n}")));
    let paths = suffixes.map(|suffix| output.join(format!("{stem}{suffix}.tar.gz")));
    let mut free = paths.skip_while(|path| is_taken(path));
    Destination { path: free.next().unwrap_or(output.to_owned()), fallbacks: free.collect() }
}

fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Finds out before any process is touched that the bundle has nowhere to go.
pub(super) fn check_free(bundle: &Destination) -> Result<(), Error> {
    if bundle.paths().all(is_taken) {
        return Err(Error::Exists(bundle.path.clone()));
    }
    let folder = folder(&bundle.path);
    let writable = rustix::fs::access(folder, rustix::fs::Access::WRITE_OK);
    writable.map_err(|error| unwritable(folder, error.into()))
}

pub(super) fn folder(bundle: &Path) -> &Path {
    bundle.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes `files`, which are those of the manifest in its order, and returns the bundle's path and size.
pub(super) fn write(
    bundle: &Destination,
    manifest: &Manifest,
    files: Vec<File>,
    cancel: &AtomicBool,
) -> Result<(PathBuf, u64), Error> {
    let failed = |cause| match cancel.load(Ordering::Relaxed) {
        true => Error::Cancelled,
        false => unwritable(&bundle.path, cause),
    };
    // It has mode 0600, and is deleted if it is dropped.
    let mut partial = tempfile::Builder::new();
    let partial = partial.prefix(".whystuck-").suffix(".partial").tempfile_in(folder(&bundle.path));
    let mut partial = partial.map_err(failed)?;
    let size = pack(partial.as_file(), manifest, files, cancel).map_err(failed)?;
    for path in bundle.paths() {
        match partial.persist_noclobber(path) {
            Ok(_) => return Ok((path.to_owned(), size)),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                partial = taken.file
            }
            Err(other) => return Err(failed(other.error)),
        }
    }
    Err(Error::Exists(bundle.path.clone()))
}

fn pack(
    output: &File,
    manifest: &Manifest,
    files: Vec<File>,
    cancel: &AtomicBool,
) -> io::Result<u64> {
    // Bundles that are unpacked side by side must not land on each other.
    let digits: String = manifest.time.chars().filter(char::is_ascii_digit).take(14).collect();
    let top = format!("{}-{digits}", plain(&manifest.host));
    // The host is in trouble already, so this spends little of its CPU.
    let mut tar = tar::Builder::new(GzEncoder::new(output, Compression::new(3)));
    let mut append = |path: &str, size: u64, content: &mut dyn Read| {
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
        tar.append_data(&mut header, format!("{top}/{path}"), content.take(size))
    };
    let text = serde_json::to_string_pretty(manifest)? + "\n";
    append(MANIFEST_NAME, text.len() as u64, &mut text.as_bytes())?;
    for ((path, ..), mut file) in manifest.files().zip(files) {
        if cancel.load(Ordering::Relaxed) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        file.rewind()?;
        append(path, file.metadata()?.len(), &mut file)?;
    }
    tar.into_inner()?.finish()?.sync_all()?;
    Ok(output.metadata()?.len())
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::File { action: "write", path: path.to_owned(), cause }
}
