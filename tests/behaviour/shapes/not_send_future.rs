use super::support::*;

#[retry(idempotent)]
async fn f(shared: std::rc::Rc<u32>) -> Result<u32, E> {
    let copy = std::rc::Rc::clone(&shared);
    flaky().await.map(|n| n + *copy)
}

pub async fn check() {
    assert_eq!(f(std::rc::Rc::new(0)).await.ok(), Some(7));
}
