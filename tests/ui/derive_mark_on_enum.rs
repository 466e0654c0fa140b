use retry_runtime::Classify;

#[derive(Classify)]
#[classify(transient)]
enum Error {
    Busy,
}

fn main() {}
