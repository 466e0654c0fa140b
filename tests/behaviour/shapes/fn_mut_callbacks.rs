use super::support::*;

fn call(mut callback: impl FnMut() -> u32) -> u32 {
    callback()
}
#[retry(idempotent)]
async fn f<F>(
    mut a: impl FnMut() -> u32 + Clone,
    b: F,
    mut c: Box<dyn FnMut() -> u32>,
) -> Result<u32, E>
where
    F: FnMut() -> u32,
{
    let sum = a() + call(b) + c();
    flaky().await.map(|_| sum)
}

pub async fn check() {
    let mut count = 0;
    let counter = move || {
        count += 1;
        count
    };
    assert_eq!(f(counter, counter, Box::new(counter)).await, Ok(9));
}
