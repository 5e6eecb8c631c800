//! Demangled C++ names. Nothing here recurses, so no depth of nesting can overflow the stack.

use super::find_any;
use std::borrow::Cow;

/// The qualified name in a demangled symbol: no return type, parameter list, qualifiers or
/// `@@GLIBC` version. Template arguments stay as printed.
///
/// ```
/// # use thread_model::syntax::cpp::qualified_name;
/// assert_eq!(qualified_name("Status ns::Box<int, char>::get(int) const"), "ns::Box<int, char>::get");
/// ```
pub fn qualified_name(symbol: &str) -> &str {
    split(symbol).name
}

/// A demangled symbol, taken apart by [`split`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Symbol<'text> {
    /// What [`qualified_name`] gives.
    pub name: &'text str,
    /// The text before the name: a return type, or words such as `virtual thunk to`.
    pub prefix: &'text str,
    /// The parameter list that touches the name, with its parentheses; empty if there is none.
    pub parameters: &'text str,
    /// All that follows: qualifiers, a version, or a debugger's list of arguments.
    pub rest: &'text str,
}

/// Takes apart the symbol that `text` starts with. It reads no further than the parameter list, so
/// what follows may be anything.
///
/// ```
/// # use thread_model::syntax::cpp::split;
/// let symbol = split("int Box::get(int) const (this=0x10)");
/// assert_eq!((symbol.name, symbol.parameters, symbol.rest), ("Box::get", "(int)", " const (this=0x10)"));
/// ```
pub fn split(text: &str) -> Symbol<'_> {
    let text = text.trim_ascii();
    let bytes = text.as_bytes();
    let (mut start, mut at) = (0, 0);
    let mut parameters_end = None;
    loop {
        at = next_of(*b" (<>{[`@*&", bytes, at);
        let Some(&byte) = bytes.get(at) else { break };
        let (before, after) = (&bytes[start..at], &bytes[at + 1..]);
        if let Some(end) = after_operator(bytes, at) {
            at = end;
            continue;
        }
        match byte {
            b'(' => {
                let end = after_group(bytes, at);
                // These are part of a name: `a::(anonymous namespace)`, Go's `main.(*Server).run`.
                if matches!(before, [] | [.., b'.' | b':'] | b"decltype") {
                    at = end;
                } else if let Some(scope) = local_scope(&bytes[end..]) {
                    at = end + scope;
                } else {
                    parameters_end = Some(end);
                    break;
                }
            }
            b' ' if before == b"decltype" && after.starts_with(b"(") => {
                at = after_group(bytes, at + 1);
            }
            // A function that returns a pointer to a function: `void (*handler(int))(int)`.
            b' ' if after.starts_with(b"(*") => (start, at) = (at + 3, at + 3),
            b' ' if ends_name(after) => break,
            b' ' => (start, at) = (at + 1, at + 1),
            b'*' | b'&' if before.is_empty() => (start, at) = (at + 1, at + 1),
            b'@' if !before.is_empty() && matches!(after, [b'@' | b'A'..=b'Z', ..]) => break,
            b'<' | b'{' | b'[' | b'`' => at = after_group(bytes, at),
            _ => at += 1,
        }
    }
    let end = parameters_end.unwrap_or(at);
    Symbol {
        name: &text[start..at],
        prefix: &text[..start],
        parameters: &text[at..end],
        rest: &text[end..],
    }
}

/// Whether a space before `after` ends the name, rather than a return type.
fn ends_name(after: &[u8]) -> bool {
    match after {
        [b'(', inside @ ..] => !inside.starts_with(b"anonymous"),
        [b'[' | b' ', ..] => true,
        _ => after == b"const" || after.starts_with(b"const ("),
    }
}

/// A function's local types are named through it: `f(int) const::{lambda()#1}`. Gives the length of
/// what stands between the parameters and such a name.
fn local_scope(after: &[u8]) -> Option<usize> {
    let mut rest = after;
    for qualifier in [" const", " volatile", " &", "&"] {
        rest = rest.strip_prefix(qualifier.as_bytes()).unwrap_or(rest);
    }
    rest.strip_prefix(b"::").map(|rest| after.len() - rest.len())
}

/// `name` without template arguments or ABI tags: `Box<int>::get[abi:cxx11]` becomes `Box::get`.
pub fn without_templates(name: &str) -> Cow<'_, str> {
    let bytes = name.as_bytes();
    let (mut plain, mut kept, mut at) = (String::new(), 0, 0);
    while let Some(found) = memchr::memchr2(b'<', b'[', &bytes[at..]) {
        at += found;
        // A `<` that starts a name, as in `<lambda()>` or Rust's `<T as Trait>`, opens no arguments.
        let starts_name = at == 0 || bytes[at - 1] == b':';
        if let Some(end) = after_operator(bytes, at) {
            at = end;
        } else if (bytes[at] == b'<' && !starts_name) || bytes[at..].starts_with(b"[abi:") {
            plain.push_str(name[kept..at].trim_ascii_end());
            at = after_group(bytes, at);
            kept = at;
        } else {
            at += 1;
        }
    }
    if kept == 0 { Cow::Borrowed(name) } else { Cow::Owned(plain + &name[kept..]) }
}

/// The index of the first of `wanted` from `at` on, or the end.
#[inline(always)]
fn next_of<const N: usize>(wanted: [u8; N], bytes: &[u8], at: usize) -> usize {
    find_any(wanted, bytes, at).unwrap_or(bytes.len())
}

/// If the word `operator` ends at `at`, the end of its sign or type, which holds no brackets:
/// `operator<<`, `operator()`, `operator unsigned int`.
#[inline(always)]
fn after_operator(bytes: &[u8], at: usize) -> Option<usize> {
    after_sign(bytes[..at].strip_suffix(b"operator")?, bytes, at)
}

/// The same, where `before` is the text before the word.
fn after_sign(before: &[u8], bytes: &[u8], at: usize) -> Option<usize> {
    if before.last().is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_') {
        return None;
    }
    let rest = &bytes[at..];
    let mut length = match rest {
        [b'(', b')', ..] | [b'[', b']', ..] => 2,
        [b' ', b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => return Some(after_conversion(bytes, at)),
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] | [b'<', b'=', b'>', ..] => 3,
        // `operator<<int>` is `operator<` with template arguments.
        [b'<', b'<', next, ..] if next.is_ascii_alphabetic() => 1,
        [b'<', b'<' | b'=', ..] | [b'>', b'>' | b'=', ..] => 2,
        [b'<' | b'>' | b'*' | b'&', ..] => 1,
        _ => return None,
    };
    // In `operator<< <int>` the template arguments follow a space.
    length += usize::from(rest[length..].starts_with(b" <"));
    Some(at + length)
}

/// The end of the type in `operator std::vector<int> const&`.
fn after_conversion(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 0_usize;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'<' => depth += 1,
            b'(' | b'>' | b'@' if depth == 0 => break,
            b'>' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    bytes[..at].trim_ascii_end().len()
}

/// The index after the bracket that closes the one at `at`, or the end if none does.
fn after_group(bytes: &[u8], at: usize) -> usize {
    match bytes[at] {
        b'<' => after_template(bytes, at),
        b'(' => after_pair(bytes, at, b')'),
        b'{' => after_pair(bytes, at, b'}'),
        b'[' => after_pair(bytes, at, b']'),
        _ => after_pair(bytes, at, b'\''),
    }
}

fn after_pair(bytes: &[u8], mut at: usize, close: u8) -> usize {
    let (brackets, mut depth) = ([bytes[at], close], 1_usize);
    while let Some(found) = find_any(brackets, bytes, at + 1) {
        (at, depth) = (found, if bytes[found] == close { depth - 1 } else { depth + 1 });
        if depth == 0 {
            return at + 1;
        }
    }
    bytes.len()
}

fn after_template(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 1_usize;
    at += 1;
    while depth > 0 {
        at = next_of(*b"<>(", bytes, at);
        let Some(&byte) = bytes.get(at) else { break };
        at = match (after_operator(bytes, at), byte) {
            (Some(end), _) => end,
            // Inside parentheses `<` and `>` may compare, and only the parentheses need to balance.
            (None, b'(') => after_pair(bytes, at, b')'),
            (None, b'>') if bytes[at - 1] == b'-' => at + 1,
            (None, _) => {
                depth = if byte == b'<' { depth + 1 } else { depth - 1 };
                at + 1
            }
        };
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_signatures() {
        for (symbol, name) in [
            ("main", "main"),
            ("pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait"),
            (
                "impala::Status impala::C<impala::W>::DoRpc<void (W::*)(int)>(int)",
                "impala::C<impala::W>::DoRpc<void (W::*)(int)>",
            ),
            ("(anonymous namespace)::park(int)", "(anonymous namespace)::park"),
            ("void (anonymous namespace)::f<int>(int)", "(anonymous namespace)::f<int>"),
            ("`anonymous namespace'::F", "`anonymous namespace'::F"),
            ("Box<void (*)(), (Mode)1>::operator>>(int)", "Box<void (*)(), (Mode)1>::operator>>"),
            ("Box::operator bool() const", "Box::operator bool"),
            ("h(int)::{lambda()#1}::operator()() const", "h(int)::{lambda()#1}::operator()"),
            ("a::(anonymous namespace)::f(int)", "a::(anonymous namespace)::f"),
            ("decltype (g(1)) f<int>(int)", "f<int>"),
            ("char *copy(char const*)", "copy"),
            ("void (*handler<int>(int))(int)", "handler<int>"),
            ("operator new[](unsigned long)", "operator new[]"),
            ("A::operator std::vector<int> const&() const", "A::operator std::vector<int> const&"),
            ("A::operator->() const", "A::operator->"),
            ("A::operator<=>(A const&)", "A::operator<=>"),
            ("bool operator< <int>(A<int>)", "operator< <int>"),
            ("bool operator<<int>(A<int>)", "operator<<int>"),
            ("S& operator<<<char>(S&)", "operator<<<char>"),
            ("Call<&A::operator>, (1>2)>::run()", "Call<&A::operator>, (1>2)>::run"),
            ("cooperator<int>::f()", "cooperator<int>::f"),
            ("A::f() const &::{lambda()#1}::_FUN()", "A::f() const &::{lambda()#1}::_FUN"),
            ("main.(*Server).run", "main.(*Server).run"),
            ("call<fn() -> u8, ()>", "call<fn() -> u8, ()>"),
            ("f(int) [clone .cold]", "f"),
            ("-[NSView setFrame:]", "-[NSView setFrame:]"),
            ("<T as core::Any>::type_id", "<T as core::Any>::type_id"),
        ] {
            assert_eq!(qualified_name(symbol), name);
        }
    }

    #[test]
    fn templates_come_off() {
        assert_eq!(without_templates("a::B<c<d>, e>::operator<< <int>"), "a::B::operator<<");
        assert_eq!(without_templates("a::name[abi:cxx11]"), "a::name");
        assert_eq!(
            without_templates(&format!("a{}{}::f", "<a".repeat(100_000), ">".repeat(100_000))),
            "a::f"
        );
    }
}
