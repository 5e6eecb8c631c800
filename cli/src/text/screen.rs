//! Standard output, through which nothing in the inputs can act on the terminal.

use crate::args::Common;
use crate::output::{Place, Time};
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

pub(crate) const BUFFER_BYTES: usize = 64 << 10;

/// Sentences are wrapped here, so that a diagnosis reads the same in a ticket as on the screen.
pub(super) const WIDTH: usize = 116;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const CODE: Style = AnsiColor::Cyan.on_default();
pub(super) const ALARM: Style = AnsiColor::Red.on_default().bold();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();

pub(crate) struct Screen<'a> {
    out: BufWriter<StdoutLock<'static>>,
    colour: bool,
    /// Whether to show whole stacks with full names.
    pub(super) full: bool,
    root: &'a str,
}

impl<'a> Screen<'a> {
    pub(crate) fn stdout(common: &Common, root: &'a str) -> Self {
        let colour = match common.color {
            clap::ColorChoice::Auto => AutoStream::choice(&io::stdout()) != ColorChoice::Never,
            choice => choice == clap::ColorChoice::Always,
        };
        Self {
            out: BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock()),
            colour,
            full: common.full,
            root,
        }
    }

    /// The stream itself, for output that does its own escaping.
    pub(crate) fn raw(&mut self) -> &mut impl Write {
        &mut self.out
    }

    /// Writes `text` on the current line.
    pub(super) fn put(&mut self, style: Style, text: &str) -> io::Result<&mut Self> {
        self.styled(style, &tame(text, is_unsafe))?;
        Ok(self)
    }

    /// Writes `text`, which may have several lines.
    pub(super) fn put_lines(&mut self, style: Style, text: &str) -> io::Result<&mut Self> {
        self.styled(style, &tame(text, |c| is_unsafe(c) && c != '\n' && c != '\t'))?;
        Ok(self)
    }

    fn styled(&mut self, style: Style, text: &str) -> io::Result<()> {
        if self.colour && style != PLAIN && !text.is_empty() {
            write!(self.out, "{style}{text}{style:#}")
        } else {
            self.out.write_all(text.as_bytes())
        }
    }

    /// Writes `text`, and spaces up to `width` characters.
    pub(super) fn pad(&mut self, style: Style, text: &str, width: usize) -> io::Result<&mut Self> {
        self.put(style, text)?;
        for _ in text.chars().count()..width {
            self.out.write_all(b" ")?;
        }
        Ok(self)
    }

    /// Ends the line.
    pub(super) fn end(&mut self) -> io::Result<()> {
        self.out.write_all(b"\n")
    }

    pub(super) fn line(&mut self, style: Style, text: &str) -> io::Result<()> {
        self.put(style, text)?.end()
    }

    /// Writes wrapped text, with `label` before its first line and as many spaces before the others.
    pub(super) fn paragraph(&mut self, label: &str, style: Style, text: &str) -> io::Result<()> {
        let indent = label.chars().count();
        let options = textwrap::Options::new(WIDTH.saturating_sub(indent).max(40))
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for (number, line) in textwrap::wrap(text, options).iter().enumerate() {
            self.pad(BOLD, if number == 0 { label } else { "" }, indent)?.line(style, line)?;
        }
        Ok(())
    }

    /// `impalad/gdb.txt:36`, without the folder that all inputs share.
    pub(super) fn place(&self, place: Place<'_>) -> String {
        place.under(self.root)
    }
}

impl Place<'_> {
    /// `impalad/gdb.txt:36`, without the folder `root`.
    pub(crate) fn under(self, root: &str) -> String {
        let Self { file, line } = self;
        let inside =
            file.strip_prefix(root.trim_end_matches('/')).and_then(|rest| rest.strip_prefix('/'));
        let file = inside.filter(|_| !root.is_empty()).unwrap_or(file);
        if line == 0 { file.to_owned() } else { format!("{file}:{line}") }
    }
}

/// Control characters, and those that reorder the text around them.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text`, with an escape such as `\u{1b}` for each unsafe character.
pub(crate) fn tame(text: &str, is_unsafe: impl Fn(char) -> bool) -> Cow<'_, str> {
    // Folding, unlike `all`, lets the compiler test many bytes at once.
    let spaced = !is_unsafe('\n') && !is_unsafe('\t');
    let plain = |byte| (b' '..=b'~').contains(&byte) | (spaced & matches!(byte, b'\t' | b'\n'));
    let printable = text.bytes().fold(true, |all, byte| all & plain(byte));
    if printable || !text.chars().any(&is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut tamed = String::with_capacity(text.len());
    text.chars()
        .for_each(|c| if is_unsafe(c) { tamed.extend(c.escape_default()) } else { tamed.push(c) });
    Cow::Owned(tamed)
}

/// Tells the user something on standard error.
pub(crate) fn note(message: impl Display) {
    // With standard error closed there is nobody to tell.
    let _ = writeln!(
        io::stderr(),
        "whystuck: {}",
        tame(&message.to_string(), |c| is_unsafe(c) && c != '\n')
    );
}

impl Time {
    /// `01-02 12:09:15`, and `.359` if `millis`.
    pub(crate) fn short(self, millis: bool) -> String {
        let (time, since_midnight) = (self.0, self.0.time_of_day());
        let seconds = since_midnight.as_secs();
        let fraction =
            if millis { format!(".{:03}", since_midnight.subsec_millis()) } else { String::new() };
        format!(
            "{:02}-{:02} {:02}:{:02}:{:02}{fraction}",
            time.month(),
            time.day(),
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        )
    }
}
