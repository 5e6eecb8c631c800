//! What frames mean, as data.

mod file;
mod pattern;
mod reading;

pub(crate) use file::Kind;
pub use file::RuleError;
pub(crate) use pattern::PatternId;
pub(crate) use reading::{Match, Primitive, Reading};

use crate::Map;
use file::{RuleEntry, RuleFile};
use pattern::Patterns;
use std::sync::Arc;

const BUILT_IN: [&str; 5] = [
    include_str!("../../rules/native.toml"),
    include_str!("../../rules/java.toml"),
    include_str!("../../rules/servers.toml"),
    include_str!("../../rules/pools.toml"),
    include_str!("../../rules/impala.toml"),
];

/// The knowledge of what frames mean: which are idle, what each waits for, and who serves it.
#[derive(Debug)]
pub struct Rules {
    patterns: Patterns,
    module_patterns: Patterns,
    marks: Map<PatternId, Marks>,
    module_marks: Map<PatternId, Marks>,
    /// For each pattern, the rules whose `frame` has it, each with its place among all rules.
    triggers: Map<PatternId, Vec<(usize, Arc<Rule>)>>,
    count: usize,
    /// The wait that is presumed of a query in a stage when no dump shows its thread.
    presumed: Map<String, Arc<Rule>>,
    roles: Vec<Role>,
    retries: Vec<String>,
}

/// A rule, with its patterns numbered. `docs/rules.md` describes the fields.
#[derive(Debug)]
pub(crate) struct Rule {
    pub name: String,
    pub kind: Kind,
    under: Vec<PatternId>,
    unless_under: Vec<PatternId>,
    over: Vec<PatternId>,
    top: bool,
    pub waits_for: String,
    pub role: Option<String>,
    pub by: Vec<PatternId>,
    pub self_deadlock_under: Vec<PatternId>,
    pub must_be_served: bool,
    pub ddl_step: Option<u8>,
    pub explains: Option<String>,
    pub next: Option<String>,
}

#[derive(Debug)]
struct Role {
    name: Arc<str>,
    frames: Vec<PatternId>,
    ports: Vec<u16>,
    collect: Option<String>,
}

/// The lists under `[frames]` that a function or module is in.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Marks {
    pub plumbing: bool,
    pub jvm: bool,
    pub primitive: Option<Primitive>,
    pub awaits_work: bool,
    pub awaits_result: bool,
    pub holds_own_tid: bool,
    pub runs_fragment: bool,
    pub runs_async_ddl: bool,
    pub serves_connection: bool,
}

impl Marks {
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            plumbing: self.plumbing || other.plumbing,
            jvm: self.jvm || other.jvm,
            primitive: self.primitive.or(other.primitive),
            awaits_work: self.awaits_work || other.awaits_work,
            awaits_result: self.awaits_result || other.awaits_result,
            holds_own_tid: self.holds_own_tid || other.holds_own_tid,
            runs_fragment: self.runs_fragment || other.runs_fragment,
            runs_async_ddl: self.runs_async_ddl || other.runs_async_ddl,
            serves_connection: self.serves_connection || other.serves_connection,
        }
    }
}

/// The built-in rules, for Impala, the JVM, C and C++ runtimes, common servers and connection pools.
impl Default for Rules {
    fn default() -> Self {
        let mut rules = Self {
            patterns: Patterns::default(),
            module_patterns: Patterns::default(),
            marks: Map::default(),
            module_marks: Map::default(),
            triggers: Map::default(),
            count: 0,
            presumed: Map::default(),
            roles: Vec::new(),
            retries: Vec::new(),
        };
        for text in BUILT_IN {
            rules.extend(text).expect("the built-in rules are tested");
        }
        rules
    }
}

impl Rules {
    /// Adds the rules of a TOML file. Where two rules match the same frame, the later wins.
    pub fn extend(&mut self, toml: &str) -> Result<(), RuleError> {
        let file = RuleFile::parse(toml)?;
        let (frames, none) = (file.frames, Marks::default());
        let plumbing = Marks { plumbing: true, ..none };
        let jvm = Marks { jvm: true, ..plumbing };
        let primitive = |primitive| Marks { primitive: Some(primitive), ..plumbing };
        for (list, marks) in [
            (frames.plumbing, plumbing),
            (frames.jvm, jvm),
            (frames.lock, primitive(Primitive::Lock)),
            (frames.condition, primitive(Primitive::Condition)),
            (frames.sleep, primitive(Primitive::Sleep)),
            (frames.io, primitive(Primitive::Io)),
            (frames.awaits_work, Marks { awaits_work: true, ..none }),
            (frames.awaits_result, Marks { awaits_result: true, ..none }),
            (frames.holds_own_tid, Marks { holds_own_tid: true, ..none }),
            (frames.runs_fragment, Marks { runs_fragment: true, ..none }),
            (frames.runs_async_ddl, Marks { runs_async_ddl: true, ..none }),
            (frames.serves_connection, Marks { serves_connection: true, ..none }),
        ] {
            mark(&mut self.patterns, &mut self.marks, &list, marks);
        }
        mark(&mut self.module_patterns, &mut self.module_marks, &frames.plumbing_modules, plumbing);
        mark(&mut self.module_patterns, &mut self.module_marks, &frames.jvm_modules, jvm);
        self.retries.extend(file.log.retries);
        for role in file.role {
            let frames = self.number(&role.frame);
            self.roles.push(Role {
                name: role.name.into(),
                frames,
                ports: role.ports,
                collect: role.collect,
            });
        }
        file.rule.into_iter().for_each(|entry| self.add(entry.into_inner()));
        Ok(())
    }

    fn number(&mut self, patterns: &[String]) -> Vec<PatternId> {
        patterns.iter().map(|pattern| self.patterns.add(pattern)).collect()
    }

    fn add(&mut self, entry: RuleEntry) {
        let rule = Arc::new(Rule {
            under: self.number(&entry.under),
            unless_under: self.number(&entry.unless_under),
            over: self.number(&entry.over),
            by: self.number(&entry.by),
            self_deadlock_under: self.number(&entry.self_deadlock_under),
            name: entry.name,
            kind: entry.kind,
            top: entry.top,
            waits_for: entry.waits_for.unwrap_or_default(),
            role: entry.role,
            must_be_served: entry.must_be_served,
            ddl_step: entry.ddl_step,
            explains: entry.explains,
            next: entry.next,
        });
        self.count += 1;
        self.presumed.extend(entry.stage.map(|stage| (stage, Arc::clone(&rule))));
        for pattern in self.number(&entry.frame) {
            self.triggers.entry(pattern).or_default().push((self.count, Arc::clone(&rule)));
        }
    }

    /// The patterns that match a function's name, which has no template arguments.
    pub(crate) fn match_function(&self, name: &str) -> (Vec<PatternId>, Marks) {
        let patterns = self.patterns.matching(name);
        let marks = gather(&self.marks, &patterns);
        (patterns, marks)
    }

    /// The place among the roles of the last that one of `patterns` is a frame of.
    pub(crate) fn match_role(&self, patterns: &[PatternId]) -> Option<usize> {
        self.roles.iter().rposition(|role| role.frames.iter().any(|frame| patterns.contains(frame)))
    }

    pub(crate) fn match_module(&self, name: &str) -> Marks {
        gather(&self.module_marks, &self.module_patterns.matching(name))
    }

    /// The wait that is presumed of a query in `stage`.
    pub(crate) fn presume(&self, stage: crate::Stage) -> Option<Match> {
        self.presumed.get(stage.name()).map(|rule| Match {
            rule: Arc::clone(rule),
            frame: 0,
            capture: None,
        })
    }

    /// The role of this name, if the rules know it.
    pub(crate) fn role_named(&self, name: &str) -> Option<Arc<str>> {
        self.roles.iter().find(|role| &*role.name == name).map(|role| Arc::clone(&role.name))
    }

    /// What to collect from a daemon of which there is no dump.
    pub(crate) fn how_to_collect(&self, role: &str) -> String {
        let own = self
            .roles
            .iter()
            .rev()
            .filter(|known| &*known.name == role)
            .find_map(|known| known.collect.clone());
        own.unwrap_or_else(|| {
            format!("take three thread dumps of {role}, a few seconds apart, and add its log")
        })
    }

    /// The role that listens on this port by default.
    pub(crate) fn role_on_port(&self, port: u16) -> Option<&str> {
        self.roles.iter().rev().find(|role| role.ports.contains(&port)).map(|role| &*role.name)
    }

    /// Whether a log message only says that its thread is trying again.
    pub(crate) fn is_retry(&self, message: &str) -> bool {
        self.retries.iter().any(|retry| message.contains(retry))
    }
}

fn mark(patterns: &mut Patterns, table: &mut Map<PatternId, Marks>, list: &[String], marks: Marks) {
    for pattern in list {
        let entry = table.entry(patterns.add(pattern)).or_default();
        *entry = marks.and(*entry);
    }
}

fn gather(table: &Map<PatternId, Marks>, patterns: &[PatternId]) -> Marks {
    patterns
        .iter()
        .filter_map(|pattern| table.get(pattern))
        .fold(Marks::default(), |all, marks| all.and(*marks))
}
