//! Names, counts and durations as a person would write them.

use std::time::Duration;
use thread_model::{Lock, LockKind};

/// The class and method of a qualified name that has no template arguments.
///
/// ```
/// # use stack_correlate::words::short_name;
/// assert_eq!(short_name("impala::io::DiskQueue::DiskThreadLoop"), "DiskQueue::DiskThreadLoop");
/// assert_eq!(short_name("java.lang.Class.forName0"), "Class.forName0");
/// ```
pub fn short_name(name: &str) -> &str {
    let separator = if name.contains("::") { "::" } else { "." };
    // A lambda is known by the function around it.
    let named = ["::{lambda", "::<lambda", "::operator", "("]
        .iter()
        .filter_map(|mark| find(name, mark))
        .min();
    let head = named.filter(|&at| at > 0).map_or(name, |at| &name[..at]);
    let parts = if name[head.len()..].starts_with("::operator") { 0 } else { 1 };
    head.rmatch_indices(separator).nth(parts).map_or(name, |(at, _)| &name[at + separator.len()..])
}

/// Like `str::find`, which takes longer to set up than `contains` takes to say no.
fn find(text: &str, mark: &str) -> Option<usize> {
    text.contains(mark).then(|| text.find(mark))?
}

/// What follows the first `mark` in `text`.
pub(crate) fn after<'text>(text: &'text str, mark: &str) -> Option<&'text str> {
    find(text, mark).map(|at| &text[at + mark.len()..])
}

/// A Java class without its package; `java.lang.Class for a.B` becomes `B.class`.
pub fn short_class(class: &str) -> String {
    let simple = |name: &str| name.rsplit(['.', '/']).next().unwrap_or(name).replace(';', "[]");
    class.split_once(" for ").map_or_else(|| simple(class), |(_, of)| simple(of) + ".class")
}

/// A lock as one would name it: `the monitor of a TopicUpdateLog`, `the mutex at 0x468540`.
pub(crate) fn lock_name(lock: &Lock<'_>) -> String {
    let class = lock.class.as_deref().map(short_class);
    let one = |class: &str| {
        format!("{} {class}", if class.starts_with(['A', 'E', 'I', 'O', 'U']) { "an" } else { "a" })
    };
    let native = |kind: &str| match (lock.class.as_deref(), lock.id) {
        (Some(symbol), _) => format!("the {kind} {symbol}"),
        (None, Some(address)) => format!("the {kind} at {address}"),
        (None, None) => format!("a {kind}"),
    };
    match (lock.kind, class) {
        (LockKind::Monitor, Some(class)) if class.ends_with(".class") => {
            format!("the monitor of {class}")
        }
        (LockKind::Monitor, Some(class)) => format!("the monitor of {}", one(&class)),
        (LockKind::Monitor, None) => "a monitor".to_owned(),
        (LockKind::ClassInit, class) => {
            format!("the initialiser of {}", class.as_deref().unwrap_or("a class"))
        }
        (LockKind::Mutex, _) => native("mutex"),
        (LockKind::RwLock, _) => native("read-write lock"),
        (LockKind::Thread, _) => "a thread to end".to_owned(),
        (_, Some(class)) => one(class.split('$').next().unwrap_or(&class)),
        (_, None) => "a lock".to_owned(),
    }
}

/// The last part of a Unix or Windows path.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// `1 thread`, `93 threads`, `2 queries`.
pub fn count(number: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if number == 1 => format!("1 {noun}"),
        Some(stem) => format!("{number} {stem}ies"),
        None if noun.ends_with('s') => format!("{number} {noun}es"),
        None => format!("{number} {noun}s"),
    }
}

/// `340 ms`, `11 s`, `4 min 05 s`, `2 h 10 min`.
pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{} ms", duration.as_millis()),
        seconds @ 1..120 => format!("{seconds} s"),
        seconds @ 120..3600 => format!("{} min {:02} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {:02} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// `in 3 snapshots over 11 s`.
pub(crate) fn in_snapshots(snapshots: usize, span: Option<Duration>) -> String {
    let over = span.map_or_else(String::new, |span| format!(" over {}", duration(span)));
    format!("in {snapshots} snapshots{over}")
}

/// What is left to compare of texts that may differ only by their numbers.
pub(crate) fn without_digits(text: &str) -> String {
    text.chars().filter(|c| !c.is_ascii_digit()).collect()
}

/// `text` on one line, cut to `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::with_capacity(text.len().min(limit));
    for word in text.split_whitespace() {
        line.push_str(if line.is_empty() { "" } else { " " });
        line.push_str(word);
        // No character has more than four bytes, so there is enough to cut.
        if line.len() / 4 > limit {
            break;
        }
    }
    if line.len() > limit
        && let Some((end, _)) = line.char_indices().nth(limit)
    {
        line.truncate(end);
        line.push('…');
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lambdas_and_operators_keep_their_context() {
        assert_eq!(
            short_name("a::B::run(a::C)::{lambda()#1}::operator()"),
            "B::run(a::C)::{lambda()#1}::operator()"
        );
        assert_eq!(short_name("a::b::Less::operator()"), "Less::operator()");
        assert_eq!(short_name("(anonymous namespace)::a::park"), "a::park");
    }

    #[test]
    fn a_long_statement_is_cut() {
        assert_eq!(one_line("SELECT\n  a,\n  b", 9), "SELECT a,…");
        assert_eq!(one_line(" é  ü ", 3), "é ü");
        assert_eq!(one_line("𝄞𝄞 𝄞𝄞 𝄞𝄞", 2), "𝄞𝄞…");
    }
}
