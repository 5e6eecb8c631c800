//! The starts of ordinary records that have been parsed, by which their like are known.
//!
//! Nothing here knows a log's grammar. A form is the bytes of one record, with room for others
//! where the parser says that its time, thread and ids are.

use crate::gather::index::IdHash;
use crate::gather::ledger::Role;
use crate::sweep::{LANES, load};
use bstr::ByteSlice;
use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use impala_log::events::{Gist, ID_BYTES, IdPlace};
use std::ops::{Range, RangeInclusive};
use thread_model::{Prefix, Record, ThreadField};

/// The most of a line that a form covers.
const FORM_BYTES: usize = 192;

/// The start of a line, and what follows it if it is short. An id at any offset of one byte is in it.
pub(super) type Head = [u8; u8::MAX as usize + ID_BYTES];

/// What is left to do about a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Chore {
    None,
    /// It fits no form.
    Parse,
    /// Its query or instance is open from here on.
    Open,
    /// Its query or instance ends here.
    Close,
    /// The rest of its line may name a query or start a dump.
    ReadOn,
    /// Its SQL may be what is sought.
    Search,
}

impl Chore {
    pub(super) const COUNT: usize = 6;
}

#[repr(C, align(64))]
pub(super) struct Form {
    /// The least value of each byte, and how much greater it may be.
    least: [u8; FORM_BYTES],
    range: [u8; FORM_BYTES],
    /// The digits of the thread among the eight bytes that end with it.
    thread_mask: u64,
    thread_word: u8,
    /// Where its id is. If that has no fixed place, the end of its prefix stands in.
    id: u8,
    pub(super) message: u8,
    pub(super) chore: Chore,
    pub(super) role: Role,
    pub(super) known: bool,
    /// The next form with the same [`slot`].
    pub(super) next: FormId,
    pub(super) prefix: Prefix,
}

/// A position in [`Forms::all`].
pub(super) type FormId = u16;
pub(super) const NO_FORM: FormId = FormId::MAX;

impl Form {
    #[inline(always)]
    pub(super) fn fits<S: Simd>(&self, simd: S, head: &Head) -> bool {
        let mut excess = u8x64::splat(simd, 0);
        for at in (0..FORM_BYTES).step_by(LANES) {
            let above = load(simd, head, at) - load(simd, &self.least, at);
            excess |= above.saturating_sub(load(simd, &self.range, at));
        }
        excess.simd_eq(0).all_true()
    }

    #[inline(always)]
    pub(super) fn id<'head>(&self, head: &'head Head) -> &'head [u8; ID_BYTES] {
        field(head, self.id)
    }

    #[inline(always)]
    pub(super) fn thread_hash(&self, head: &Head) -> IdHash {
        IdHash::of_digits(u64::from_be_bytes(*field(head, self.thread_word)) & self.thread_mask)
    }

    /// The form of `record`, whose first bytes are `head`.
    fn of(record: &Record<'_>, head: &Head, gist: Gist, chore: Chore) -> Option<Self> {
        let Prefix { thread, stamp, end: tag, .. } = &record.prefix;
        let message = record.message_end - record.message_bytes().len();
        let len = Some(message + gist.message_bytes).filter(|len| *len <= FORM_BYTES)?;
        // A line that had to be cleaned is not as the parser saw it.
        (record.text.get(..len)? == &head[..len]).then_some(())?;
        let tag = (message > *tag).then_some(*tag);
        let id = match gist.id {
            IdPlace::Message(offset) => Some(message + offset),
            IdPlace::Tag | IdPlace::Labelled => tag,
            IdPlace::Nowhere => None,
        };
        let digits = u64::MAX >> (8 * 8_usize.saturating_sub(thread.len()));
        let mut form = Self {
            least: [0; FORM_BYTES],
            range: [u8::MAX; FORM_BYTES],
            thread_mask: digits,
            thread_word: thread.end.checked_sub(8)? as u8,
            id: id.unwrap_or(message.saturating_sub(18)) as u8,
            message: message as u8,
            chore,
            role: gist.routine.map_or(Role::Other, Role::of_routine),
            known: gist.known,
            next: NO_FORM,
            prefix: record.prefix.clone(),
        };
        form.least[..len].copy_from_slice(&head[..len]);
        form.range[..len].fill(0);
        let clock = head[..thread.start].find(stamp.clock)?;
        let time = head[clock..].find_byte(b' ').map(|len| clock..clock + len)?;
        form.allow(time, b'0'..=b'9', u8::is_ascii_digit);
        form.allow(thread.clone(), b'0'..=b'9', u8::is_ascii_digit);
        for at in tag.into_iter().chain(id) {
            form.allow(at..at + ID_BYTES, b'0'..=b'f', u8::is_ascii_hexdigit);
        }
        Some(form)
    }

    /// Lets the bytes in `field` that `vary` be any of `values`.
    fn allow(&mut self, field: Range<usize>, values: RangeInclusive<u8>, vary: fn(&u8) -> bool) {
        for at in field {
            if vary(&self.least[at]) {
                (self.least[at], self.range[at]) = (*values.start(), values.end() - values.start());
            }
        }
    }
}

#[inline(always)]
fn field<const N: usize>(head: &Head, at: u8) -> &[u8; N] {
    head[usize::from(at)..].first_chunk().unwrap_or(&[0; N])
}

const SLOTS: usize = 4096;
const MAX_FORMS: usize = 1024;
/// A line of code whose messages start in more ways than this is left to the parser.
const MAX_IN_SLOT: usize = 8;

/// A hash of the first `]` of a line and the bytes before it, which tell the line of code.
#[inline(always)]
fn slot<S: Simd>(simd: S, head: &Head) -> usize {
    const FROM: usize = 24;
    let brackets = load(simd, head, FROM).simd_eq(b']').to_bitmask();
    let at = brackets.trailing_zeros();
    let source = u64::from_le_bytes(*field(head, at as u8 + FROM as u8 - 8));
    ((source ^ u64::from(at) << 3).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52) as usize
}

/// The forms of one day, since each holds its date.
pub(super) struct Forms {
    all: Vec<Form>,
    slots: Box<[FormId; SLOTS]>,
    day: ([u8; 4], [u8; 4]),
}

impl Default for Forms {
    fn default() -> Self {
        Self { all: Vec::new(), slots: Box::new([NO_FORM; SLOTS]), day: Default::default() }
    }
}

impl Forms {
    #[inline(always)]
    pub(super) fn all(&self) -> &[Form] {
        &self.all
    }

    #[inline(always)]
    pub(super) fn get(&self, id: FormId) -> Option<&Form> {
        self.all.get(usize::from(id))
    }

    /// The first of the forms that `head` may fit.
    #[inline(always)]
    pub(super) fn guess<S: Simd>(&self, simd: S, head: &Head) -> FormId {
        // The `]` of a later line would lead to a form, which takes long to rule out.
        std::hint::select_unpredictable(head[0] >= b'A', self.slots[slot(simd, head)], NO_FORM)
    }

    /// Whether the forms are those of this year and day, as printed.
    pub(super) fn are_of(&self, day: Option<([u8; 4], [u8; 4])>) -> bool {
        day == Some(self.day)
    }

    /// Makes ready for a block that starts on `day`. Until then, every [`FormId`] stays good.
    pub(super) fn turn_to(&mut self, day: ([u8; 4], [u8; 4])) {
        if day != self.day || self.all.len() == MAX_FORMS {
            self.all.clear();
            self.slots.fill(NO_FORM);
            self.day = day;
        }
    }

    /// Takes a record that `head` starts with, if it is ordinary and `chore` gives it one.
    pub(super) fn learn(
        &mut self,
        record: &Record<'_>,
        head: &Head,
        chore: impl FnOnce(Gist) -> Option<Chore>,
    ) -> Option<()> {
        let Prefix { stamp, thread, thread_kind, .. } = &record.prefix;
        let suits = self.day == (stamp.year, stamp.day)
            && self.all.len() < MAX_FORMS
            && (*thread_kind == ThreadField::Decimal && !thread.is_empty())
            && head[0].is_ascii_uppercase();
        let slot = suits.then(|| self.slot_with_room(head))??;
        let gist = impala_log::events::gist(record)?;
        let mut form = Form::of(record, head, gist, chore(gist)?)?;
        form.next = std::mem::replace(&mut self.slots[slot], self.all.len() as FormId);
        self.all.push(form);
        Some(())
    }

    /// Where a form for `head` would go, unless it has one.
    fn slot_with_room(&self, head: &Head) -> Option<usize> {
        dispatch!(Level::new(), simd => {
            let slot = slot(simd, head);
            let (mut id, mut tried) = (self.slots[slot], 0);
            while let Some(form) = self.get(id) {
                (!form.fits(simd, head)).then_some(())?;
                (id, tried) = (form.next, tried + 1);
            }
            (tried < MAX_IN_SLOT).then_some(slot)
        })
    }
}
