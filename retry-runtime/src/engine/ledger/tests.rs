//! The ledger by itself, where a call would show it only roundabout.

use super::*;

fn write(ledger: &mut Ledger, key: Option<u64>) -> WriteId {
    let unrepeatable = key.is_none().then_some(Unrepeatable::WriteWithoutKey);
    let id = WriteId::new();
    ledger.enter(Entry { key, unrepeatable, ..Entry::of(id) });
    id
}

#[test]
fn writes_that_overlap_can_each_be_refused() {
    let mut ledger = Ledger::default();
    let [first, second] = [(); 2].map(|()| write(&mut ledger, None));
    ledger.refuse(first);
    assert!(ledger.may_have_applied() == Some(true) && ledger.unrepeatable().is_some());
    ledger.refuse(second);
    assert_eq!((ledger.may_have_applied(), ledger.unrepeatable()), (Some(false), None));
}

#[test]
fn a_retry_owes_the_keys_that_were_not_refused() {
    let mut ledger = Ledger::default();
    write(&mut ledger, Some(1));
    let refused = write(&mut ledger, Some(2));
    ledger.refuse(refused);
    ledger.end_with_failure(&Failure::default());
    assert!(ledger.admits(1) && !ledger.admits(2) && !ledger.admits(3));
    write(&mut ledger, Some(1));
    assert!(ledger.admits(3));
}

#[test]
fn a_body_that_loops_forgets_no_write_and_no_part() {
    let mut ledger = Ledger::keyed("order-17".into(), &[], WriteId::new());
    write(&mut ledger, None);
    for part in 0..3 * MOST_ENTRIES {
        ledger.add_form("order-17", &format!("part {part}"));
        write(&mut ledger, Some(7));
    }
    assert!(ledger.books().entries.len() <= MOST_ENTRIES && ledger.is_own_key(b"part 0"));
    assert_eq!(ledger.unrepeatable(), Some(Unrepeatable::WriteWithoutKey));
}
