use retry_runtime::retry;

struct Job(String);

impl Job {
    #[retry(idempotent)]
    async fn run(self) -> std::io::Result<()> {
        drop(self);
        Ok(())
    }
}

fn main() {}
