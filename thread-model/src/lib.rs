#![doc = include_str!("../README.md")]

mod digits;
mod event;
pub mod evidence;
mod frame;
mod id;
mod lock;
pub mod page;
mod problem;
mod record;
mod snapshot;
pub mod syntax;
mod thread;
mod time;

pub use event::*;
pub use frame::*;
pub use id::*;
pub use lock::*;
pub use problem::*;
pub use record::*;
pub use snapshot::*;
pub use thread::*;
pub use time::*;

use std::borrow::Cow;

fn owned(text: Cow<'_, str>) -> Cow<'static, str> {
    Cow::Owned(text.into_owned())
}
