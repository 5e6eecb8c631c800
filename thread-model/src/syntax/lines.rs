//! Numbered lines, rid of what terminals, editors and log collectors add.

use super::{find_any, wrapper};
use crate::LineNumber;
use bstr::ByteSlice;
use std::borrow::Cow;

/// One line of input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line<'input> {
    /// Its position, counted from 1.
    pub number: LineNumber,
    /// Its bytes, without line ending, colour codes or a wrapper's prefix, and with no-break spaces
    /// as spaces. Indentation is kept.
    pub bytes: Cow<'input, [u8]>,
    /// Whether a line feed ended it. Only the last line can lack one, and then it may be cut short.
    pub terminated: bool,
}

impl<'input> Line<'input> {
    /// The line as text, indentation and all. Bytes that are not UTF-8 become U+FFFD.
    #[inline(always)]
    pub fn text(&self) -> Cow<'input, str> {
        match &self.bytes {
            Cow::Borrowed(bytes) => lossy(bytes),
            Cow::Owned(bytes) => Cow::Owned(bytes.to_str_lossy().into_owned()),
        }
    }
}

/// `bytes` as text, with U+FFFD for what is not UTF-8. It is quick where all is.
#[inline(always)]
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    match simdutf8::basic::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => Cow::Owned(bytes.to_str_lossy().into_owned()),
    }
}

/// Splits `input` into [`Line`]s. A clean line is borrowed, not copied.
pub fn lines<T: AsRef<[u8]> + ?Sized>(input: &T) -> Lines<'_> {
    Lines { rest: input.as_ref(), number: 1 }
}

/// The iterator of [`lines`].
#[derive(Debug, Clone)]
pub struct Lines<'input> {
    rest: &'input [u8],
    number: LineNumber,
}

impl<'input> Lines<'input> {
    /// Numbers the next line `number`, for input that is a piece of something longer.
    pub fn starting_at(self, number: LineNumber) -> Self {
        Self { number, ..self }
    }

    /// The input that has not been split yet.
    pub fn rest(&self) -> &'input [u8] {
        self.rest
    }
}

const ESCAPE: u8 = 0x1b;
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl<'input> Iterator for Lines<'input> {
    type Item = Line<'input>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() {
            return None;
        }
        // One search finds the end of a clean line, or the first sign that it is not clean.
        let hit = find_any([b'\n', ESCAPE, NO_BREAK_SPACE[0]], self.rest, 0);
        let dirty = hit.filter(|&at| self.rest[at] != b'\n');
        let end =
            dirty.map_or(hit, |at| memchr::memchr(b'\n', &self.rest[at..]).map(|end| at + end));
        let (raw, rest) =
            end.map_or((self.rest, &[][..]), |end| (&self.rest[..end], &self.rest[end + 1..]));
        self.rest = rest;
        let bytes = match dirty {
            None => Cow::Borrowed(content(raw)),
            Some(_) => Cow::Owned(cleaned(raw)),
        };
        self.number += 1;
        Some(Line { number: self.number - 1, bytes, terminated: end.is_some() })
    }
}

#[cold]
fn cleaned(line: &[u8]) -> Vec<u8> {
    content(&without_escapes(line).replace(NO_BREAK_SPACE, " ")).to_vec()
}

#[inline(always)]
fn content(line: &[u8]) -> &[u8] {
    match line {
        // Nothing that wraps a line starts or ends as a frame does.
        [b'#' | b'\t' | b' ', .., b'!'..=b'_' | b'a'..=b'z'] => line,
        _ => unwrapped(line),
    }
}

#[inline(always)]
fn unwrapped(mut line: &[u8]) -> &[u8] {
    line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    while let [rest @ .., b'\r'] | [b'\r', rest @ ..] = line {
        line = rest;
    }
    wrapper::unfenced(wrapper::strip(line))
}

/// Drops control sequences: `ESC [`, parameters, and one final byte from `@` to `~`.
fn without_escapes(line: &[u8]) -> Vec<u8> {
    let mut pieces = line.split_str("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let end = piece.iter().position(|byte| (b'@'..=b'~').contains(byte));
        plain.extend_from_slice(end.map_or(&[][..], |end| &piece[end + 1..]));
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(input: &str) -> Vec<String> {
        lines(input).map(|line| line.text().into_owned()).collect()
    }

    #[test]
    fn saved_forms_give_the_clean_lines() {
        let saved = "\u{feff}one\r\n\u{a0}\u{a0}two\r\n\x1b[?2004l\r\x1b[33mthree\x1b[m\n\nfive";
        assert_eq!(texts(saved), ["one", "  two", "three", "", "five"]);
    }

    #[test]
    fn only_a_fence_that_touches_text_goes() {
        assert_eq!(texts("{code:java}a b\nc{code}\n```#0 f()```"), ["a b", "c", "#0 f()"]);
        let kept = ["{noformat}", "  {code}", "```text", "```", "{\"code\": {}}"];
        assert_eq!(texts(&kept.join("\n")), kept);
    }

    #[test]
    fn clean_lines_are_borrowed_and_numbered() {
        let found: Vec<_> = lines("a\nb").starting_at(7).collect();
        assert!(found.iter().all(|line| matches!(line.bytes, Cow::Borrowed(_))));
        assert_eq!(
            found.iter().map(|line| (line.number, line.terminated)).collect::<Vec<_>>(),
            [(7, true), (8, false)]
        );
    }
}
