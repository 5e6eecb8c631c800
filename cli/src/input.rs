//! Opens what the arguments name, and tells the user what could not be read.

use crate::args::{Common, Paths};
use crate::text::note;
use anyhow::{Context, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use stack_collect::{Ask, Inputs, Options, Queries};
use stack_correlate::{Case, Digester, Rules};

use std::io::IsTerminal;
use std::mem::ManuallyDrop;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use thread_model::Writer;
use thread_model::evidence::{Found, Skipped, Source};
use thread_model::{Problem, ProblemKind};

/// A read that takes less than this shows no progress bar.
const QUICK: Duration = Duration::from_millis(500);

/// More complaints than this would push the answer off the screen; `--json` has them all.
const MAX_NOTES: usize = 8;

/// The inputs of one command.
pub(crate) struct Input {
    pub inputs: Inputs,
    /// The folder or archive that holds them all, if one was named.
    named: String,
    /// The one folder inside that archive.
    top_folder: OnceLock<String>,
    bar: Arc<OnceLock<ProgressBar>>,
}

impl Input {
    pub(crate) fn open(Paths { paths }: &Paths, common: &Common) -> anyhow::Result<Self> {
        ensure!(!paths.is_empty(), "name a file, a folder, an archive, or - for standard input");
        if let Some(missing) = common.symbols.iter().find(|folder| !folder.is_dir()) {
            bail!("{}: no such folder of symbols", missing.display());
        }
        let bar = Arc::new(OnceLock::new());
        let progress = std::io::stderr().is_terminal().then(|| show_progress(Arc::clone(&bar)));
        let inputs = Inputs::open(
            paths,
            Options { symbols: common.symbols.clone(), progress, ..Options::default() },
        )?;
        let root = if let [only] = &paths[..] {
            only.to_string_lossy().into_owned()
        } else {
            String::new()
        };
        Ok(Self { inputs, named: root, top_folder: OnceLock::new(), bar })
    }

    pub(crate) fn in_memory(name: &str, bytes: &'static [u8]) -> Self {
        let inputs = Inputs::from_bytes([(name.to_owned(), bytes.into())], Options::default());
        Self { inputs, named: name.to_owned(), top_folder: OnceLock::new(), bar: Arc::default() }
    }

    /// Reads what `ask` wants of the inputs, and joins it. The case lasts until the program ends,
    /// which frees a large one sooner than dropping it would.
    pub(crate) fn case<'rules>(
        &self,
        ask: Ask,
        rules: &'rules Rules,
    ) -> anyhow::Result<ManuallyDrop<Case<'rules>>> {
        self.case_with_threads(ask, &[], rules)
    }

    /// As [`Self::case`], with `threads` however long ago they last logged.
    pub(crate) fn case_with_threads<'rules>(
        &self,
        ask: Ask,
        threads: &[Writer],
        rules: &'rules Rules,
    ) -> anyhow::Result<ManuallyDrop<Case<'rules>>> {
        let digester = ManuallyDrop::new(Digester::new(rules));
        let evidence =
            self.inputs.gather_with_threads(&ask, threads, |snapshot| digester.digest(snapshot));
        self.finish(&evidence.sources, &evidence.skipped, &evidence.problems)?;
        self.enter_top_folder(&evidence.sources);
        Ok(ManuallyDrop::new(Case::new(evidence, rules)))
    }

    /// What text output leaves out of paths.
    pub(crate) fn root(&self) -> &str {
        self.top_folder.get().unwrap_or(&self.named)
    }

    /// The folder or archive that was named, if only one was.
    pub(crate) fn name(&self) -> &str {
        &self.named
    }

    /// An archive's files are as a rule all in one folder, whose name tells them apart no more than its own.
    fn enter_top_folder(&self, sources: &[Source]) {
        let root = self.name();
        let top = |source: &Source| {
            let (folder, _) = source.path.strip_prefix(root)?.strip_prefix('/')?.split_once('/')?;
            Some(format!("{root}/{folder}"))
        };
        let shared = sources
            .first()
            .and_then(top)
            .filter(|first| sources.iter().all(|source| top(source).as_ref() == Some(first)));
        if let Some(folder) = shared.filter(|_| std::path::Path::new(root).is_file()) {
            self.top_folder.get_or_init(|| folder);
        }
    }

    /// Reports what went wrong in reading. It is an error if nothing could be read.
    pub(crate) fn finish(
        &self,
        sources: &[Source],
        skipped: &[Skipped],
        problems: &[Found<Problem>],
    ) -> anyhow::Result<()> {
        self.bar.get().into_iter().for_each(ProgressBar::finish_and_clear);
        if let ([], [only]) = (sources, skipped) {
            bail!("{}: {}", only.path, only.reason);
        }
        let skips = skipped.iter().map(|file| format!("skipped {}: {}", file.path, file.reason));
        let damage =
            problems.iter().filter(|problem| problem.item.kind != ProblemKind::Unrecognised);
        let damage = damage.map(|found| {
            format!("{}:{}: {}", sources[found.source.0].path, found.item.line, found.item.message)
        });
        let mut notes = skips.chain(damage);
        notes.by_ref().take(MAX_NOTES).for_each(note);
        match notes.count() {
            0 => {}
            more => note(format_args!(
                "and {more} more such notes; `whystuck diagnose --json` lists them all"
            )),
        }
        ensure!(!sources.is_empty(), "found no log, thread dump, backtrace or minidump to read");
        Ok(())
    }
}

/// Everything that bears on a hang, and the events of these queries.
pub(crate) fn everything_and(queries: Queries) -> Ask {
    Ask { queries, log_threads: false, dumps: true }
}

pub(crate) fn rules(common: &Common) -> anyhow::Result<Rules> {
    let mut rules = Rules::default();
    for path in &common.rules {
        let text = std::fs::read_to_string(path).with_context(|| path.display().to_string())?;
        if let Err(error) = rules.extend(&text) {
            bail!("{}:{}: {}", path.display(), error.line, error.reason);
        }
    }
    Ok(rules)
}

fn show_progress(bar: Arc<OnceLock<ProgressBar>>) -> stack_collect::Progress {
    let start = Instant::now();
    Box::new(move |done, total| {
        if start.elapsed() > QUICK {
            let style = || {
                ProgressStyle::with_template("reading {wide_bar} {bytes}/{total_bytes}")
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
            };
            bar.get_or_init(|| ProgressBar::new(total).with_style(style())).set_position(done);
        }
    })
}
