//! Small incidents, written as the tools would write them, each with the answer that it must get.

mod daemons;
mod execution;
mod identity;
mod impala;
mod locks;
mod queries;
mod rules;
mod runs;
mod serving;
mod stage;
mod untagged;
