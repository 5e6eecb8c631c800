#![doc = include_str!("../README.md")]

#[cfg(feature = "dmp")]
pub mod dmp;
mod facts;
#[cfg(feature = "json")]
mod json;
mod line;
mod listing;
mod snapshots;
mod stack;
mod walk;

#[cfg(feature = "json")]
pub use json::parse_json;
pub use snapshots::Snapshots;
pub use thread_model as model;

use line::Kind;
use thread_model::syntax::{Line, Lines, lines, lossy};

/// Reads the dumps in `input`, one at a time. Other text may stand anywhere, and is passed over.
pub fn parse<T: AsRef<[u8]> + ?Sized>(input: &T) -> Snapshots<'_, Lines<'_>> {
    parse_lines(lines(input))
}

/// Like [`parse`], over lines that the caller picked. Their numbers may have gaps.
pub fn parse_lines<'input, I: IntoIterator<Item = Line<'input>>>(
    lines: I,
) -> Snapshots<'input, I::IntoIter> {
    Snapshots::new(lines.into_iter())
}

/// Whether this line proves that a stack walker's output starts or goes on here.
///
/// Most other lines are rejected by their first bytes.
#[inline(always)]
pub fn is_anchor(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    line::may_be_anchor(line) && reads_as_anchor(line)
}

#[inline(never)]
fn reads_as_anchor(line: &[u8]) -> bool {
    // Each of gdb's threads has such a header, and no walker's has.
    let is_gdb_header = line.starts_with(b"Thread ") && line.ends_with(b"):");
    !is_gdb_header && Kind::of(&lossy(line)).is_anchor()
}

/// Whether this line has the shape of some line of a stack walker's output. A blank line has none.
pub fn recognises(line: &[u8]) -> bool {
    let text = String::from_utf8_lossy(line);
    !matches!(Kind::of(&text), Kind::Blank | Kind::Foreign | Kind::Ellipsis)
        || line::log_start(&text).is_some()
}
