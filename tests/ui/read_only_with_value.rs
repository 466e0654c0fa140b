#[retry_runtime::observe(read_only = false)]
async fn search() {}

fn main() {}
