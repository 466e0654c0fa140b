use retry_runtime::retrying;

fn main() {
    retrying!(idempotent, |path| std::fs::read(path))
}
