//! The little that formats share: numbered lines, C++ names and Java frames.

pub mod cpp;
mod duration;
mod hex;
pub mod java;
mod lines;
mod search;
mod wrapper;

pub use duration::duration;
pub use hex::leading_hex;
pub use lines::{Line, Lines, lines, lossy};
pub use search::{find_any, rfind_any};
