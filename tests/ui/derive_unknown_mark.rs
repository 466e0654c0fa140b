use retry_runtime::Classify;

#[derive(Classify)]
enum Error {
    #[classify(retry)]
    Busy,
}

fn main() {
    Error::Busy.classify();
}
