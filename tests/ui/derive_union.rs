use retry_runtime::Classify;

#[derive(Classify)]
union Error {
    code: u16,
}

fn main() {}
