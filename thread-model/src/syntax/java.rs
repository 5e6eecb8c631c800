//! Java frames, as thread dumps and exception traces print them.

use super::{find_any, rfind_any};
use crate::{Frame, Language};
use std::borrow::Cow;

/// Reads what follows `at ` in a Java stack. Text after the closing parenthesis, such as log4j's
/// `~[hive.jar:3.1]`, is passed over.
///
/// The module may be in the parentheses, as jstack prints it, or in front, as Java code does:
/// `java.lang.Thread.run(java.base@17/Thread.java:840)`, `app//com.x.Y.run(Y.java:7)`.
/// OpenJ9's and JRockit's `java/lang/Thread.run` gets its dots.
#[inline(always)]
pub fn frame(text: &str) -> Option<Frame<'_>> {
    // A frame is large. Built in one place, it is built where the caller wants it.
    let (function, module, place) = parts(text)?;
    Some(placed(function, module, place))
}

/// The function, a module in front of it, and what the parentheses hold.
type Parts<'text> = (Cow<'text, str>, Option<&'text str>, &'text str);

#[inline(always)]
fn parts(text: &str) -> Option<Parts<'_>> {
    // Most names have neither a module nor a space, and one search shows it.
    let stop = find_any(*b"(/ ", text.as_bytes(), 0)?;
    if text.as_bytes()[stop] != b'(' {
        return unusual_parts(text);
    }
    let function = &text[..stop];
    rfind_any(*b".", function.as_bytes())?;
    Some((Cow::Borrowed(function), None, until_close(text, stop)?))
}

fn unusual_parts(text: &str) -> Option<Parts<'_>> {
    let open = find_any(*b"(", text.as_bytes(), 0)?;
    let (name, place) = (text[..open].trim_ascii_end(), until_close(text, open)?);
    let (module, function) = split_module(name);
    let (class, method) = function.rsplit_once('.')?;
    // A Kotlin method's name may hold spaces, but no method's holds an exception's colon.
    if class.contains(' ') || method.contains(':') {
        return None;
    }
    // A class in a module has a package, so these slashes are the package's own.
    if module.is_some() && !class.contains('.') && !name.contains(' ') {
        // OpenJ9 adds `(Compiled Code)` to the place. JRockit puts a native method's signature first.
        let place = match place.split('(').next() {
            _ if text[open + 1..].ends_with("(Native Method)") => "Native Method",
            place => place.filter(|place| !place.starts_with("Bytecode PC")).unwrap_or_default(),
        };
        return Some((dotted(name), None, place));
    }
    Some((Cow::Borrowed(function), module, place))
}

/// What stands between the parenthesis at `open` and the first that closes.
#[inline(always)]
fn until_close(text: &str, open: usize) -> Option<&str> {
    find_any(*b")", text.as_bytes(), open).map(|close| &text[open + 1..close])
}

/// A frame of `function`, where `place` is what the parentheses hold.
#[inline(always)]
fn placed<'a>(function: Cow<'a, str>, module: Option<&'a str>, place: &'a str) -> Frame<'a> {
    let (module, place) = match rfind_any(*b"/", place.as_bytes()) {
        Some(slash) => (Some(&place[..slash]), &place[slash + 1..]),
        None => (module, place),
    };
    let (file, number) = match place.bytes().rposition(|byte| byte == b':') {
        Some(colon) => (&place[..colon], &place[colon + 1..]),
        None => (place, ""),
    };
    let native = file.eq_ignore_ascii_case("Native Method") || number == "-2";
    let named = !native && !matches!(file, "" | "Unknown Source" | "null");
    Frame {
        function: Some(function),
        module: module.map(Cow::Borrowed),
        file: named.then_some(Cow::Borrowed(file)),
        line: number.parse().ok(),
        language: if native { Language::JavaNative } else { Language::Java },
        ..Frame::default()
    }
}

/// The JVM's inner spelling of a name, `java/lang/Object`, as `java.lang.Object`.
pub fn dotted(name: &str) -> Cow<'_, str> {
    if find_any(*b"/", name.as_bytes(), 0).is_none() {
        return Cow::Borrowed(name);
    }
    name.char_indices()
        .map(|(at, c)| if c == '/' && separates(name, at) { '.' } else { c })
        .collect()
}

/// The slash in a hidden class's name, as in `Z$$Lambda/0x00007f.run`, comes before a digit and
/// separates nothing.
fn separates(name: &str, slash: usize) -> bool {
    !name.as_bytes().get(slash + 1).is_some_and(u8::is_ascii_digit)
}

/// Splits `loader/module/class.method`.
fn split_module(name: &str) -> (Option<&str>, &str) {
    let Some(slash) = memchr::memrchr_iter(b'/', name.as_bytes()).find(|at| separates(name, *at))
    else {
        return (None, name);
    };
    let module = name[..slash].rsplit('/').next().filter(|module| !module.is_empty());
    (module, &name[slash + 1..])
}

/// `function` without the numbers that the JVM gives generated classes, which differ between runs:
/// `Z$$Lambda$11/0x00007f.run` becomes `Z$$Lambda.run`.
pub fn without_generated_numbers(function: &str) -> Cow<'_, str> {
    const GENERATED: [&str; 5] = [
        "$$Lambda",
        "LambdaForm$MH",
        "LambdaForm$DMH",
        "GeneratedMethodAccessor",
        "GeneratedConstructorAccessor",
    ];
    let Some((class, method)) = function.rsplit_once('.') else { return Cow::Borrowed(function) };
    match GENERATED.iter().find_map(|stem| Some(class.find(stem)? + stem.len())) {
        Some(end) if end < class.len() => Cow::Owned(format!("{}.{method}", &class[..end])),
        _ => Cow::Borrowed(function),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(
        text: &str,
        function: &str,
        module: Option<&str>,
        file: Option<&str>,
        line: Option<u32>,
    ) {
        let frame = frame(text).unwrap();
        let got =
            (frame.function.as_deref(), frame.module.as_deref(), frame.file.as_deref(), frame.line);
        assert_eq!(got, (Some(function), module, file, line));
    }

    #[test]
    fn modules_come_off_either_side() {
        check(
            "a.B.c(java.base@17/B.java:8)",
            "a.B.c",
            Some("java.base@17"),
            Some("B.java"),
            Some(8),
        );
        check("java.base@17/a.B.c(Native Method)", "a.B.c", Some("java.base@17"), None, None);
        check("app//a.B.c(B.java:8) ~[x.jar:1]", "a.B.c", None, Some("B.java"), Some(8));
        check(
            "app//Z$$Lambda$1/0x007f.run(Unknown Source)",
            "Z$$Lambda$1/0x007f.run",
            None,
            None,
            None,
        );
    }

    #[test]
    fn a_package_may_be_spelled_with_slashes() {
        check("a/b/C.d(C.java:8(Compiled Code))", "a.b.C.d", None, Some("C.java"), Some(8));
        check("a/C.d(Ljava/lang/Object;)V(Native Method)", "a.C.d", None, None, None);
    }

    #[test]
    fn prose_is_no_frame() {
        assert_eq!(frame("the end of a.file (really)"), None);
        assert_eq!(frame("java.io.IOException: refused (code 111)"), None);
    }

    #[test]
    fn generated_classes_lose_their_numbers() {
        assert_eq!(without_generated_numbers("a.Z$$Lambda$11/295530567.run"), "a.Z$$Lambda.run");
        assert_eq!(without_generated_numbers("a.Z$1.run"), "a.Z$1.run");
    }
}
