//! A bound on the memory that one worker's streams hold, shared so that no client can use up the others' part.

use std::{
    cell::{Cell, RefCell},
    net::IpAddr,
    rc::Rc,
};

use foldhash::HashMap;

pub struct Budget {
    limit: usize,
    used: Cell<usize>,
    /// What each holder uses, for as long as it has an account open.
    by_holder: RefCell<HashMap<IpAddr, Rc<Cell<usize>>>>,
}

/// One connection's use of a budget.
pub struct Account {
    budget: Rc<Budget>,
    holder: Option<(IpAddr, Rc<Cell<usize>>)>,
    used: Cell<usize>,
}

impl Budget {
    pub fn new(limit: usize) -> Rc<Self> {
        Rc::new(Self { limit, used: Cell::new(0), by_holder: RefCell::default() })
    }

    /// Whether the half that is anyone's is nearly gone.
    pub fn is_running_short(&self) -> bool {
        self.used.get() > self.limit / 8 * 3
    }

    pub fn open(self: &Rc<Self>, holder: Option<IpAddr>) -> Account {
        let holder =
            holder.map(|holder| (holder, Rc::clone(self.by_holder.borrow_mut().entry(holder).or_default())));
        Account { budget: Rc::clone(self), holder, used: Cell::new(0) }
    }
}

impl Account {
    /// The first half of the budget is anyone's. The second is for holders that use little, and for trusted proxies.
    /// Beyond it, a connection gets about what an HTTP/1 connection may hold, so a visitor is never shut out.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        let (total, limit) = (self.budget.used.get() + bytes, self.budget.limit);
        let holds_little =
            || self.holder.as_ref().is_none_or(|(_, used)| used.get() + bytes <= HOLDERS_SHARE);
        total <= limit / 2 || (total <= limit && holds_little()) || self.used.get() + bytes <= GUARANTEED
    }

    pub fn is_in_use(&self) -> bool {
        self.used.get() > 0
    }

    pub fn charge(&self, bytes: usize) {
        self.counters().for_each(|used| used.set(used.get() + bytes));
    }

    pub fn refund(&self, bytes: usize) {
        self.counters().for_each(|used| used.set(used.get() - bytes));
    }

    fn counters(&self) -> impl Iterator<Item = &Cell<usize>> {
        [&self.used, &self.budget.used].into_iter().chain(self.holder.as_ref().map(|(_, used)| &**used))
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        // The other reference is the table's.
        if let Some((holder, _)) = self.holder.as_ref().filter(|(_, used)| Rc::strong_count(used) == 2) {
            self.budget.by_holder.borrow_mut().remove(holder);
        }
    }
}

/// Enough for a page's assets and one upload.
const HOLDERS_SHARE: usize = 2 << 20;
const GUARANTEED: usize = 128 << 10;

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: usize = 64 << 20;

    fn fill(budget: &Rc<Budget>, holder: Option<u32>) -> Account {
        let account = budget.open(holder.map(|holder| holder.to_be_bytes().into()));
        while account.has_room_for(4096) {
            account.charge(4096);
        }
        account
    }

    #[test]
    fn one_holder_gets_half_and_leaves_room_for_the_next() {
        let budget = Budget::new(LIMIT);
        let accounts = [Some(1), Some(1), Some(2), Some(2)].map(|holder| fill(&budget, holder));
        assert_eq!(
            accounts.each_ref().map(|account| account.used.get()),
            [LIMIT / 2, GUARANTEED, HOLDERS_SHARE, GUARANTEED]
        );
    }

    #[test]
    fn a_trusted_proxy_gets_all_and_others_still_get_their_guarantee() {
        let budget = Budget::new(LIMIT);
        let accounts = [None, Some(1)].map(|holder| fill(&budget, holder));
        assert_eq!(accounts.each_ref().map(|account| account.used.get()), [LIMIT, GUARANTEED]);
    }

    #[test]
    fn many_holders_pass_the_limit_only_by_their_guarantees_and_leave_nothing_behind() {
        let budget = Budget::new(LIMIT);
        let accounts: Vec<_> = (0..1000).map(|holder| fill(&budget, Some(holder / 2))).collect();
        assert!((LIMIT..=LIMIT + 1000 * GUARANTEED).contains(&budget.used.get()));
        accounts.into_iter().for_each(|account| account.refund(account.used.get()));
        assert_eq!((budget.used.get(), budget.by_holder.borrow().len()), (0, 0));
    }
}
