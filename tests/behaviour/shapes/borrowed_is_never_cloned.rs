use super::support::*;

#[derive(Debug)]
struct Big(u32);
impl Clone for Big {
    fn clone(&self) -> Self {
        panic!("cloned")
    }
}
fn read(big: &Big) -> u32 {
    big.0
}
#[retry(idempotent)]
async fn f(a: Big, b: Big, c: Big) -> Result<u32, E> {
    assert_eq!(format!("{} {b:?} {:?}", read(&a), c.0), "1 Big(2) 3");
    flaky().await
}

pub async fn check() {
    assert_eq!(f(Big(1), Big(2), Big(3)).await, Ok(7));
}
