//! A list that keeps, of each kind of item, only the first and the latest few.

use foldhash::HashMap;
use std::hash::{BuildHasher, Hash};
use thread_model::LineNumber;

pub(super) struct Thinned<T, K> {
    items: Vec<T>,
    /// Where an item is in its source. They may come in any order.
    line: fn(&T) -> LineNumber,
    kind: fn(&T) -> K,
    latest: usize,
    /// Thinning waits until the list has doubled, so that its cost stays linear.
    thin_at: usize,
}

impl<T, K: Hash + Eq> Thinned<T, K> {
    pub(super) fn new(latest: usize, line: fn(&T) -> LineNumber, kind: fn(&T) -> K) -> Self {
        Self { items: Vec::new(), line, kind, latest, thin_at: latest.max(1024) }
    }

    pub(super) fn push(&mut self, item: T) {
        self.items.push(item);
        if self.items.len() >= self.thin_at {
            self.thin();
            self.thin_at = self.thin_at.max(2 * self.items.len());
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.items.iter()
    }

    pub(super) fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.items.retain(keep);
    }

    pub(super) fn into_vec(mut self) -> Vec<T> {
        self.thin();
        self.items
    }

    /// Counts kinds in a small table, where they may add up. It is quick though each of a million
    /// items is of its own kind.
    fn may_repeat_often(&self) -> bool {
        let (mut counts, hasher) = (vec![0; 4096], foldhash::fast::FixedState::default());
        self.items.iter().any(|item| {
            let count = &mut counts[hasher.hash_one((self.kind)(item)) as usize % 4096];
            *count += 1;
            *count > self.latest
        })
    }

    pub(super) fn thin(&mut self) {
        if self.items.len() <= self.latest || !self.may_repeat_often() {
            return;
        }
        self.items.sort_by_cached_key(self.line);
        let mut counts: HashMap<K, (usize, usize)> = HashMap::default();
        for item in &self.items {
            counts.entry((self.kind)(item)).or_default().0 += 1;
        }
        self.items.retain(|item| {
            let (total, seen) = counts.entry((self.kind)(item)).or_default();
            *seen += 1;
            *seen == 1 || *total - *seen < self.latest
        });
    }
}

#[cfg(test)]
mod tests {
    use super::Thinned;

    #[test]
    fn the_first_and_the_latest_of_each_kind_stay() {
        let mut list = Thinned::new(2, |number| *number, |number| number % 2);
        (0..5000).rev().for_each(|number| list.push(number));
        assert_eq!(list.into_vec(), [0, 1, 4996, 4997, 4998, 4999]);
    }
}
