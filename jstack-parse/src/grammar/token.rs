//! The words and numbers that many kinds of line share.

use std::str::FromStr;
use std::time::Duration;
use thread_model::syntax::{find_any, leading_hex};
use thread_model::{Address, State};
use winnow::Parser;
use winnow::ascii::digit1;
use winnow::combinator::{opt, preceded};
use winnow::error::EmptyError;

pub(crate) type Parsed<T> = winnow::Result<T, EmptyError>;

/// What `parser` reads at the start of `text`.
pub(crate) fn leading<'a, T>(
    mut parser: impl Parser<&'a str, T, EmptyError>,
    mut text: &'a str,
) -> Option<T> {
    parser.parse_next(&mut text).ok()
}

pub(crate) fn decimal<T: FromStr>(input: &mut &str) -> Parsed<T> {
    digit1.verify_map(|digits: &str| digits.parse().ok()).parse_next(input)
}

/// Hex digits; Apple's and HP's JVMs leave out the `0x`.
pub(crate) fn address(input: &mut &str) -> Parsed<Address> {
    let (value, rest) = leading_hex(input.strip_prefix("0x").unwrap_or(input)).ok_or(EmptyError)?;
    *input = rest;
    Ok(Address(value))
}

/// The text up to the ASCII sign `end`, which is passed too. Class names are long, so it searches
/// bytes where `take_till` would decode characters.
pub(crate) fn closed_by<'a>(end: u8) -> impl Fn(&mut &'a str) -> Parsed<&'a str> {
    move |input| {
        let text = &input[..find_any([end], input.as_bytes(), 0).ok_or(EmptyError)?];
        *input = &input[text.len() + 1..];
        Ok(text)
    }
}

/// A name of `java.lang.Thread.State`.
pub(crate) fn state(input: &mut &str) -> Parsed<State> {
    const STATES: [State; 6] = [
        State::Runnable,
        State::Waiting,
        State::TimedWaiting,
        State::Blocked,
        State::New,
        State::Terminated,
    ];
    let length = input.bytes().take_while(|byte| matches!(byte, b'A'..=b'Z' | b'_')).count();
    let (word, rest) = input.split_at(length);
    *input = rest;
    STATES.into_iter().find(|state| state.name() == word).ok_or(EmptyError)
}

/// `814.24ms` or `13.76s`. The JVM's locale may make the point a comma.
pub(crate) fn duration(input: &mut &str) -> Parsed<Duration> {
    let whole: u64 = decimal(input)?;
    let fraction = opt(preceded(winnow::token::one_of(['.', ',']), digit1)).parse_next(input)?;
    let digits = fraction.unwrap_or("").bytes().chain(std::iter::repeat(b'0')).take(9);
    let nanos = digits.fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
    let seconds = Duration::new(whole, nanos);
    Ok(if input.starts_with("ms") { seconds / 1000 } else { seconds })
}

/// The text between the quote that starts `text` and its last quote, and what follows.
pub(crate) fn quoted(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('"')?.rsplit_once('"')
}
