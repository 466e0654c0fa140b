use retry_runtime::Classify;

#[derive(Classify)]
struct Error(#[classify(after)] u64);

fn main() {}
