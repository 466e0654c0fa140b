use retry_runtime::Classify;

#[derive(Classify)]
enum Error {
    #[classify(after)]
    Throttled(std::time::Duration),
}

fn main() {}
