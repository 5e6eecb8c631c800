//! Tests of single lines, for a caller that sorts mixed text among parsers.

use crate::grammar::{classify, marked, outline::IMPALA_ABORTS};
use crate::item::{Detail, FrameForm, Item, Section};
use crate::wrap;
use memchr::memmem::Finder;
use std::sync::LazyLock;
use thread_model::syntax::lossy;

static HADOOP: LazyLock<Finder> = LazyLock::new(|| Finder::new("Process Thread Dump:"));

/// Whether this line proves that a Java thread dump starts or goes on here: a banner, a thread's
/// header, a state or lock line, or a frame in a form that only dumps have.
///
/// It never holds for an exception's `at` lines, and rejects most lines by their first bytes.
#[inline(always)]
pub fn is_anchor(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    let starts = |text: &str| line.starts_with(text.as_bytes());
    let may_be = match line {
        [b'"', ..] | [b'-' | b'*', b' ', ..] | [b'0'..=b'5', b'S' | b'X', ..] => true,
        [b'-', ..] => starts("----------------- "),
        [b'#', ..] => line.iter().find(|byte| **byte > b'9' || **byte == b'"') == Some(&b'"'),
        [b'j', ..] => starts("java.lang.Thread.State:"),
        [b'A', ..] => starts("Attaching to "),
        [b'F', ..] => starts("Full thread dump") || starts("Found "),
        [b'J', ..] => starts("JNI global ref"),
        [b'L', ..] => starts("Locked ownable"),
        [b'P', ..] => starts("Process Thread Dump"),
        [b'T', ..] => starts("Thread "),
        _ => false,
    };
    may_be && is_marked_as_dump(line)
}

#[inline(never)]
fn is_marked_as_dump(line: &[u8]) -> bool {
    marked(&lossy(line.trim_ascii_end())).is_some_and(|item| proves_dump(&item))
}

/// Whether this line has the shape of some line of a Java thread dump. Blank lines do not count.
pub fn recognises(line: &[u8]) -> bool {
    let text = lossy(line.trim_ascii());
    !matches!(classify(&text), Item::Blank | Item::Foreign | Item::Exception)
        || wrap::is_piece(&text)
}

/// Whether this is a log record's first line whose message starts a dump or a thread, and whose
/// later lines go on with it. Impala logs each thread so before it aborts on a deadlock, and
/// Hadoop a whole dump. Give such a record to the parser as it is.
pub fn is_logged_anchor(line: &[u8]) -> bool {
    // Few records hold a quote, and fewer end like one of the marks.
    let line = line.trim_ascii();
    let may_be = line.ends_with(b":")
        || line.ends_with(b"JVM.")
        || memchr::memchr(b'"', line).is_some()
        || HADOOP.find(line).is_some();
    may_be && logged_item(&String::from_utf8_lossy(line)).is_some()
}

/// The banner or header that ends a line which starts with something else, and where it starts.
pub(crate) fn logged_item(text: &str) -> Option<(usize, Item<'_>)> {
    let bytes = text.as_bytes();
    let start = if text.ends_with("threads in deadlock:") {
        text.rfind("Found ")
    } else {
        let mark = ["All threads:", IMPALA_ABORTS].iter().find_map(|it| text.strip_suffix(it));
        (mark.map(str::len)).or_else(|| memchr::memchr(b'"', bytes)).or_else(|| HADOOP.find(bytes))
    };
    let start = start.filter(|start| *start > 0)?;
    let item = classify(&text[start..]);
    (proves_dump(&item) || matches!(item, Item::Section(_))).then_some((start, item))
}

fn proves_dump(item: &Item<'_>) -> bool {
    match item {
        Item::Banner(..) => true,
        Item::Header(_) => item.starts_thread(),
        Item::Section(section) => matches!(section, Section::Cycle | Section::End),
        Item::Detail(detail) => {
            matches!(detail, Detail::State(..) | Detail::Lock(_) | Detail::Synchronizers)
        }
        Item::Frame(_, form) => {
            matches!(form, FrameForm::AgentInterpreted | FrameForm::AgentCompiled)
        }
        _ => false,
    }
}
