use super::support::*;

struct Opts {
    depth: u32,
    _tag: Token,
}
#[retry(idempotent)]
async fn f(
    (a, b): (u32, u32),
    Opts { depth, .. }: Opts,
    &c: &u32,
    [d, _]: [u32; 2],
) -> Result<u32, E> {
    flaky().await.map(|n| n + a + b + c + d + depth)
}

pub async fn check() {
    assert_eq!(f((0, 0), Opts { depth: 0, _tag: Token(0) }, &0, [0, 1]).await.ok(), Some(7));
}
