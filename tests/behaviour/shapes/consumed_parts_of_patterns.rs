use super::support::*;

struct Opts {
    name: String,
    depth: u32,
}
#[retry(idempotent)]
async fn f(
    Opts { name, mut depth }: Opts,
    (r#type, _): (String, &str),
    moved: String,
) -> Result<u32, E> {
    depth += 1;
    let length = move || str::len(&moved);
    assert_eq!((name.into_bytes().len(), r#type.into_bytes().len(), length()), (1, 1, 1));
    flaky().await.map(|_| depth)
}

pub async fn check() {
    let opts = Opts { name: "a".into(), depth: 0 };
    assert_eq!(f(opts, ("b".into(), ""), "c".into()).await, Ok(1));
}
