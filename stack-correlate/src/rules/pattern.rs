//! The patterns by which rules name frames.

use crate::{Map, words};

/// An index into [`Patterns`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PatternId(usize);

/// Every pattern of every rule, so that a name is tried against each only once.
///
/// A pattern matches the end of a name, from the start of any of its parts. `^` ties it to the start
/// of the name too, and `*` stands for any text.
#[derive(Debug, Default)]
pub(crate) struct Patterns {
    texts: Vec<String>,
    ids: Map<String, PatternId>,
    globs: Vec<(PatternId, Glob)>,
}

impl Patterns {
    pub(crate) fn add(&mut self, text: &str) -> PatternId {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        let id = PatternId(self.texts.len());
        self.texts.push(text.to_owned());
        self.ids.insert(text.to_owned(), id);
        if text.contains(['*', '^']) {
            self.globs.push((id, Glob::new(text)));
        }
        id
    }

    pub(crate) fn matching(&self, name: &str) -> Vec<PatternId> {
        let tails: Vec<&str> = tails(name).collect();
        let literal = tails.iter().filter_map(|tail| self.ids.get(*tail).copied());
        let mut initials = [false; 256];
        for initial in tails.iter().filter_map(|tail| tail.bytes().next()) {
            initials[usize::from(initial)] = true;
        }
        let globs = self.globs.iter().filter(|(_, glob)| match glob.anchored {
            true => glob.matches(name),
            false => initials[glob.initial()] && tails.iter().any(|tail| glob.matches(tail)),
        });
        literal.chain(globs.map(|(id, _)| *id)).collect()
    }

    /// What the `*` at the end of the pattern stood for in `name`, which it matches.
    pub(crate) fn capture<'name>(&self, id: PatternId, name: &'name str) -> Option<&'name str> {
        let stem = self.texts[id.0].strip_suffix('*')?.rsplit(['*', '^']).next()?;
        name.rfind(stem).map(|at| &name[at + stem.len()..])
    }
}

/// No real name has more parts, and the bound keeps matching linear in a name's length.
const MAX_PARTS: usize = 16;

fn tails(name: &str) -> impl Iterator<Item = &str> {
    let starts = name.rmatch_indices([':', '.', '$']).map(|(at, _)| &name[at + 1..]);
    starts.filter(|tail| !tail.starts_with(':')).take(MAX_PARTS).chain([name])
}

/// A pattern with `*` or `^`, taken apart.
#[derive(Debug)]
struct Glob {
    /// Whether only the whole name need be tried, as after `^` or a star.
    anchored: bool,
    /// The text before the first star.
    head: Box<str>,
    /// The text after each star.
    pieces: Vec<Box<str>>,
}

impl Glob {
    fn new(pattern: &str) -> Self {
        let whole = pattern.strip_prefix('^');
        let mut pieces = whole.unwrap_or(pattern).split('*').map(Box::from);
        let head: Box<str> = pieces.next().unwrap_or_default();
        Self { anchored: whole.is_some() || head.is_empty(), head, pieces: pieces.collect() }
    }

    /// The first byte of all that it matches, unless it is anchored.
    fn initial(&self) -> usize {
        self.head.bytes().next().unwrap_or_default().into()
    }

    #[inline]
    fn matches(&self, text: &str) -> bool {
        if self.head.bytes().next().is_some_and(|first| text.bytes().next() != Some(first)) {
            return false;
        }
        let Some(rest) = text.strip_prefix(&*self.head) else { return false };
        let Some((end, middle)) = self.pieces.split_last() else { return rest.is_empty() };
        rest.strip_suffix(&**end).is_some_and(|inner| {
            middle.iter().try_fold(inner, |inner, piece| words::after(inner, piece)).is_some()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, name: &str) -> bool {
        let mut patterns = Patterns::default();
        let id = patterns.add(pattern);
        patterns.matching(name).contains(&id)
    }

    #[test]
    fn a_pattern_matches_whole_parts_at_the_end() {
        assert!(matches("Executor::Exec", "impala::Executor::Exec"));
        assert!(matches("Client.call", "a.Outer$Client.call"));
        assert!(!matches("Executor::Exec", "impala::OpExecutor::Exec"));
        assert!(!matches("Executor::Exec", "impala::Executor::ExecAll"));
    }

    #[test]
    fn stars_and_anchors() {
        assert!(matches("Client.recv_*", "a.Client.recv_get_table"));
        assert!(matches("Proxy*.execute*", "a.ProxyStatement.executeQuery"));
        assert!(matches("*Pool*.take", "a.b.BigPoolImpl.take"));
        assert!(!matches("Pool*.take", "a.b.BigPoolImpl.take"));
        assert!(matches("^main", "main") && !matches("^main", "mainloop"));
        assert!(matches("^java.*", "java.lang.Object.wait"));
        assert!(!matches("^java.*", "com.java.Thing.run"));
    }
}
