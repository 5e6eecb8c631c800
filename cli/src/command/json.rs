//! JSON on standard output, through which nothing in the inputs can act on the terminal.

use crate::text::{BUFFER_BYTES, is_unsafe};
use serde::Serialize;
use std::io::{self, BufWriter, StdoutLock, Write};

/// Standard output, for JSON values of a line each.
pub(super) struct JsonLines(BufWriter<TerminalSafe<StdoutLock<'static>>>);

impl JsonLines {
    pub(super) fn stdout() -> Self {
        Self(BufWriter::with_capacity(BUFFER_BYTES, TerminalSafe(io::stdout().lock())))
    }

    pub(super) fn put(&mut self, value: &impl Serialize) -> io::Result<()> {
        line(&mut self.0, value)
    }

    /// Prints what [`line()`] has written elsewhere.
    pub(super) fn put_lines(&mut self, lines: &[u8]) -> io::Result<()> {
        self.0.write_all(lines)
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub(super) fn line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

/// JSON escapes only the characters before the space, and a terminal acts on others too. Those can
/// stand nowhere but in a string, so a whole buffer is searched for them at once.
struct TerminalSafe<W>(W);

impl<W: Write> Write for TerminalSafe<W> {
    /// `json` has whole characters: neither serde_json nor `BufWriter` splits one.
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        const DELETE: u8 = 0x7f;
        if json.iter().fold(0, |highest, byte| highest.max(*byte)) < DELETE {
            return self.0.write_all(json).map(|()| json.len());
        }
        let text = str::from_utf8(json).map_err(io::Error::other)?;
        let (mut escaped, mut copied) = (Vec::with_capacity(json.len()), 0);
        for (at, c) in text.char_indices().filter(|(_, c)| *c >= DELETE.into() && is_unsafe(*c)) {
            escaped.extend_from_slice(&json[copied..at]);
            write!(escaped, "\\u{:04x}", u32::from(c))?;
            copied = at + c.len_utf8();
        }
        escaped.extend_from_slice(&json[copied..]);
        self.0.write_all(&escaped).map(|()| json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unsafe_characters_are_escaped_wherever_the_buffer_ends() {
        let value = ["plain", "é\u{9b}\n\u{202e}ü", "\u{7f}"];
        for capacity in 0..40 {
            let mut json = Vec::new();
            let out = BufWriter::with_capacity(capacity, TerminalSafe(&mut json));
            serde_json::to_writer(out, &value).unwrap();
            assert_eq!(str::from_utf8(&json), Ok(r#"["plain","é\u009b\n\u202eü","\u007f"]"#));
        }
    }
}
