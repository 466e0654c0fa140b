trait Api {
    #[retry_runtime::retry(idempotent)]
    async fn call() -> std::io::Result<()>;
}

fn main() {}
