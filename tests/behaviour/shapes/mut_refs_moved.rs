use super::support::*;

struct S(u32);
impl S {
    #[retry(idempotent)]
    async fn f(&mut self, items: &mut [u32], log: Option<&mut Vec<u32>>) -> Result<u32, E> {
        struct Inner(u32);
        impl Inner {
            fn get(&self) -> u32 {
                self.0
            }
        }
        for item in items {
            *item += Inner(1).get();
        }
        if let Some(log) = log {
            log.push(self.0);
        }
        async move {
            self.0 += 1;
            self::flaky().await
        }
        .await
    }
}

pub async fn check() {
    let (mut s, mut items, mut log) = (S(0), [0], Vec::new());
    assert_eq!(s.f(&mut items, Some(&mut log)).await, Ok(7));
    assert_eq!((s.0, items, log), (3, [3], vec![0, 1, 2]));
}
