//! Assigns each section of input to a process: by what it says, and then by its folder.

mod profile;

pub(crate) use profile::{Profile, Section, short_host};

use crate::Map;
use crate::words::without_digits;
use profile::Likeness;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Up to this many processes are all compared with a section; past it, only those that share a key.
/// A key that more than this many have tells nothing.
const MAX_COMPARED: usize = 24;

/// A section is known by this many of its lowest tids, and as many of its stacks.
const MAX_KEYS: usize = 16;

/// Something that the sections of one process have in common.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Host(String),
    Pid(u32),
    StackBlock(u64),
    Tid(u64),
}

/// Merges the profiles of sections into those of processes, in the order of their first sections.
pub(crate) fn assign(sections: Vec<Profile<'_>>) -> Vec<Profile<'_>> {
    let mut folders: BTreeMap<String, Vec<Profile>> = BTreeMap::new();
    for section in sections {
        folders.entry(section.folder.clone()).or_default().push(section);
    }
    // What sections share goes first, so that the folder alone decides only what is left.
    let by_content =
        |sections| merge(sections, |_, _, likeness| likeness >= Likeness::SharedThreads);
    let within_folders =
        folders.into_values().flat_map(|sections| merge(by_content(sections), belongs_in_folder));
    let mut processes = merge(within_folders.collect(), belongs_across_folders);
    processes.iter_mut().for_each(|process| process.sections.sort_unstable());
    processes.sort_by_key(|process| process.sections[0]);
    processes
}

fn belongs_in_folder(process: &Profile<'_>, section: &Profile<'_>, likeness: Likeness) -> bool {
    // Dumps that state tids and share none are of one process only by a stronger sign.
    let disjoint = !process.dumped_tids.is_empty() && !section.dumped_tids.is_empty();
    match likeness {
        Likeness::None => {
            !(process.has_dump() && section.has_dump())
                || section.stack_blocks.is_empty() && !disjoint
        }
        Likeness::SameRole => !disjoint || process.pid.is_some(),
        _ => true,
    }
}

fn belongs_across_folders(
    process: &Profile<'_>,
    section: &Profile<'_>,
    likeness: Likeness,
) -> bool {
    // `host1/` and `host2/` hold the same kinds of file from different places.

    let parts = process.folder.split('/').zip(section.folder.split('/'));
    let parallel = parts
        .into_iter()
        .any(|(ours, theirs)| ours != theirs && without_digits(ours) == without_digits(theirs));
    // Each container has a process 1.
    let telling_pid = section.pid.is_some_and(|pid| pid.0 > 300);
    match likeness {
        Likeness::Proved => true,
        Likeness::SamePid => process.folder != section.folder && (telling_pid || !parallel),
        Likeness::SharedThreads => {
            process.folder != section.folder
                && !parallel
                && process.has_dump() != section.has_dump()
        }
        Likeness::SameRole | Likeness::None => false,
    }
}

fn merge<'evidence>(
    mut sections: Vec<Profile<'evidence>>,
    belongs: fn(&Profile<'_>, &Profile<'_>, Likeness) -> bool,
) -> Vec<Profile<'evidence>> {
    sections.sort_by_cached_key(|section| Reverse(section.weight()));
    let mut processes: Vec<Profile> = Vec::new();
    let mut index: Map<Key, Vec<usize>> = Map::default();
    for section in sections {
        let keys = keys(&section);
        let mut compared: Vec<usize> = if processes.len() <= MAX_COMPARED {
            (0..processes.len()).collect()
        } else {
            keys.iter()
                .filter_map(|key| index.get(key))
                .filter(|all| all.len() <= MAX_COMPARED)
                .flatten()
                .copied()
                .collect()
        };
        compared.sort_unstable();
        compared.dedup();
        let mut fits: Vec<_> = compared
            .into_iter()
            .filter_map(|at| {
                let process = &processes[at];
                let likeness = process
                    .likeness(&section)
                    .filter(|likeness| belongs(process, &section, *likeness))?;
                // Of two runs of a daemon, the one that was alive at the time.
                Some(((Reverse(likeness), process.micros_apart(&section).unwrap_or(i64::MAX)), at))
            })
            .collect();
        fits.sort_unstable();
        let at = match fits[..] {
            [(best, _), (second, _), ..] if best == second => None,
            [(_, at), ..] => Some(at),
            [] => None,
        };
        for key in keys {
            let (holders, at) = (index.entry(key).or_default(), at.unwrap_or(processes.len()));
            if holders.len() <= MAX_COMPARED && !holders.contains(&at) {
                holders.push(at);
            }
        }
        match at {
            Some(at) => processes[at].absorb(section),
            None => processes.push(section),
        }
    }
    processes
}

fn keys(profile: &Profile<'_>) -> Vec<Key> {
    let least = |numbers: &mut dyn Iterator<Item = u64>| {
        let mut numbers: Vec<u64> = numbers.collect();
        if numbers.len() > MAX_KEYS {
            numbers.select_nth_unstable(MAX_KEYS);
        }
        numbers.into_iter().take(MAX_KEYS)
    };
    let host = profile.host.as_deref().map(|host| Key::Host(short_host(host).to_ascii_lowercase()));
    let tids = least(&mut profile.dumped_tids.iter().chain(&profile.logged_tids).map(|tid| tid.0));
    let blocks = least(&mut profile.stack_blocks.iter().copied());
    host.into_iter()
        .chain(profile.pid.map(|pid| Key::Pid(pid.0)))
        .chain(tids.map(Key::Tid))
        .chain(blocks.map(Key::StackBlock))
        .collect()
}
