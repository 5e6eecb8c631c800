//! Times whystuck beside its peers, on inputs generated from a seed.

mod generate;
mod measure;
mod rows;
mod store;

use anyhow::ensure;
use measure::{Contest, Trial};
use std::path::{Path, PathBuf};
use store::Store;
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the rows whose names hold one of these texts.
    filters: Vec<String>,
    /// Print the names of the rows, and run none.
    #[arg(long)]
    list: bool,
    /// The size of the large log. The large dumps are a twentieth of it.
    #[arg(long, value_name = "MB", default_value_t = 1000, value_parser = clap::value_parser!(u64).range(100..))]
    size: u64,
    /// What the inputs are generated from. They are kept in target/bench.
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How often to time each command, after one run that checks its answer.
    #[arg(long, value_name = "N", default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// A real incident, with a gzipped stackwalk in it, for the start-to-exit row.
    #[arg(long, value_name = "DIR")]
    case: Option<PathBuf>,
    /// Have the kernel cache the large log in pages of 4 KiB, which a program maps more slowly.
    #[arg(long)]
    small_pages: bool,
    /// Time this binary, and build none.
    #[arg(long, value_name = "FILE")]
    whystuck: Option<PathBuf>,
}

pub(crate) fn run(shell: &Shell, options: &Options) -> anyhow::Result<()> {
    let root = shell.current_dir().canonicalize()?;
    let target = root.join(shell.var("CARGO_TARGET_DIR").unwrap_or("target".into()));
    if options.whystuck.is_none() && !options.list {
        cmd!(shell, "cargo build --release --package whystuck").run()?;
    }
    let mut bench = Bench {
        options,
        whystuck: options.whystuck.clone().unwrap_or(target.join("release/whystuck")),
        store: Store::new(&target.join("bench"), options.seed),
        rows: 0,
        wrong: Vec::new(),
    };
    rows::all(&mut bench);
    ensure!(bench.rows > 0, "no row has such a name; --list shows them");
    ensure!(bench.wrong.is_empty(), "these rows failed: {}", bench.wrong.join("; "));
    Ok(())
}

struct Bench<'options> {
    options: &'options Options,
    whystuck: PathBuf,
    store: Store,
    rows: usize,
    wrong: Vec<String>,
}

impl Bench<'_> {
    /// Runs a row and prints it, if it is wanted. Its inputs are made only then.
    fn row(&mut self, name: &str, contest: impl FnOnce(&Self) -> anyhow::Result<Contest>) {
        let filters = &self.options.filters;
        if !filters.is_empty() && !filters.iter().any(|filter| name.contains(filter)) {
            return;
        }
        self.rows += 1;
        println!("{name}");
        if !self.options.list
            && let Err(error) = contest(self).and_then(|contest| contest.run(self.options.runs))
        {
            println!("  FAILED: {error:#}");
            self.wrong.push(name.to_owned());
        }
    }

    fn whystuck(&self, arguments: &[&str], input: &Path) -> Trial {
        Trial::program(&self.whystuck, arguments, input)
    }

    fn log_bytes(&self) -> u64 {
        self.options.size * 1_000_000
    }

    fn dump_bytes(&self) -> u64 {
        self.log_bytes() / 20
    }
}
