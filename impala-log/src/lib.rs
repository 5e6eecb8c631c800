#![doc = include_str!("../README.md")]

mod boundary;
mod entries;
pub mod events;
mod file_name;
mod header;
mod output;
mod prefix;
mod records;
pub mod traces;
mod years;

pub use boundary::{continues_message, is_anchor, next_boundary, previous_boundary};
pub use entries::{Entries, Entry, entries};
pub use file_name::FileName;
pub use header::Header;
pub use prefix::prefix;
pub use records::{MIN_CUT_BYTES, Records, parse, record, truncation};
pub use thread_model as model;
pub use years::Years;

/// The result of a small parser. A line that does not fit is no error, so none is built.
type Parsed<T> = winnow::Result<T, winnow::error::EmptyError>;
