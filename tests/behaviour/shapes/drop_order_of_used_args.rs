use super::support::*;
use std::cell::RefCell;

thread_local!(static LOG: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) });
struct Guard(u32);
impl Drop for Guard {
    fn drop(&mut self) {
        LOG.with_borrow_mut(|log| log.push(self.0));
    }
}
#[retry(idempotent)]
async fn f(
    first: Guard,
    _: Guard,
    (third, _fourth): (Guard, Guard),
    _fifth: Guard,
) -> Result<u32, E> {
    let _local = Guard(first.0 + third.0 + 5);
    flaky().await
}

pub async fn check() {
    assert_eq!(f(Guard(1), Guard(2), (Guard(3), Guard(4)), Guard(5)).await, Ok(7));
    assert_eq!(LOG.take(), [9, 9, 9, 5, 4, 3, 2, 1]);
}
