//! The sizes past which an input is refused. Each is well above anything that a real tool writes.

/// The longest line. Reading a file stops at a longer one.
pub const LINE_BYTES: usize = 16 << 20;

/// The longest log record. Lines past this are no longer part of it.
pub const RECORD_BYTES: usize = LINE_BYTES;

/// The most layers of archive and compression around a file; `.tar.gz` is two.
pub const LAYERS: usize = 8;

/// The most files in one archive, those of the archives inside it included.
pub const MEMBERS: usize = 200_000;

/// The most that is held in memory of one dump, one raw minidump, or one zip inside an archive.
pub const HELD_BYTES: usize = 256 << 20;

/// The longest stretch of text with no log record and no line of a dump. Reading a file stops
/// there, so this is also the largest JSON document or profile.
pub const UNKNOWN_BYTES: usize = 64 << 20;

/// The most lines in such a stretch. It bounds the time that is spent on very short ones.
pub const UNKNOWN_LINES: u64 = 10_000_000;

/// The most writers in [`Log::threads`](thread_model::evidence::Log::threads), besides those that
/// are asked for and, unless the log is in an archive, those that a dump shows.
pub const WRITERS: usize = 50_000;

/// A limit as messages give it.
pub(crate) fn mebibytes(bytes: usize) -> String {
    format!("{} MiB", bytes >> 20)
}

/// How a stretch of text passes its limit of bytes, or [`UNKNOWN_LINES`], as messages give it.
pub(crate) fn excess((bytes, limit): (usize, usize), unknown_lines: u64) -> Option<String> {
    if bytes > limit {
        return Some(format!("more than {}", mebibytes(limit)));
    }
    (unknown_lines > UNKNOWN_LINES).then(|| format!("more than {UNKNOWN_LINES} lines"))
}
