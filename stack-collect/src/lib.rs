#![doc = include_str!("../README.md")]

mod blocks;
pub mod bundle;
mod calendar;
mod crew;
mod documents;
mod gather;
mod items;
pub mod limits;
mod quote;
mod records;
mod route;
mod source;
mod sweep;
mod tally;

pub use gather::{Ask, Queries};
pub use items::Item;
pub use quote::Quoted;
pub use records::{Filter, Pattern, PatternError};
pub use tally::Outcome;
pub use thread_model as model;

use source::{Input, Meter};
use std::borrow::Cow;
use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use thread_model::evidence::Skipped;

/// Files, folders, archives and pipes that are ready to be read, as often as needed.
pub struct Inputs {
    inputs: Vec<Input>,
    /// What could not be opened.
    skipped: Vec<Skipped>,
    options: Options,
}

/// Told the bytes read so far and the bytes in all, as they are on disk. Any thread may call it.
pub type Progress = Box<dyn Fn(u64, u64) + Send + Sync>;

/// How to read. Only `symbols` changes what is found.
pub struct Options {
    /// Folders of Breakpad symbols, with which the stacks of raw minidumps are walked.
    pub symbols: Vec<PathBuf>,
    /// Follows the main pass over the inputs.
    pub progress: Option<Progress>,
    /// About how much text one thread takes at a time. The default fits a core's own cache.
    pub block_bytes: usize,
    /// How many threads may work at once; by default, one for each core.
    pub threads: usize,
}

impl Default for Options {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self { symbols: Vec::new(), progress: None, block_bytes: 256 << 10, threads }
    }
}

/// Why there is nothing to read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The list of paths is empty.
    #[error("no file or folder was given")]
    NoPaths,
    /// None of the paths could be opened; this is the first.
    #[error("{}: {}", path.display(), source::reason(cause))]
    Unreadable {
        /// The path as given.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl Inputs {
    /// Finds the files that `paths` name. `-` is standard input, which like any pipe is copied to
    /// an unlinked temporary file here and now.
    ///
    /// # Errors
    ///
    /// If no path can be opened. One that fails among others is only reported as skipped.
    pub fn open(paths: &[PathBuf], options: Options) -> Result<Self, Error> {
        let (inputs, skipped) = source::find(paths)?;
        Ok(Self { inputs, skipped, options })
    }

    /// Takes files from memory, each with its path. They may be compressed, or archives.
    pub fn from_bytes(
        files: impl IntoIterator<Item = (String, Cow<'static, [u8]>)>,
        options: Options,
    ) -> Self {
        let inputs = files.into_iter().map(|(path, bytes)| Input::in_memory(path, bytes)).collect();
        Self { inputs, skipped: Vec::new(), options }
    }

    fn meter(&self) -> Option<Meter<'_>> {
        self.options.progress.as_ref().map(|report| Meter::new(report, &self.inputs))
    }
}
