//! The findings: the answer first, on one screen.

use super::screen::{ALARM, BOLD, CODE, DIM, GOOD, PLAIN, Screen, WARNING, WIDTH};
use super::thread::{frames, sighting_rows, table};
use crate::output::{Diagnosis, Finding, Link, Place, Sighting, Thread};
use stack_correlate::words::{count, one_line};
use std::io;

/// How many findings are shown in full, and how many more get a line.
const IN_FULL: usize = 3;
const IN_BRIEF: usize = 10;

const MAX_FACTS: usize = 6;
const MAX_PROCESSES: usize = 6;

pub(crate) fn diagnosis(
    screen: &mut Screen<'_>,
    diagnosis: &Diagnosis<'_>,
    all: bool,
) -> io::Result<()> {
    let findings = &diagnosis.findings;
    let sure = findings.iter().take_while(|finding| finding.confidence != "possible").count();
    let shown = if all { findings.len() } else { sure.clamp(1, IN_FULL).min(findings.len()) };
    for (number, finding) in findings[..shown].iter().enumerate() {
        if number > 0 {
            screen.end()?;
        }
        in_full(screen, finding)?;
    }
    if shown < findings.len() {
        screen.end()?;
        screen.put(BOLD, "Also found")?.line(DIM, " (--all shows these in full):")?;
        for finding in findings[shown..].iter().take(IN_BRIEF) {
            screen.put(PLAIN, "  ")?;
            title(screen, finding)?;
            screen.paragraph("    ", PLAIN, finding.summary)?;
        }
        if findings.len() > shown + IN_BRIEF {
            screen.line(DIM, &format!("  and {} more", findings.len() - shown - IN_BRIEF))?;
        }
    }
    if findings.is_empty() { all_clear(screen, diagnosis) } else { Ok(()) }
}

fn title(screen: &mut Screen<'_>, finding: &Finding<'_>) -> io::Result<()> {
    let style = if finding.confidence == "possible" { WARNING } else { ALARM };
    screen
        .put(style, &finding.title())?
        .line(PLAIN, &format!(" ({}: {})", finding.confidence, finding.ground))
}

impl Finding<'_> {
    /// `stuck query ID`, or `deadlock in impalad 27079`.
    pub(crate) fn title(&self) -> String {
        let kind = self.kind.replace('-', " ");
        let more = if self.queries.len() > 1 {
            format!(" and {} more", self.queries.len() - 1)
        } else {
            String::new()
        };
        let place =
            self.process.as_ref().map_or_else(String::new, |process| format!(" in {process}"));
        match &self.query_id {
            Some(id) if self.kind.ends_with("query") => format!("{kind} {id}{more}"),
            Some(id) => format!("{kind}{place}, with query {id}{more}"),
            None => format!("{kind}{place}"),
        }
    }
}

fn in_full(screen: &mut Screen<'_>, finding: &Finding<'_>) -> io::Result<()> {
    title(screen, finding)?;
    if let Some(sql) = finding.sql {
        screen.paragraph("  ", CODE, &one_line(sql, if screen.full { usize::MAX } else { 220 }))?;
    }
    screen.paragraph("  ", BOLD, finding.summary)?;
    screen.end()?;
    let mut cited = Vec::new();
    for (at, link) in finding.chain.iter().enumerate() {
        let last = at + 1 == finding.chain.len();
        let (branch, below) = match (at, last) {
            (0, true) => ("  ", "      "),
            (0, false) => ("  ", "  │   "),
            (_, true) => ("  └─ ", "      "),
            (_, false) => ("  ├─ ", "  │   "),
        };
        step(screen, link, branch, below, if finding.kind == "crash" { 6 } else { 2 }, &mut cited)?;
    }
    if !finding.victims.is_empty() {
        screen.line(
            PLAIN,
            &format!(
                "  Also waiting behind it: {} (`victims` in --json).",
                count(finding.victims.len(), "thread")
            ),
        )?;
    }
    if !finding.chain.is_empty() {
        screen.end()?;
    }
    let facts = finding.evidence.iter().filter(|fact| !cited.contains(&fact.place));
    for (number, fact) in facts.take(if screen.full { usize::MAX } else { MAX_FACTS }).enumerate() {
        let place = screen.place(fact.place);
        screen
            .pad(BOLD, if number == 0 { "  Seen:" } else { "" }, LABEL)?
            .put(PLAIN, fact.text)?
            .line(DIM, &format!("  {place}"))?;
    }
    // What was inferred of a link is marked in the chain.
    let of_link = |at: usize| finding.chain.iter().any(|link| link.inference == Some(at));
    let others = finding.inferred.iter().enumerate().filter(|(at, _)| !of_link(*at));
    list(screen, "  Inferred:", &others.map(|(_, text)| text.clone()).collect::<Vec<_>>())?;
    list(screen, "  Next:", finding.next)
}

const LABEL: usize = 12;

fn list(screen: &mut Screen<'_>, label: &str, items: &[String]) -> io::Result<()> {
    for (number, item) in items.iter().enumerate() {
        screen.paragraph(
            &format!("{:LABEL$}", if number == 0 { label } else { "" }),
            PLAIN,
            item,
        )?;
    }
    Ok(())
}

/// One link of a chain. The places that it prints go in `cited`.
fn step<'a>(
    screen: &mut Screen<'_>,
    link: &Link<'a>,
    branch: &str,
    below: &str,
    depth: usize,
    cited: &mut Vec<Place<'a>>,
) -> io::Result<()> {
    screen.put(DIM, branch)?;
    let Some(thread) = &link.thread else { return screen.line(BOLD, link.says) };
    let process = link.process.as_deref().unwrap_or_default();
    let (who, each) = match link.count {
        1 => (thread.label.clone(), ""),
        count => (format!("{count} threads such as {}", thread.label), "each "),
    };
    screen.put(BOLD, process)?.put(PLAIN, &format!(", {who},"))?;
    if branch.len() + process.len() + who.len() + link.says.len() > WIDTH {
        screen.end()?;
        screen.put(DIM, below.strip_suffix("  ").unwrap_or(below))?;
    }
    screen.line(PLAIN, &format!(" {each}{}", link.says))?;
    frames(screen, below, thread.frames.as_deref().unwrap_or_default(), thread.site, depth)?;
    let shown = telling_sightings(thread);
    cited.extend(shown.iter().map(|sighting| Place {
        line: sighting.latest.unwrap_or(sighting.place.line),
        ..sighting.place
    }));
    let mut rows = sighting_rows(screen, &shown, true);
    if let Some(reason) = link.reason {
        let place = link.evidence.filter(|place| !cited.contains(place));
        cited.extend(place);
        let reason =
            if link.inferred { format!("inferred: it {reason}") } else { reason.to_owned() };
        let place = place.map(|place| screen.place(place));
        let cited_row = link.evidence.map(|place| screen.place(place));
        let row = rows.iter_mut().rfind(|row| {
            row[2].is_empty()
                && row[1].len() < 50
                && cited_row.as_ref().is_none_or(|cited| *cited == row[1])
        });
        match row {
            Some(row) => row[2] = reason,
            None => rows.push(match place {
                Some(place) => ["why".to_owned(), place, reason],
                None => ["why".to_owned(), reason, String::new()],
            }),
        }
    }
    table(screen, below, &rows)
}

/// Of each format the sighting that the thread's stack comes from, or else the latest.
fn telling_sightings<'t, 'a>(thread: &'t Thread<'a>) -> Vec<&'t Sighting<'a>> {
    let mut shown: Vec<_> = thread
        .sightings
        .iter()
        .filter(|sighting| sighting.latest.is_some() && sighting.format != "page")
        .collect();
    for sighting in thread
        .sightings
        .iter()
        .rev()
        .filter(|sighting| !matches!(sighting.format, "log" | "minidump" | "page"))
    {
        if shown.iter().all(|other| other.format != sighting.format) {
            shown.push(sighting);
        }
    }
    // A thread that is in C++ stands in a Java dump with no frames, which adds nothing.
    let only_native = thread
        .frames
        .as_ref()
        .is_some_and(|frames| !frames.is_empty() && frames.iter().all(|frame| !frame.java));
    shown.retain(|sighting| sighting.format != "jstack" || !only_native);
    shown.sort_by_key(|sighting| (sighting.format != "log", sighting.format == "breakpad"));
    shown
}

fn all_clear(screen: &mut Screen<'_>, diagnosis: &Diagnosis<'_>) -> io::Result<()> {
    screen.line(GOOD, "Nothing here is shown to be stuck.")?;
    for overview in diagnosis.processes.iter().take(MAX_PROCESSES) {
        let dumps = match overview.process.snapshots {
            0 => "no stacks".to_owned(),
            snapshots if !overview.readable => format!(
                "{} in {}, but no frame has a name, so what they do is unknown",
                count(overview.threads, "thread"),
                count(snapshots, "snapshot")
            ),
            snapshots => format!(
                "{} in {}, {} at work",
                count(overview.threads, "thread"),
                count(snapshots, "snapshot"),
                overview.at_work
            ),
        };
        screen.put(BOLD, &format!("  {}", overview.process.name))?.line(
            PLAIN,
            &format!(": {dumps}; {}", if overview.logged { "its log" } else { "no log" }),
        )?;
        for work in &overview.work {
            screen.line(PLAIN, &format!("  {:>5} × {}", work.count, work.doing))?;
        }
    }
    if diagnosis.processes.len() > MAX_PROCESSES {
        screen.line(DIM, &format!("  and {} more", diagnosis.processes.len() - MAX_PROCESSES))?;
    }
    screen.end()?;
    let most_snapshots =
        diagnosis.processes.iter().map(|overview| overview.process.snapshots).max().unwrap_or(0);
    let advice = [
        (
            diagnosis.open_queries > 0,
            format!(
                "`whystuck queries --open` lists what is still open: {}",
                count(diagnosis.open_queries, "query")
            ),
        ),
        (
            diagnosis.processes.iter().any(|overview| overview.at_work > 0),
            "`whystuck stacks` shows what the threads at work are doing".to_owned(),
        ),
        (diagnosis.processes.iter().any(|overview| overview.threads > 0 && !overview.readable), "get stacks with names: `whystuck capture PID --gdb`, or for a minidump `--symbols DIR` of the same build".to_owned()),
(most_snapshots < 2,
            "if it hangs now, take three dumps a few seconds apart: `whystuck capture PID`"
                .to_owned(),
        ),
    ];
    list(
        screen,
        "  Next:",
        &advice
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, advice)| advice)
            .collect::<Vec<_>>(),
    )
}
