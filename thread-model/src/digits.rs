//! Numbers of a fixed width. Each record of a log has a time and an id, and `fmt` is slow at them.

/// Fills `digits` with the last decimal digits of `value`.
#[inline(always)]
pub(crate) fn decimal(digits: &mut [u8], mut value: u32) {
    for digit in digits.iter_mut().rev() {
        (*digit, value) = (b'0' + (value % 10) as u8, value / 10);
    }
}

/// The sixteen hex digits of `value`.
#[inline(always)]
pub(crate) fn hex(value: u64) -> [u8; 16] {
    std::array::from_fn(|at| b"0123456789abcdef"[(value >> (60 - 4 * at)) as usize & 0xf])
}

/// A value whose text is short, and is put together on the stack.
pub(crate) trait Spelled {
    /// What `take` makes of the text.
    fn spelled<R>(&self, take: impl FnOnce(&str) -> R) -> R;
}

pub(crate) fn text(ascii: &[u8]) -> &str {
    str::from_utf8(ascii).unwrap_or_default()
}
