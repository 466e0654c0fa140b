use super::support::*;

type Log<'a> = &'a mut Vec<u32>;
struct Sink<'a> {
    log: &'a mut Vec<u32>,
}
#[retry(idempotent)]
async fn f(log: Log<'_>, sink: Sink<'_>, (a, b): &mut (u32, u32)) -> Result<u32, E> {
    log.push(1);
    sink.log.push(2);
    *a += *b;
    flaky().await
}

pub async fn check() {
    let (mut first, mut second, mut pair) = (Vec::new(), Vec::new(), (0, 2));
    assert_eq!(f(&mut first, Sink { log: &mut second }, &mut pair).await, Ok(7));
    assert_eq!((first.len(), second.len(), pair.0), (3, 3, 6));
}
