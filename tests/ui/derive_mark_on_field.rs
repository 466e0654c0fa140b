use retry_runtime::Classify;

#[derive(Classify)]
struct Error(#[classify(transient)] u16);

fn main() {}
