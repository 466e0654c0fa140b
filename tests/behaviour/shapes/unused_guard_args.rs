use super::support::*;

use std::cell::RefCell;
type Log = RefCell<Vec<&'static str>>;
struct Guard<'a>(&'a Log, &'static str);
impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().push(self.1);
    }
}
#[retry(idempotent)]
async fn f(log: &Log, _: Guard<'_>, _permit: Guard<'_>) -> Result<u32, E> {
    assert!(log.borrow().is_empty());
    flaky().await
}

pub async fn check() {
    let log = Log::default();
    assert_eq!(f(&log, Guard(&log, "first"), Guard(&log, "second")).await.ok(), Some(7));
    assert_eq!(*log.borrow(), ["second", "first"]);
}
